"""The tools over text: `log_patterns` for lines that appear or stop, `search` for logs and documents."""

from pydantic import Field

from evidence_svc.analysis import notation
from evidence_svc.analysis.detectors import logged_failures
from evidence_svc.analysis.log_patterns import LogPattern, log_patterns
from evidence_svc.analysis.templates import decisive_line_sql
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import AnyComponent, about, resolve_if_given
from evidence_svc.tools.facts import observation_facts
from evidence_svc.tools.figures import drawn, figures
from evidence_svc.tools.lines import section
from evidence_svc.tools.tool import Answer, Arguments, Tool

LINES_SHOWN = 6
EXCERPT = 220


class Search(Arguments):
    text: str = Field(min_length=1, max_length=200)
    component: str | None = None


def describe_patterns(telemetry: Telemetry, arguments: AnyComponent) -> Answer:
    component = resolve_if_given(telemetry, arguments.component)
    patterns = [pattern for pattern in telemetry.memo(log_patterns) if component in (None, pattern.component)]
    if not patterns:
        return Answer("There are no such log lines up to the end of the incident, but for access lines.")
    patterns.sort(key=lambda pattern: (not pattern.is_error, -pattern.surprise))
    events = sorted((pattern for pattern in patterns if pattern.is_event), key=lambda pattern: abs(pattern.onset))
    others = [pattern for pattern in patterns if not pattern.is_event]
    old = [pattern for pattern in others if pattern.is_error and not (pattern.appears or pattern.stops)]
    lines = [
        *section("Appeared or multiplied", (_entry(pattern) for pattern in others if pattern.appears), 900),
        *section("Logged only around the start", map(_entry, events), 700),
        *section("Stopped", (_entry(pattern) for pattern in others if pattern.stops), 400),
        *section("Errors that were there already", map(_entry, old), 400),
    ]
    observed = about(component, logged_failures.observations(telemetry))
    return Answer("\n".join(lines), observation_facts(observed), figures(drawn(telemetry, observed)))


def _entry(pattern: LogPattern) -> str:
    where = f" at {notation.plain(pattern.place, 90)}" if pattern.place else ""
    since = f" from {pattern.time.at(pattern.onset)}" if pattern.during and not pattern.before else ""
    line = notation.quoted(pattern.line, EXCERPT)
    return f"{notation.name(pattern.component)} {line}{where}: {pattern.before} before, {pattern.during} during{since}"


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
        f"""SELECT time, coalesce(component, ''), message, {decisive_line_sql("message")} {matching}
            ORDER BY time NOT BETWEEN $start AND $end, abs(epoch(time) - epoch($start)), component, message
            LIMIT {LINES_SHOWN}""",
        values,
    )
    title = f"Log lines with {notation.quoted(text)} ({before} before, {during} during, {after} after the incident)"
    lines = []
    for time, name, message, decisive in rows:
        excerpt = _excerpt(decisive if text.lower() in decisive.lower() else message, text)
        # A traceback keeps its exception, wherever in it the match is.
        ending = (
            ""
            if "\n" not in message or notation.plain(decisive, 40)[:30] in excerpt
            else f" … {notation.quoted(decisive, EXCERPT)}"
        )
        lines.append(f"{time:%H:%M:%S} {notation.name(name)} {excerpt}{ending}")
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
    "Log patterns that appeared or stopped in the incident, and old errors. Up to 2,500 characters.",
    AnyComponent,
    describe_patterns,
)
SEARCH = Tool(
    "search",
    "Log lines and saved documents that contain a text (any letter case). Up to 2,000 characters.",
    Search,
    search,
)
