"""Joins lines into entries: a stack trace or a statement belongs to the line above it from the same writer."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from evidence_svc.sources.files.logs.clock import SECOND
from evidence_svc.sources.files.logs.entry import Entry
from evidence_svc.sources.files.logs.layers import LineParser

MAX_ENTRY_CHARACTERS = 2_000_000
# The lines of one trace are written at once.
TRACE_TAKES = 2 * SECOND
FRAME = (
    r'\s+(?:at \S|\.\.\. \d+ (?:more|common)|File ".*", line \d|from \S+:\d)|\t|Caused by: |#\d+ [/{]|Stack trace:'
    r"|During handling of the above|The above exception was|goroutine \d+ \["
)
_FRAME = re.compile(FRAME)
_EXCEPTION = re.compile(
    r"Traceback \(most recent|(?>(?:Uncaught |[a-z][\w$]*+\.)*)[\w$]*(?:Error|Exception)(?::| \[|$)"
)
_CRASH = re.compile(
    r"panic: |fatal error: |Exception in thread |thread '.*' panicked|Unhandled exception|FATAL ERROR: "
)


@dataclass(slots=True)
class _Open:
    entry: Entry
    # Of its latest line.
    time: int
    lines: list[str] = field(default_factory=list)
    characters: int = 0
    is_crash: bool = False


class Joiner:
    """Passes each finished entry to `emit`, and each line that it cannot place to `lose`, with the reason."""

    def __init__(self, parser: LineParser, emit: Callable[[Entry], None], lose: Callable[[str, str], None]) -> None:
        self._parser, self._emit, self._lose = parser, emit, lose
        self._open: dict[str | None, _Open] = {}
        self._last: _Open | None = None

    def add(self, entry: Entry | None) -> None:
        while self._parser.cut_short:
            self.add(self._parser.cut_short.pop())
        if entry is None:
            return None
        above = self._open.get(entry.writer) if entry.writer else self._last
        if entry.has_own_time and entry.time is not None:
            return self._start(entry, entry.time)
        if entry.body is None and not entry.message.strip():
            return None
        is_bare = entry.time is None and entry.body is None
        if is_bare and entry.message[0] == "{" and (above is None or above.entry.is_structured):
            return self._lose("not a whole JSON object with a time", entry.message)
        if above and self._continues(above, entry):
            return self._extend(above, entry)
        if entry.time is None and self._last is None:
            return self._lose("not part of an entry", entry.message)
        if above and not entry.names and not entry.is_record:
            entry.writer = above.entry.writer
            entry.names = {role: name for role, name in above.entry.names.items() if not role.endswith("_id")}
        before = self._last.time if self._last else 0
        return self._start(entry, before if entry.time is None else entry.time)

    def finish(self) -> None:
        self._parser.give_up_on_parts()
        self.add(None)
        for each in self._open.values():
            self._close(each)
        self._open, self._last = {}, None

    def _continues(self, above: _Open, entry: Entry) -> bool:
        first, text = above.entry, entry.unwrapped
        is_prompt = entry.time is None or abs(entry.time - above.time) <= TRACE_TAKES
        if first.body and first.body.block and is_prompt:
            return entry.body is not first.body or not (first.message or above.lines)
        if entry.is_request or (entry.body and not (entry.is_record and _FRAME.match(entry.message))):
            return False
        if entry.is_record:
            text = entry.unwrapped = entry.message
        if not is_prompt or first.is_request:
            return False
        if above.is_crash or _FRAME.match(text):
            return True
        if _CRASH.match(text):
            return False
        is_in_trace = bool(above.lines) and above.lines[-1][0].isspace()
        if _EXCEPTION.match(text):
            return first.level not in ("TRACE", "DEBUG", "INFO") or (is_in_trace and text[:9] != "Traceback")
        if entry.time is None and not first.is_structured:
            return True
        # Python ends a traceback with a line that is not indented.
        ends_traceback = is_in_trace and any("Traceback (most" in line for line in (first.message, *above.lines[:2]))
        return ends_traceback or (
            text[0].isspace() and (bool(above.lines) or first.body is not None or entry.time is None)
        )

    def _extend(self, above: _Open, entry: Entry) -> None:
        above.characters += len(entry.unwrapped)
        if above.characters > MAX_ENTRY_CHARACTERS:
            return self._lose(f"past the {MAX_ENTRY_CHARACTERS:,} characters of one entry", entry.unwrapped)
        above.lines.append(entry.unwrapped.rstrip() or " ")
        above.time = entry.time or above.time
        self._last = above
        return None

    def _start(self, entry: Entry, time: int) -> None:
        entry.time = time
        opened = _Open(entry, time)
        if not entry.has_own_level:
            opened.is_crash = bool(_CRASH.match(entry.message))
            if opened.is_crash or _EXCEPTION.match(entry.message):
                entry.level = "FATAL" if opened.is_crash and entry.message[0] in "pfF" else "ERROR"
            elif entry.level in (None, "INFO"):
                entry.level = self._parser.level_in(entry.message) or entry.level
        if above := self._open.get(entry.writer):
            self._close(above)
        self._last = self._open[entry.writer] = opened

    def _close(self, opened: _Open) -> None:
        entry = opened.entry
        if opened.lines:
            entry.message = "\n".join([entry.message.rstrip(), *opened.lines])
            entry.level = entry.level or ("ERROR" if any(map(_EXCEPTION.match, opened.lines)) else None)
        entry.message = entry.message.strip()
        if entry.body and entry.body.details:
            self._parser.add_details(entry)
        self._emit(entry)
