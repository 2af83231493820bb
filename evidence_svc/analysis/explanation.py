"""Ranks the candidates by one principle.

A candidate is as good as the share of the observed harm that it accounts for through the map, less the harm that it
should have caused and did not.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from evidence_svc.analysis.attribution import Attributed, Attribution
from evidence_svc.analysis.clock import Clock
from evidence_svc.analysis.constants import CLEAR, COMPARABLE, DOUBTFUL, MOST_GUESSES
from evidence_svc.analysis.log_patterns import RARE, log_patterns
from evidence_svc.analysis.observation import Harm, Kind, Mechanism, Observation
from evidence_svc.analysis.request_stats import RequestStats
from evidence_svc.analysis.shared_causes import with_shared_cause
from evidence_svc.analysis.system_map import SystemMap
from evidence_svc.analysis.system_state import SystemState
from evidence_svc.analysis.triggers import Trigger, precedes, trigger_of
from evidence_svc.store.telemetry import Telemetry

_COMPLAINTS = {
    Harm.SLOW: r"\b(slow\w*|latenc\w+|delay\w*|sluggish|hang\w*|time[ds]? ?outs?|response times?)\b",
    Harm.FAILING: r"\b(fail\w*|errors?|(un)?availab\w+|success\w*|5(xx|0[0-4])(?! ?ms)|outage|crash\w*|exceptions?)\b",
    Harm.STRAINED: r"\b(memory|cpu|disk|space|saturat\w+|throttl\w+|queue|backlog|lag)\b",
}


@dataclass(frozen=True)
class Candidate:
    component: str
    share: float  # of the observed harm
    evidence: list[Observation]  # seen at it or pointing straight at it; the most telling first
    effects: list[Observation]  # the rest of what it accounts for
    inherited: list[Attributed]  # seen at it, but another's
    unharmed: str  # the harm that it should have caused and did not
    trigger: Trigger | None = None
    coinciding: Observation | None = None  # another change just before, which only timing links to it

    @property
    def size(self) -> float:
        return max((one.size for one in self.evidence), default=0.0)

    @property
    def score(self) -> float:
        return self.share * self.size * (DOUBTFUL if self.unharmed else 1)

    @property
    def mechanism(self) -> Mechanism | None:
        return self.evidence[0].mechanism if self.evidence else None

    @property
    def victims(self) -> list[str]:
        return list(
            dict.fromkeys(one.component for one in self.evidence + self.effects if one.component != self.component)
        )

    @property
    def source(self) -> str:
        """The component that accounts for the most that it shows, if that is another."""
        largest = max(self.inherited, key=lambda one: one.observation.size, default=None)
        accounted = max((one.size for one in self.evidence + self.effects), default=0)
        return largest.origin if largest and largest.observation.size > accounted else ""


@dataclass(frozen=True)
class Explanation:
    candidates: list[Candidate]  # the best first
    attributed: list[Attributed]
    changes: list[Observation]  # in the order of time

    def of(self, component: str) -> Candidate:
        found = (candidate for candidate in self.candidates if candidate.component == component)
        return next(found, Candidate(component, 0, [], [], [], ""))


def explanation(telemetry: Telemetry) -> Explanation:
    state = SystemState(telemetry)
    places, measured = state.places, state.request_stats
    attributed = with_shared_cause(Attribution(state).attributed(), places, measured)
    changes = sorted((one for own in state.changes.values() for one in own), key=lambda one: one.onset or 0)
    # A change in a deploy log that names no known component may concern any.
    working = places.measured | {one.component for one in telemetry.memo(log_patterns) if one.count() > RARE}
    unplaced = [one for one in changes if one.component not in working and one.size > CLEAR][-MOST_GUESSES:]
    complained = complaints(telemetry)
    shares = _shares(attributed, complained, any(each.errors for each in measured.values()))
    owned, inherited = defaultdict(list), defaultdict(list)
    for one in attributed:
        owned[one.origin].append(one)
        if one.origin != one.observation.component:
            inherited[one.observation.component].append(one)
    candidates = []
    for name in sorted({*owned, *inherited}):
        evidence = _most_telling_first([one.observation for one in owned[name] if one.is_direct], name)
        effects = [one.observation for one in owned[name] if not one.is_direct]
        unharmed = _unharmed(name, evidence + effects, places, measured, complained)
        linked = _trigger(evidence, state.changes[name], unplaced, state.time)
        candidates.append(Candidate(name, shares.get(name, 0), evidence, effects, inherited[name], unharmed, *linked))
    candidates.sort(key=lambda one: (-one.score, -max((each.observation.size for each in one.inherited), default=0)))
    return Explanation(candidates, attributed, changes)


def complaints(telemetry: Telemetry) -> set[Harm]:
    """The sorts of harm that the incident's title and description speak of."""
    return {harm for harm, words in _COMPLAINTS.items() if re.search(words, telemetry.window.complaint, re.IGNORECASE)}


