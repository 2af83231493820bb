"""The usual layouts of a line in a plain-text log. Each pattern is read by both Python and DuckDB."""

import re
from dataclasses import dataclass, field

from evidence_svc.sources.files.hints import DIRECTIVES
from evidence_svc.sources.files.zones import AMBIGUOUS, OFFSETS

LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|CRIT|EMERG|FATAL|PANIC"
# Colours meant for a terminal would hide the time and the level.
COLOUR = r"\x1b\[[\d;]*m"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
# An offset of hours alone, as PostgreSQL writes it, could be a number in the message if a word followed.
_ZONE = rf"(?:Z| ?[+-]\d\d:?\d\d\b| [+-][01]\d \B| (?:UTC|GMT|{'|'.join([*OFFSETS, *AMBIGUOUS])})\b)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_ISO = rf"\d{{4}}-\d\d-\d\dT{_CLOCK}{_ZONE}"
_YEARLESS = rf"{_MONTH} [ \d]?\d {_CLOCK}"
_TIME = "|".join(
    [
        rf"\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}[T ]{_CLOCK}{_ZONE}",
        rf"\d\d?[ /-]{_MONTH}[ /-]\d{{4}}[ :]{_CLOCK}{_ZONE}",
        rf"(?:\w{{3}} )?{_MONTH} [ \d]?\d {_CLOCK} \d{{4}}",
        rf"{_MONTH} \d\d?, \d{{4}} \d?\d:\d\d:\d\d(?: [AP]M)?",
        _YEARLESS,
    ]
)
_STAMPED = rf"\[?(?P<time>{_TIME})\]?\s?(?P<message>.*)"
_PRIORITY = r"<(?P<priority>\d{1,3})>"
_PROGRAM = r"(?:/\S*/)?(?P<service>[A-Za-z][^\s:\[]*)"
_REQUEST = r'"(?P<request>(?:[^"\\]|\\.)*)" (?P<status>\d{1,3})'
_SEVERITIES = ["FATAL", "FATAL", "FATAL", "ERROR", "WARN", "NOTICE", "INFO", "DEBUG"]
_SYSLOG = {"level": f"{_SEVERITIES}[1 + try_cast(priority AS INT) % 8]"}
_ACCESS = {"level": "if(status ^@ '5', 'ERROR', 'INFO')", "message": "request || ' ' || status"}


@dataclass(frozen=True)
class LineFormat:
    """The pattern's groups become columns. `derived` gives SQL for more, in terms of the groups."""

    name: str
    pattern: str
    derived: dict[str, str] = field(default_factory=dict, compare=False)
    multiline: bool = True
    # Where ordinary text could pass for the format, some line must also show this.
    proof: str = ""

    @property
    def groups(self) -> list[str]:
        return list(re.compile(self.pattern).groupindex)

    def fitting(self, lines: list[str]) -> list[bool]:
        is_proved = any(re.search(self.proof, line) for line in lines)
        return [is_proved and bool(re.match(self.pattern, line, re.ASCII)) for line in lines]


