"""The data blocks in which prompts carry state: `<KIND v1>{JSON}`, an optional body, `</KIND>`."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

VERSION = "v1"
KINDS = "incident|alerts|tools|guidance|evidence|index|failure|hypothesis|note|rivals|task"

# Content can never open or close a block, so evidence cannot pass for state or instruction.
_TAG_START = re.compile(rf"<(?=\s*+/?\s*+(?:{KINDS})\b)", re.IGNORECASE)
_BLOCK = re.compile(rf"^<({KINDS}) {VERSION}>([^\n]*?)(?:\n(.*?)\n)?</\1>$", re.MULTILINE | re.DOTALL)
_EVIDENCE_ID = re.compile(rf'<evidence {VERSION}>{{"id":"(E\d+)"')


@dataclass(frozen=True)
class Block:
    kind: str
    data: dict[str, Any]
    body: str | None


def render(kind: str, data: Mapping[str, object], body: str | None = None) -> str:
    line = _TAG_START.sub(r"\\u003c", json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    below = "" if body is None else f"\n{inert(body)}\n"
    return f"<{kind} {VERSION}>{line}{below}</{kind}>"


def inert(text: str) -> str:
    """Return text that cannot be mistaken for a block's tag."""
    return _TAG_START.sub("&lt;", text)


def parse(text: str) -> list[Block]:
    return [Block(match[1], json.loads(match[2]), match[3]) for match in _BLOCK.finditer(text)]


def shown_evidence(text: str) -> list[str]:
    """Return the ID of each evidence block."""
    return _EVIDENCE_ID.findall(text)
