"""The program that runs a model's SQL: the database's path is its argument, and the query its input.

DuckDB's own memory limit is soft, so the query gets a process that the kernel limits and the service can end.
"""

import resource
import sys
from collections.abc import Iterator

import duckdb

MEMORY_BYTES = 2**30
CPU_SECONDS = 60
REFUSED = 3
_AS_TEXT = "SELECT COLUMNS(*)::VARCHAR FROM query(?)"
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r", "\0": r"\0"})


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
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET lock_configuration = true")
    return connection


def answer(connection: duckdb.DuckDBPyConnection, query: str) -> Iterator[str]:
    statements = connection.extract_statements(query)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise duckdb.InvalidInputException("Only one SELECT statement can be run, and nothing can be changed.")
    texts = connection.execute(_AS_TEXT, [query])
    yield "\t".join(column[0].translate(_ESCAPES) for column in texts.description)
    count = 0
    while rows := texts.fetchmany(256):
        count += len(rows)
        for row in rows:
            yield "\t".join("NULL" if cell is None else cell.translate(_ESCAPES) for cell in row)
    yield f"({count} {'row' if count == 1 else 'rows'})"


def main() -> int:
    query = sys.stdin.buffer.read().decode()
    connection = connect(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        for line in answer(connection, query):
            sys.stdout.buffer.write(line.encode() + b"\n")
    except (MemoryError, duckdb.OutOfMemoryException):
        return 1
    except duckdb.Error as error:
        sys.stderr.buffer.write(str(error).partition(f"LINE 1: {_AS_TEXT}")[0].encode())
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main())
