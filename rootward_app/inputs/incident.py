"""Reads a case folder's incident.toml, with any flags that stand in for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from rootward.common.v1.evidence_pb2 import Incident, Sources
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.errors import CallerError
from rootward.folders import INCIDENT_FILE
from rootward.zones import parse_zone
from rootward_app.inputs.ids import numbered
from rootward_app.inputs.incident_keys import IncidentKeys
from rootward_app.inputs.table import plain_key, read_table
from rootward_app.inputs.times import parse_time

TEXT_KEYS = ("title", "description", "timezone", "revision", "good_revision", "failure_output")
PANEL = "Incident (each stands in for its key in incident.toml)"

_flag = partial(Option, rich_help_panel=PANEL)
Time = Annotated[
    str | None, _flag(metavar="TIME", help="Such as 2026-03-05T14:00:00Z. Otherwise it is found in the data.")
]


@dataclass(frozen=True)
class IncidentFlags:
    title: Annotated[str | None, _flag(metavar="TEXT", help="What went wrong, in one line.")] = None
    description: Annotated[str | None, _flag(metavar="TEXT", help="What else you know.")] = None
    start: Time = None
    end: Time = None
    timezone: Annotated[str | None, _flag(metavar="ZONE", help="For times that name none. UTC otherwise.")] = None
    repo: Annotated[Path | None, _flag(metavar="DIR", help="The source code's git repository.", resolve_path=True)] = (
        None
    )
    revision: Annotated[str | None, _flag(metavar="COMMIT", help="The one that fails. HEAD otherwise.")] = None
    good_revision: Annotated[str | None, _flag(metavar="COMMIT", help="The last one known to work.")] = None
    failure_output: Annotated[
        str | None, _flag(metavar="TEXT", help='What the failing run printed, such as "$(cat test.log)".')
    ] = None
    hypotheses: Annotated[
        list[str] | None, _flag("--hypothesis", metavar="TEXT", help="Can be repeated. The model then frames none.")
    ] = None

    def given(self) -> dict[str, object]:
        return vars(self) | {"repo": self.repo and str(self.repo), "hypotheses": self.hypotheses or None}


@dataclass(frozen=True)
class CaseInput:
    incident: Incident
    sources: Sources
    hypotheses: Sequence[Claim]


def read_case_folder(folder: Path, flags: Mapping[str, object] | None = None) -> CaseInput:
    """A flag that is not None wins over the file's key of the same name."""
    keys, place = _merged(folder, {key: value for key, value in (flags or {}).items() if value is not None})
    if not keys.title:
        raise CallerError(f"{place} title is missing. Say in one line what went wrong.")
    incident = _incident(keys, place)
    if keys.repo:
        incident.repo = str((folder / Path(keys.repo).expanduser()).resolve())
    sources = Sources(
        folder=str(folder.resolve()),
        file_hints=[hint.model_dump(exclude_unset=True) for hint in keys.files],
        metric_hints=[hint.model_dump(exclude_unset=True) for hint in keys.metrics],
    )
    claims = [
        Claim(id=numbered("H", one.id), statement=one.statement, component=one.component) for one in keys.hypotheses
    ]
    return CaseInput(incident, sources, claims)


def read_keys(keys: Mapping[str, object], folder: str = "") -> CaseInput:
    """Take the symptom and its window from keys alone. Paths are passed on, and nothing is read."""
    place = "The arguments:"
    return CaseInput(_incident(IncidentKeys.checked(dict(keys), place), place), Sources(folder=folder), ())


def incident_file(folder: Path) -> Path | None:
    return min((path for path in folder.iterdir() if path.name.lower() == INCIDENT_FILE), default=None)


def set_window(incident: Incident, start: str, end: str) -> None:
    """A time that names no zone is in the incident's. An empty one stays unset."""
    try:
        zone = parse_zone(incident.timezone)
    except ValueError as error:
        raise CallerError(f"timezone {incident.timezone!r} {error}") from error
    for key, spelling, timestamp in (("start", start, incident.start), ("end", end, incident.end)):
        try:
            if spelling:
                timestamp.FromDatetime(parse_time(spelling, zone))
        except ValueError as error:
            raise CallerError(f"{key} {spelling!r} {error}") from error
    if start and end and incident.end.ToNanoseconds() <= incident.start.ToNanoseconds():
        raise CallerError(f"end ({incident.end.ToJsonString()}) must be after start ({incident.start.ToJsonString()}).")


def _merged(folder: Path, flags: dict[str, object]) -> tuple[IncidentKeys, str]:
    """Return the keys, and how a complaint about them begins."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise CallerError(f"{folder} {problem}. Give the folder that holds the telemetry and {INCIDENT_FILE}.")
    if path := incident_file(folder):
        kept = {key: value for key, value in read_table(path).items() if plain_key(key) not in flags}
        keys, place = IncidentKeys.checked(kept, f"{path}:"), f"{path} with the flags:" if flags else f"{path}:"
    else:
        title = f"An incident in {folder.resolve().name}".encode(errors="replace").decode()
        keys, place = IncidentKeys(title=title), f"{folder} has no {INCIDENT_FILE}, and in the flags:"
    given = IncidentKeys.checked(flags, place)
    return keys.model_copy(update={key: getattr(given, key) for key in flags}), place


def _incident(keys: IncidentKeys, place: str) -> Incident:
    incident = Incident(**keys.model_dump(include={*TEXT_KEYS, "repo"}))
    try:
        set_window(incident, keys.start, keys.end)
    except CallerError as error:
        raise CallerError(f"{place} {error}") from error
    return incident
