import pytest

from rootward.common.v1.policy_pb2 import Policy
from rootward.errors import CallerError
from scheduler_svc.api.policy import filled_in


def test_every_key_is_stored_with_a_value():
    policy = filled_in(Policy())
    assert all(policy.HasField(field.name) for field in Policy.DESCRIPTOR.fields if field.has_presence)
    assert (policy.max_brief_parts, policy.max_brief_characters, policy.max_tokens) == (48, 16_000, 1_000_000)


@pytest.mark.parametrize(
    "given",
    [
        *({f"{action}_cost": 0} for action in ("query", "defer", "switch", "diagnose", "test")),
        {"lean_protocol": 3},
        {"max_cost_usd": float("nan")},
        {"context_tokens": 4000},
        {"context_tokens": -1},
        {"profiles": {"oracle": "default"}},
    ],
    ids=str,
)
def test_a_bad_value_is_refused_by_name(given):
    with pytest.raises(CallerError, match=f"policy.{next(iter(given))}"):
        filled_in(Policy(**given))


def test_a_small_context_lowers_the_limits_of_a_brief_unless_they_are_set():
    policy = filled_in(Policy(context_tokens=8000, max_brief_parts=20))
    assert (policy.max_brief_parts, policy.max_brief_characters) == (20, 3000)
