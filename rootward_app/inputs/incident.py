"""Reads a case folder's incident.toml, with any flags that stand in for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from rootward.common.v1.evidence_pb2 import ColumnNames, FileHint, Incident, MetricHint, Sources
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.errors import CallerError
from rootward.zones import parse_zone
from rootward_app.inputs.ids import numbered
from rootward_app.inputs.table import TomlTable
from rootward_app.inputs.times import parse_time

FILE_NAME = "incident.toml"
TEXT_KEYS = ("title", "description", "timezone", "revision", "good_revision", "failure_output")
KEYS = (*TEXT_KEYS, "start", "end", "repo", "hypotheses", "files", "metrics")
CLAIM_KEYS = ("id", "statement", "component")
HINT_KEYS = tuple(FileHint.DESCRIPTOR.fields_by_name)
METRIC_KEYS = tuple(MetricHint.DESCRIPTOR.fields_by_name)
COLUMN_KEYS = tuple(ColumnNames.DESCRIPTOR.fields_by_name)
PANEL = "Incident (each stands in for its key in incident.toml)"

Text = Annotated[str | None, Option(metavar="TEXT", rich_help_panel=PANEL)]
Time = Annotated[
    str | None,
    Option(
        metavar="TIME", help="Such as 2026-03-05T14:00:00Z. Otherwise it is found in the data.", rich_help_panel=PANEL
    ),
]
Revision = Annotated[str | None, Option(metavar="COMMIT", rich_help_panel=PANEL)]


@dataclass(frozen=True)
class IncidentFlags:
    title: Text = None
    description: Text = None
    start: Time = None
    end: Time = None
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="For times that name none. UTC otherwise.", rich_help_panel=PANEL)
    ] = None
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="For a fault in code.", resolve_path=True, rich_help_panel=PANEL)
    ] = None
    revision: Revision = None
    good_revision: Revision = None
    failure_output: Text = None
    hypotheses: Annotated[
        list[str] | None,
        Option(
            "--hypothesis", metavar="TEXT", help="Can be repeated. The model then frames none.", rich_help_panel=PANEL
        ),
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
    table = _merged(folder, {key: value for key, value in (flags or {}).items() if value is not None})
    incident = Incident()
    for key in TEXT_KEYS:
        setattr(incident, key, table.text(key))
    if not incident.title:
        raise table.error("title is missing. Say in one line what went wrong.")
    if repo := table.text("repo"):
        incident.repo = str((folder / Path(repo).expanduser()).resolve())
    set_window(incident, table)
    sources = Sources(
        folder=str(folder.resolve()),
        file_hints=map(_file_hint, table.tables("files", HINT_KEYS)),
        metric_hints=map(_metric_hint, table.tables("metrics", METRIC_KEYS)),
    )
    return CaseInput(incident, sources, _hypotheses(table))


def read_keys(keys: Mapping[str, object], folder: str = "") -> CaseInput:
    """Take the symptom and its window from keys alone. Paths are passed on, and nothing is read."""
    table, incident = TomlTable(dict(keys), KEYS, "The arguments"), Incident()
    for key in (*TEXT_KEYS, "repo"):
        setattr(incident, key, table.text(key))
    set_window(incident, table)
    return CaseInput(incident, Sources(folder=folder), ())


def evidence_roots(incident: Incident, sources: Sources) -> list[Path]:
    """Return all that an embedded evidence service needs to read for this case."""
    return [Path(path) for path in (sources.folder, incident.repo) if path]


def incident_file(folder: Path) -> Path | None:
    return min((path for path in folder.iterdir() if path.name.lower() == FILE_NAME), default=None)


def _merged(folder: Path, flags: Mapping[str, object]) -> TomlTable:
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise CallerError(f"{folder} {problem}. Give the folder that holds the telemetry and {FILE_NAME}.")
    path = incident_file(folder)
    if path is None:
        title = f"An incident in {folder.resolve().name}".encode(errors="replace").decode()
        return TomlTable({"title": title, **flags}, KEYS, f"{folder} has no {FILE_NAME}, and in the flags")
    written = TomlTable.from_file(path, KEYS).values
    return TomlTable({**written, **flags}, KEYS, f"{path} with the flags" if flags else str(path))


def set_window(incident: Incident, table: TomlTable) -> None:
    try:
        zone = parse_zone(incident.timezone)
    except ValueError as error:
        raise table.error(f"timezone {incident.timezone!r} {error}") from error
    for key, timestamp in (("start", incident.start), ("end", incident.end)):
        spelling = str(table.values.get(key, "")).strip()
        if not spelling:
            continue
        try:
            timestamp.FromDatetime(parse_time(spelling, zone))
        except ValueError as error:
            raise table.error(f"{key} {spelling!r} {error}") from error
    has_both = incident.HasField("start") and incident.HasField("end")
    if has_both and incident.end.ToNanoseconds() <= incident.start.ToNanoseconds():
        raise table.error(f"end ({incident.end.ToJsonString()}) must be after start ({incident.start.ToJsonString()}).")


def _hypotheses(table: TomlTable) -> list[Claim]:
    claims = []
    for number, entry in enumerate(table.entries("hypotheses"), start=1):
        content = {"statement": entry} if isinstance(entry, str) else entry
        claim = TomlTable(content, CLAIM_KEYS, f"{table.place}, hypothesis {number}")
        if not claim.text("statement"):
            raise claim.error("statement is missing.")
        claims.append(
            Claim(
                id=numbered("H", claim.text("id")), statement=claim.text("statement"), component=claim.text("component")
            )
        )
    return claims


def _metric_hint(table: TomlTable) -> MetricHint:
    """The evidence service checks the values."""
    return MetricHint(**{key: table.text(key) for key in table.values})


def _file_hint(table: TomlTable) -> FileHint:
    """The evidence service checks the values."""
    hint = FileHint()
    for key in table.values.keys() - {"columns"}:
        setattr(hint, key, table.text(key))
    columns = TomlTable(table.values.get("columns", {}), COLUMN_KEYS, f"{table.place}, columns")
    for key in columns.values:
        setattr(hint.columns, key, columns.text(key))
    return hint
