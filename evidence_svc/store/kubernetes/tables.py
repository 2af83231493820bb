"""What is known of a cluster, and its rows in the table `kubernetes`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from evidence_svc.store.kubernetes.objects import MODELS, ConnectionCheck, Event, Object, Unit
from evidence_svc.store.kubernetes.parts import Part
from evidence_svc.store.telemetry import Telemetry


class Gap(Part):
    """Something that could not be read, so that its absence says nothing."""

    message: str


class Reading(Part):
    """When a live cluster was read."""

    time: datetime


@dataclass
class State:
    objects: list[Object] = field(default_factory=list)
    manifests: list[Object] = field(default_factory=list)  # what was meant to be applied
    events: list[Event] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    checks: list[ConnectionCheck] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)

    def parts(self) -> Iterator[tuple[str, Part]]:
        return ((section, part) for section, parts in vars(self).items() for part in parts)


_SECTIONS: dict[str, type[Part]] = {
    "events": Event,
    "units": Unit,
    "checks": ConnectionCheck,
    "gaps": Gap,
    "readings": Reading,
}


def stored_state(telemetry: Telemetry) -> State:
    state = State()
    for section, kind, body in telemetry.rows("SELECT section, kind, body FROM kubernetes ORDER BY rowid"):
        model = _SECTIONS.get(section) or MODELS[kind]
        getattr(state, section).append(model.model_validate_json(body, by_alias=False, by_name=True))
    return state
