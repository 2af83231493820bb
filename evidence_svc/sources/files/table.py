"""Files of one shape, staged as a table of texts whose meaning is still to be worked out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from evidence_svc.sources.files.database import Database, UnusableFileError
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.units import split_unit
from evidence_svc.sources.files.vocabulary import Role, rank, squeeze
from evidence_svc.store.quoting import literal

SAMPLE_CELLS = 2000
MIN_SAMPLE_ROWS = 30
BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<nil>", "<none>", "undefined")
_NUMBER = re.compile(
    r"[-+\u2212]?(inf(inity)?|([.,]\d+|\d+([.,]\d*)?|\d{1,3}([.,'\u2019\s]\d{3})+([.,]\d+)?)(e[-+]?\d+)?\s*%?)",
    re.IGNORECASE,
)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def mostly(verdicts: Iterable[object]) -> bool:
    counted = [bool(verdict) for verdict in verdicts]
    return 2 * sum(counted) > len(counted)


@dataclass(frozen=True)
class Staged:
    """A temporary table of texts, whose columns are `file, c0, c1, ...`."""

    sql: str
    files: list[str]
    headers: Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Column:
    sql: str
    header: tuple[str, ...]
    samples: tuple[str, ...] = field(compare=False)
    hinted: Role | None = None

    @cached_property
    def name(self) -> str:
        return " ".join(filter(None, self.header))

    @property
    def usual_name(self) -> str:
        """The name by which its role is judged."""
        return self.hinted.names[0] if self.hinted else self.name

    @cached_property
    def is_numeric(self) -> bool:
        if self.hinted:
            return self.hinted in (Role.VALUE, Role.DURATION)
        return not self.samples or mostly(is_number(split_unit(sample)[0]) for sample in self.samples[:20])


def text(column: Column | None) -> str:
    """SQL for a cell without the spaces round it, and NULL when it is empty or there is no such column."""
    if column is None:
        return "NULL::VARCHAR"
    # `trim` is slow, so only the cells that need it go through it.
    cell = column.sql
    return (
        f"CASE WHEN {cell} ^@ ' ' OR suffix({cell}, ' ') OR {cell} = '' THEN nullif(trim({cell}), '') ELSE {cell} END"
    )


@dataclass(frozen=True)
class StagedTable:
    sql: str
    files: list[str]
    columns: list[Column]
    rows: int
    hint: Hint
    zone: str
    _found: dict[Role, list[Column]] = field(default_factory=dict, init=False)

    def find_all(self, role: Role) -> list[Column]:
        if role not in self._found:
            ranked = [(fit, column) for column in self.columns if (fit := rank(column.usual_name, role))]
            ranked.sort(key=lambda pair: (not pair[1].samples, pair[0]))
            hinted = [column for column in self.columns if column.hinted is (Role.TIME if role is Role.START else role)]
            self._found[role] = hinted or [column for _, column in ranked]
        return self._found[role]

    def find(self, role: Role) -> Column | None:
        return next(iter(self.find_all(role)), None)

    def find_label(self, role: Role) -> Column | None:
        """A column of names. One called `workload` or `node` that holds numbers is a measurement."""
        return next((c for c in self.find_all(role) if c.hinted or not all(map(is_number, c.samples))), None)

    @property
    def is_filled(self) -> str:
        """SQL that is false for an empty row."""
        whole = ", ".join(column.sql for column in self.columns)
        # The first test settles nearly every row, at a fraction of the cost.
        return rf"CASE WHEN c0 >= '!' THEN true ELSE regexp_matches(concat({whole}), '\S') END"

    def sample(self, rows: int) -> str:
        return _spread(self.sql, self.rows, rows)


def _spread(table: str, rows: int, wanted: int) -> str:
    return table if rows < 2 * wanted else f"(FROM {table} WHERE hash(rowid) % {rows // wanted} = 0)"


def describe(database: Database, staged: Staged, hint: Hint) -> StagedTable:
    """Take samples of each column."""
    rows = database.value(f"SELECT count(*) FROM {staged.sql}")
    wanted = max(MIN_SAMPLE_ROWS, SAMPLE_CELLS // len(staged.headers))
    sampled = database.run(f"SELECT * EXCLUDE (file) FROM {_spread(staged.sql, rows, wanted)}")
    columns = []
    for position, header in enumerate(staged.headers):
        cells = (row[position].strip() for row in sampled if row[position])
        columns.append(Column(f"c{position}", header, tuple(cell for cell in cells if cell.lower() not in BLANKS)))
    return StagedTable(staged.sql, staged.files, columns, rows, hint, hint.zone or database.zone)


def with_hinted_columns(database: Database, table: StagedTable) -> StagedTable:
    columns = list(table.columns)
    for role, name in table.hint.columns:
        fitting = [c for c in columns if c.name == name] or [c for c in columns if squeeze(c.name) == squeeze(name)]
        if not fitting:
            names = ", ".join(column.name for column in columns)
            raise UnusableFileError(f"its hint names the column {name!r}, but the columns are {names}")
        columns[columns.index(fitting[0])] = replace(fitting[0], hinted=role)
    if component := table.hint.component:
        columns.append(Column(f"c{len(columns)}", ("component",), (component,), Role.SERVICE))
        database.run(
            f"""CREATE OR REPLACE TEMP TABLE {table.sql} AS
            SELECT *, {literal(component)} AS {columns[-1].sql} FROM {table.sql} WHERE {table.is_filled}"""
        )
    rows = database.value(f"SELECT count(*) FROM {table.sql}") if component else table.rows
    return replace(table, columns=columns, rows=rows)
