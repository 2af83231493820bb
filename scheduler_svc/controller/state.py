"""What a case's events add up to. Nothing here is changed in place, the proto messages included."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from google.protobuf.timestamp_pb2 import Timestamp
from rpds import HashTrieSet

from rootward.common.v1.alert_pb2 import Alert
from rootward.common.v1.answer_pb2 import Diagnosis, Next, Outcome, Reply
from rootward.common.v1.evidence_pb2 import FailedQuery, Incident, Query
from rootward.common.v1.hypothesis_pb2 import (
    CONFIDENCE_UNASSESSED,
    DISPOSITION_UNSPECIFIED,
    Account,
    Amendment,
    Brief,
    Claim,
    Disposition,
    Hypothesis,
    Note,
    Origin,
)
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.test_pb2 import TestOrder
from rootward.investigation.v1.case_pb2 import Feedback
from rootward.journal.v1 import event_pb2 as events
from scheduler_svc.controller.amounts import Amount
from scheduler_svc.controller.evidence_index import EvidenceIndex

# No prompt shows more of a hypothesis's results than those of its last few steps.
RESULTS_KEPT = 5


@dataclass(frozen=True)
class Notes:
    """The notes of one short step."""

    sequence: int
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Results:
    """What one turn's queries, or one test, brought a hypothesis."""

    sequence: int
    outcomes: tuple[events.QueryOutcome, ...]


@dataclass(frozen=True)
class HypothesisState:
    claim: Claim
    origin: Origin.ValueType
    credit: int
    max_turns: int
    earned: int = 0
    turns: int = 0
    brief: Brief = field(default_factory=lambda: Brief(confidence=CONFIDENCE_UNASSESSED))
    disposition: Disposition.ValueType = DISPOSITION_UNSPECIFIED
    disposition_reason: str = ""
    amendments: tuple[Amendment, ...] = ()

    opening: tuple[Query, ...] = ()  # Opening queries that have yet to run.
    noted: tuple[Notes, ...] = ()
    results: tuple[Results, ...] = ()  # The latest of `deliveries`.
    deliveries: int = 0  # Counted from the results that its last consolidation saw.
    unread: tuple[str, ...] = ()
    seen: HashTrieSet[str] = field(default_factory=HashTrieSet)  # Fingerprints of the results that it has had.

    # The sequences of its latest turn, and of the latest that wrote its brief.
    last_turn: int = 0
    last_brief: int = 0
    decisive: str = ""  # The result behind the first supporting finding of its latest brief to bring any.
    decisive_since: int = 0

    wants_checkpoint: bool = False
    checkpoint_ahead: bool = False  # Its next turn, whenever selection gives it one, writes its brief.
    short_steps: int = 0  # Since its brief was last written.
    stale_briefs: int = 0  # Consolidations running that cited nothing new.
    idle_turns: int = 0  # Turns running whose queries brought nothing new.
    refusal: str = ""  # Why its request to end early was refused.
    failure: str = ""  # Why its last turn gave no valid answer.
    overruled: str = ""  # Why an early review closed it.
    had_closing: bool = False

    @property
    def id(self) -> str:
        return self.claim.id

    @property
    def number(self) -> int:
        return int(self.id[1:])

    @property
    def is_active(self) -> bool:
        return self.disposition == DISPOSITION_UNSPECIFIED

    @property
    def notes(self) -> list[Note]:
        return [note for step in self.noted for note in step.notes]

    @property
    def has_leftovers(self) -> bool:
        return bool(self.noted or self.unread)

    def as_message(self) -> Hypothesis:
        return Hypothesis(
            id=self.id,
            statement=self.claim.statement,
            component=self.claim.component,
            origin=self.origin,
            disposition=self.disposition,
            disposition_reason=self.disposition_reason,
            brief=self.brief,
            account=Account(credit=self.credit, earned=self.earned, turns=self.turns, max_turns=self.max_turns),
            notes=self.notes,
            unread_evidence=self.unread,
            amendments=self.amendments,
        )


@dataclass(frozen=True)
class Call:
    """A model call that was answered. It is judged once it has an outcome or a refusal."""

    asked: events.ModelAsked
    answered: events.ModelAnswered
    time: Timestamp
    outcome: Outcome | None = None
    refusal: events.AnswerRefused | None = None


@dataclass(frozen=True)
class Order:
    """An accepted `next` that has yet to be carried out."""

    hypothesis_id: str
    next: Next


@dataclass(frozen=True)
class QuestionState:
    asked: events.QuestionAsked
    time: Timestamp
    request_id: str
    queries: tuple[Query, ...] = ()  # Those that have yet to run.
    results: tuple[Results, ...] = ()
    charged: Amount = field(default_factory=Amount)
    reply: Reply | None = None


