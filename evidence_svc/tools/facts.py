"""The analysis's results as facts."""

from collections.abc import Iterable
from datetime import UTC, timedelta

from evidence_svc.analysis import notation
from evidence_svc.analysis.constants import CLEAR, STRONG
from evidence_svc.analysis.counterchecks import counterchecks, doubts
from evidence_svc.analysis.explanation import Candidate, explanation
from evidence_svc.analysis.observation import Kind, Observation
from evidence_svc.analysis.request_stats import request_stats
from evidence_svc.analysis.system_map import system_map
from evidence_svc.analysis.triggers import Trigger
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.fingerprint import fingerprint
from evidence_svc.tools.lines import distinct, with_component
from rootward.facts.telemetry import Examination, ObservationFact, ObservationFacts, RankingFacts, Suspect

MOST_SUSPECTS = 6
MOST_NAMES = 500
MOST_OBSERVATIONS = 20


def ranking_facts(telemetry: Telemetry) -> RankingFacts:
    candidates = telemetry.memo(explanation).candidates
    if telemetry.memo(request_stats):  # Where requests are measured, a faint move that they do not feel is noise.
        marked = {one.component for one in candidates if one.size >= CLEAR}
        candidates = [one for one in candidates if one.component in marked or one.source in marked]
    spellings = sorted(telemetry.memo(system_map).directory.spellings.items())[:MOST_NAMES]
    return RankingFacts(
        suspects=list(map(_suspect, candidates[:MOST_SUSPECTS])),
        components=dict(spellings),
        fingerprint=fingerprint(telemetry.memo(explanation)),
    )


def _suspect(candidate: Candidate) -> Suspect:
    inherited = [one.observation for one in candidate.inherited if one.origin == candidate.source]
    leading = inherited or candidate.evidence
    return Suspect(
        component=candidate.component,
        score=round(candidate.score, 3),
        claim=candidate.mechanism.claim if candidate.mechanism and not candidate.source else "",
        summary=_told(leading[0], candidate) if leading else "",
        source=candidate.source,
    )


def _told(observation: Observation, candidate: Candidate) -> str:
    if observation.component != candidate.component:
        return with_component(observation)
    return observation.text.replace(f"{notation.name(candidate.component)} logs", "it logs", 1)


def examination(telemetry: Telemetry, candidate: Candidate) -> Examination:
    evidence, mechanism, trigger = distinct(candidate.evidence), candidate.mechanism, candidate.trigger
    evidence = [one for one in evidence if one is evidence[0] or 3 * one.size >= candidate.size]
    at_limit = {one.rows for one in evidence if one.kind is Kind.STATE}
    evidence = [one for one in evidence if one is evidence[0] or one.kind is not Kind.SHIFT or one.rows not in at_limit]
    # The system's own words go before a second telling of them, and a measure says more than that too.
    repeated = [one for at, one in enumerate(evidence) if any(_repeats(one, earlier) for earlier in evidence[:at])]
    evidence = [one for one in evidence if one not in repeated] + repeated
    onsets = [one.onset for one in evidence if one.onset is not None]
    beside = candidate.coinciding.text if candidate.coinciding else ""
    return Examination(
        **_suspect(candidate).model_dump(),
        evidence=[_told(one, candidate) for one in evidence[:MOST_SUSPECTS]],
        quotes=notation.plain(" ".join(one.quote for one in evidence), 2000),
        onset=(telemetry.window.start + timedelta(seconds=min(onsets))).replace(tzinfo=UTC) if onsets else None,
        victims=candidate.victims[:MOST_SUSPECTS],
        trigger=_trigger(trigger, beside) if trigger else "",
        coinciding="" if trigger else beside,
        checks=counterchecks(telemetry, candidate),
        doubts=list(doubts(telemetry, candidate)),
        is_slight=candidate.size < (CLEAR + STRONG) / 2 or bool(candidate.unharmed),
        title=mechanism.title if mechanism else "",
        remedy=mechanism.remedy if mechanism else "",
        target=next((one.target for one in evidence if one.target), ""),
    )


def _trigger(trigger: Trigger, beside: str) -> str:
    """The line that announces a release says more than the version that came with it."""
    if beside and trigger.change.comparison:
        return f"{beside} ({trigger.link})"
    return f"{trigger.change.text} ({trigger.link}){f', with {beside}' if beside else ''}"


def _repeats(one: Observation, earlier: Observation) -> bool:
    return one.kind is earlier.kind is Kind.FAILURE and one.mechanism in (earlier.mechanism, None)


def observation_facts(observations: Iterable[Observation]) -> ObservationFacts:
    return ObservationFacts(
        observations=[
            ObservationFact(
                component=one.component,
                kind=one.kind.value,
                text=one.text,
                size=round(one.size, 2),
                onset=one.onset,
                points_at=one.points_at,
                rows=one.rows,
            )
            for one in list(observations)[:MOST_OBSERVATIONS]
        ]
    )
