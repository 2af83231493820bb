"""An answer's JSON Schema, cut down to what every provider accepts.

Every field is required, objects are closed, and there are no references or bounds: those are checked here.
"""

import json
from functools import cache
from typing import Any

from consolidator_svc.answers import BY_ROLE, Checkpoint, Test

Schema = dict[str, Any]


@cache
def schema_of(role: int, *, without_test: bool = False) -> str:
    schema = BY_ROLE[role].model_json_schema()
    if without_test and (action := schema["properties"].get("next")):
        action["oneOf"] = [option for option in action["oneOf"] if option["$ref"] != f"#/$defs/{Test.__name__}"]
        if checkpoint := schema["$defs"].get(Checkpoint.__name__):
            checkpoint["properties"]["intent"]["enum"].remove("test")
    return json.dumps(_portable(schema, schema.get("$defs", {})), separators=(",", ":"))


def _portable(node: Schema, definitions: dict[str, Schema]) -> Schema:
    if "$ref" in node:
        return _portable(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if options := node.get("anyOf") or node.get("oneOf"):
        return {"anyOf": [_portable(option, definitions) for option in options]}
    if node["type"] == "object":
        properties = {name: _portable(value, definitions) for name, value in node["properties"].items()}
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    if node["type"] == "array":
        return {"type": "array", "items": _portable(node["items"], definitions)}
    if "const" in node or "enum" in node:
        return {"type": node["type"], "enum": node.get("enum") or [node["const"]]}
    return {"type": node["type"]}
