"""The `contents` tool: the names that a query in SQL, or a search, has to know."""

from evidence_svc.analysis import notation
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.facts import ranking_facts
from evidence_svc.tools.lines import section
from evidence_svc.tools.tool import Answer, Arguments, Tool

NAMES_SHOWN = 36
OPTIONAL_COLUMNS = {
    "metrics": ("instance", "peer"),
    "logs": ("instance", "host", "level", "trace_id", "span_id", "attributes"),
    "spans": ("instance", "parent_id", "error", "attributes"),
}


def describe_contents(telemetry: Telemetry, _: Arguments) -> Answer:
    lines = []
    if metrics := _metrics(telemetry):
        lines += section("Metrics (components that have each), in their files' units", metrics, 1800)
    if documents := _documents(telemetry):
        lines += section("Documents, by folder or command", documents, 1400)
    if objects := _objects(telemetry):
        lines += section("Kubernetes objects, by namespace", objects, 700)
    lines.append(f"Columns that are always null: {', '.join(_empty_columns(telemetry)) or 'none'}.")
    # A case that began before there were facts has no other way to the ranking.
    return Answer("\n".join(lines), ranking_facts(telemetry))


def _metrics(telemetry: Telemetry) -> list[str]:
    rows = telemetry.rows("""
        SELECT metric, count(DISTINCT component), bool_or(peer IS NOT NULL), min(value), max(value) FROM metrics
        WHERE metric IS NOT NULL AND value IS NOT NULL GROUP BY metric ORDER BY 2 DESC, metric""")
    return [
        f"{notation.quoted(metric, 80)}{' of calls from component to peer' * on_edges} ({components}): "
        + (f"always {notation.number(low)}" if low == high else f"{notation.number(low)} to {notation.number(high)}")
        for metric, components, on_edges, low, high in rows
    ]


def _documents(telemetry: Telemetry) -> list[str]:
    """Files are grouped by their folder, and saved commands by their first words."""
    rows = telemetry.rows("""
        SELECT if(name = file, regexp_extract(name, '^.*/'), regexp_extract(name, '^(?:[^ ]* ?){1,3}')) AS start,
            list(name[length(start) + 1:] ORDER BY name)
        FROM documents WHERE name IS NOT NULL GROUP BY start ORDER BY count(*) DESC, start""")
    room = max(3, NAMES_SHOWN // max(1, len(rows)))
    return [
        f"{notation.quoted(start or './', 70)} ({len(names)}): "
        + notation.some([notation.plain(name, 50) for name in names if name], room)
        for start, names in rows
    ]


def _objects(telemetry: Telemetry) -> list[str]:
    rows = telemetry.rows("""
        SELECT namespace, list(count || ' ' || kind ORDER BY kind)
        FROM (SELECT namespace, kind, count(*) AS count FROM kubernetes WHERE section = 'objects' GROUP BY ALL)
        GROUP BY namespace ORDER BY sum(count) DESC, namespace""")
    return [f"{notation.name(name) if name else 'cluster-wide'}: {', '.join(kinds)}" for name, kinds in rows]


def _empty_columns(telemetry: Telemetry) -> list[str]:
    empty = []
    for table, columns in OPTIONAL_COLUMNS.items():
        counted = ", ".join(f"count({column})" for column in columns)
        [(rows, *counts)] = telemetry.rows(f"SELECT count(*), {counted} FROM {table}")
        empty += [f"{table}.{column}" for column, count in zip(columns, counts, strict=True) if rows and not count]
    return empty


CONTENTS = Tool("contents", "Metric names and ranges, document names, empty columns.", Arguments, describe_contents)
