"""What each role may ask for and what it costs. Prompts offer these, and validation enforces them."""

from rootward.common.v1 import answer_pb2 as answer
from rootward.common.v1.answer_pb2 import Role
from rootward.common.v1.policy_pb2 import Policy

MAX_QUERIES = 4
KINDS_BY_ROLE = {
    answer.ROLE_SHORT_STEP: ("query", "checkpoint"),
    answer.ROLE_FULL_TURN: ("query", "defer", "test", "finish", "reject", "diagnose"),
    answer.ROLE_BRIEF_REWRITE: ("query", "defer", "test", "finish", "reject", "diagnose"),
    answer.ROLE_CONSOLIDATION: ("query", "defer", "switch", "test", "finish", "reject", "diagnose"),
}


def can_test(policy: Policy) -> bool:
    return policy.external_tests or bool(policy.tests)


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
