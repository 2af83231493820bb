"""Works out a file's format from its name and its first bytes."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from evidence_svc.sources.files.database import Database, UnusableFileError
from evidence_svc.sources.files.exports import is_export
from evidence_svc.sources.files.exposition import is_exposition
from evidence_svc.sources.files.header import Layout, find_layout
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.listing import File
from evidence_svc.sources.files.logs.tables import are_log_records, is_tabular
from evidence_svc.sources.files.logs.text import LogLines, find_log_lines
from evidence_svc.sources.files.records import Record, json_object
from evidence_svc.sources.files.vocabulary import Role, rank

OPENING_CHARACTERS = 2**19
OPENING_LINES = 40
# A log may open with a long banner or stack trace, and the programs that share one may speak late.
OPENING_LINES_OF_A_LOG = 300
# From here on it pays to let DuckDB read a JSON log, where it can.
LARGE_LOG_BYTES = 5 * 10**6
Format = Layout | LogLines | Literal["json lines", "export lines", "json", "exposition", "parquet", "text"]
# Its lines may be longer than the opening.
_OTLP_LINE = re.compile(r'\s*\{\s*"resource(Spans|Logs|Metrics)"\s*:\s*\[\s*\{\s*"')
_LOG_NAME = re.compile(r"[._](log|out|err)\b|(^|/)(syslog|messages|logs?)\b[^/]*$", re.IGNORECASE)
# Those that text has no use for. One in ten bytes of packed or encrypted data is one.
_CONTROL = re.compile(r"[\x00\x02-\x07\x0e-\x1a]")
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file; save it as .xlsx or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"7z\xbc\xaf": "a 7z archive; unpack it, or use zip or tar",
    b"Rar!": "a RAR archive; unpack it, or use zip or tar",
    b"LPKSHHRH": "a systemd journal; save it with journalctl -o json",
    b"%PDF": "a PDF document; save its text",
}


@dataclass(frozen=True)
class Shape:
    """Files of equal shape are read in one scan."""

    format: Format
    gzipped: bool
    hint: Hint
    fields: frozenset[str] = frozenset()
    opening: list[str] = field(default_factory=list, compare=False)


def shape_of(database: Database, file: File) -> Shape:
    start = file.read(8)
    if start.startswith(b"PAR1"):
        return Shape("parquet", file.gzipped, file.hint)
    if why := next((why for magic, why in _NOT_READ.items() if start.startswith(magic)), None):
        raise UnusableFileError(why)
    opening = file.text(OPENING_CHARACTERS).lstrip("\0" * is_named_as_log(file))
    if len(_CONTROL.findall(opening)) > len(opening) / 50 or opening[:256].count("\0") > 3:
        raise UnusableFileError("neither Parquet nor UTF-8 text; save it as UTF-8 CSV or JSON Lines")
    lines = opening.split("\n", OPENING_LINES_OF_A_LOG)[:OPENING_LINES_OF_A_LOG]
    records = [record for line in lines[:OPENING_LINES] if (record := json_object(line))]
    filled = list(filter(str.strip, lines))
    found = _text_format(database, file, [f"{line}\n" for line in lines[:OPENING_LINES]], filled, records)
    return Shape(
        found, file.gzipped, file.hint, frozenset(records[0] if records and found == "json lines" else ()), filled
    )


def is_named_as_log(file: File) -> bool:
    return bool(_LOG_NAME.search(file.name))


def _text_format(database: Database, file: File, lines: list[str], filled: list[str], records: list[Record]) -> Format:
    if not filled:
        raise UnusableFileError("empty")
    hint = file.hint
    if hint.kind == "document":
        return "text"
    if not hint.columns and (headings := database.log_catalogue.headings(filled[0])):
        layout = find_layout(lines)
        names = [*headings, *(header[0] for header in layout.headers[len(headings) :])]
        return replace(layout, headers=tuple((name,) for name in names[: len(layout.headers)]))
    if file.suffix in (".csv", ".tsv"):
        return find_layout(lines)
    may_be_a_log = not hint.columns and hint.kind in ("", "logs")
    found = _json_format(file, filled[:OPENING_LINES], records)
    if found == "json lines" and may_be_a_log and are_log_records(database.log_catalogue, file.name, records):
        return LogLines(
            is_tabular=file.unpacked_bytes > LARGE_LOG_BYTES and is_tabular(database.log_catalogue, records)
        )
    if found or (found := "exposition" if is_exposition(filled) else _timed_layout(lines)):
        return found
    if not may_be_a_log:
        return find_layout(lines)
    is_surely_a_log = bool(hint.kind) or is_named_as_log(file)
    for opening in (filled[:OPENING_LINES], filled)[: 1 + is_surely_a_log]:
        if log := find_log_lines(database, file, opening, is_surely_a_log):
            return log
    if hint.kind:
        raise UnusableFileError("no line has a time in a known form; give a time_format")
    return "text"


def _json_format(file: File, lines: list[str], records: list[Record]) -> Format | None:
    named_json = file.suffix in (".json", ".jsonl", ".ndjson")
    if _OTLP_LINE.match(lines[0]) or (records and is_export(records[0]) and json_object(lines[0])):
        return "export lines"
    if named_json and re.match(r"\s*\[\s*([\[\]{\"\d-]|$)", lines[0]):
        return "json"
    if (named_json and file.suffix != ".json") or (len(records) > 1 and 2 * len(records) > len(lines) + 1):
        return "json lines"
    return "json" if named_json else "json lines" if len(records) == len(lines) and is_named_as_log(file) else None


def _timed_layout(lines: list[str]) -> Layout | None:
    """A spreadsheet saves tab-separated tables as .txt."""
    try:
        layout = find_layout(lines)
    except UnusableFileError:
        return None
    timed = any(rank(header[0], role) for header in layout.headers for role in (Role.TIME, Role.START))
    return layout if timed else None
