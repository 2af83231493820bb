"""The scheduler's metrics and milestones, taken from the events that this process commits."""

import logging
from collections.abc import Sequence
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from rootward.journal.v1.event_pb2 import Event
from rootward.usage import total
from rootward.words import CASE_STATE, ROLE
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import status

OUTCOMES = ("change_requested", "needs_review", "cancelled")
DEPENDENCIES = ("gateway", "model provider", "consolidator", "evidence service", "database", "other")
COST_BUCKETS_USD = (0.001, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5)

log = logging.getLogger(__name__)


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.running = Gauge("rootward_cases_running", "Cases that this process drives.", registry=registry)
        self._cases = Counter("rootward_cases", "Cases that ended.", ["outcome"], registry=registry)
        self._turns = Counter("rootward_turns", "Answered model calls.", ["role"], registry=registry)
        self._spent = Counter(
            "rootward_role_cost_usd", "The known cost of answered calls.", ["role"], registry=registry
        )
        self._saved = Counter("rootward_role_savings_usd", "What a cheaper model saved.", ["role"], registry=registry)
        self._pauses = Counter("rootward_case_pauses", "Pauses.", ["dependency"], registry=registry)
        self._reviews = Counter(
            "rootward_verdicts_reviewed", "Confirmations and corrections.", ["outcome", "result"], registry=registry
        )
        for outcome, result in product(OUTCOMES[:2], ("confirmed", "corrected")):
            self._reviews.labels(outcome, result)
        self._cost = Histogram(
            "rootward_case_cost_usd",
            "What ended cases cost, where that is known. A reopened case adds only its new round.",
            buckets=COST_BUCKETS_USD,
            registry=registry,
        )
        for counter, labels in (
            (self._cases, OUTCOMES),
            (self._turns, ROLE.values),
            (self._spent, ROLE.values),
            (self._saved, ROLE.values),
            (self._pauses, DEPENDENCIES),
        ):
            for label in labels:
                counter.labels(label)

    def count(self, state: CaseState, committed: Sequence[Event]) -> None:
        for event in committed:
            match event.WhichOneof("kind"):
                case "model_answered":
                    role, usage = ROLE.word(state.calls[-1].asked.turn.role), event.model_answered.usage
                    self._turns.labels(role).inc()
                    self._spent.labels(role).inc(usage.known_cost_usd)
                    self._saved.labels(role).inc(max(0, usage.model_savings_usd))
                case "case_paused":
                    dependency = event.case_paused.dependency
                    log.info("Paused: %s", event.case_paused.message)
                    self._pauses.labels(dependency if dependency in DEPENDENCIES else "other").inc()
                case "case_closed" if state.feedback and state.conclusion:
                    outcome = "change_requested" if state.conclusion.diagnosis.accepted else "needs_review"
                    self._reviews.labels(outcome, "corrected" if state.feedback.corrected else "confirmed").inc()
                case "case_concluded" | "case_cancelled":
                    log.info("Ended as %s after %d calls", CASE_STATE.word(status(state)), len(state.calls))
                    self._cases.labels(CASE_STATE.word(status(state))).inc()
                    usage = total(call.answered.usage for call in state.calls[state.calls_before_reopening :])
                    if usage.HasField("cost_usd"):
                        self._cost.observe(usage.cost_usd)
