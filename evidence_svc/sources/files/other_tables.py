"""Keeps a table of no known kind under its file's name, for `sql`."""

import re

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.masking import masked
from evidence_svc.sources.files.numbers import has_decimal_comma, number
from evidence_svc.sources.files.table import StagedTable, is_number
from evidence_svc.store.quoting import identifier, literal


def keep_for_sql(database: Database, table: StagedTable) -> str:
    name = "file_" + re.sub(r"[^a-z0-9]+", "_", table.files[0].lower().partition(".")[0]).strip("_")[:50]
    while f"table {name}" in database.kinds.values():
        name += "_"
    _mask_cells(database, table)
    cells = []
    for column in table.columns:
        cell = column.sql
        if column.samples and all(map(is_number, column.samples)):
            amount = number(cell, has_decimal_comma(database, table, [column]))
            lossy = f"{cell} IS NOT NULL AND NOT coalesce(abs({amount}) < 1e15, false)"
            cell = cell if database.value(f"SELECT bool_or({lossy}) FROM {table.sql}") else amount
        cells.append(f"{cell} AS {identifier(column.name or column.sql)}")
    database.run(
        f"CREATE TABLE {name} AS SELECT {', '.join(cells)}, file FROM (FROM {table.sql} WHERE {table.is_filled})"
    )
    return f"table {name}"


def _mask_cells(database: Database, table: StagedTable) -> None:
    """Each cell is masked under its heading, since one such as `password` tells what it is."""
    names = [column.sql for column in table.columns]
    wrapped = ", ".join(f"json_object({literal(c.name)}, {c.sql})::VARCHAR AS {c.sql}" for c in table.columns)
    rows = masked(database, f"SELECT file, {wrapped} FROM {table.sql}", objects=names)
    cells = ", ".join(f"json_extract_string({name}, '$.*')[1] AS {name}" for name in names)
    database.run(f"CREATE OR REPLACE TEMP TABLE {table.sql} AS SELECT file, {cells} FROM ({rows})")
