"""Facts: what a tool's result says, as typed data. The evidence service writes them and the analyst reads them."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel, JsonValue

VERSION = 1


def serialized(parts: Iterable[BaseModel], mask: Callable[[str], str]) -> str:
    """Join the facts of several sources into one object. Each source's model has field names of its own."""
    fields = {
        name: _masked(value, mask)
        for part in parts
        for name, value in part.model_dump(mode="json", exclude_defaults=True).items()
    }
    return json.dumps({"version": VERSION, **fields}, ensure_ascii=False, separators=(",", ":")) if fields else ""


def parsed(text: str) -> dict[str, JsonValue]:
    """Services are upgraded one at a time, and facts of a later version could be misread."""
    facts: dict[str, Any] = json.loads(text)
    if facts.get("version", VERSION) > VERSION:
        raise ValueError("The evidence service is newer than the gateway's built-in analyst. Upgrade the gateway.")
    return facts


def _masked(value: JsonValue, mask: Callable[[str], str]) -> JsonValue:
    match value:
        case str():
            return mask(value)
        case list():
            return [_masked(item, mask) for item in value]
        case dict():
            return {mask(name): _masked(item, mask) for name, item in value.items()}
    return value
