"""Gathers the entries that were read, from any number of files, and stores them in one statement."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.hints import NO_HINT, Hint, time_pattern
from evidence_svc.sources.files.logs.clock import Clock
from evidence_svc.sources.files.logs.entries import MAX_ENTRY_CHARACTERS, Joiner
from evidence_svc.sources.files.logs.entry import Entry
from evidence_svc.sources.files.logs.layers import LineParser
from evidence_svc.sources.files.logs.naming import Author, author, subjects_of_logs
from evidence_svc.sources.files.logs.records import Fields
from evidence_svc.sources.files.masking import masked
from evidence_svc.store.quoting import literal

_COLUMNS = ("time", "component", "instance", "host", "level", "message", "trace_id", "span_id", "file", "attributes")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False, default=str).encode


@dataclass(frozen=True)
class Origin:
    """Where lines come from. `opening` is the first of them, and `texts` gives them all again."""

    file: str
    opening: Sequence[str]
    texts: Callable[[], Iterable[str]]
    hint: Hint = NO_HINT
    is_export: bool = False
    last_resort: bool = False


def parser_for(database: Database, origin: Origin, doubts: set[str]) -> LineParser:
    hint = origin.hint
    # In a table, the hint's format is that of a column.
    first = time_pattern(hint.time_format) if hint.time_format and not origin.is_export else ""
    chooser = database.log_catalogue.chooser(origin.opening, last_resort=origin.last_resort, first=first)
    clock = Clock(hint.zone or database.zone, database.window.start, hint.time_format, origin.texts, doubts)
    return LineParser(database.log_catalogue, chooser, clock, doubts)


class LogRows:
    def __init__(self, database: Database, files: Iterable[str]) -> None:
        self.database = database
        self._path = database.scratch / "log-rows.csv"
        self._file = self._path.open("w", encoding="utf-8", errors="replace", newline="")
        self._write = csv.writer(self._file).writerow
        self._authors: set[tuple[str, Author]] = set()
        self._subjects = subjects_of_logs(files)

    @contextmanager
    def reading(self, origin: Origin) -> Iterator["Reading"]:
        """What was read before a fault stays."""
        reading = Reading(self, origin)
        try:
            yield reading
        finally:
            reading.finish()

    def write(self, row: Sequence[object]) -> None:
        self._write(row)

    def author(self, origin: Origin, names: dict[str, str], trusts_component: bool) -> Author:
        if origin.hint.component:
            names = names | {"given": origin.hint.component}
        found = author(
            names,
            origin.file,
            self._subjects.get(origin.file),
            is_export=origin.is_export,
            trusts_component=trusts_component,
        )
        self._authors.add((origin.file, found))
        return found

    def store(self) -> None:
        database = self.database
        self._file.close()
        if size := self._path.stat().st_size:
            columns = dict.fromkeys(_COLUMNS, "VARCHAR") | {"time": "BIGINT"}
            longest = min(size + 2**16, 32 * MAX_ENTRY_CHARACTERS)
            scan = f"""FROM read_csv({literal(str(self._path))}, columns = {columns}, auto_detect = false,
                header = false, delim = ',', quote = '"', escape = '"', new_line = '\\r\\n', hive_partitioning = false,
                max_line_size = {longest}, buffer_size = {longest})"""
            database.run(
                f"""INSERT INTO logs SELECT * REPLACE (make_timestamp(time) AS time, coalesce(message, '') AS message)
                FROM ({masked(database, scan, ["message"], ["attributes"])})"""
            )
        self._path.unlink()
        stored = dict(database.run("SELECT file, count(*) FROM logs GROUP BY file"))
        for file, kind in database.kinds.items():
            if kind == "logs" or file in stored:
                database.rows[file] = stored.get(file, 0)
        places = {(each.component, each.instance, each.host) for _, each in self._authors}
        database.insert("placement", [place for place in places if place[2] not in (None, place[0])])
        named = {each.component for _, each in self._authors if not each.guess}
        for file, each in self._authors:
            if each.guess and each.component not in named:
                database.guesses[each.component][file] = each.guess


@dataclass
class Reading:
    """One file's lines on their way to the table."""

    rows: LogRows
    origin: Origin
    doubts: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.parser = parser_for(self.rows.database, self.origin, self.doubts)
        self.joiner = Joiner(self.parser, self._emit, self.lose)
        self._authors: dict[tuple[tuple[str, str], ...], Author] = {}
        self._lost: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self.trusts_component = self.origin.is_export or self._all_have_a_component()

    def _all_have_a_component(self) -> bool:
        trial = parser_for(self.rows.database, self.origin, set())
        entries = (trial.text(Entry(), line) for line in self.origin.opening)
        return all("component" in entry.names for entry in entries if entry and entry.time is not None)

    def add_line(self, line: str, outer: Entry | None = None) -> None:
        self.joiner.add(self.parser.text(outer or Entry(), line))

    def add_record(self, fields: Fields, outer: Entry | None = None) -> None:
        """`outer` has what is known of it from elsewhere."""
        self.joiner.add(self.parser.record(outer or Entry(), fields))

    def lose(self, why: str, example: str = "") -> None:
        self._lost[why] += 1
        self._examples.setdefault(why, example)

    def _emit(self, entry: Entry) -> None:
        names = entry.names
        trace, span = names.pop("trace_id", None), names.pop("span_id", None)
        key = tuple(names.items())
        if (who := self._authors.get(key)) is None:
            who = self._authors[key] = self.rows.author(self.origin, names, self.trusts_component)
        for role in ("container", "component"):
            if role in names and names[role] != who.component:
                entry.attributes[role] = names[role]
        attributes = _as_json(entry.attributes) if entry.attributes else None
        self.rows.write((entry.time, *who[:3], entry.level, entry.message, trace, span, self.origin.file, attributes))

    def finish(self) -> None:
        self.joiner.finish()
        database, file = self.rows.database, self.origin.file
        database.kinds[file] = "logs"
        if self.parser.formats:
            database.note([file], f"read as {', '.join(sorted(self.parser.formats))}")
        for doubt in sorted(self.doubts):
            database.note([file], doubt)
        for why, lines in self._lost.items():
            example = self._examples[why]
            database.count_broken(file, lines, f"{why}, such as {database.example(example)}" if example else why)
        offsets = self.parser.clock_offsets
        for quarters, lines in offsets.most_common(3):
            if quarters and lines >= max(2, offsets.total() / 20):
                way = "ahead of" if quarters > 0 else "behind"
                database.note(
                    [file],
                    f"the application's clock is {abs(quarters) / 4:g} h {way} its envelope's, "
                    "which is assumed to be right",
                )


def _as_json(attributes: Fields) -> str:
    text = _encode(attributes)
    # Python writes numbers that JSON does not have.
    return _encode(json.loads(text, parse_constant=str)) if "NaN" in text or "Infinity" in text else text
