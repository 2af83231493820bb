"""Keeps the columns that have no place in `logs` or `spans`, as one JSON object for each row."""

import json
from collections.abc import Collection, Sequence

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.masking import with_masked
from evidence_svc.sources.files.table import Column, StagedTable, mostly, text
from evidence_svc.store.quoting import literal


def with_attributes(database: Database, table: StagedTable, rows: str, used: Collection[Column | None]) -> str:
    """A query for these rows of the table with a masked column `attributes`, good until the next call."""
    rest = [column for column in table.columns if column not in used]
    if not rest:
        return f"SELECT *, NULL::VARCHAR AS attributes FROM ({rows})"
    return with_masked(database, table, rows, "attributes", _object(rest), rest, is_json=True)


def _object(rest: Sequence[Column]) -> str:
    """SQL for the object, or NULL. Fields of a column `attributes` that holds JSON go in under their own names."""
    given = next(filter(_holds_objects, rest), None)
    pairs = [
        f"{literal(json.dumps(_key(column), ensure_ascii=False) + ':')} || to_json({text(column)})::VARCHAR"
        for column in rest
        if column != given
    ]
    built = f"'{{' || nullif(concat_ws(',', {', '.join(pairs)}), '') || '}}'" if pairs else "NULL::VARCHAR"
    if given is None:
        return built
    cell = given.sql
    whole = f"CASE WHEN {cell} ^@ '{{' AND json_valid({cell}) THEN {cell} WHEN {cell} <> '' THEN {_as_text(cell)} END"
    return _merged(built, whole)


def _merged(first: str, second: str) -> str:
    """SQL for the fields of two objects, either of which may be NULL. The second's nulls remove fields."""
    return f"""CASE WHEN {second} IS NULL THEN {first}
        ELSE nullif(json_merge_patch(coalesce({first}, '{{}}'), {second})::VARCHAR, '{{}}') END"""


def _holds_objects(column: Column) -> bool:
    return column.name.lower() == "attributes" and mostly(sample.startswith("{") for sample in column.samples)


def _as_text(cell: str) -> str:
    return f"json_object('attributes', {cell})::VARCHAR"


def _key(column: Column) -> str:
    return column.name.removeprefix("attributes.") or column.sql
