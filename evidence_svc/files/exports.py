"""Finds the records in a JSON document."""

from typing import Any


def records_in(content: Any) -> list[Any]:
    if isinstance(content, list) and all(isinstance(item, dict) for item in content):
        return content
    return []
