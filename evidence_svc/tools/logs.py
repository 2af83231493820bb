"""The tools over text: `log_patterns` for lines that appear or stop, `search` for logs and documents."""

from pydantic import Field

from evidence_svc.analysis import notation
from evidence_svc.analysis.log_patterns import LogPattern, log_patterns
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import AnyComponent, resolve_if_given
from evidence_svc.tools.lines import section
from evidence_svc.tools.tool import Arguments, Tool

LINES_SHOWN = 6
EXCERPT = 220
PER_REQUEST = "These are counts by the clock. With spans, `steps` counts per request, and sees stops that this misses."


class Search(Arguments):
    text: str = Field(min_length=1, max_length=200)
    component: str | None = None


def describe_patterns(telemetry: Telemetry, arguments: AnyComponent) -> str:
    component = resolve_if_given(telemetry, arguments.component)
    patterns = [pattern for pattern in telemetry.memo(log_patterns) if component in (None, pattern.component)]
    if not patterns:
        return "There are no such log lines up to the end of the incident."
    moved = sorted(
        (pattern for pattern in patterns if pattern.appears or pattern.stops),
        key=lambda pattern: (not pattern.is_error, -pattern.surprise),
    )
    others = [pattern for pattern in patterns if not (pattern.appears or pattern.stops)]
    events = [pattern for pattern in others if pattern.marks_the_start]
    others = [pattern for pattern in others if not pattern.marks_the_start]
    errors = sorted((pattern for pattern in others if pattern.is_error), key=lambda pattern: -pattern.during[0])
    before, during = patterns[0].before[1], patterns[0].during[1]
    return "\n".join(
        [
            f"Log lines by pattern. The logs cover {before} equal slices of time before the incident, {during} during.",
            *section("Appeared or multiplied", (_entry(pattern) for pattern in moved if pattern.appears), 700),
            *section("Stopped", (_entry(pattern) for pattern in moved if pattern.stops), 600),
            *(section("Only around the start, which alone shows no cause", map(_entry, events), 400) if events else []),
            *section("Errors and warnings that are not new", map(_entry, errors), 400),
            f"{len(others) - len(errors)} other patterns go on as before.",
            *([PER_REQUEST] if any(pattern.traced for pattern in patterns) else []),
        ]
    )


def _entry(pattern: LogPattern) -> str:
    return f"{notation.name(pattern.component)} {pattern}"


def search(telemetry: Telemetry, arguments: Search) -> str:
    component = resolve_if_given(telemetry, arguments.component)
    return "\n".join(
        _log_matches(telemetry, arguments.text, component) + _document_matches(telemetry, arguments.text, component)
    )


def _log_matches(telemetry: Telemetry, text: str, component: str | None) -> list[str]:
    matching = (
        """FROM logs WHERE contains(lower(message), lower($text)) AND ($component IS NULL OR component = $component)"""
    )
    values = {"text": text, "component": component, "start": telemetry.window.start, "end": telemetry.window.end}
    [(before, during, after)] = telemetry.rows(
        f"""SELECT count(*) FILTER (time < $start), count(*) FILTER (time BETWEEN $start AND $end),
                   count(*) FILTER (time > $end) {matching}""",
        values,
    )
    rows = telemetry.rows(
        f"""SELECT time, coalesce(component, ''), message {matching}
            ORDER BY time NOT BETWEEN $start AND $end, abs(epoch(time) - epoch($start)), component, message
            LIMIT {LINES_SHOWN}""",
        values,
    )
    title = f"Log lines with {notation.quoted(text)} ({before} before, {during} during, {after} after the incident)"
    lines = (f"{time:%H:%M:%S} {notation.name(name)} {_excerpt(message, text)}" for time, name, message in rows)
    return section(title, lines, 1200)


def _document_matches(telemetry: Telemetry, text: str, component: str | None) -> list[str]:
    rows = telemetry.rows(
        """SELECT name, text FROM documents WHERE contains(lower(text), lower($text))
           AND contains(name || text, $component) ORDER BY NOT contains(name, $component), length(text), name""",
        {"text": text, "component": component or ""},
    )
    excerpts: dict[str, str] = {}
    for title, body in rows:
        lines = [line for line in body.splitlines() if text.lower() in line.lower()] or [body]
        line = next((line for line in lines if (component or "") in line), lines[0])
        excerpts.setdefault(_excerpt(line, text), title)
    entries = (f"{notation.quoted(title, 80)}: {excerpt}" for excerpt, title in excerpts.items())
    return section(f"Documents with it ({len(rows)})", entries, 700) if rows else []


def _excerpt(message: str, text: str) -> str:
    """Quote the part of a long line that holds the match."""
    found = max(0, message.lower().find(text.lower()))
    start = 0 if found + len(text) < EXCERPT else found - EXCERPT // 4
    return notation.quoted(("…" if start else "") + message[start : start + 2 * EXCERPT], EXCERPT)


LOG_PATTERNS = Tool(
    "log_patterns",
    "Log patterns that appeared or stopped in the incident, and errors that were there already.",
    AnyComponent,
    describe_patterns,
)
SEARCH = Tool("search", "Log lines and saved documents that contain a text (any letter case).", Search, search)
