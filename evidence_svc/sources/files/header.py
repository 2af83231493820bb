"""Finds the separator and the header of a delimited file from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from evidence_svc.sources.files.database import UnusableFileError
from evidence_svc.sources.files.table import BLANKS, is_number, mostly
from evidence_svc.sources.files.times import looks_like_time
from evidence_svc.sources.files.vocabulary import Role, duration_unit, rank

SEPARATORS = "\t;,|"
MAX_HEADER_ROWS = 5
_UNIT = re.compile(r"-*|[(\[].*[)\]]|%|[mnuµ]?s|[kmg]i?b|bytes|cores|count|utc|\w*/s", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    rows_before_data: int
    headers: tuple[tuple[str, ...], ...]


def find_layout(lines: list[str]) -> Layout:
    opening = "".join(lines)
    readings = {separator: _rows(lines, separator) for separator in SEPARATORS if separator in opening}
    fits = {separator: fit for separator, rows in readings.items() if (fit := _usual_width(rows))}
    if not fits:
        raise UnusableFileError("no columns separated by commas, semicolons, tabs or bars")
    separator = max(fits, key=fits.__getitem__)
    rows = readings[separator]
    first = _first_header_row(rows, width=fits[separator][1])
    if _is_data(rows[first]):
        return Layout(separator, first, tuple((f"column{number + 1}",) for number in range(len(rows[first]))))
    if _gives_units(rows[first], units := next(iter(rows[first + 1 :]), [])):
        names = (
            f"{name} {unit}" if rank(name, Role.DURATION) and duration_unit(name + unit) else name
            for name, unit in zip(rows[first], units, strict=True)
        )
        return Layout(separator, first + 2, tuple((name,) for name in names))
    further = _further_header_rows(rows[first + 1 :])
    return Layout(separator, first + 1 + len(further), _headers([rows[first], *filter(any, further)]))


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    rows = []
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            rows.append([cell.strip() for cell in row])
    except csv.Error:
        pass  # A huge or unclosed cell ends the sample. The full read judges that row.
    return rows


def _usual_width(rows: list[list[str]]) -> tuple[int, int] | None:
    """How many rows share the commonest number of cells, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    return max(((count, width) for width, count in widths.items()), default=None)


def _first_header_row(rows: list[list[str]], width: int) -> int:
    """Titles and comments above the header fill few cells, or are not as wide as the table."""
    filled = [number for number, row in enumerate(rows) if sum(map(bool, row)) > 1]
    full = [number for number in filled if len(rows[number]) == width and mostly(rows[number])]
    if not full:
        return next(iter(filled), 0)
    above = [number for number in filled if number < full[0]]
    return above[-1] if above and _is_data(rows[full[0]]) else full[0]


def _is_data(row: list[str]) -> bool:
    return any(map(looks_like_time, row))


def _gives_units(header: list[str], row: list[str]) -> bool:
    is_under_a_whole_header = len(set(header)) == len(header) == len(row)
    return is_under_a_whole_header and not _is_data(row) and mostly(map(_UNIT.fullmatch, row))


def _further_header_rows(rows: list[list[str]]) -> list[list[str]]:
    """Rows of words between the first header row and rows of timed numbers."""
    further = list(takewhile(lambda row: not _is_data(row) and not _is_numbers(row), rows))
    data = rows[len(further) : len(further) + 1]
    if data and _is_data(data[0]) and _is_numbers(data[0]) and sum(map(any, further)) < MAX_HEADER_ROWS:
        return further
    return []


def _is_numbers(row: list[str]) -> bool:
    return mostly(is_number(cell) or looks_like_time(cell) for cell in row if cell.lower() not in BLANKS)


def _headers(rows: list[list[str]]) -> tuple[tuple[str, ...], ...]:
    width = len(rows[0])
    rows = [(row + [""] * width)[:width] for row in rows]
    # pandas ends a header of several rows with one that only names the index.
    index = rows.pop() if len(rows) > 1 and sum(map(bool, rows[-1])) == 1 else [""] * width
    return tuple(
        (index[position],) if index[position] else tuple(re.sub(r"\s+", " ", row[position]) for row in rows)
        for position in range(width)
    )
