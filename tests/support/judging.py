"""Requests for the consolidator, and answers to put in them."""

import json

from rootward.actions import ADDITIONS
from rootward.common.v1.evidence_pb2 import Evidence, Tool
from rootward.common.v1.hypothesis_pb2 import Hypothesis
from rootward.common.v1.policy_pb2 import Policy
from rootward.consolidator.v1.consolidator_pb2 import JudgeAnswerRequest
from rootward.words import ROLE

COSTS = {"query_cost": 1, "defer_cost": 1, "switch_cost": 1, "diagnose_cost": 1, "test_cost": 3}
POLICY = Policy(max_reward=4, max_hypotheses=5, max_brief_parts=48, max_brief_characters=16_000, **COSTS)
NEW_POLICY = Policy(credit=5, **dict.fromkeys(ADDITIONS, True))
NEW_POLICY.MergeFrom(POLICY)
SQL = Tool(name="sql", arguments_schema='{"properties":{"query":{"type":"string"}},"required":["query"]}')
FINISH = {"kind": "finish", "reason": "Done."}


def judgement_request(role, answer, *, own=None, **details):
    """H1 has the turn, H2 is its rival, and the case has E1 to E3."""
    first = Hypothesis(id="H1", component="db", account={"credit": 5}, **(own or {}))
    usual = {
        "schema_version": 1,
        "policy": POLICY,
        "hypotheses": [first, Hypothesis(id="H2")],
        "hypothesis_id": "H1",
        "evidence": [Evidence(id=f"E{number}") for number in (1, 2, 3)],
        "tools": [SQL],
    }
    text = answer if isinstance(answer, str) else json.dumps(answer)
    return JudgeAnswerRequest(role=ROLE.value(role), answer=text, **(usual | details))


def consolidation(**changes):
    brief = {"assessment": "So far.", "confidence": "plausible", "uncertainties": [], "next_question": "Why?"}
    return brief | {"findings": [], "retire": [], "next": FINISH} | changes


def querying(arguments):
    return {"notes": [], "next": {"kind": "query", "queries": [{"tool": "sql", "arguments": arguments}]}}


def diagnosis(**changes):
    return {
        "verdict": "supported",
        "hypothesis_id": "H1",
        "root_cause": "The pool is too small.",
        "evidence_refs": ["E2"],
        "alternatives": [{"hypothesis_id": "H2", "assessment": "consequence", "reason": "Later.", "evidence_refs": []}],
        "countercheck": {"description": "It began on time.", "evidence_refs": ["E3"], "adequate": True},
        "suspects": [{"component": "db", "reason": "It is full."}],
        "change": {"title": "Grow it", "description": "Double it.", "verification": "No waits."},
    } | changes
