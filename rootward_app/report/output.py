"""Everything that the command line prints passes through here, so that no text can steer the terminal."""

import json
import sys
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from rootward.report.inert import inert


def print_text(text: str) -> None:
    print(inert(text).removesuffix("\n"), flush=True)


def print_note(text: str) -> None:
    """Write to standard error, which carries all that is not the result."""
    print(inert(text), file=sys.stderr, flush=True)


def warn_ignored(flag: str, when: str) -> None:
    print_note(f"Warning: {flag} has no effect {when}.")


def print_json(value: Message | dict[str, Any]) -> None:
    print(json_text(value), flush=True)


def json_text(value: Message | dict[str, Any]) -> str:
    return json.dumps(value, indent=2, default=as_dict)


def as_dict(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
