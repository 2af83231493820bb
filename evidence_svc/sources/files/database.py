"""The database while it is being loaded, with what has been learnt about each file."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from evidence_svc.sources.files.logs.formats import Catalogue
from evidence_svc.store.quoting import literal
from evidence_svc.store.window import Window
from rootward.redaction import Redactor
from rootward.runtime.jobs import stop_if_cancelled

UNUSED = "unused"
IGNORED = "ignored"
CHECK_TIME_EVERY = 50_000  # lines


class UnusableFileError(Exception):
    """A file cannot be read as what it seems to be. The other files are still loaded."""


def json_pointer(path: Iterable[str]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))


def let(name: str, value: str, body: str) -> str:
    """SQL that computes a value once and uses it several times."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


@dataclass
class Database:
    connection: duckdb.DuckDBPyConnection
    window: Window
    zone: str
    scratch: Path
    redactor: Redactor
    deadline: float
    log_catalogue: Catalogue
    kinds: dict[str, str] = field(default_factory=dict)
    notes: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    rows: Counter[str] = field(default_factory=Counter)
    broken_rows: Counter[str] = field(default_factory=Counter)
    # For each component that nothing but a guess names: the files, and what it was guessed from in each.
    guesses: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    _numbers: Iterator[int] = field(default_factory=count)

    def new_path(self) -> Path:
        return self.scratch / f"copy-{next(self._numbers)}"

    def check_time(self) -> None:
        stop_if_cancelled()
        if time.monotonic() >= self.deadline:
            raise duckdb.InterruptException("The time for loading is up.")

    def run(self, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
        self.check_time()
        return self.connection.execute(statement, parameters).fetchall()

    def value(self, query: str, *parameters: object) -> Any:
        return self.run(query, *parameters)[0][0]

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """The rows travel as one JSON text, which is far quicker than binding each value."""
        if rows:
            cells = ", ".join(f"cells[{position + 1}]" for position in range(len(rows[0])))
            self.run(
                f"INSERT INTO {table} SELECT {cells} FROM (SELECT unnest(?::JSON::VARCHAR[][]) AS cells)",
                json.dumps(rows),
            )

    def fill(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Make a temporary table of texts."""
        self.run(f"CREATE OR REPLACE TEMP TABLE {table} ({', '.join(f'{name} VARCHAR' for name in columns)})")
        self.insert(table, rows)

    def note(self, files: Iterable[str], text: str) -> None:
        for file in files:
            if text not in self.notes[file]:
                self.notes[file].append(text)

    def example(self, cell: str) -> str:
        """The start of a cell, for a note. Half a secret would not be recognised, so it is masked first."""
        return repr(self.redactor.text(cell)[:40])

    def count_broken(self, file: str, rows: int, why: str) -> None:
        self.broken_rows[file] += rows
        self.note([file], f"{counted(rows, 'row')} left out: {why}")

    def leave_unused(self, file: str, why: str) -> None:
        self.kinds[file] = UNUSED
        self.note([file], self.redactor.text(why).partition("\n")[0][:300])
