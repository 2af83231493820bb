"""A refusal in the form's terms: its own names for things, its time zone, and the field to mend."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo

from rootward.client import RootwardError
from rootward.folders import INCIDENT_FILE
from rootward.report.phrases import spoken
from rootward.words import CASE_STATE
from rootward.zones import parse_zone
from rootward_app.web.forms import Form

# By the field's name, which is also the last part of its name in the API.
NOUNS = {
    "search": "the search",
    "since": "the first day",
    "until": "the last day",
    "title": "what went wrong",
    "description": "what was observed",
    "start": "the start",
    "end": "the end",
    "timezone": "the time zone",
    "folder": "the folder",
    "repo": "the repository",
    "revision": "the failing revision",
    "good_revision": "the last good revision",
    "failure_output": "what the failing run printed",
    "max_cost_usd": "the most that it may cost",
    "max_tokens": "the most tokens that it may use",
    "text": "the fact",
    "statement": "the hypothesis",
    "component": "the component",
    "note": "the note",
    "reason": "the reason",
    "credit": "the credit",
    "extra_cost_usd": "more money",
    "extra_tokens": "more tokens",
    "result": "the result",
    "output": "what the test showed",
    "exit_code": "the exit code",
    "error": "why it could not be run",
}
_PARENT = r"(?:incident|policy|sources|result|add|hypothesis|hypotheses)\."
# A plain word is a field's name only where it opens the message. What the visitor typed is quoted, and stays.
_NAME = re.compile(rf"""'[^']*'|"[^"]*"|(?<![\w./-])(?:{_PARENT}(\w+)|(^\w+|\w+_\w+|timezone))(?![\w/-]|\.\w)""")
_STATE = re.compile(rf"\b({'|'.join(CASE_STATE.values).upper()})\b")
_UTC_TIME = re.compile(r"(?<!like )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


@dataclass(frozen=True)
class Refusal:
    message: str = ""
    field: str = ""


def refusal_of(error: RootwardError, form: Form) -> Refusal:
    message = str(error)
    if message.startswith(INCIDENT_FILE):  # There the names are the file's keys.
        return Refusal(message, "incident_file")
    named = []

    def noun(match: re.Match[str]) -> str:
        if (name := match[1] or match[2]) not in NOUNS:
            return match[0]
        named.append(name)
        return NOUNS[name] if match.start() else NOUNS[name].capitalize()

    message = _STATE.sub(lambda state: f"“{spoken(state[0].lower())}”", _NAME.sub(noun, message))
    with suppress(ValueError):
        zone = parse_zone(form.text("timezone"))
        message, times = _UTC_TIME.subn(lambda time: _local(time[0], zone), message)
        message += f" These times are in {zone}." if times else ""
    field = error.field.rpartition(".")[2]
    return Refusal(
        message, "start" if "Correct start" in message else field if field in NOUNS else next(iter(named), "")
    )


def _local(time: str, zone: tzinfo) -> str:
    try:
        return f"{datetime.fromisoformat(time).astimezone(zone):%Y-%m-%d %H:%M:%S}"
    except OverflowError:
        return time