def _shares(attributed: list[Attributed], complained: set[Harm], has_requests: bool) -> dict[str, float]:
    """Each component's harm of each sort counts once, by its square, so that much noise does not add up to a fault."""
    harms: dict[tuple[str, Harm, str], float] = defaultdict(float)
    for one in attributed:
        if harm := one.observation.harm:
            is_beside_the_point = harm not in (complained or (Harm.SLOW, Harm.FAILING))
            is_beside_the_point |= has_requests and one.observation.is_only_logged
            key = one.observation.component, harm, one.origin
            harms[key] = max(harms[key], one.observation.size**2 * (DOUBTFUL if is_beside_the_point else 1))
    shares: dict[str, float] = defaultdict(float)
    whole = sum(harms.values())
    for (_, _, origin), weight in harms.items():
        shares[origin] += weight / whole
    return shares


def _most_telling_first(evidence: list[Observation], component: str) -> list[Observation]:
    """Of what is large enough to matter, a cause goes before its consequence, and its own words before a caller's."""
    largest = max((one.size for one in evidence), default=0)

    def order(one: Observation) -> tuple[bool, float, bool, bool, float]:
        matters = one.size >= largest * (COMPARABLE if one.kind is Kind.SHIFT else COMPARABLE**2)
        rank = one.mechanism.rank if one.mechanism else float("inf")
        return not matters, rank, one.kind is not Kind.FAILURE, one.component != component, -one.size

    return sorted(evidence, key=order)


def _unharmed(
    component: str,
    harms: list[Observation],
    places: SystemMap,
    measured: dict[str, RequestStats],
    complained: set[Harm],
) -> str:
    felt = {one.component for one in harms if one.harm in (Harm.SLOW, Harm.FAILING)}
    if not felt:
        return "" if Harm.STRAINED in complained or not measured else "no request is seen to slow or fail because of it"
    counted = any(name in measured and measured[name].errors for name in (*felt, *places.callers(component)))
    enough = COMPARABLE * max(one.size for one in harms)
    if (
        counted
        and all(one.is_only_logged or one.size < enough for one in harms if one.harm is not Harm.STRAINED)
        and any(one.is_only_logged and one.size >= enough for one in harms)
    ):
        return "it shows only in a log, and no more requests fail or slow than before"
    callers = [name for name in places.callers(component) if name in measured]
    is_plain = all((one.mechanism is None and one.harm is Harm.SLOW) or one.size < CLEAR for one in harms)
    return "none of its callers is seen to slow with it" if is_plain and callers and felt.isdisjoint(callers) else ""


def _trigger(
    evidence: list[Observation], own: list[Observation], unplaced: list[Observation], time: Clock
) -> tuple[Trigger | None, Observation | None]:
    if not evidence:
        return None, None
    marked = [one for one in evidence if one.size >= COMPARABLE * evidence[0].size]
    near = (one for one in own if precedes(one, marked[0], time) and (one.onset or 0) >= time.recently)
    near = (one for one in near if one.size > CLEAR or not one.is_inferred)  # A bare restart is as often an effect.
    trigger = trigger_of(marked, own, time) or trigger_of(marked, unplaced, time)
    if trigger:  # One change is often on record twice: as announced, and as its effect on a version or a setting.
        at = trigger.change.onset or 0
        near = (one for one in own if one is not trigger.change and abs((one.onset or 0) - at) <= time.slack)
        near = (one for one in near if one.size > CLEAR and one.is_inferred != trigger.change.is_inferred)
    return trigger, max(near, key=lambda one: (one.size, len(one.quote), one.onset), default=None)
