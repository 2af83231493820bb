"""Stages a plain-text log whose entries begin with a date and a time."""

import re

from evidence_svc.files.database import Database, literal
from evidence_svc.files.delimited import stage_lines
from evidence_svc.files.listing import File
from evidence_svc.files.table import Staged

_STAMP = (
    r"""^(?:\[|(?:time|ts)="?)?(\d{1,4}[./-]\d\d?[./-]\d{1,4}[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?"""
    r"""(?:Z| ?[+-]\d\d:?\d\d\b| UTC\b)?)[\]"]?\s*"""
)


def is_plain_log(lines: list[str]) -> bool:
    return any(re.match(_STAMP, line) for line in lines[:3])


def stage_plain_log(database: Database, staged: str, file: File) -> Staged:
    """Lines with no time of their own, such as a stack trace, belong to the entry above them."""
    stage_lines(database, staged, [file])
    stamp = literal(_STAMP)
    database.run(
        f"""CREATE OR REPLACE TEMP TABLE {staged} AS
        SELECT file, regexp_extract(entry, {stamp}, 1) AS c0, regexp_replace(entry, {stamp}, '') AS c1 FROM (
            SELECT file, number, string_agg(line, chr(10) ORDER BY position) AS entry FROM (
                SELECT *, rowid AS position, count_if(regexp_matches(line, {stamp})) OVER (ORDER BY rowid) AS number
                FROM lines)
            GROUP BY file, number)
        ORDER BY number;
        DROP TABLE lines"""
    )
    return Staged(staged, [file.name], [("time",), ("message",)])
