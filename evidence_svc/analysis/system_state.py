"""The map with the observations placed on it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import CLEAR
from evidence_svc.analysis.detectors import observations
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.request_stats import RequestStats, request_stats, still_serving
from evidence_svc.analysis.system_map import STORES, system_map
from evidence_svc.analysis.triggers import just_precedes
from evidence_svc.store.telemetry import Telemetry

_VIEW = re.compile(r"[_.-](client|remote)$", re.IGNORECASE)


class SystemState:
    def __init__(self, telemetry: Telemetry) -> None:
        self.places, self.time = telemetry.memo(system_map), clock(telemetry)
        self.request_stats, self.serving = telemetry.memo(request_stats), telemetry.memo(still_serving)
        every = [self._through_view(one) for one in telemetry.memo(observations)]
        self.observed = [one for one in every if one.kind is not Kind.CHANGE]
        # By component, the largest first.
        self.shown: dict[str, list[Observation]] = defaultdict(list)
        self.changes: dict[str, list[Observation]] = defaultdict(list)
        for one in every:
            (self.changes if one.kind is Kind.CHANGE else self.shown)[one.component].append(one)

    def _through_view(self, observation: Observation) -> Observation:
        """`x_client` is somebody's view of calls to `x`, where there is an `x` and the view has no spans of its own."""
        name = observation.component
        served = _VIEW.sub("", name)
        is_view = served != name and served in self.places.kinds and name not in self.places.traced
        is_of_calls = observation.kind is Kind.SHIFT and observation.harm is not Harm.STRAINED
        return replace(observation, points_at=served) if is_view and is_of_calls else observation

    def is_store(self, component: str) -> bool:
        return self.places.kinds.get(component) in STORES

    def calls_to(self, callee: str) -> Iterator[Observation]:
        return (one for name in self.places.callers(callee) for one in self.shown[name] if one.points_at == callee)

    def usual_latency(self, component: str) -> float:
        latency = self.request_stats.get(component, RequestStats()).latency
        return latency.before if latency else math.inf

    def was_just_changed(self, component: str, effect: Observation) -> bool:
        return any(one.size > CLEAR and just_precedes(one, effect, self.time) for one in self.changes[component])

    def is_felt(self, cause: Observation) -> bool:
        """Strain in a component that serves its requests as before cannot reach its callers."""
        if cause.harm is not Harm.STRAINED or cause.kind is Kind.STATE:
            return True
        harms = (one for one in self.shown[cause.component] if one.mechanism is not MECHANISMS["skipped step"])
        is_timed = self.usual_latency(cause.component) < math.inf
        return not is_timed or any(one.harm is not Harm.STRAINED and one.size >= CLEAR for one in harms)