@dataclass(frozen=True)
class Proof:
    """The test that was ordered to prove a patch for a diagnosis."""

    test_id: str
    hypothesis_id: str
    patch: str = ""
    is_unread: bool = False  # No diagnosis has seen the patch yet.


@dataclass(frozen=True)
class CaseState:
    created: events.CaseCreated
    policy: Policy
    create_time: Timestamp
    update_time: Timestamp
    progress_time: Timestamp  # Of the latest event that an outage did not cause.
    sequence: int = 1
    requests: dict[str, str] = field(default_factory=dict)  # Callers' request IDs, with their digests.
    alerts: tuple[Alert, ...] = ()

    overview: events.OverviewTaken | None = None
    held_notes: tuple[str, ...] = ()  # Reviewers' notes that wait for the overview, which is always E1.
    is_framed: bool = False
    hypotheses: tuple[HypothesisState, ...] = ()  # Lowest number first.
    declined: tuple[events.ProposalDeclined, ...] = ()
    evidence: EvidenceIndex = field(default_factory=EvidenceIndex)
    failed_queries: tuple[FailedQuery, ...] = ()
    tests: dict[str, TestOrder] = field(default_factory=dict)
    open_tests: tuple[TestOrder, ...] = ()
    result_digests: dict[str, str] = field(default_factory=dict)
    calls: tuple[Call, ...] = ()
    failed_calls: tuple[events.CallFailed, ...] = ()
    calls_before_reopening: int = 0
    prose_answers: int | None = 0  # Since the case was last opened. None once any answer held JSON.
    charged: Amount = field(default_factory=Amount)
    dearest_call: Amount = field(default_factory=Amount)

    pending: events.ModelAsked | None = None  # The request of the turn that has begun.
    order: Order | None = None
    proposal: Claim | None = None
    switch_target: str = ""
    evidence_at_reviews: tuple[int, ...] = ()  # How much evidence there was at each early review.
    ended_early: bool = False
    capped: str = ""  # Which cap was reached.
    dead_end: str = ""  # Why there can be no diagnosis.
    diagnosis: Diagnosis | None = None
    proof: Proof | None = None
    earlier_diagnoses: tuple[Diagnosis, ...] = ()

    pause: events.CasePaused | None = None
    conclusion: events.CaseConcluded | None = None
    cancellation: events.CaseCancelled | None = None
    closure: events.CaseClosed | None = None
    feedback: Feedback | None = None
    questions: tuple[QuestionState, ...] = ()

    @property
    def id(self) -> str:
        return self.created.case_id

    @property
    def incident(self) -> Incident:
        """The incident as the caller gave it, with what the overview found of its window."""
        return with_window(self.created.incident, self.overview or events.OverviewTaken())

    @property
    def first_suspect(self) -> str:
        return next((each.component for each in self.conclusion.diagnosis.suspects), "") if self.conclusion else ""

    @property
    def open_question(self) -> QuestionState | None:
        return self.questions[-1] if self.questions and self.questions[-1].reply is None else None

    @property
    def active(self) -> list[HypothesisState]:
        return [hypothesis for hypothesis in self.hypotheses if hypothesis.is_active]

    @property
    def pending_call(self) -> Call | None:
        """The answer to the pending request, once there is one."""
        if self.pending and self.calls and self.calls[-1].asked.request_id == self.pending.request_id:
            return self.calls[-1]
        return None

    @property
    def next_hypothesis_number(self) -> int:
        return max((hypothesis.number for hypothesis in self.hypotheses), default=0) + 1

    def hypothesis(self, hypothesis_id: str) -> HypothesisState:
        return {hypothesis.id: hypothesis for hypothesis in self.hypotheses}[hypothesis_id]

    def is_waiting(self, hypothesis: HypothesisState) -> bool:
        return any(order.hypothesis_id == hypothesis.id for order in self.open_tests)

    def with_question(self, changed: QuestionState) -> CaseState:
        return replace(self, questions=(*self.questions[:-1], changed))

    def with_hypotheses(self, *changed: HypothesisState) -> CaseState:
        by_number = {hypothesis.number: hypothesis for hypothesis in (*self.hypotheses, *changed)}
        return replace(self, hypotheses=tuple(by_number[number] for number in sorted(by_number)))


def with_window(given: Incident, overview: events.OverviewTaken) -> Incident:
    incident = Incident()
    incident.CopyFrom(given)
    if overview.HasField("found_start"):
        incident.start.CopyFrom(overview.found_start)
    if overview.HasField("found_end"):
        incident.end.CopyFrom(overview.found_end)
    return incident
