"""How results become numbered evidence (C4, B1), and how tests are settled (P6)."""

import json

from google.protobuf.timestamp_pb2 import Timestamp

from rootward.binding import text_hash
from rootward.common.v1 import test_pb2 as test
from rootward.common.v1.evidence_pb2 import Evidence, FailedQuery, Incident, Provenance, Query
from rootward.journal.v1.event_pb2 import Event, QueryOutcome, TestSettled
from rootward.words import clipped
from scheduler_svc.controller.state import CaseState

EXCERPT_CHARACTERS = 300


class EvidenceBatch:
    """The case's evidence, with what one step adds to it. `texts` are to be stored with that step."""

    def __init__(self, state: CaseState, incident: Incident | None = None) -> None:
        self._incident = incident or state.incident
        self._evidence = state.evidence
        self._sequence = state.sequence + 1
        self.texts: list[str] = []

    def add(
        self,
        text: str,
        query: Query,
        *,
        source: str,
        hypothesis_id: str = "",
        stable: bool = False,
        figures: str = "",
        facts: str = "",
    ) -> Evidence:
        digest, incident = text_hash(text), self._incident
        evidence = Evidence(
            id=self._evidence.next_id,
            provenance=Provenance(
                source=source,
                tool=query.tool,
                arguments=query.arguments,
                start=incident.start if incident.HasField("start") else None,
                end=incident.end if incident.HasField("end") else None,
                hash=digest,
            ),
            size=len(text),
            hypothesis_id=hypothesis_id,
            stable=stable,
            testimony=source == "testimony",
            same_as=self._evidence.first_with(digest),
            figures_hash=figures and text_hash(figures),
            facts_hash=facts and text_hash(facts),
        )
        self._evidence = self._evidence.with_evidence(evidence, self._sequence)
        self.texts += [text, *filter(None, (figures, facts))]
        return evidence

    def answer_to(self, query: Query, text: str | None = None) -> Evidence | None:
        """Return the evidence that already answers this query: for good, or with this very text."""
        return self._evidence.answer_to(query, "" if text is None else text_hash(text))


def testified(batch: EvidenceBatch, text: str, author: str = "") -> Event:
    evidence = batch.add(text, Query(tool="testimony", arguments="{}"), source="testimony")
    evidence.excerpt, evidence.author = clipped(text, EXCERPT_CHARACTERS), author
    return Event(fact_added=evidence)


def as_query(order: test.TestOrder) -> Query:
    arguments = {"name": order.test.name, "revision": order.test.revision or None}
    is_proof = order.test.undo_commit or order.test.patch
    return Query(
        tool="proof" if is_proof else "test", arguments=json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
    )


def failed_test(order: test.TestOrder, how: test.TestState.ValueType, error: str, digest: str = "") -> Event:
    failure = FailedQuery(hypothesis_id=order.hypothesis_id, query=as_query(order), error=error)
    return Event(
        test_settled=TestSettled(
            test_id=order.id, state=how, outcome=QueryOutcome(failure=failure), result_digest=digest
        )
    )


def overdue_tests(state: CaseState, now: Timestamp) -> list[Event]:
    error = f"No result came within {state.policy.test_timeout_seconds} seconds."
    overdue = [order for order in state.open_tests if order.deadline.ToNanoseconds() <= now.ToNanoseconds()]
    return [failed_test(order, test.TEST_STATE_TIMED_OUT, error) for order in overdue]
