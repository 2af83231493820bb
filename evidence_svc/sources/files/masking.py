"""Masks secrets before rows are stored, since a query for part of one would get past the masking of results.

DuckDB finds the few texts that may hold a secret, and only those pass through Python.
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.table import Column, StagedTable
from rootward.redaction import Redactor

BATCH_TEXTS = 5000
REPEATS = 10


def masked(database: Database, rows: str, texts: Sequence[str] = (), objects: Sequence[str] = ()) -> str:
    """A query for the rows with these columns masked, good until the next call. `objects` hold JSON."""
    joins, replacements = [], []
    for column in (*texts, *objects):
        mask = database.redactor.text if column in texts else partial(masked_json, database.redactor)
        masks = f"masks_of_{column}"
        if _find_masks(database, f"SELECT {column} AS plain FROM ({rows})", mask, masks):
            joins.append(f"LEFT JOIN {masks} ON unmasked.{column} = {masks}.plain")
            replacements.append(f"coalesce({masks}.masked, unmasked.{column}) AS {column}")
    if not joins:
        return rows
    return f"SELECT unmasked.* REPLACE ({', '.join(replacements)}) FROM ({rows}) unmasked {' '.join(joins)}"


def with_masked(
    database: Database,
    table: StagedTable,
    rows: str,
    name: str,
    value: str,
    columns: Sequence[Column],
    *,
    is_json: bool,
) -> str:
    """A query for these rows of the table with one more column, masked, that is made of the given ones.

    Where those repeat, as they mostly do, each distinct value is made and searched once.
    """
    kinds = {"objects" if is_json else "texts": [name]}
    if (
        not columns
        or math.prod(len(set(column.samples)) + 1 for column in columns) * REPEATS > table.rows
        or not all(map(_repeats, columns))
    ):
        return masked(database, f"SELECT *, {value} AS {name} FROM ({rows})", **kinds)
    cells = ", ".join(column.sql for column in columns)
    distinct = f"SELECT DISTINCT {cells} FROM {table.sql}"
    database.run(f"CREATE OR REPLACE TEMP TABLE {name}_values AS SELECT *, {value} AS {name} FROM ({distinct})")
    made = masked(database, f"FROM {name}_values", **kinds)
    same = " AND ".join(f"given.{column.sql} IS NOT DISTINCT FROM made.{column.sql}" for column in columns)
    return f"SELECT given.*, made.{name} FROM ({rows}) given JOIN ({made}) made ON {same}"


def _repeats(column: Column) -> bool:
    return 2 * len(set(column.samples)) <= len(column.samples)


def _find_masks(database: Database, cells: str, mask: Callable[[str], str], masks: str) -> bool:
    """Make the table `masks(plain, masked)` of the cells that masking changes, if there are any."""
    count = database.value(
        f"CREATE OR REPLACE TEMP TABLE suspect AS SELECT DISTINCT plain FROM ({cells}) WHERE regexp_matches(plain, ?)",
        database.redactor.prefilter,
    )
    found = False
    for first in range(0, count, BATCH_TEXTS):
        batch = database.run(f"FROM suspect WHERE rowid BETWEEN {first} AND {first + BATCH_TEXTS - 1}")
        if changed := [(plain, other) for (plain,) in batch if (other := mask(plain)) != plain]:
            if not found:
                database.fill(masks, ["plain", "masked"], [])
            database.insert(masks, changed)
            found = True
    return found


def masked_json(redactor: Redactor, text: str) -> str:
    """The whole is masked at once, as a key such as `password` tells what its value is. It must stay JSON."""
    other = redactor.text(text)
    try:
        json.loads(other)
    except ValueError:
        return json.dumps({"text": other})
    return other
