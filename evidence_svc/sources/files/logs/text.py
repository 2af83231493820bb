"""Recognises and reads a file of log lines, whether they are text, logfmt, JSON or a mix."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from evidence_svc.sources.files.database import CHECK_TIME_EVERY, Database
from evidence_svc.sources.files.listing import FILE_FAULTS, TOO_LONG, File
from evidence_svc.sources.files.logs.entry import Entry
from evidence_svc.sources.files.logs.records import Fields
from evidence_svc.sources.files.logs.rows import LogRows, Origin, parser_for

_W3C_FIELDS = "#Fields:"


@dataclass(frozen=True)
class LogLines:
    """`last_resort`: times must be searched for within the lines. `is_tabular`: they could be read as a table."""

    last_resort: bool = False
    is_tabular: bool = False


def find_log_lines(database: Database, file: File, lines: Sequence[str], is_surely_a_log: bool) -> LogLines | None:
    """A log may begin in the middle of a stack trace, but a document that quotes a few lines is no log."""
    if any(line.startswith(_W3C_FIELDS) and " time" in line for line in lines[:10]):
        return LogLines()

    def timed(last_resort: bool) -> list[bool]:
        parser = parser_for(
            database, Origin(file.name, lines, lambda: lines, file.hint, last_resort=last_resort), set()
        )
        entries = [Entry() for _ in lines]
        for entry, line in zip(entries, lines, strict=True):
            parser.text(entry, line)
        return [entry.time is not None for entry in entries]

    usual = timed(False)
    if 2 * sum(usual) > len(lines):
        return LogLines()
    searched = sum(timed(True))
    if searched > 2 * sum(usual) and (is_surely_a_log or searched > max(2, 0.8 * len(lines))):
        return LogLines(last_resort=True)
    return LogLines() if any(usual[:3]) or (any(usual) and is_surely_a_log) else None


def load_log_lines(rows: LogRows, file: File, layout: LogLines, opening: Sequence[str]) -> None:
    origin = Origin(file.name, opening, partial(_texts, file), file.hint, last_resort=layout.last_resort)
    columns: list[str] = []
    with rows.reading(origin) as reading:
        for whole in _lines(rows.database, file):
            # A log that is cut while it is open starts with NULs, and logs that were joined keep their marks.
            line = (whole or "").rstrip("\n").lstrip("\0\ufeff")
            if whole is None:
                reading.lose(TOO_LONG)
            elif line[:1] == "#" and re.match("#(Fields|Software|Version|Date|Remark|Start-Date):", line):
                columns = line.split()[1:] if line.startswith(_W3C_FIELDS) else columns
            elif not columns:
                reading.add_line(line)
            elif len(cells := line.split("\t" if "\t" in line else None)) == len(columns):
                reading.add_record(_w3c_fields(columns, cells))
            elif cells:
                reading.lose("not the fields that the header names", line)


def _lines(database: Database, file: File) -> Iterator[str | None]:
    """A packed log that was cut short is good as far as it goes."""
    number = 0
    try:
        for number, line in enumerate(file.lines(), start=1):
            if number % CHECK_TIME_EVERY == 0:
                database.check_time()
            yield line
    except FILE_FAULTS as error:
        database.count_broken(file.name, 1, f"the rest cannot be read after line {number} ({error})")


def _texts(file: File) -> Iterator[str]:
    with suppress(*FILE_FAULTS):
        yield from filter(None, file.lines())


def _w3c_fields(columns: list[str], cells: list[str]) -> Fields:
    """Its times are UTC. IIS counts whole milliseconds, where the standard has seconds."""
    fields = dict(zip(columns, cells, strict=True))
    fields["time"] = f"{fields.pop('date', '')}T{fields.get('time')}Z"
    if taken := fields.get("time-taken"):
        fields["time-taken"] = taken + ("s" if "." in taken else "ms")
    return fields
