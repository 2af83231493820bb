"""What the workloads' logs say of trouble. A snapshot has no baseline, so a line counts only for what it names."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from evidence_svc.analysis.kubernetes.fault import said
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.telemetry import Telemetry
from rootward.workloads import service_of_pod

LINES_KEPT = 200
RECENT = timedelta(minutes=5)
STARTING = timedelta(seconds=30)  # programs fail to reach each other while they start, and then recover
REPEATS = 3
ERROR_LEVELS = ("ERROR", "FATAL")

UNRESOLVED = (
    r"no such host|UnknownHost|ENOTFOUND|EAI_AGAIN|name or service not known|name resol|could not (?:resolve|translate)"
    r"|can(?:no|')t resolve|(?:unable|failed) to resolve|produced zero addresses|host not found|server misbehaving"
    r"|NXDOMAIN|bad address|DNS resolution failed|lookup \S+.{0,60}(?:timeout|refused)"
    r"|unable to find instance|no (?:instances|servers) available"
)
UNREACHED = (
    rf"{UNRESOLVED}|refused|timed? ?out|unreachable|no route to host|unavailable|reset by peer|link failure"
    r"|(?:unable|failed|failure) ?to ?connect|(?:can ?not|can't|could not) connect|connect\w* (?:fail|error|exception)"
    r"|no healthy upstream|deadline ?exceeded|waiting for|error while dialing"
)
_TROUBLE = (
    rf"(?i){UNREACHED}|error|exception|fatal|panic|fail|denied|forbidden|not permitted|in use|read.?only|no such|emerg"
    r"|not found|not set|missing|invalid|too many|NOAUTH|WRONGPASS|unimplemented|no space|unauthori|required"
)
_LISTENING = r"(?i)(?:listen|serving|start|running|bound)[^\n]{0,60}?(?:\bport(?:\(s\))?[ :=]+|[\d\] t]:)(\d{2,5})\b"
_UNTIMED_LOG = r"(?i)(^|[^a-z])logs?([^a-z]|$)"


@dataclass(frozen=True)
class Line:
    text: str
    time: datetime | None
    is_error: bool = False  # by its level

    def quoted(self, pattern: str, limit: int = 170) -> str:
        """The part of the entry around what the pattern finds."""
        found = re.search(pattern, self.text, re.IGNORECASE)
        start, end = found.span() if found else (0, 0)
        first = self.text.rfind("\n", 0, start) + 1
        line = self.text[first:].partition("\n")[0]
        skipped = max(0, min(start - first, min(len(line), end - first + limit // 3) - limit))
        return said("…" * bool(skipped) + line[skipped : skipped + limit] + "…" * (len(line) > skipped + limit), 400)


def naming(*hosts: str) -> str:
    """A pattern for any of these hosts as a whole name."""
    hosts += ("127.0.0.1", "[::1]") * ("localhost" in hosts)
    return rf"(?<![\w-])(?:{'|'.join(re.escape(host) for host in hosts if host) or '(?!)'})(?![\w-])"


class Logs:
    def __init__(self, telemetry: Telemetry, cluster: Cluster) -> None:
        self._telemetry, self._cluster = telemetry, cluster

    def matching(self, app: App, *patterns: str) -> list[Line]:
        """The troubled lines of its last minutes that match every pattern, the latest last."""
        lines = self._troubles.get(app.name, [])
        for pattern in patterns:
            lines = [line for line in lines if re.search(pattern, line.text, re.IGNORECASE)]
        return lines

    def recent(self, app: App, *patterns: str) -> list[Line]:
        return [line for line in self.matching(app, *patterns) if not line.time or self._end - line.time <= RECENT]

    def lasting(self, app: App, *patterns: str, others: tuple[App, ...] = ()) -> list[Line]:
        """Lines that repeat, and went on after the app and these others had started."""
        lines = self.recent(app, *patterns)
        statuses = (status for each in (app, *others) for pod in each.pods for status in pod.statuses)
        started = max(filter(None, (each.running.started_at for each in statuses if each.running)), default=None)
        is_over = lines and started and (last := lines[-1].time) and last < started + STARTING
        return lines if len(lines) >= REPEATS and not is_over else []

    def listening_ports(self, app: App) -> list[str]:
        return self._listening.get(app.name, [])

    @cached_property
    def _end(self) -> datetime:
        [(end,)] = self._telemetry.rows("SELECT max(time) FROM logs")
        return end.replace(tzinfo=UTC) if end else datetime.now(UTC)

    @cached_property
    def _troubles(self) -> dict[str, list[Line]]:
        return self._lines(_TROUBLE, ERROR_LEVELS)

    @cached_property
    def _listening(self) -> dict[str, list[str]]:
        return {
            name: sorted({port for line in lines for port in re.findall(_LISTENING, line.text)})
            for name, lines in self._lines(_LISTENING).items()
        }

    def _lines(self, pattern: str, levels: Sequence[str] = ()) -> dict[str, list[Line]]:
        found: defaultdict[str, list[Line]] = defaultdict(list)
        rows = self._telemetry.rows(
            f"""SELECT component, time, left(message, 6000), left(attributes, 6000), level FROM logs
            WHERE component NOT NULL AND (regexp_matches(concat(message, ' ', attributes), ?) OR level IN ?)
            QUALIFY row_number() OVER (PARTITION BY component ORDER BY time DESC, rowid DESC) <= {LINES_KEPT}
            ORDER BY time, rowid""",
            [pattern, [*levels, ""]],
        )
        for component, time, message, attributes, level in rows:
            found[self._app_name(component)].append(
                Line(_whole(message, attributes), time.replace(tzinfo=UTC), level in ERROR_LEVELS)
            )
        for name, lines in self._telemetry.rows(
            """SELECT name, list_filter(string_split(text, chr(10))[-5000:], lambda line: regexp_matches(line, $1))
            FROM documents WHERE regexp_matches(name, $2) ORDER BY name""",
            [pattern, _UNTIMED_LOG],
        ):
            found[self._app_name(name)] += [Line(line[:6000], None) for line in lines[-LINES_KEPT:]]
        return dict(found)

    @cached_property
    def _names(self) -> dict[str, str]:
        apps = self._cluster.apps
        return {pod.name: app.name for app in apps for pod in app.pods} | {app.name: app.name for app in apps}

    def _app_name(self, label: str) -> str:
        """A log is named for its workload or pod, perhaps with more around it: `logs/web-0-previous.txt`."""
        for word in reversed(re.findall(r"[a-z0-9-]+", label.lower())):
            pieces = word.split("-")
            spans = ("-".join(pieces[first:last]) for first in range(2) for last in range(len(pieces), first, -1))
            for span in (word, service_of_pod(word), *spans):
                if span in self._names:
                    return self._names[span]
        return label


def _whole(message: str | None, attributes: str | None) -> str:
    """Structured logs keep the error itself in a field."""
    try:
        fields = json.loads(attributes or "{}")
    except ValueError:
        return f"{message} {attributes}"
    errors = (str(value) for key, value in fields.items() if re.search("(?i)err|exc|stack|thrown|cause|reason", key))
    return ": ".join(filter(None, [message, *errors]))
