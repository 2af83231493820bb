"""Reads numbers with a decimal point or a decimal comma, grouped in thousands or not."""

import re
from collections.abc import Sequence

from evidence_svc.files.database import Database
from evidence_svc.files.table import Column, Table, is_number

_EITHER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"[^,]*,[^,.]*")
_DECIMAL_POINT = re.compile(r"[^.]*\.[^,.]*|[^,]*(,\d{3}){2,}")


def has_decimal_comma(database: Database, table: Table, columns: Sequence[Column]) -> bool:
    """`1,234` alone could be either, so the table's other numbers decide. Failing that, the notes say what was done."""
    samples = [sample for column in columns for sample in column.samples]
    if not any("," in sample for sample in samples):
        return False
    numbers = list(filter(is_number, samples))
    telling = [number for number in numbers if not _EITHER.fullmatch(number)]
    commas = sum(bool(_DECIMAL_COMMA.fullmatch(number)) for number in telling)
    points = sum(bool(_DECIMAL_POINT.fullmatch(number)) for number in telling)
    if commas or points:
        return commas > points
    if doubtful := next((number for number in numbers if "," in number), None):
        database.note(table.files, f"{doubtful} is ambiguous: the comma was read as a decimal mark")
    return True


def number(cell: str, decimal_comma: bool) -> str:
    """SQL for a cell as a DOUBLE, or NULL."""
    bare = rf"replace(regexp_replace({cell}, '[\s\x{{a0}}\x{{202f}}\x{{2019}}''%]', '', 'g'), chr(8722), '-')"
    group = r"\." if decimal_comma else ","
    grouped = rf"regexp_full_match({bare}, '[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([.,]\d+)?')"
    ungrouped = f"CASE WHEN {grouped} THEN replace({bare}, '{group[-1]}', '') ELSE {bare} END"
    tidied = f"try_cast(replace({ungrouped}, ',', '.') AS DOUBLE)"
    return tidied if decimal_comma else f"coalesce(try_cast({cell} AS DOUBLE), {tidied})"
