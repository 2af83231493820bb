"""Masks secrets before rows are stored, since a query for part of one would get past the masking of results.

DuckDB finds the few texts that may hold a secret, and only those pass through Python.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial

from evidence_svc.sources.files.database import Database
from rootward.redaction import Redactor

BATCH_TEXTS = 5000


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
