"""The `sql` tool: one read-only SELECT over the loaded tables."""

from pydantic import Field

from evidence_svc.store.quoting import identifier
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.sql_workers import SqlWorkers
from evidence_svc.tools.tool import Arguments, Tool

SECONDS = 20.0
ROOM = 4000  # characters, about as many as a prompt shows of one result
NARROWEST_CELL = 240
TABLES_SHOWN = 16
COLUMNS_SHOWN = 20
KEYS_SHOWN = 10
ROWS_SAMPLED = 20_000


class SqlArguments(Arguments):
    query: str = Field(min_length=1, max_length=20_000)


def sql_tool(telemetry: Telemetry) -> Tool[Telemetry]:
    tables = telemetry.memo(_describe_tables)
    attributes = telemetry.memo(_describe_attributes)
    description = (
        f"One read-only DuckDB SELECT; about {ROOM} characters show. Times are UTC. Tables: {tables}.{attributes}"
    )
    return Tool("sql", description, SqlArguments, run_sql)


def run_sql(telemetry: Telemetry, arguments: SqlArguments) -> str:
    return _narrowed(telemetry.memo(_workers).run(arguments.query, SECONDS))


def _narrowed(result: str) -> str:
    """Shorten wide cells so that more rows are seen. Each keeps its end, where a traceback has its exception."""
    count, header, *rows = result.split("\n")
    width = max(NARROWEST_CELL, ROOM // max(1, len(rows)))
    if len(result) <= ROOM or len(rows) < 2 or all(len(cell) <= width for row in rows for cell in row.split("\t")):
        return result
    cells = (row.split("\t") for row in rows)
    rows = [
        "\t".join(cell if len(cell) <= width else f"{cell[: width // 2]}…{cell[-width // 2 :]}" for cell in row)
        for row in cells
    ]
    return "\n".join([f"{count[:-1]}; wide cells are cut at …, and a single row comes whole)", header, *rows])


def _workers(telemetry: Telemetry) -> SqlWorkers:
    return SqlWorkers.of(telemetry.database_path)


def _describe_tables(telemetry: Telemetry) -> str:
    tables = telemetry.rows(
        """SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()
        WHERE database_name = current_database() AND NOT internal GROUP BY table_name
        ORDER BY table_name ^@ 'file', table_name"""
    )
    described = [
        f"{table}({_listed([_as_typed(name) for name in columns], COLUMNS_SHOWN)})"
        for table, columns in tables
        if telemetry.rows(f"SELECT 1 FROM {identifier(table)} LIMIT 1")
    ]
    return _listed(described, TABLES_SHOWN)


def _describe_attributes(telemetry: Telemetry) -> str:
    """Name the commonest keys. The sample goes by content, so every replica says the same."""
    described = []
    for table, time in (("logs", "time"), ("spans", "start_time")):
        keys = telemetry.rows(
            f"""SELECT key FROM (SELECT unnest(json_keys(attributes)) AS key FROM {table}
                WHERE hash({time}) % (SELECT 1 + count(*) // {ROWS_SAMPLED} FROM {table})::UBIGINT = 0)
            WHERE length(key) <= 40 GROUP BY key ORDER BY count(*) DESC, key LIMIT {KEYS_SHOWN}"""
        )
        if keys:
            described.append(f"{', '.join(_as_typed(key) for (key,) in keys)} in {table}")
    return (
        f" attributes is JSON, read as (attributes->>'key'); keys include {'; '.join(described)}." if described else ""
    )


def _as_typed(column: str) -> str:
    return column if column.isidentifier() else identifier(column)


def _listed(items: list[str], most: int) -> str:
    more = [f"{len(items) - most} more: see SHOW ALL TABLES"] if len(items) > most else []
    return ", ".join(items[:most] + more)
