"""Rank components by the signs that begin with them."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from evidence_svc.analysis.attribution import COMPARABLE, Attribution
from evidence_svc.analysis.common_factor import with_common_factor
from evidence_svc.analysis.doubts import with_doubts
from evidence_svc.analysis.kinds import is_vantage_point
from evidence_svc.analysis.log_patterns import log_signs
from evidence_svc.analysis.metric_signs import metric_signs
from evidence_svc.analysis.signs import CLEAR, FAILURES, FAINTEST, RESOURCES, SLOWNESS, STRONG, Kind, Sign
from evidence_svc.analysis.span_timing import timing_signs
from evidence_svc.analysis.speeds import Speeds, speeds
from evidence_svc.analysis.steps import step_signs
from evidence_svc.analysis.stoppages import silences, stopped_traffic
from evidence_svc.analysis.symptom import is_beside_the_point
from evidence_svc.analysis.topology import Topology, topology
from evidence_svc.store.telemetry import Telemetry

FURTHER_SIGNS = 0.4  # signs of one fault are far from independent
INHERITED = 0.2
PRESUMED_INHERITED = 0.5  # where no known call backs it
VICTIMS = 0.2
ENTRY_POINTS = 0.35
VANTAGE_POINT = 0.25
HARMLESS_HOST = 0.5  # nothing that runs on it suffers
HARMLESS = 0.7  # it serves its requests as before, while another does not
ONLY_BUSIER = 0.5
OVERRULED_BY_SPANS = 0.3
OUTSIDE_THE_GRAPH = 0.6
BESIDE_THE_POINT = 0.65
ENOUGH_REQUESTS = 30.0  # behind one sample of a percentile or a success rate


@dataclass(frozen=True)
class Suspect:
    component: str
    score: float
    signs: list[Sign]  # in the order of `_causes_first`
    victims: list[str]  # components whose signs it accounts for


def suspects(telemetry: Telemetry) -> list[Suspect]:
    """Return every component that shows a sign, the likeliest cause first."""
    places, measured = telemetry.memo(topology), telemetry.memo(speeds)
    signs = _strongest_signs(telemetry, measured)
    attribution = Attribution(signs, places, measured)
    signs = [replace(sign, source=attribution.source_of(sign)) for sign in signs]
    signs = _in_proportion(with_common_factor(signs, places, measured), measured)
    signs = [
        replace(sign, strength=sign.strength * BESIDE_THE_POINT)
        if is_beside_the_point(sign, telemetry.window.complaint)
        else sign
        for sign in with_doubts(signs, telemetry)
    ]
    rooted = [replace(sign, source=_root(sign, signs)) for sign in signs]
    ranked = [
        Suspect(name, _score(name, signs, places, measured), _shown(name, rooted), _victims(name, rooted))
        for name in sorted({sign.component for sign in signs})
    ]
    return sorted(ranked, key=lambda suspect: -suspect.score)


def _strongest_signs(telemetry: Telemetry, measured: Speeds) -> list[Sign]:
    """Keep one sign of each kind for each component."""
    found = defaultdict(list)
    for find in (metric_signs, stopped_traffic, silences, timing_signs, step_signs, log_signs):
        for sign in find(telemetry):
            # Spans say where the time went; a latency metric only says that it went.
            weight = OVERRULED_BY_SPANS if sign.kind is Kind.LATENCY and sign.component in measured.traced else 1
            found[sign.component, sign.kind].append(
                _by_sample_size(replace(sign, strength=sign.strength * weight), measured)
            )
    strongest = [max(signs, key=lambda sign: sign.strength) for signs in found.values()]
    return [sign for sign in strongest if sign.strength >= FAINTEST]


def _by_sample_size(sign: Sign, measured: Speeds) -> Sign:
    """Over a handful of requests, one cold start or one failure moves every figure."""
    requests = measured.sample_sizes.get(sign.component, ENOUGH_REQUESTS)
    if sign.kind not in (Kind.LATENCY, Kind.ERRORS) or requests >= ENOUGH_REQUESTS:
        return sign
    text = f"{sign.text}, on at most {requests:.0f} requests a sample"
    return replace(sign, strength=sign.strength * math.sqrt(requests / ENOUGH_REQUESTS), text=text)


def _in_proportion(signs: list[Sign], measured: Speeds) -> list[Sign]:
    """Discount slowness that is dwarfed by another's, or that the call graph gives no way to trace."""
    origins = [sign for sign in signs if sign.kind in SLOWNESS and not sign.source]
    largest = max(
        (sign.size for sign in origins if sign.strength >= STRONG and not is_vantage_point(sign.component)), default=0
    )
    strays = measured.unlinked if measured.unlinked < measured.timed else set()

    def weight(sign: Sign) -> float:
        if sign.kind not in (Kind.LATENCY, Kind.OWN_TIME) or sign.source:
            return 1.0
        proportion = min(1.0, sign.size / (COMPARABLE * largest)) if largest else 1.0
        return proportion * (OUTSIDE_THE_GRAPH if sign.component in strays else 1)

    weighted = [replace(sign, strength=sign.strength * weight(sign)) for sign in signs]
    return [sign for sign in weighted if sign.strength >= FAINTEST]


def _is_harm(sign: Sign) -> bool:
    return sign.kind in SLOWNESS | FAILURES


def _causes_first(sign: Sign) -> tuple[bool, bool, float]:
    """Own signs lead. Among them a resource that ran out does, since it explains the waiting and the errors."""
    return bool(sign.source), not (sign.kind in RESOURCES and sign.strength >= STRONG), -sign.strength


def _root(sign: Sign, signs: list[Sign]) -> str | None:
    """Follow a sign past every component that only passes trouble on. In a circle, keep the first step."""
    source, passed = sign.source, {sign.component}
    while source and source not in passed:
        passed.add(source)
        shown = _shown(source, signs)
        inherited = [one for one in shown if one.source]
        if not inherited or any(one.strength >= CLEAR and not one.source for one in shown):
            return source
        source = next((one for one in inherited if one.kind is sign.kind), inherited[0]).source
    return sign.source


def _shown(component: str, signs: list[Sign]) -> list[Sign]:
    return sorted((sign for sign in signs if sign.component == component), key=_causes_first)


def _victims(component: str, signs: list[Sign]) -> list[str]:
    caused = sorted((sign for sign in signs if sign.source == component), key=lambda sign: -sign.strength)
    return list(dict.fromkeys(sign.component for sign in caused))


def _score(component: str, signs: list[Sign], places: Topology, measured: Speeds) -> float:
    shown = _shown(component, signs)
    inherited = PRESUMED_INHERITED if component in measured.unlinked else INHERITED
    first, *further = sorted((sign.strength * (inherited if sign.source else 1) for sign in shown), reverse=True)
    caused = [sign for sign in signs if sign.source == component]
    score = first + FURTHER_SIGNS * sum(further[:2])
    if caused and not shown[0].source:
        # The incident was noticed at an entry point, so a cause must reach one.
        score += max(sign.strength * (VICTIMS if places.callers(sign.component) else ENTRY_POINTS) for sign in caused)
    if is_vantage_point(component):
        score *= VANTAGE_POINT
    if all(sign.kind is Kind.TRAFFIC for sign in shown):
        score *= ONLY_BUSIER
    if not caused and places.tenants(component):
        score *= HARMLESS_HOST
    elif (
        not caused and not any(map(_is_harm, shown)) and any(_is_harm(one) and one.strength >= STRONG for one in signs)
    ):
        score *= HARMLESS
    return score
