"""Tests that a victim or a bystander would fail, and what keeps a candidate unproven even if it passes them."""

from collections.abc import Iterator

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import CLEAR, COMPARABLE, FULL, HELD, MOST, STRONG
from evidence_svc.analysis.explanation import Candidate, Explanation, complaints, explanation
from evidence_svc.analysis.observation import Curve, Harm, Kind, Observation
from evidence_svc.analysis.onset import changed_points
from evidence_svc.analysis.propagation import is_said_once, names_own_cause
from evidence_svc.analysis.request_stats import RequestStats, request_stats
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry
from rootward.facts.telemetry import Check


def counterchecks(telemetry: Telemetry, candidate: Candidate) -> list[Check]:
    """A test that cannot be made is left out."""
    if not candidate.evidence and not candidate.inherited:
        return []
    checks = [
        _dependencies(telemetry, candidate),
        _bystanders(telemetry, candidate),
        _timing(candidate, clock(telemetry)),
        *(
            Check(name="comparison", passed=True, text=one.comparison)
            for one in candidate.evidence[:1]
            if one.comparison
        ),
    ]
    if candidate.trigger and candidate.trigger.is_exact:
        checks.append(
            Check(name="change", passed=True, text=f"It follows a change to it, and {candidate.trigger.link}")
        )
    return [check for check in checks if check]


def _dependencies(telemetry: Telemetry, candidate: Candidate) -> Check | None:
    if candidate.source:
        text = f"Most of what it shows comes from {notation.name(candidate.source)}"
        return Check(name="dependencies", passed=False, text=text)
    places, measured = telemetry.memo(system_map), telemetry.memo(request_stats)
    callees = places.callees(candidate.component)
    idle = {name for name in callees if (traffic := measured.get(name, RequestStats()).traffic) and not traffic.during}
    measured = {name: measured[name] for name in callees if name in measured and name not in idle}
    if healthy := [name for name in callees if name in measured and name not in _harmed(telemetry.memo(explanation))]:
        if len(healthy) == sum(name in measured for name in callees):
            return Check(
                name="dependencies", passed=True, text=f"What it calls stayed healthy: {notation.names(healthy, 4)}"
            )
    elif not callees and candidate.component in places.traced:
        return Check(name="dependencies", passed=True, text="Its spans show no call that it could be waiting for")
    if any(names_own_cause(one) and one.kind is not Kind.SHIFT and one.size >= CLEAR for one in candidate.evidence):
        return Check(name="dependencies", passed=True, text="What it reports is a fault that no dependency can cause")
    return None


def _harmed(explained: Explanation) -> set[str]:
    felt = (one for one in explained.attributed if one.observation.harm in (Harm.SLOW, Harm.FAILING))
    return {name for one in felt if one.observation.size >= STRONG for name in (one.origin, one.observation.component)}


def _bystanders(telemetry: Telemetry, candidate: Candidate) -> Check | None:
    """If it is the cause, requests that avoid it stay healthy."""
    explained, places = telemetry.memo(explanation), telemetry.memo(system_map)
    own = max((one.size for one in candidate.evidence + candidate.effects), default=0)
    unfelt = {one.component for one in explained.candidates if one.unharmed}
    others = [one for one in explained.attributed if one.origin != candidate.component and one.observation.harm]
    others = [one for one in others if one.origin not in unfelt or candidate.unharmed]
    felt = [one for one in others if one.observation.harm is not Harm.STRAINED and one.observation.size >= FULL * own]
    if others and (felt or candidate.share < 1 - MOST):
        largest = max(felt or others, key=lambda one: one.observation.size).observation
        text = f"It does not account for this in {notation.name(largest.component)}: {largest.text}"
        return Check(name="bystanders", passed=False, text=text)
    apart = telemetry.memo(_watched) - places.dependants(candidate.component) - places.hosts
    apart -= _harmed(explained) | set(places.callees(candidate.component))
    if apart:
        who = "What does not depend on it" if places.edges else "Other components"
        text = f"{who} stayed healthy: {notation.names(sorted(apart), 4)}"
        return Check(name="bystanders", passed=True, text=text)
    return None


