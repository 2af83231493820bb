"""Rank components by the signs that begin with them."""

from collections import defaultdict
from dataclasses import dataclass, replace

from evidence_svc.statistics.attribution import attribute
from evidence_svc.statistics.common_factor import with_common_factor
from evidence_svc.statistics.kinds import Measure, is_vantage_point
from evidence_svc.statistics.log_patterns import log_signs
from evidence_svc.statistics.metric_signs import metric_signs, readings, silences, stopped_traffic
from evidence_svc.statistics.signs import FAINTEST, Kind, Sign
from evidence_svc.statistics.span_timing import timing_signs, timings
from evidence_svc.statistics.steps import step_signs
from evidence_svc.statistics.topology import topology
from evidence_svc.telemetry import Telemetry

FURTHER_SIGNS = 0.4  # signs of one fault are far from independent
INHERITED = 0.2
VICTIMS = 0.25
VANTAGE_POINT = 0.25
OVERRULED_BY_SPANS = 0.3


@dataclass(frozen=True)
class Suspect:
    component: str
    score: float
    signs: list[Sign]  # its own first, strongest first
    victims: list[str]  # components whose signs it accounts for


def suspects(telemetry: Telemetry) -> list[Suspect]:
    """Return every component that shows a sign, the likeliest cause first."""
    places = telemetry.memo(topology)
    signs = with_common_factor(attribute(_strongest_signs(telemetry), places), places, _timed(telemetry))
    ranked = [_suspect(component, signs) for component in sorted({sign.component for sign in signs})]
    return sorted(ranked, key=lambda suspect: -suspect.score)


def _strongest_signs(telemetry: Telemetry) -> list[Sign]:
    """Keep one sign of each kind for each component."""
    traced = {timing.component for timing in telemetry.memo(timings)}
    found = defaultdict(list)
    for find in (metric_signs, stopped_traffic, silences, timing_signs, step_signs, log_signs):
        for sign in find(telemetry):
            # Spans say where the time went; a latency metric only says that it went.
            overruled = sign.kind is Kind.LATENCY and sign.component in traced
            found[sign.component, sign.kind].append(
                replace(sign, strength=sign.strength * OVERRULED_BY_SPANS) if overruled else sign
            )
    strongest = [max(signs, key=lambda sign: sign.strength) for signs in found.values()]
    return [sign for sign in strongest if sign.strength >= FAINTEST]


def _timed(telemetry: Telemetry) -> set[str]:
    latencies = {reading.subject for reading in telemetry.memo(readings) if reading.series.measure is Measure.LATENCY}
    return latencies | {timing.component for timing in telemetry.memo(timings)}


def _suspect(component: str, signs: list[Sign]) -> Suspect:
    shown = sorted(
        (sign for sign in signs if sign.component == component), key=lambda sign: (bool(sign.source), -sign.strength)
    )
    first, *further = sorted((sign.strength * (INHERITED if sign.source else 1) for sign in shown), reverse=True)
    caused = sorted((sign for sign in signs if sign.source == component), key=lambda sign: -sign.strength)
    score = first + FURTHER_SIGNS * sum(further[:2])
    if caused and not shown[0].source:
        score += VICTIMS * caused[0].strength
    if is_vantage_point(component):
        score *= VANTAGE_POINT
    return Suspect(component, score, shown, list(dict.fromkeys(sign.component for sign in caused)))