# Its lines are taken apart by key, not by position.
LOGFMT = LineFormat(
    "logfmt", r'(?P<message>(?:[\w.@-]+=(?:"(?:[^"\\]|\\.)*"|[^\s"]*) +)*(?:time|ts|t|@?timestamp)=\S.*)'
)
# Of those that fit equally many lines, the first is taken.
_FORMATS = [
    LineFormat(
        "syslog",
        rf"{_PRIORITY}1 (?P<time>\S+) (?:-|(?P<host>\S+)) (?:-|(?P<service>\S+)) (?:-|(?P<process_id>\S+)) "
        r"(?:-|(?P<message_id>\S+)) (?:-|(?P<structured_data>(?:\[(?:[^\]\\]|\\.)*\])+))"
        " ?\ufeff?(?P<message>.*)",
        _SYSLOG,
    ),
    LineFormat(
        "syslog",
        rf"(?:{_PRIORITY})?(?P<time>{_YEARLESS}|{_ISO}) (?P<host>[\w.-]+) {_PROGRAM}"
        r"(?:\[(?P<process_id>\d+)\])?: ?(?P<message>.*)",
        _SYSLOG,
        proof=rf"^<\d+>|^(?:{_YEARLESS}|{_ISO}) (?!(?i:{LEVELS}) )\S+ (?:\S+\[\d+\]|kernel):"
        rf"|^{_YEARLESS} (?!(?i:{LEVELS}) )\S+ \S+:",
    ),
    LineFormat(
        "a web server's access log",
        rf"(?:\S+ )?(?P<client_address>\S+) \S+ (?:-|(?P<user>\S+)) \[(?P<time>{_TIME})\] {_REQUEST} "
        r'(?:-|(?P<bytes>\d+))(?: "(?:-|(?P<referrer>[^"]*))" "(?:-|(?P<user_agent>[^"]*))")? ?(?P<rest>.*)',
        _ACCESS,
        multiline=False,
    ),
    LineFormat("Envoy's access log", rf"\[(?P<time>{_ISO})\] {_REQUEST} (?P<rest>.*)", _ACCESS, multiline=False),
    LineFormat("a container runtime's log", rf"(?P<time>{_ISO}) (?P<stream>stdout|stderr) [FP] ?(?P<message>.*)"),
    LineFormat(
        "klog",
        rf"(?P<level>[IWEF])(?P<time>\d{{4}} {_CLOCK}) +\d+ (?P<message>.*)",
        {
            "level": "['INFO', 'WARN', 'ERROR', 'FATAL'][strpos('IWEF', level)]",
            "time": "strftime(try_strptime('2000' || time[:4], '%Y%m%d'), '%b %d') || time[5:]",
        },
    ),
    LineFormat(
        "Ruby's log", rf"[A-Z], \[(?P<time>{_ISO}) #(?P<process_id>\d+)\] +(?P<level>\w+) -- (?:: )?(?P<message>.*)"
    ),
    LineFormat(
        "Redis's log",
        rf"(?P<process_id>\d+):(?P<role>[A-Z]) (?P<time>{_TIME}) (?P<level>[.*#-]) (?P<message>.*)",
        {"level": "['DEBUG', 'DEBUG', 'INFO', 'WARN'][strpos('.-*#', level)]"},
    ),
    LOGFMT,
    LineFormat("kubectl's prefixed log", rf"\[pod/(?P<pod>[^/\s]+)/(?P<container>[^\]\s]+)\] {_STAMPED}"),
    LineFormat("Docker Compose's log", rf"(?P<service>[A-Za-z][\w.-]*?)(?:[_-]\d+) +\| {_STAMPED}"),
    LineFormat("a plain log", _STAMPED),
    LineFormat("a plain log", rf"\[?(?P<level>(?i:{LEVELS})) *\]?:? +{_STAMPED}"),
]


def find_line_format(lines: list[str], time_format: str, is_surely_a_log: bool) -> LineFormat | None:
    """A log may begin in the middle of a stack trace, but a document that quotes a few lines is no log."""
    formats = [_with_time(time_format)] if time_format else _FORMATS
    plain = [re.sub(COLOUR, "", line) for line in lines]
    fits = {each: each.fitting(plain) for each in formats}
    # A few lines of a log may lack the fields that the rest have.
    most = max(map(sum, fits.values()))
    best = next(each for each in formats if sum(fits[each]) >= 0.9 * most)
    return best if any(fits[best][:3]) or 2 * most > len(lines) or (most and is_surely_a_log) else None


def _with_time(time_format: str) -> LineFormat:
    parts = re.split("%(.)", time_format)
    time = "".join(DIRECTIVES[part] if position % 2 else re.escape(part) for position, part in enumerate(parts))
    return LineFormat("a plain log", rf"(?P<prefix>.{{0,80}}?)\[?(?P<time>{time})\]?\s?(?P<message>.*)")
