"""An answer's JSON Schema, cut down to what every provider accepts.

Every field is required, objects are closed, and there are no references or bounds: those are checked here.
"""

import json
from functools import cache
from typing import Any

from consolidator_svc.roles import ROLES

Schema = dict[str, Any]


@cache
def schema_of(role: int, optional: frozenset[str] = frozenset(), *, without_test: bool = False) -> str:
    schema = outline(role, optional)
    if without_test and (action := schema["properties"].get("next")):
        kinds = [option for option in action["anyOf"] if "instructions" not in option["properties"]]
        schema = schema | {"properties": schema["properties"] | {"next": {"anyOf": list(map(_untested, kinds))}}}
    return json.dumps(schema, separators=(",", ":"))


@cache
def outline(role: int, optional: frozenset[str]) -> Schema:
    """Return the role's schema, with these of the fields that a policy can add. It must not be changed."""
    schema = ROLES[role].form.model_json_schema()
    for model in (schema, *schema.get("$defs", {}).values()):
        fields = model["properties"].items()
        model["properties"] = {name: each for name, each in fields if name in optional or "by_policy" not in each}
    return _portable(schema, schema.get("$defs", {}))


def _untested(action: Schema) -> Schema:
    if not (intent := action["properties"].get("intent")):
        return action
    intent = intent | {"enum": [word for word in intent["enum"] if word != "test"]}
    return action | {"properties": action["properties"] | {"intent": intent}}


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
