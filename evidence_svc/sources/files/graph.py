"""Loads a call graph, written as a list of edges or as an adjacency matrix, and tables of where pods run."""

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.names import component_and_instance, join_owners, naming_columns
from evidence_svc.sources.files.table import BLANKS, Column, StagedTable, text
from evidence_svc.sources.files.vocabulary import Role

MAX_MATRIX_NODES = 2000


def load_untimed(database: Database, table: StagedTable) -> str | None:
    """Load the table if it is a graph or a placement, and return its kind."""
    caller, callee = table.find_label(Role.CALLER), table.find_label(Role.CALLEE)
    if caller and callee:
        _load_edge_list(database, table, caller, callee)
        return "call graph"
    if edges := _matrix_edges(database, table):
        _insert(database, edges)
        return "call graph"
    *workloads, host = naming_columns(table)
    if host and any(workloads):
        join_owners(database, table)
        return "placement"
    return None


def _load_edge_list(database: Database, table: StagedTable, caller: Column, callee: Column) -> None:
    pairs = f"(SELECT file, {text(caller)} AS caller, {text(callee)} AS callee FROM {table.sql})"
    _insert(database, database.run(f"SELECT DISTINCT caller, callee FROM {pairs} WHERE caller || callee IS NOT NULL"))
    halves = f"SELECT file, count(*) FROM {pairs} WHERE (caller IS NULL) <> (callee IS NULL) GROUP BY file"
    for file, rows in database.run(halves):
        database.rows[file] -= rows
        database.count_broken(file, rows, "an edge with one end")


def _matrix_edges(database: Database, table: StagedTable) -> list[tuple[str, str]]:
    """A matrix has one column of names, and they are the names of its other columns. The row calls the column."""
    labels = [column for column in table.columns if not column.is_numeric]
    callees = [column for column in table.columns if column.is_numeric and column.name]
    names = {column.name.casefold() for column in callees}
    if len(labels) != 1 or table.rows > MAX_MATRIX_NODES or any(s.casefold() not in names for s in labels[0].samples):
        return []
    rows = database.run(f"SELECT {text(labels[0])}, {', '.join(column.sql for column in callees)} FROM {table.sql}")
    return [
        (caller, callee.name)
        for caller, *cells in rows
        for callee, cell in zip(callees, cells, strict=True)
        if caller and (cell or "").strip(" 0.,").lower() not in BLANKS
    ]


def _insert(database: Database, edges: list[tuple[str, str]]) -> None:
    database.insert("edges (caller, callee)", [[component_and_instance(end)[0] for end in edge] for edge in edges])
