"""A policy's defaults and ranges. A case stores its policy with every field filled in (C2)."""

from rootward.actions import ADDITIONS
from rootward.common.v1.policy_pb2 import Policy
from rootward.errors import CallerError
from rootward.words import ROLE
from scheduler_svc.api.checks import check_length, check_range
from scheduler_svc.controller import questions

# Each key's default, least and greatest value. No action is free, so that every case ends.
NUMBERS: dict[str, tuple[float, float, float]] = {
    "lean_protocol": (2, 0, 2),
    "lean_checkpoint_steps": (4, 0, 10_000),
    "credit": (12, 1, 10_000),
    "max_reward": (4, 0, 10_000),
    "max_turns": (24, 1, 10_000),
    "max_cost_usd": (2.0, 0.000001, 1_000_000),
    "max_tokens": (1_000_000, 1, 10**12),
    "max_question_cost_usd": (questions.DEFAULT_USD, 0.000001, 1_000_000),
    "max_question_tokens": (questions.DEFAULT_TOKENS, 1, 10**12),
    "max_hypotheses": (5, 1, 32),
    "max_proposals": (2, 0, 32),
    "query_cost": (1, 1, 10_000),
    "defer_cost": (1, 1, 10_000),
    "switch_cost": (1, 1, 10_000),
    "diagnose_cost": (1, 1, 10_000),
    "test_cost": (3, 1, 10_000),
    "test_timeout_seconds": (3600, 1, 365 * 86_400),
    "max_brief_parts": (48, 1, 1000),
    "max_brief_characters": (16_000, 500, 150_000),
    "max_idle_turns": (4, 1, 10_000),
    "context_tokens": (0, 0, 100_000_000),
}
LEAST_CONTEXT_TOKENS = 8000
MAX_TESTS = 50


def filled_in(given: Policy) -> Policy:
    policy = Policy(external_tests=False)
    for key in ADDITIONS:
        setattr(policy, key, True)
    for key, (default, _, _) in NUMBERS.items():
        setattr(policy, key, default)
    policy.profiles.update({role: "low_thinking" if role == "early_review" else "default" for role in ROLE.values})
    if context := given.context_tokens:
        check_range("policy.context_tokens", context, LEAST_CONTEXT_TOKENS, NUMBERS["context_tokens"][2])
        policy.max_brief_parts = min(policy.max_brief_parts, context // 500)
        policy.max_brief_characters = min(policy.max_brief_characters, context * 3 // 8)
    policy.MergeFrom(given)
    for key, (_, least, most) in NUMBERS.items():
        check_range(f"policy.{key}", getattr(policy, key), least, most)
    for role, profile in policy.profiles.items():
        if role not in ROLE.values:
            raise CallerError(
                f"policy.profiles: {role!r} is no role. The roles: {', '.join(ROLE.values)}.", field="policy.profiles"
            )
        check_length(f"policy.profiles.{role}", profile, 200, required=True)
    check_range("the number of policy.tests", len(policy.tests), 0, MAX_TESTS)
    for name, description in policy.tests.items():
        check_length("a name in policy.tests", name, 200, required=True)
        check_length(f"policy.tests.{name}", description, 500)
    return policy
