"""What the incident says about how to read some files, where inference would fail."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from evidence_svc.sources.files.vocabulary import MILLISECONDS_PER_UNIT, Role
from evidence_svc.sources.files.zones import checked_zone
from rootward.common.v1.evidence_pb2 import FileHint
from rootward.errors import CallerError

MAX_HINTS = 100
KINDS = ("metrics", "logs", "spans", "document", "runbook", "ignore")
# What each directive of a time format matches in a line of text.
DIRECTIVES = {
    **dict.fromkeys("YymdHIMSfj", r"\d+"),
    **dict.fromkeys("aAbBp", "[A-Za-z]+"),
    "z": r"[+-]\d\d:?\d\d",
}
_ROLES = {
    "time": Role.TIME,
    "end": Role.END,
    "duration": Role.DURATION,
    "component": Role.SERVICE,
    "instance": Role.POD,
    "host": Role.HOST,
    "metric": Role.METRIC,
    "value": Role.VALUE,
    "message": Role.MESSAGE,
    "level": Role.LEVEL,
    "trace_id": Role.TRACE,
    "span_id": Role.SPAN,
    "parent_id": Role.PARENT,
    "operation": Role.OPERATION,
    "status": Role.STATUS,
    "caller": Role.CALLER,
    "callee": Role.CALLEE,
}


@dataclass(frozen=True)
class Hint:
    """An empty field leaves that matter to inference."""

    match: str = ""
    kind: str = ""
    component: str = ""
    zone: str = ""
    time_format: str = ""
    duration_unit: str = ""
    decimal_mark: str = ""
    columns: tuple[tuple[Role, str], ...] = ()

    def matches(self, file: str) -> bool:
        """A folder's name stands for all that is in it."""
        name, pattern = file.casefold(), self.match.casefold().replace("\\", "/").removeprefix("./").rstrip("/")
        return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")


NO_HINT = Hint()


def checked_hints(hints: Sequence[FileHint]) -> list[Hint]:
    if len(hints) > MAX_HINTS:
        raise _refusal(f"There can be at most {MAX_HINTS} hints; match several files with a pattern.")
    return list(map(_checked, hints))


def _checked(hint: FileHint) -> Hint:
    if not hint.match.strip():
        raise _refusal('Each [[files]] hint needs `match`: a file\'s name, or a pattern such as "logs/*.csv".')
    if hint.component and hint.columns.component:
        raise _refusal(f"The hint for {hint.match} gives both component and columns.component. Keep one.")
    return Hint(
        hint.match.strip(),
        _one_of(hint, "kind", KINDS),
        hint.component.strip(),
        checked_zone(hint.timezone, "sources.file_hints") if hint.timezone else "",
        _time_format(hint),
        _one_of(hint, "duration_unit", ("ns", "us", "ms", "s"), also=MILLISECONDS_PER_UNIT),
        _one_of(hint, "decimal_mark", (".", ",")),
        tuple((role, name) for key, role in _ROLES.items() if (name := getattr(hint.columns, key).strip())),
    )


def _one_of(hint: FileHint, key: str, allowed: Sequence[str], also: Collection[str] = ()) -> str:
    value: str = getattr(hint, key).strip().casefold()
    if value and value not in allowed and value not in also:
        raise _refusal(
            f"The hint for {hint.match} has {key} = {value!r}. Write one of {', '.join(map(repr, allowed))}."
        )
    return value


def _time_format(hint: FileHint) -> str:
    directives = set(re.findall("%(.?)", hint.time_format))
    if hint.time_format and not (directives <= DIRECTIVES.keys() and directives & {"d", "j"}):
        raise _refusal(
            f"The hint for {hint.match} has time_format = {hint.time_format!r}. Write it like '%d.%m.%Y %H:%M:%S', "
            f"with the day and with no directives but %{' %'.join(DIRECTIVES)}."
        )
    return hint.time_format.strip()


def time_pattern(time_format: str) -> str:
    """A pattern that finds a time of this format near the start of a line."""
    parts = re.split("%(.)", time_format)
    time = "".join(DIRECTIVES[part] if position % 2 else re.escape(part) for position, part in enumerate(parts))
    return rf"(?P<prefix>.{{0,80}}?)\[?(?P<time>{time})\]?\s?"


def _refusal(message: str) -> CallerError:
    return CallerError(message, field="sources.file_hints")
