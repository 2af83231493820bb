"""Finds series in a stored `sql` result: one column of times, columns of numbers, and any others that name them."""

import re
from collections import defaultdict
from datetime import UTC, datetime

from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.figure_pb2 import Series

MOST_SERIES = 6
LEAST_POINTS = 4
MOST_POINTS = 600
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?(\+00)?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?|NULL")


def series_in_table(text: str, incident: Incident) -> list[Series]:
    """Return nothing for a table that is no set of series, such as a list of log lines."""
    _count, _, table = text.partition("\n")
    headings, *rows = (line.split("\t") for line in table.split("\n"))
    if not rows or any(len(row) != len(headings) for row in rows):
        return []
    columns = range(len(headings))
    times = [column for column in columns if all(_TIME.fullmatch(row[column]) for row in rows)]
    numbers = [column for column in columns if all(_NUMBER.fullmatch(row[column]) for row in rows)]
    if len(times) != 1:
        return []
    start = incident.start.ToDatetime(UTC)
    groups: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for row in rows:
        name = " ".join(row[column] for column in columns if column not in (*times, *numbers))
        try:
            seconds = (datetime.fromisoformat(row[times[0]]).replace(tzinfo=UTC) - start).total_seconds()
        except ValueError:
            return []
        for column in numbers:
            if row[column] != "NULL":
                groups[name, headings[column]].append((seconds, float(row[column])))
    # Two values at one time are two series that the query did not tell apart.
    if any(len(dict(points)) < len(points) for points in groups.values()):
        return []
    drawable = [(key, _thinned(sorted(points))) for key, points in groups.items() if len(points) >= LEAST_POINTS]
    return [
        Series(component=name, label=heading, seconds=dict(points).keys(), values=dict(points).values())
        for (name, heading), points in drawable[:MOST_SERIES]
    ]


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Keep the lowest and highest value of each stretch, so that no spike is lost."""
    size = 2 * len(points) // MOST_POINTS + 1
    stretches = (points[index : index + size] for index in range(0, len(points), size))
    return sorted({pick(stretch, key=lambda point: point[1]) for stretch in stretches for pick in (min, max)})
