"""The program that runs a model's SQL. Its arguments are the database's path and the most bytes of a result.

DuckDB's own memory limit is soft, so queries get a process that the kernel limits and the service can end. It takes
one query after another from the socket that is its standard input, for as long as none can have left a trace.
"""

import json
import os
import re
import resource
import signal
import sys
import time
from collections.abc import Iterator
from enum import StrEnum
from multiprocessing.connection import Connection
from typing import Any

import duckdb

MEMORY_BYTES = 2**30
CPU_SECONDS = 60
IDLE_SECONDS = 600
# A heavy query leaves memory behind, and beside it a new process costs little.
HEAVY_QUERY_CPU_SECONDS = 0.25
LIFETIME_CPU_SECONDS = 10
# From then on it also gives way to lighter work.
HEAVY_QUERY_NICENESS = 10
_AS_TEXT = "SELECT COLUMNS(*)::VARCHAR FROM query(?)"
_TYPES = "DESCRIBE FROM query(?)"
_OWN_STATEMENT = re.compile(f"LINE 1: (?:{re.escape(_AS_TEXT)}|{re.escape(_TYPES)})")
DIGITS = 6
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r", "\0": r"\0"})
_PURE_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}


class Outcome(StrEnum):
    ANSWERED = "answered"
    REFUSED = "refused"
    TOO_LARGE = "too large"


def connect(database_path: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        database_path,
        read_only=True,
        config={
            "enable_external_access": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "512MB",
            "max_temp_directory_size": "0B",
            "threads": 1,
        },
    )
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true")
    return connection


def lines_of(session: duckdb.DuckDBPyConnection, query: str) -> Iterator[str]:
    statements = session.extract_statements(query)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise duckdb.InvalidInputException("Only one SELECT statement can be run, and nothing can be changed.")
    kinds = [kind for _, kind, *_ in session.execute(_TYPES, [query]).fetchall()]
    writers = [_rounded if kind in ("FLOAT", "DOUBLE") else _escaped for kind in kinds]
    texts = session.execute(_AS_TEXT, [query])
    yield "\t".join(_escaped(column[0]) for column in texts.description)
    while rows := texts.fetchmany(256):
        for row in rows:
            yield "\t".join("NULL" if cell is None else write(cell) for write, cell in zip(writers, row, strict=True))


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def _rounded(text: str) -> str:
    """Keep the whole-number part, which may be an epoch. From 1e16, DuckDB's own text has an exponent."""
    value = float(text)
    if abs(value) >= 1e16:
        return text
    return f"{value:.0f}" if abs(value) >= 10 ** (DIGITS - 1) else f"{value:.{DIGITS}g}"


def answer(session: duckdb.DuckDBPyConnection, query: str, max_bytes: int) -> tuple[Outcome, str]:
    lines, size = [], 0
    try:
        for line in lines_of(session, query):
            lines.append(line)
            size += len(line.encode()) + 1
            if size > max_bytes:
                return Outcome.TOO_LARGE, ""
    except (duckdb.OutOfMemoryException, duckdb.InternalException, duckdb.FatalException):
        raise
    except duckdb.Error as error:
        return Outcome.REFUSED, _OWN_STATEMENT.split(str(error))[0].strip()[:max_bytes]
    # The count leads, so that a reader who is shown only the beginning knows how much there is.
    count = len(lines) - 1
    text = "\n".join([f"({count} {'row' if count == 1 else 'rows'})", *lines])
    return (Outcome.ANSWERED, text) if len(text.encode()) <= max_bytes else (Outcome.TOO_LARGE, "")


def leaves_no_trace(session: duckdb.DuckDBPyConnection, query: str) -> bool:
    """Some table functions change DuckDB itself, even from a SELECT, and the next query may be another tenant's."""
    pure = True

    def check(node: dict[str, Any]) -> dict[str, Any]:
        nonlocal pure
        if node.get("error") or node.get("type") == "TABLE_FUNCTION":
            pure &= node.get("function", {}).get("function_name") in _PURE_TABLE_FUNCTIONS
        return node

    ((tree,),) = session.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    try:
        json.loads(tree, object_hook=check)
    except RecursionError:
        return False
    return pure


def main() -> None:
    service, database, max_bytes = Connection(sys.stdin.fileno()), connect(sys.argv[1]), int(sys.argv[2])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, lambda *_: os.nice(HEAVY_QUERY_NICENESS))
    reusable = True
    while reusable and service.poll(IDLE_SECONDS):
        query = service.recv_bytes().decode()
        retires_at = min(time.process_time() + HEAVY_QUERY_CPU_SECONDS, LIFETIME_CPU_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, HEAVY_QUERY_CPU_SECONDS)
        with database.cursor() as session:
            reusable = leaves_no_trace(session, query)
            outcome, text = answer(session, query, max_bytes)
        reusable &= time.process_time() < retires_at
        service.send_bytes(json.dumps([outcome, text, reusable]).encode())


if __name__ == "__main__":
    main()
