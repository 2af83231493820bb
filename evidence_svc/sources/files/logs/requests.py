"""Gives the lines of every server's access log the same attributes, and any line that states one its duration."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from evidence_svc.sources.files.logs.entry import Entry
from evidence_svc.sources.files.logs.records import Plan
from evidence_svc.sources.files.vocabulary import MILLISECONDS_PER_UNIT

Value = TypeVar("Value")

_METHOD = "GET|POST|PUT|DELETE|PATCH|HEAD|OPTIONS|CONNECT"
_REQUEST = re.compile(r"([A-Z]{3,9}) (\S+)")
_PATH = re.compile(r"(?:\w+://[^/]*)?([^?#]*)")
_AMOUNT = r"(\d{1,15}(?:\.\d*)?(?:e-?\d\d?)?) ?(ns|us|µs|μs|ms|s)?"
_DURATION = re.compile(rf"(?:(\d{{1,4}})m(?=\d))?{_AMOUNT}")
# A request in a layout that no format describes, with its status after it or just before it.
_IN_TEXT = re.compile(
    rf"""(?:(?<![\w.:/-])(?P<before>[1-5]\d\d)[ |\t"]{{1,4}})?\b(?P<request>(?P<method>{_METHOD})[ |\t"]{{1,4}}
    (?P<path>(?:/|https?://)[^\s"|]{{0,2000}}+)(?:[ |\t]HTTP/[\d.]++)?)[ |\t"]*+
    (?:(?:(?:->|-|=>)[ ]|status[=:][ ]?)?(?P<after>[1-5]\d\d)(?![\w.])(?![ ]ms))?""",
    re.VERBOSE,
)
_DURATION_IN_TEXT = re.compile(r"(?<![\w.=])\d{1,9}(?:\.\d+)? ?(?:ms|µs|us|s)\b|(?<![\w.=/])(\d{1,4}\.\d{3})(?![\w.])")


def describe_request(entry: Entry, plan: Plan, doubts: set[str]) -> None:
    """Replace the attributes that the plan's fields left with those that every access log has."""
    attributes = entry.attributes

    def take(role: str, read: Callable[[Any], Value | None]) -> Value | None:
        for name, _ in plan.request.get(role, ()):
            if name in attributes and (value := read(attributes[name])) is not None:
                del attributes[name]
                return value
        return None

    status = take("status", _status) if plan.is_of_requests or plan.format.details else None
    for name, unit in plan.request.get("duration", ()):
        stated = _DURATION.fullmatch(str(attributes.get(name)))
        if stated and (stated[3] or unit or status is not None):
            if not (stated[3] or unit):
                doubts.add(f"{name} states no unit: milliseconds assumed; a name like {name}_s settles it")
            del attributes[name]
            attributes["duration_ms"] = _milliseconds(stated, unit or 1.0)
            break
    if status is None:
        return
    request, method, path = take("request", _text), take("method", _text), take("path", _text)
    if request and (parts := _REQUEST.match(request)):
        method, path = parts.groups()
    for role, name, value in (
        ("upstream", "upstream", take("upstream", _upstream)),
        ("upstream_status", "upstream.status", take("upstream_status", lambda each: _status(_last(each)) or None)),
        ("user_agent", "user_agent.original", take("user_agent", _text)),
    ):
        if value is not None and role in plan.request:
            attributes[name] = value
    _mark_request(entry, status, method, path)
    line = request or " ".join(filter(None, (method, path)))
    if line and (path or line) not in entry.message:
        entry.message = f"{entry.message} {line} {status}".lstrip()


def find_request(entry: Entry) -> tuple[str, re.Match[str] | None]:
    """Return what follows the request that the text of an entry holds, and the match."""
    found = _IN_TEXT.search(entry.message, 0, 4096)
    # An application's line that goes on about a request is more likely of a call that it made.
    if found and entry.has_own_level and re.search(r"[A-Za-z]{3} ", entry.message[: found.start()]):
        return "", None
    return (entry.message[found.end() : found.end() + 1000].partition("\n")[0], found) if found else ("", None)


def describe_found_request(entry: Entry, found: re.Match[str], rest: str) -> None:
    status = found["after"] or found["before"]
    if status and not entry.is_request:
        _mark_request(entry, int(status), found["method"], found["path"])
    if entry.is_request and "duration_ms" not in entry.attributes and (stated := _DURATION_IN_TEXT.search(rest)):
        # Three decimals and no unit are nginx's seconds.
        duration = _DURATION.fullmatch(stated[0])
        if duration:
            entry.attributes["duration_ms"] = _milliseconds(duration, 1e3)


def _mark_request(entry: Entry, status: int, method: str | None, path: str | None) -> None:
    entry.is_request = True
    entry.attributes["http.response.status_code"] = status
    if method:
        entry.attributes["http.request.method"] = method
    if path and (bare := _PATH.match(path)):
        entry.attributes["url.path"] = bare[1] or "/"
    if status >= 500 and entry.level != "FATAL":
        entry.level = "ERROR"
    elif not entry.has_own_level:
        entry.level = "INFO"
    entry.has_own_level = True


def _milliseconds(stated: re.Match[str], unit: float) -> float:
    minutes, amount, own_unit = stated.groups()
    return round(
        int(minutes or 0) * 6e4 + float(amount) * MILLISECONDS_PER_UNIT[own_unit.casefold()]
        if own_unit
        else float(amount) * unit,
        6,
    )


def _status(value: object) -> int | None:
    """Proxies write 0 or -1 where no answer was sent."""
    text = str(value).removesuffix(".0")
    return int(text) if len(text) == 3 and text.isdecimal() and text < "6" else 0 if text in ("0", "-1") else None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _last(value: object) -> str:
    """nginx lists each upstream that it tried."""
    return str(value).rpartition(", ")[2].rpartition(" : ")[2]


def _upstream(value: object) -> str | None:
    return re.sub(r"^\w+://|@[a-z]+$", "", _last(value)).strip("-") or None
