"""Pulls a period's lines from Loki, as rows of the logs table."""

import re
import sys
import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from evidence_svc.sources.config import LokiConfig
from evidence_svc.sources.files.logs import entry as log_entry
from evidence_svc.sources.files.logs.rows import LogRows, Origin
from evidence_svc.sources.files.prometheus_labels import PODS, SERVICES
from evidence_svc.sources.live.api import Reply, TooLargeError
from evidence_svc.sources.live.labels import LAST_RESORTS, WORKLOADS, first_of, owner
from evidence_svc.sources.live.results import Streams
from evidence_svc.sources.live.store import Pull, View
from evidence_svc.tools.tool import QueryFailedError

QUERY_RANGE = "/loki/api/v1/query_range"
SLICES = 20
LEVELS = ("level", "severity_text", "severity", "detected_level")
SMALLEST_PAGE = 8
_OWN_LIMIT = re.compile(r"max entries limit per query exceeded.*> (\d+)\)")


class Entry(NamedTuple):
    nanoseconds: int
    labels: tuple[tuple[str, str], ...]
    line: str


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1000) * 10**6


def bounds(view: View) -> dict[str, str]:
    return {"start": str(nanoseconds(view.period.first)), "end": str(nanoseconds(view.period.end))}


def entries(streams: Streams) -> list[Entry]:
    labelled = ((tuple(sorted(each.stream.items())), each.values) for each in streams.result)
    return sorted(Entry(moment, labels, line) for labels, values in labelled for moment, line in values)


@dataclass
class Pager:
    """Reads the lines from `start` up to but not including `end`, oldest first."""

    view: View
    logql: str
    start: int
    end: int
    warnings: list[str]
    most_lines: int = sys.maxsize
    _seen_at_start: set[Entry] = field(default_factory=set)

    @property
    def has_more(self) -> bool:
        return self.start < self.end

    def page(self, limit: int) -> list[Entry]:
        """Read the next lines, at most `limit`. A page that is too large for Loki or for us is asked for in parts."""
        limit = min(limit, self.most_lines)
        parameters = {"query": self.logql, "start": str(self.start), "end": str(self.end), "limit": str(limit)}
        try:
            found = entries(
                self.view.data(QUERY_RANGE, parameters | {"direction": "forward"}, Reply[Streams], self.warnings)
            )
        except QueryFailedError as error:
            if (stated := _OWN_LIMIT.search(str(error))) and 1 < int(stated[1]) < limit:
                self.most_lines = int(stated[1])
            elif isinstance(error, TooLargeError) and limit > SMALLEST_PAGE:
                self.most_lines = limit // 4
            else:
                raise
            return self.page(limit)
        new = [entry for entry in found if entry not in self._seen_at_start]
        if len(found) < limit:
            self.start = self.end
        elif (last := found[-1].nanoseconds) > self.start:
            # A page can end among lines of one instant, so the next one starts at that instant again.
            self.start, self._seen_at_start = last, {entry for entry in found if entry.nanoseconds == last}
        else:
            self.start += 1
            self.warnings.append(f"More than {limit} lines share one timestamp, and the rest of them were not read.")
        return new


def pull(view: View, config: LokiConfig) -> Pull:
    """Slices of the period are read in turn, so that a limit leaves a sample of all of it, not just its beginning."""
    deadline = time.monotonic() + config.pull_seconds
    logql = config.selector or _every_stream(view, config)
    first, end = nanoseconds(view.period.first), nanoseconds(view.period.end)
    warnings: list[str] = []
    edges = pairwise(first + (end - first) * number // SLICES for number in range(SLICES + 1))
    unfinished = deque(Pager(view, logql, *edge, warnings) for edge in edges)
    page_lines = min(config.page_lines, max(2, config.max_lines // SLICES))
    pulled: list[Entry] = []
    while unfinished and len(pulled) + page_lines <= max(page_lines, config.max_lines) and time.monotonic() < deadline:
        pager = unfinished.popleft()
        # A page that fails ends the pull: the hole that it left would look like services falling silent.
        pulled += pager.page(page_lines)
        page_lines = min(page_lines, pager.most_lines)
        if pager.has_more:
            unfinished.append(pager)
    if unfinished:
        limit = "max_lines" if time.monotonic() < deadline else "pull_seconds"
        warnings.append(
            f"The tables hold a sample of the lines in {config.name} ({len(pulled):,}; {limit} was reached), "
            "so counts and silences there may be wrong. LogQL reaches every line."
        )
    if not any(entry.nanoseconds >= nanoseconds(view.period.start) for entry in pulled):
        raise QueryFailedError(" ".join([f"{config.name} has no lines for {logql} in the window.", *warnings[-1:]]))
    detail = f"{len(pulled)} lines of {logql} {view.period}"
    return Pull(partial(_store, sorted(pulled), config), detail, sorted(set(warnings)))


def _every_stream(view: View, config: LokiConfig) -> str:
    """LogQL has no selector for everything, so this takes the streams that say whose they are."""
    held = view.names("/loki/api/v1/labels", bounds(view))
    if not held:
        raise QueryFailedError(f"{config.name} has no lines {view.period}.")
    label = next((name for name in (*config.component_labels, *SERVICES, *LAST_RESORTS) if name in held), None)
    if label is None:
        raise QueryFailedError(f"No label in {config.name} names a service. Set its selector and component_labels.")
    return f'{{{label}=~".+"}}'


def _store(pulled: list[Entry], config: LokiConfig, file: str, logs: LogRows) -> None:
    """A stream's labels are the outermost envelope of its lines."""
    mask, levels = logs.database.redactor.text, logs.database.log_catalogue.levels
    streams = {labels: {name: mask(value) for name, value in labels} for labels in {entry.labels for entry in pulled}}
    names = {labels: _names(masked, config) for labels, masked in streams.items()}
    with logs.reading(Origin(file, (), lambda: (entry.line for entry in pulled), is_export=True)) as reading:
        for entry in pulled:
            named, level = names[entry.labels], first_of(streams[entry.labels], LEVELS).lower()
            outer = log_entry.Entry(entry.nanoseconds // 1000, levels.get(level), names=dict(named))
            outer.writer = str(sorted(item for item in named.items() if not item[0].endswith("_id")))
            reading.add_line(mask(entry.line), outer)


def _names(labels: dict[str, str], config: LokiConfig) -> dict[str, str]:
    """A job such as `varlogs` names no program, so there the file's name, or the line itself, may say more."""
    who = owner(labels, config.component_labels)
    is_named = first_of(labels, (*config.component_labels, *SERVICES, *WORKLOADS, *PODS))
    names = {"given": who.service} if is_named else {"component": labels.get("filename") or who.service}
    names |= {"instance": who.instance, "host": who.host, "container": "" if is_named else labels.get("container", "")}
    names |= {name: labels.get(name, "") for name in ("trace_id", "span_id")}
    return {role: name for role, name in names.items() if name}
