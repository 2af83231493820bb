"""What each role may ask for and what it costs. Prompts offer these, and validation enforces them."""

from rootward.common.v1 import answer_pb2 as answer
from rootward.common.v1.answer_pb2 import Role
from rootward.common.v1.policy_pb2 import Policy

MAX_QUERIES = 4
MAX_PATCH_CHARACTERS = 100_000
# The policy's switches that schema version 2 brought. A case stored before them has none set (P14).
ADDITIONS = ("opening_queries", "checkpoint_ahead", "amendments", "mend_answers", "shared_prefix", "memory", "patches")
KINDS_BY_ROLE = {
    answer.ROLE_SHORT_STEP: ("query", "checkpoint"),
    answer.ROLE_FULL_TURN: ("query", "defer", "test", "finish", "reject", "diagnose"),
    answer.ROLE_BRIEF_REWRITE: ("query", "defer", "test", "finish", "reject", "diagnose"),
    answer.ROLE_CONSOLIDATION: ("query", "defer", "switch", "test", "finish", "reject", "diagnose"),
}


def can_test(policy: Policy) -> bool:
    return policy.external_tests or bool(policy.tests)


def has_additions(policy: Policy) -> bool:
    return any(getattr(policy, key) for key in ADDITIONS)


def optional_fields(policy: Policy) -> frozenset[str]:
    """Return the fields that the policy adds to the answers (P14). `queries` are framing's opening queries."""
    switches = {"queries": policy.opening_queries, "then": policy.checkpoint_ahead, "amend": policy.amendments}
    switches["proof"] = policy.patches and bool(policy.tests)
    return frozenset(name for name, is_on in switches.items() if is_on)


def offered_fields(policy: Policy) -> frozenset[str]:
    """Protocol 0 ignores `then`, so it is not told of it."""
    return optional_fields(policy) - ({"then"} if policy.lean_protocol == 0 else set())


def bootstraps_as_consolidation(policy: Policy) -> bool:
    """A first brief holds only what is new, so one form, and one cached prefix, can serve both roles."""
    return policy.shared_prefix and policy.lean_protocol == 2


def prices(role: Role.ValueType, policy: Policy) -> dict[str, int]:
    """Return the kinds of `next` on offer, each with its cost in credit. A query's cost is per query."""
    costs = {
        "query": policy.query_cost,
        "defer": policy.defer_cost,
        "switch": policy.switch_cost,
        "diagnose": policy.diagnose_cost,
        "test": policy.test_cost,
    }
    return {kind: costs.get(kind, 0) for kind in KINDS_BY_ROLE[role] if kind != "test" or can_test(policy)}
