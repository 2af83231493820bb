"""Everything that the command line prints passes through here, so that no text can steer the terminal."""

import json
import re
import sys
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

# Control codes other than tab and newline, the marks that reorder text, and halves of surrogate pairs.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Spell out each character that a terminal would obey."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def print_text(text: str) -> None:
    print(inert(text).removesuffix("\n"), flush=True)


def print_note(text: str) -> None:
    """Write to standard error, which carries all that is not the result."""
    print(inert(text), file=sys.stderr, flush=True)


def print_json(value: Message | dict[str, Any]) -> None:
    print(json_text(value), flush=True)


def json_text(value: Message | dict[str, Any]) -> str:
    return json.dumps(value, indent=2, default=as_dict)


def as_dict(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
