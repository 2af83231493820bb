"""Works out a file's format from its name and its first bytes."""

import io
import json
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from evidence_svc.files.database import UnusableFileError
from evidence_svc.files.exports import is_export
from evidence_svc.files.header import Layout, find_layout
from evidence_svc.files.listing import File
from evidence_svc.files.plain_logs import is_plain_log
from evidence_svc.files.vocabulary import Role, rank

OPENING_BYTES = 2**19
OPENING_LINES = 40


@dataclass(frozen=True)
class Shape:
    """Files of equal shape are read in one scan."""

    format: Layout | Literal["json lines", "json", "parquet", "log", "text"]
    gzipped: bool
    fields: frozenset[str] = frozenset()


def shape_of(file: File) -> Shape:
    opening = file.read(OPENING_BYTES)
    if opening.startswith(b"PAR1"):
        return Shape("parquet", file.gzipped)
    if opening.count(0) > len(opening) / 50 or opening[:256].count(0) > 3:
        raise UnusableFileError("neither Parquet nor UTF-8 text; save it as UTF-8 CSV or JSON Lines")
    stream = io.TextIOWrapper(io.BytesIO(opening), encoding="utf-8-sig", errors="replace", newline="")
    lines = list(islice(stream, OPENING_LINES))
    filled = [line for line in lines if line.strip()]
    if not filled:
        raise UnusableFileError("empty")
    if file.suffix in (".csv", ".tsv"):
        return Shape(find_layout(lines), file.gzipped)
    if shape := _json_shape(file, filled):
        return shape
    return Shape(_timed_layout(lines) or ("log" if is_plain_log(filled) else "text"), file.gzipped)


def _json_shape(file: File, lines: list[str]) -> Shape | None:
    records = [record for line in lines if (record := _json_object(line))]
    named_json = file.suffix in (".json", ".jsonl", ".ndjson")
    if (records and is_export(records[0])) or (named_json and lines[0].lstrip().startswith("[")):
        return Shape("json", file.gzipped)
    if (named_json and file.suffix != ".json") or (len(records) > 1 and 2 * len(records) > len(lines) + 1):
        return Shape("json lines", file.gzipped, frozenset(records[0] if records else ()))
    return Shape("json", file.gzipped) if named_json else None


def _json_object(line: str) -> dict[str, object] | None:
    try:
        record = json.loads(line) if line.lstrip().startswith("{") else None
    except ValueError:
        return None
    return record


def _timed_layout(lines: list[str]) -> Layout | None:
    """A spreadsheet saves tab-separated tables as .txt."""
    try:
        layout = find_layout(lines)
    except UnusableFileError:
        return None
    timed = any(rank(header[0], role) for header in layout.headers for role in (Role.TIME, Role.START))
    return layout if timed else None
