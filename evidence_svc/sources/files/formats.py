"""Works out a file's format from its name and its first bytes."""

import io
import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from evidence_svc.sources.files.database import UnusableFileError
from evidence_svc.sources.files.exports import is_export
from evidence_svc.sources.files.header import Layout, find_layout
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.line_formats import LineFormat, find_line_format
from evidence_svc.sources.files.listing import File
from evidence_svc.sources.files.records import json_object
from evidence_svc.sources.files.vocabulary import Role, rank

OPENING_BYTES = 2**19
OPENING_LINES = 40
Format = Layout | LineFormat | Literal["json lines", "export lines", "json", "parquet", "text"]
# Its lines may be longer than the opening.
_OTLP_LINE = re.compile(r'\s*\{\s*"resource(Spans|Logs|Metrics)"\s*:\s*\[\s*\{\s*"')
_LOG_NAME = re.compile(r"[._](log|out|err)\b|(^|/)(syslog|messages)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Shape:
    """Files of equal shape are read in one scan."""

    format: Format
    gzipped: bool
    hint: Hint
    fields: frozenset[str]


def shape_of(file: File) -> Shape:
    opening = file.read(OPENING_BYTES)
    if opening.startswith(b"PAR1"):
        return Shape("parquet", file.gzipped, file.hint, frozenset())
    if opening.count(0) > len(opening) / 50 or opening[:256].count(0) > 3:
        raise UnusableFileError("neither Parquet nor UTF-8 text; save it as UTF-8 CSV or JSON Lines")
    stream = io.TextIOWrapper(io.BytesIO(opening), encoding="utf-8-sig", errors="replace", newline="")
    lines = list(islice(stream, OPENING_LINES))
    records = [record for line in lines if (record := json_object(line))]
    found = _text_format(file, lines, records)
    return Shape(found, file.gzipped, file.hint, frozenset(records[0] if records and found == "json lines" else ()))


def is_named_as_log(file: File) -> bool:
    return bool(_LOG_NAME.search(file.name))


def _text_format(file: File, lines: list[str], records: list[dict[str, object]]) -> Format:
    filled = [line.rstrip("\r\n") for line in lines if line.strip()]
    if not filled:
        raise UnusableFileError("empty")
    if file.hint.kind == "document":
        return "text"
    if file.suffix in (".csv", ".tsv"):
        return find_layout(lines)
    if found := _json_format(file, filled, records) or _timed_layout(lines):
        return found
    if not file.hint.columns and file.hint.kind in ("", "logs"):
        is_surely_a_log = bool(file.hint.kind) or is_named_as_log(file)
        if line_format := find_line_format(filled, file.hint.time_format, is_surely_a_log):
            return line_format
        if not file.hint.kind:
            return "text"
        raise UnusableFileError("no line starts with a time in a known form; give a time_format")
    return find_layout(lines)


def _json_format(file: File, lines: list[str], records: list[dict[str, object]]) -> Format | None:
    named_json = file.suffix in (".json", ".jsonl", ".ndjson")
    if _OTLP_LINE.match(lines[0]) or (records and is_export(records[0]) and json_object(lines[0])):
        return "export lines"
    if named_json and lines[0].lstrip().startswith("["):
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
