"""Makes the tables agree once every file is in: one spelling for a component, and no row twice."""

from collections import defaultdict

from evidence_svc.sources.files.database import Database, counted
from evidence_svc.sources.files.logs.naming import HOSTS_NAME
from evidence_svc.store.identity import identify

MAX_PERIODS = 50
_ADDRESS = r"\d{1,3}(\.\d{1,3}){3}"


def reconcile(database: Database) -> None:
    _record_guesses(database)
    identify(database.connection)
    _move_hosts_out_of_the_graph(database)
    _drop_overlap(database, "metrics", "time, component, instance, peer, metric, value", order="file")
    _drop_overlap(database, "logs", "time, component, instance, message, span_id", order="file")
    _drop_overlap(database, "spans", "trace_id, span_id, component, start_time", order="file, copy")


def _record_guesses(database: Database) -> None:
    """A guess stands unless another file names the component. A host's metrics do not make it the writer of a log."""
    if not database.guesses:
        return
    named = database.run(
        """SELECT DISTINCT lower(component), file, true FROM metrics UNION ALL
        SELECT DISTINCT lower(component), file, false FROM spans UNION ALL
        SELECT DISTINCT lower(unnest([caller, callee])), '', false FROM edges"""
    )
    files: defaultdict[str, list[tuple[str, bool]]] = defaultdict(list)
    for name, file, is_measured in named:
        files[name].append((file, is_measured))
    guessed = []
    for component, origins in database.guesses.items():
        is_host = HOSTS_NAME in origins.values()
        if not any(file not in origins and not (is_host and measured) for file, measured in files[component.lower()]):
            guessed.append((component, "guessed"))
            for file, origin in origins.items():
                database.note([file], f"the component is guessed from {origin}; a hint can give component")
    database.insert("components", guessed)


def _move_hosts_out_of_the_graph(database: Database) -> None:
    is_host = f"(regexp_full_match(callee, '{_ADDRESS}') OR callee IN (SELECT host FROM placement))"
    database.run(
        f"""INSERT INTO placement SELECT caller, NULL, callee FROM edges WHERE {is_host};
        CREATE OR REPLACE TABLE edges AS SELECT DISTINCT * FROM edges WHERE NOT {is_host} ORDER BY ALL;
        CREATE OR REPLACE TABLE placement AS SELECT DISTINCT * FROM placement
        QUALIFY instance IS NOT NULL OR count(instance) OVER (PARTITION BY component, host) = 0 ORDER BY ALL"""
    )


def _overlap(database: Database, table: str) -> str | None:
    """SQL for the rows at times that two files cover for some component, or None if there are none."""
    if sum(kind == table for kind in database.kinds.values()) < 2:
        return None
    periods = database.run(
        f"""SELECT DISTINCT first, least(last, covered) FROM (
            SELECT *, max(last) OVER (PARTITION BY component ORDER BY first, last
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered
            FROM (SELECT component, min(time) AS first, max(time) AS last FROM {table} GROUP BY component, file))
        WHERE first <= covered"""
    )
    if len(periods) > MAX_PERIODS:
        return "true"
    return " OR ".join(f"time BETWEEN '{first}' AND '{last}'" for first, last in periods) or None


def _drop_overlap(database: Database, table: str, key: str, order: str) -> None:
    """Of equal rows, keep the first. Ordered by `file` alone, a line that one file really repeats stays each time."""
    if not (overlap := _overlap(database, table) if order == "file" else "true"):
        return
    database.run(
        f"""CREATE OR REPLACE TEMP TABLE copies AS
        WITH candidates AS NOT MATERIALIZED (SELECT rowid AS copy, * FROM {table} WHERE {overlap})
        SELECT copy, file FROM candidates
        WHERE hash({key}) IN (SELECT hash({key}) AS digest FROM candidates GROUP BY digest HAVING count(*) > 1)
        QUALIFY rank() OVER (PARTITION BY {key} ORDER BY {order}) > 1;
        DELETE FROM {table} WHERE rowid IN (SELECT copy FROM copies)"""
    )
    for file, rows in database.run("SELECT file, count(*) FROM copies GROUP BY file"):
        database.note([file], f"{counted(rows, 'repeated row')} counted once")
