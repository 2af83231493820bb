"""The terms under which a case can be found. They are made here, so that both databases find the same cases."""

import re
import unicodedata
from collections.abc import Mapping

from rootward.binding import text_hash
from scheduler_svc.controller.state import CaseState

WORD_CHARACTERS = 64
LEADING_SYMPTOMS = 4


def words_in(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())
    return {re.sub(r"(?<=..[^s])s$", "", word[:WORD_CHARACTERS]) for word in words}


def exact(kind: str, name: str) -> str:
    """No word holds a colon. The name is hashed, because a text column cannot hold every character."""
    return f"{kind}:{text_hash(name.strip().casefold())[:16]}"


def leading_symptoms(fingerprint: Mapping[str, float], most: int = LEADING_SYMPTOMS) -> list[str]:
    return sorted(fingerprint, key=lambda symptom: (-fingerprint[symptom], symptom))[:most]


def terms_of(state: CaseState) -> set[str]:
    incident, component = state.created.incident, state.feedback.component if state.feedback else state.first_suspect
    texts = [state.id, incident.title, incident.description, state.first_suspect, component]
    texts += [label for alert in state.alerts for label in alert.labels.values()]
    if state.conclusion:
        texts += [state.conclusion.diagnosis.root_cause, state.conclusion.diagnosis.change.title]
    if state.closure:
        texts.append(state.closure.note)
    terms = words_in(" ".join(texts))
    if component:
        terms.add(exact("component", component))
    if state.overview:
        kind = "reviewed symptom" if state.feedback else "symptom"
        terms.update(exact(kind, symptom) for symptom in leading_symptoms(state.overview.fingerprint))
    return terms
