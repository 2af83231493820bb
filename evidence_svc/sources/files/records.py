"""The parts that records from every kind of JSON export have in common."""

import json
from typing import Any

Record = dict[str, Any]

_ORIGINS = {
    "service": "service.name",
    "pod": "k8s.pod.name",
    "instance": "service.instance.id",
    "host": "k8s.node.name",
}


def json_object(line: str) -> Record | None:
    try:
        record = json.loads(line) if line.lstrip().startswith("{") else None
    except ValueError:
        return None
    return record


def take_origin(attributes: Record) -> Record:
    """Remove and return the attributes that say where a record is from."""
    return {column: attributes.pop(key, None) for column, key in _ORIGINS.items()}


def packed(attributes: Record) -> str | None:
    """As one JSON text, so that an attribute called `duration` or `error` is not taken for such a column."""
    given = {key: value for key, value in attributes.items() if value is not None}
    return json.dumps(given, ensure_ascii=False) if given else None


def labelled(labels: Record) -> str:
    """As one cell, so that a label such as `cpu="0"` is not taken for a measurement."""
    return ",".join(f'{name}="{value}"' for name, value in sorted(labels.items()))
