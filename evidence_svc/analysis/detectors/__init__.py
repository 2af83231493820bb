"""The detectors. Each is a module whose `observations` reads the store; a new one needs a line here."""

from evidence_svc.analysis.constants import FAINT
from evidence_svc.analysis.detectors import (
    availability,
    changes,
    limits,
    logged_durations,
    logged_failures,
    metric_shifts,
    repeated_calls,
    request_failures,
    request_times,
    skipped_steps,
    stopped_traffic,
)
from evidence_svc.analysis.kubernetes import detector as kubernetes
from evidence_svc.analysis.observation import Observation
from evidence_svc.store.telemetry import Telemetry

DETECTORS = (
    changes.observations,
    logged_failures.observations,
    logged_durations.observations,
    request_failures.observations,
    request_times.observations,
    repeated_calls.observations,
    skipped_steps.observations,
    metric_shifts.observations,
    stopped_traffic.observations,
    availability.observations,
    limits.observations,
    kubernetes.observations,
)


def observations(telemetry: Telemetry) -> list[Observation]:
    """Return all that is worth a line, the largest first."""
    found = (observation for detect in DETECTORS for observation in detect(telemetry))
    return sorted((one for one in found if one.size >= FAINT), key=lambda one: -one.size)
