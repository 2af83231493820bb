"""Reads numbers with a decimal point or a decimal comma, grouped in thousands or not."""

import re
from collections.abc import Sequence

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.table import Column, StagedTable, is_number
from evidence_svc.sources.files.units import FACTORS, WITH_UNIT, split_unit

_EITHER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"[^,]*,[^,.]*")
_DECIMAL_POINT = re.compile(r"[^.]*\.[^,.]*|[^,]*(,\d{3}){2,}")


def has_decimal_comma(database: Database, table: StagedTable, columns: Sequence[Column]) -> bool:
    """`1,234` alone could be either, so the table's other numbers decide. Failing that, the notes say what was done."""
    if table.hint.decimal_mark:
        return table.hint.decimal_mark == ","
    samples = [
        split_unit(sample)[0] for column in columns for sample in column.samples if "," in sample or "." in sample
    ]
    if not any("," in sample for sample in samples):
        return False
    numbers = list(filter(is_number, samples))
    telling = [number for number in numbers if not _EITHER.fullmatch(number)]
    commas = sum(bool(_DECIMAL_COMMA.fullmatch(number)) for number in telling)
    points = sum(bool(_DECIMAL_POINT.fullmatch(number)) for number in telling)
    if commas or points:
        return commas > points
    if doubtful := next((number for number in numbers if "," in number), None):
        database.note(
            table.files, f"{doubtful} is ambiguous: the comma was read as a decimal mark; a hint can give decimal_mark"
        )
    return True


def number(cell: str, decimal_comma: bool) -> str:
    """SQL for a cell as a DOUBLE, or NULL."""
    bare = rf"replace(regexp_replace({cell}, '[\s\x{{a0}}\x{{202f}}\x{{2019}}''%]', '', 'g'), chr(8722), '-')"
    group = r"\." if decimal_comma else ","
    grouped = rf"regexp_full_match({bare}, '[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([.,]\d+)?')"
    ungrouped = f"CASE WHEN {grouped} THEN replace({bare}, '{group[-1]}', '') ELSE {bare} END"
    tidied = f"try_cast(replace({ungrouped}, ',', '.') AS DOUBLE)"
    return tidied if decimal_comma else f"coalesce(try_cast({cell} AS DOUBLE), {tidied})"


def measurement(database: Database, table: StagedTable, columns: Sequence[Column], cell: str) -> str:
    """SQL for a cell of these columns as a DOUBLE, or NULL. One with a unit is brought to that unit's base."""
    decimal_comma = has_decimal_comma(database, table, columns)
    plain = number(cell, decimal_comma)
    example = next((sample for column in columns for sample in column.samples if split_unit(sample)[1]), None)
    if example is None:
        return plain
    database.note(table.files, f"values such as {database.example(example)} were brought to seconds, bytes or ones")
    digits, unit = (f"regexp_extract({cell}, '{WITH_UNIT}', {group})" for group in (1, 2))
    factors = " ".join(f"WHEN '{name}' THEN {float(factor)!r}::DOUBLE" for name, factor in FACTORS.items())
    factor = f"CASE replace({unit}, ' ', '') {factors} END"
    return f"coalesce({plain}, {number(digits, decimal_comma)} * {factor})"
