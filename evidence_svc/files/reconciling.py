"""Makes the tables agree once every file is in: one spelling for a component, and no row twice."""

from evidence_svc.files.database import Database

_COMPONENT_COLUMNS = [
    ("spans", "component"),
    ("logs", "component"),
    ("metrics", "component"),
    ("metrics", "peer"),
    ("edges", "caller"),
    ("edges", "callee"),
    ("placement", "component"),
    ("placement", "host"),
    ("logs", "host"),
]
_ADDRESS = r"\d{1,3}(\.\d{1,3}){3}"


def spellings(database: Database) -> list[tuple[str, str, str]]:
    """Each name in use with its table and column, most trusted first."""
    selects = (
        f"SELECT {trust} AS trust, {column} AS name, count(*) AS uses FROM {table} GROUP BY ALL"
        for trust, (table, column) in enumerate(_COMPONENT_COLUMNS)
    )
    found = database.run(
        f"SELECT name, trust FROM ({' UNION ALL '.join(selects)}) WHERE name IS NOT NULL ORDER BY trust, uses DESC, name"
    )
    return [(name, *_COMPONENT_COLUMNS[trust]) for name, trust in found]


def reconcile(database: Database) -> None:
    _merge_letter_cases(database)
    _move_hosts_out_of_the_graph(database)
    _drop_overlap(database, "metrics", "time, component, instance, peer, metric, value", copy="file")
    _drop_overlap(database, "logs", "time, component, instance, message, span_id", copy="file")
    _drop_overlap(database, "spans", "trace_id, span_id, component, start_time", copy="rowid")


def _merge_letter_cases(database: Database) -> None:
    usual: dict[str, str] = {}
    for name, table, column in spellings(database):
        if usual.setdefault(name.casefold(), name) != name:
            database.run(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", usual[name.casefold()], name)


def _move_hosts_out_of_the_graph(database: Database) -> None:
    is_host = f"(regexp_full_match(callee, '{_ADDRESS}') OR callee IN (SELECT host FROM placement))"
    database.run(
        f"""INSERT INTO placement SELECT caller, NULL, callee FROM edges WHERE {is_host};
        CREATE OR REPLACE TABLE edges AS SELECT DISTINCT * FROM edges WHERE NOT {is_host} ORDER BY ALL;
        CREATE OR REPLACE TABLE placement AS SELECT DISTINCT * FROM placement
        QUALIFY instance IS NOT NULL OR count(instance) OVER (PARTITION BY component, host) = 0 ORDER BY ALL"""
    )


def _drop_overlap(database: Database, table: str, key: str, copy: str) -> None:
    """Keep the first `copy` of equal rows. With `file`, a line that one file really repeats is kept each time."""
    repeated = database.value(
        f"""CREATE OR REPLACE TEMP TABLE repeated AS SELECT hash({key}) AS digest, min({copy}) AS kept
        FROM {table} GROUP BY digest HAVING kept <> max({copy})"""
    )
    if not repeated:
        return
    is_copy = f"hash({key}) = digest AND {table}.{copy} <> kept"
    for file, rows in database.run(f"SELECT file, count(*) FROM {table}, repeated WHERE {is_copy} GROUP BY file"):
        database.note([file], f"{rows} repeated rows counted once")
    database.run(f"DELETE FROM {table} USING repeated WHERE {is_copy}")