def _watched(telemetry: Telemetry) -> set[str]:
    """Those whose trouble would have shown."""
    query = "SELECT component FROM logs WHERE time >= $1 UNION SELECT component FROM metrics WHERE time >= $1"
    return {name for (name,) in telemetry.rows(query, [telemetry.window.start]) if name} | set(
        telemetry.memo(request_stats)
    )


def _timing(candidate: Candidate, time: Clock) -> Check | None:
    marked = [one for one in candidate.evidence if one.size >= COMPARABLE * candidate.size]
    flaws = [_flaw(one.curve, time) if one.curve and not is_said_once(one) else "" for one in marked]
    if flaws and all(flaws):
        return Check(name="timing", passed=False, text=f"What it shows {flaws[0]}")
    own = _first([one for one in marked if one.component == candidate.component])
    others = _first([one for one in candidate.effects if one.size >= COMPARABLE * candidate.size])
    if own is not None and others is not None and own + time.width < others:
        text = f"It went wrong at {time.at(own)}, before any that depend on it ({time.at(others)})"
        return Check(name="timing", passed=True, text=text)
    return None


def _first(observations: list[Observation]) -> float | None:
    return min((one.onset for one in observations if one.onset is not None), default=None)


def _flaw(curve: Curve, time: Clock) -> str:
    marks = changed_points(curve)
    during = [changed for at, changed in marks if 0 <= at <= time.length]
    early = [changed for at, changed in marks if at < -time.look_back / 2]
    if not during:
        return ""
    share = sum(during) / len(during)
    # A share has been held against its baseline, request by request, already.
    if (
        not curve.sizes
        and sum(early) >= 2
        and (sum(early) / len(early) >= share or (all(early[-2:]) and early.count(True) < len(early)))
    ):
        return "was there well before the incident"
    return (
        "was too brief to explain the incident" if sum(during) < min(2, len(during)) or share < (1 - HELD) / 2 else ""
    )


def doubts(telemetry: Telemetry, candidate: Candidate) -> Iterator[str]:
    """Say what the evidence lacks to carry a verdict."""
    places, measured = telemetry.memo(system_map), telemetry.memo(request_stats)
    name, evidence = candidate.component, candidate.evidence
    if not evidence:
        return
    is_only_strained = all(one.harm is Harm.STRAINED for one in evidence + candidate.effects)
    if candidate.size < STRONG:
        yield "the change is too small to carry a verdict"
    if candidate.unharmed:
        yield candidate.unharmed
    elif not measured and is_only_strained and Harm.STRAINED not in complaints(telemetry):
        yield "no requests are measured, so nothing shows that it harmed any"
    if name in places.guessed:
        yield "its name is only a guess from a file's name, so the lines may be another component's"
    if all(one.is_inferred for one in evidence):
        yield "it is inferred only from which components slowed together"
    victims = [one for one in candidate.effects if not one.is_only_logged and one.size >= CLEAR]
    only_services = victims and all(places.kinds[one.component] == "service" for one in victims)
    if (
        only_services
        and places.kinds.get(name) == "service"
        and not places.callers(name)
        and all(one.is_only_logged for one in evidence)
    ):
        yield "nothing shows that those who suffer call it"
    if relayed := _may_be_relayed(telemetry, candidate):
        yield relayed


def _may_be_relayed(telemetry: Telemetry, candidate: Candidate) -> str:
    places, measured = telemetry.memo(system_map), telemetry.memo(request_stats)
    name, leading = candidate.component, candidate.evidence[0]
    if names_own_cause(leading):
        return ""
    if leading.harm is Harm.STRAINED and leading.kind is Kind.SHIFT:
        return "a queue or a pool that grows is as often the effect of a slow consumer or dependency as a cause"
    # A proxy relays every sort of failure. Elsewhere, a component's own error message at least says what failed.
    is_vague = leading.kind is Kind.SHIFT or places.kinds.get(name) == "proxy" or not leading.mechanism
    if is_vague and not places.knows_callees_of(name):
        return "nothing is known of what it calls, so it may only pass another's fault on"
    seen = [measured.get(callee, RequestStats()) for callee in places.callees(name)]
    if (
        seen
        and not leading.mechanism
        and not any(one.latency if leading.harm is Harm.SLOW else one.errors for one in seen)
    ):
        return "what it calls is not measured, so it may only pass another's fault on"
    return ""
