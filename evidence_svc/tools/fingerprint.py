"""What an incident shows, without the times, sizes and IDs that differ from one occurrence of a fault to the next."""

import re
from collections.abc import Iterator

from evidence_svc.analysis.explanation import Candidate, Explanation
from evidence_svc.analysis.observation import Kind, Observation

MOST_CANDIDATES = 3
MOST_SYMPTOMS = 24
QUOTED_WORDS = 12
# What follows from a fault is much the same whatever the fault is.
EFFECT_WEIGHT = 0.1


def fingerprint(explained: Explanation) -> dict[str, float]:
    """Return symptoms that people can read, each with a weight from 0 to 1."""
    leaders = [one for one in explained.candidates[:MOST_CANDIDATES] if one.score > 0 and one.evidence]
    symptoms: dict[str, float] = {}
    for candidate in leaders:
        for symptom, weight in _symptoms(candidate):
            symptoms[symptom] = max(
                symptoms.get(symptom, 0), round(weight * (candidate.score / leaders[0].score) ** 2, 2)
            )
    weightiest = sorted(symptoms, key=lambda symptom: (-symptoms[symptom], symptom))[:MOST_SYMPTOMS]
    return {symptom: symptoms[symptom] for symptom in weightiest if symptoms[symptom]}


def _symptoms(candidate: Candidate) -> Iterator[tuple[str, float]]:
    name = candidate.component
    yield f"{name} stands out", 0.5
    yield f"{name}: {_what(candidate.evidence[0])}", 1
    for one in candidate.evidence:
        yield f"{one.component}: {_what(one)}", one.size / candidate.size / 2
        if one.kind is not Kind.SHIFT and (words := _steady_words(one.quote)):
            yield f'{one.component} says "{words}"', one.size / candidate.size / 4
    for one in candidate.effects:
        yield f"{one.component}: {_what(one)}", one.size * EFFECT_WEIGHT


def _what(observation: Observation) -> str:
    if observation.mechanism:
        return re.sub("[-_]", " ", observation.mechanism.name)
    return observation.harm or observation.kind


def _steady_words(quote: str) -> str:
    words = [word for word in re.findall(r"[\w-]+", quote.lower()) if not re.search(r"\d", word)]
    return " ".join(words[:QUOTED_WORDS])[:200]
