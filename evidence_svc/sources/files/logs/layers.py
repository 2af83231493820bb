"""Peels a line, layer by layer. Each layer overrides what those round it said."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from evidence_svc.sources.files.logs.clock import SECOND, Clock
from evidence_svc.sources.files.logs.entry import Entry
from evidence_svc.sources.files.logs.formats import ANY_RECORD, MATCHED_CHARACTERS, Catalogue, Chooser, LogFormat
from evidence_svc.sources.files.logs.patterns import LEVELS
from evidence_svc.sources.files.logs.records import (
    Fields,
    Plan,
    as_logfmt,
    as_text,
    is_logfmt,
    json_fields,
    logfmt_fields,
    plan_for,
)
from evidence_svc.sources.files.logs.requests import describe_found_request, describe_request, find_request
from rootward.redaction_rules import is_name_of_a_secret

MAX_LAYERS = 8
MOST_BEFORE_A_TIME = 200
MAX_PLANS = 2000
# Further apart than this, the clocks of two layers differ by a zone and not by a delay.
CLOCKS_APART = 25 * 60 * SECOND
PARTS_TAKE = 5 * SECOND
DOCKER_SPLITS_AT = 16000
NAMING_ROLES = frozenset(("service", "component", "pod", "instance", "container", "host", "trace_id", "span_id"))
LEVEL_IN_TEXT = rf"\b({LEVELS})\b|(?i:level=\W?|\[(?:\w+:)?)((?i:{LEVELS}))\b"
_LEVEL_IN_TEXT = re.compile(LEVEL_IN_TEXT)
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[\d;?]*[A-Za-z])?|#033\[[\d;]*m")
_PLACEHOLDER = re.compile(r"\{[@$]?(\w+)(?:[,:][^{}]*)?\}")
# Traefik names in `serviceName` where it sends requests.
_ROUTED_TO = re.compile(r"@(?:docker|file|internal|kubernetes\w*|swarm|consul\w*)$")
_TELLING_ROLES = frozenset(("time", "level", "message", "template", "failure"))


class LineParser:
    """Reads the lines of one file."""

    def __init__(self, catalogue: Catalogue, chooser: Chooser, clock: Clock, doubts: set[str]) -> None:
        self._catalogue, self._choose, self._clock, self._doubts = catalogue, chooser.choose, clock, doubts
        self._plans: dict[object, Plan] = {}
        self._parts: dict[tuple[str | None, bool], tuple[Entry, list[str]]] = {}
        self._keeps_line_ends = False
        # Lines whose last part never came, for the caller to take.
        self.cut_short: list[Entry] = []
        self.formats: set[str] = set()
        # For lines with two times: by how many quarters of an hour the inner is ahead.
        self.clock_offsets: Counter[int] = Counter()

    def text(self, entry: Entry, text: str | None) -> Entry | None:
        """Fill the entry in. Return None for the first part of a line whose rest is yet to come."""
        for _ in range(MAX_LAYERS):
            if text is None:
                return None
            if "\x1b" in text or "#033[" in text:
                text = _TERMINAL_CODE.sub("", text)
            entry.message = text
            if entry.body is None:
                entry.unwrapped = text
            if entry.is_request or not text:
                break
            layer = self._structured(entry, text) or self._laid_out(entry, text)
            if layer is None:
                break
            text = self._take(entry, *layer)
        return self._finished(entry)

    def record(self, entry: Entry, fields: Fields) -> Entry | None:
        return self.text(entry, self._take(entry, self.plan(fields), fields, None))

    def give_up_on_parts(self) -> None:
        while self._parts:
            self._cut_short(next(iter(self._parts)))

    def _cut_short(self, key: tuple[str | None, bool]) -> None:
        entry, texts = self._parts.pop(key)
        self.cut_short += filter(None, [self.text(entry, "".join(texts))])

    def plan(self, fields: Fields, layout: LogFormat | None = None) -> Plan:
        key = (id(layout), *fields)
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) > MAX_PLANS:
                self._plans.clear()
            layout = layout or self._catalogue.record_format(fields)
            plan = self._plans[key] = plan_for(self._catalogue, fields, layout)
        return plan

    def fix_format(self, keys: Iterable[str], layout: LogFormat) -> None:
        """For the rows of a table, from which the time that tells their format has been taken."""
        self._plans[id(None), *keys] = plan_for(self._catalogue, keys, layout)

    def add_details(self, entry: Entry) -> None:
        """Take what the format says to look for in the whole message."""
        assert entry.body
        if found := entry.body.details_regex.search(entry.message[:MATCHED_CHARACTERS]):
            fields = found.groupdict()
            self._take(entry, self.plan(fields, entry.body), fields, entry.message)

    def _structured(self, entry: Entry, text: str) -> tuple[Plan, Fields, str | None] | None:
        if text[0] == "{":
            fields = json_fields(text)
        elif "=" in text[:40] and is_logfmt(text):
            fields = logfmt_fields(text)
            if "rest" in fields and "message" not in self.plan(fields).roles:
                fields["message"] = f" {text}"  # The space keeps it from being taken apart again.
        else:
            return None
        if fields is None:
            return None
        plan = self.plan(fields)
        is_telling = plan.format is not ANY_RECORD or plan.is_of_requests or not _TELLING_ROLES.isdisjoint(plan.roles)
        # Within a message, fields with no message among them are the application's data.
        is_data = entry.body and "message" not in plan.roles and not plan.is_of_requests
        return (plan, fields, None) if is_telling and not is_data else None

    def _laid_out(self, entry: Entry, text: str) -> tuple[Plan, Fields, str] | None:
        if entry.body and not entry.is_record:
            return None
        # What a record says outweighs a message that happens to start like a line, unless that has a time.
        is_settled = entry.body and entry.has_own_level
        if is_settled and ":" not in text[:MOST_BEFORE_A_TIME]:
            return None
        layout = self._choose(text)
        found = layout.regex.match(text, 0, MATCHED_CHARACTERS) if layout else None
        if not (layout and found):
            return None
        fields = found.groupdict()
        is_timed = "time" in fields or "clock" in fields
        if (is_settled and not is_timed) or (layout.last_resort and entry.time is not None):
            return None
        return self.plan(fields, layout), fields, text[found.end() :]

    def _take(self, entry: Entry, plan: Plan, fields: Fields, rest: str | None) -> str | None:
        """Take one layer's fields, and return the text within it. `rest` is what followed a pattern."""
        layout, attributes = plan.format, entry.attributes
        found, failures = self._sorted_out(plan, fields, attributes)
        if layout is not ANY_RECORD:
            self.formats.add(layout.name)
        if rest is None and not found.keys().isdisjoint(("message", "template")):
            rest = found.get("message") or _rendered(found["template"], attributes)
        elif "message" in found:
            rest = f"{found['message']}{rest}"
        is_envelope = self._note_layer(entry, layout, found)
        entry.message = rest or ""
        if "pairs" in found or "fields" in found:
            self._take_more(entry, plan, found)
        elif plan.request:
            describe_request(entry, plan, self._doubts)
        if not entry.level and not layout.pattern:  # Datadog's status is a level.
            words = (attributes.get(name) for name, _ in plan.request.get("status", ()))
            entry.level = next((self.level(word) for word in words if isinstance(word, str) and word.isalpha()), None)
        text = entry.message
        if rest is None and not entry.is_request and not failures and "message" not in plan.roles:
            said = {key for key, role, _ in plan.steps if role in (None, "service", "component", "fields")}
            text = as_logfmt({key: value for key, value in fields.items() if key in said and value is not None})
            entry.is_record = False
        if failures:
            entry.failures = (*failures, *entry.failures)
        if layout.splits and is_envelope:
            return self._joined(entry, text, "partial" in found if layout.pattern else self._is_cut(text))
        return text

    def _sorted_out(self, plan: Plan, fields: Fields, attributes: Fields) -> tuple[Fields, list[str]]:
        """Return the best value for each role, and the texts of failures. The rest go to `attributes`."""
        found: Fields = {}
        failures: list[str] = []
        for key, role, name in plan.steps:
            value = fields[key]
            if value is None or value == "" or (value == "-" and role != "level"):
                continue
            if role is None:
                attributes[name] = value
            elif role == "failure" and type(value) in (str, list):
                failures.append(value if type(value) is str else "\n".join(map(as_text, value)))
            elif role not in found and (read := self._read(role, value, plan.format)) is not None:
                found[role] = read
            elif role != "time" or role not in found:
                attributes[name] = value
        return found, failures

    def _read(self, role: str, value: object, layout: LogFormat) -> object:
        """The value as its role needs it, or None if it is no such thing."""
        if role == "time":
            return self._clock.read(value)
        if role == "level":
            return self.level(value, layout)
        if type(value) is str:
            if role == "service" and _ROUTED_TO.search(value):
                return None
            return value.strip() or None if role in NAMING_ROLES else value
        if role == "message" and type(value) is list:
            with suppress(TypeError, ValueError):  # journald gives the bytes of a message that has colours.
                return bytes(value).decode(errors="replace")
        return as_text(value) if role == "message" or role.endswith("_id") else None

    def level(self, value: object, layout: LogFormat = ANY_RECORD) -> str | None:
        word = str(value).strip()
        return layout.levels.get(word) or self._catalogue.levels.get(word.lower())

    def _note_layer(self, entry: Entry, layout: LogFormat, found: Fields) -> bool:
        """Return whether the layer is an envelope. A record with a message and no level is taken for one."""
        level = found.get("level") or layout.level
        if "priority" in found and found["priority"].isdecimal():
            level = self.level(int(found["priority"]) % 8)
        is_envelope = layout.envelope or (not layout.pattern and not level and "message" in found)
        if level:
            entry.level, entry.has_own_level = level, entry.has_own_level or not is_envelope
        time = self._clock.read_undated(found["clock"], entry.time) if "clock" in found else found.get("time")
        if time is not None:
            if entry.time is None:
                entry.time = time
            elif abs(time - entry.time) < CLOCKS_APART:
                self.clock_offsets[0] += 1
                entry.time = entry.time if "clock" in found or time % SECOND == 0 else time
            else:
                self.clock_offsets[round((time - entry.time) / (900 * SECOND))] += 1
            entry.has_own_time = entry.has_own_time or not is_envelope
        for role in NAMING_ROLES.intersection(found):
            entry.names[role] = found[role]
        if entry.names and not entry.writer:
            entry.writer = entry.names.get("pod") or entry.names.get("container") or entry.names.get("service")
        entry.is_structured = entry.is_structured or not layout.pattern
        if not is_envelope:
            entry.body, entry.is_record = layout, not layout.pattern
        return is_envelope

    def _take_more(self, entry: Entry, plan: Plan, found: Fields) -> None:
        """Some fields hold more fields. They describe the entry, but do not override it."""
        more = logfmt_fields(found["pairs"]) if "pairs" in found else json_fields(found["fields"])
        if more is None:
            more = {"attributes": found["fields"]}
        self._describe(entry, more, plan)

    def _describe(self, entry: Entry, more: Fields, plan: Plan | None = None) -> None:
        given = {key: value for key, value in more.items() if value not in (None, "", "-")}
        entry.attributes = given | entry.attributes
        for key, role, _ in self.plan(given).steps:
            if role in NAMING_ROLES and isinstance(given[key], str) and not (plan and plan.format.pattern):
                entry.names.setdefault(role, given[key])
        keys = dict.fromkeys(
            [*(name for names in (plan.request if plan else {}).values() for name, _ in names), *given]
        )
        describe_request(entry, self.plan(keys, ANY_RECORD), self._doubts)

    def _is_cut(self, text: str) -> bool:
        """Docker leaves the line end off all but a line's last part. Some shippers leave it off every line."""
        ends = text.endswith("\n")
        self._keeps_line_ends = self._keeps_line_ends or ends
        return not ends and (self._keeps_line_ends or len(text.encode(errors="replace")) >= DOCKER_SPLITS_AT)

    def _joined(self, entry: Entry, text: str, is_partial: bool) -> str | None:
        if not is_partial and not self._parts:
            return text
        key = (entry.writer, entry.attributes.get("stream") == "stderr")
        if key in self._parts and self._starts_a_line(text, (entry.time or 0) - (self._parts[key][0].time or 0)):
            self._cut_short(key)
        first, texts = self._parts.setdefault(key, (entry, []))
        texts.append(text)
        if is_partial and len(texts) < 128:
            return None
        del self._parts[key]
        entry.time = first.time
        return "".join(texts)

    def _starts_a_line(self, text: str, delay: int) -> bool:
        """An export may hold only the first part of a long line."""
        layout = self._choose(text)
        return delay > PARTS_TAKE or bool(
            layout and {"time", "clock"} & layout.regex.groupindex.keys() and ":" in text[:30]
        )

    def _finished(self, entry: Entry) -> Entry:
        message = entry.message
        # zap's console ends a line with its fields.
        if "\t{" in message and (more := json_fields(message.partition("\n")[0].rpartition("\t")[2])):
            self._describe(entry, more)
        if not entry.is_request and "/" in message and not message[0].isspace():
            rest, found = find_request(entry)
            if found:
                if "=" in rest:
                    request = {
                        "status": found["after"] or found["before"],
                        "request": " ".join(found.group("method", "path")),
                    }
                    self._describe(entry, logfmt_fields(rest) | {key: value for key, value in request.items() if value})
                    entry.attributes.pop("rest", None)
                describe_found_request(entry, found, rest)
        if entry.failures:
            entry.message = _with_failures(entry.message, entry.failures)
        return entry

    def level_in(self, message: str) -> str | None:
        """For a line whose level is in no known place."""
        found = _LEVEL_IN_TEXT.search(message.partition("\n")[0], 0, 120)
        return self.level(found[1] or found[2]) if found else None


def _rendered(template: str, attributes: Fields) -> str:
    def value(placeholder: re.Match[str]) -> str:
        if is_name_of_a_secret(placeholder[1]):  # Without its name, the value would not be masked.
            return placeholder[0]
        return as_text(attributes.get(placeholder[1], attributes.get(f"Properties.{placeholder[1]}", placeholder[0])))

    return _PLACEHOLDER.sub(value, template)


def _with_failures(text: str, failures: tuple[str, ...]) -> str:
    """A stack often repeats the type and the message of its exception."""
    text = text.rstrip()
    for number, failure in enumerate(failures):
        if failure not in text and not any(failure in later for later in failures[number + 1 :]):
            text += ("\n" if "\n" in failure.strip() and text else " " * bool(text)) + failure.strip("\n")
    return text
