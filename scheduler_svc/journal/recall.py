"""Finds the tenant's earlier cases that show what a new one shows (D8). It blocks."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.journal.v1.event_pb2 import Match, OverviewTaken
from rootward.words import clipped
from scheduler_svc.controller.memory import ALIKE, similarity
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.search import Search
from scheduler_svc.journal.store import NoSuchCaseError, Store
from scheduler_svc.journal.terms import exact, leading_symptoms

# For each leading symptom: how many of the newest cases that show it are compared. Reviewed ones are counted apart.
COMPARED = {"reviewed symptom": 50, "symptom": 10}
MAX_MATCHES = 3
MAX_RECALLED = 2
SYMPTOMS_SHOWN = 5


def recall(store: Store, fingerprint: Mapping[str, float]) -> OverviewTaken:
    """Return the matches, and the causes to test. The newest review of a component speaks for it."""
    found, claims = OverviewTaken(), dict[str, Claim]()
    for state in _alike(store, fingerprint):
        theirs = (state.overview or OverviewTaken()).fingerprint
        shared = [symptom for symptom in leading_symptoms(fingerprint, len(fingerprint)) if symptom in theirs]
        alike = round(similarity(fingerprint, theirs), 2)
        found.matches.append(Match(case_id=state.id, similarity=alike, shared=shared[:SYMPTOMS_SHOWN]))
        if (feedback := state.feedback) and feedback.component:
            cause = f" A reviewer found this in a similar, earlier incident: {feedback.cause}" * bool(feedback.cause)
            statement = clipped(f"The fault is in `{feedback.component}` again.{cause}", 1000)
            claims.setdefault(feedback.component, Claim(statement=statement, component=feedback.component))
    found.recalled.extend(list(claims.values())[:MAX_RECALLED])
    return found


def _alike(store: Store, fingerprint: Mapping[str, float]) -> Iterator[CaseState]:
    ranked: dict[str, tuple[bool, float, int]] = {}
    for kind, most in COMPARED.items():
        searches = [Search([exact(kind, symptom)]) for symptom in leading_symptoms(fingerprint)]
        numbers = {case_id: number for each in searches for number, case_id in store.search(each, None, most)}
        for case_id, theirs in store.fingerprints(list(numbers.values())).items():
            if (alike := similarity(fingerprint, theirs)) >= ALIKE:
                ranked.setdefault(case_id, (kind != "symptom", round(alike, 1), numbers[case_id]))
    for case_id in sorted(ranked, key=ranked.__getitem__, reverse=True)[:MAX_MATCHES]:
        with suppress(NoSuchCaseError):  # It was deleted just now.
            yield store.load(case_id)
