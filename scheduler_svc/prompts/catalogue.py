"""The tools on offer, and their description for a model."""

import json
from typing import Any

from rootward import datablocks
from rootward.actions import offered_fields
from rootward.common.v1.evidence_pb2 import Tool
from scheduler_svc.controller.state import CaseState
from scheduler_svc.prompts.sizes import Sizes
from scheduler_svc.prompts.wording import remark

# The scheduler stores the evidence, so it answers this tool itself.
READ = "read"
READ_SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "string"},
        "offset": {"type": ["integer", "null"], "minimum": 0},
        "find": {"type": ["string", "null"]},
    },
    "required": ["id"],
    "additionalProperties": False,
}


def read_tool() -> Tool:
    return Tool(name=READ, description=remark("read_tool"), arguments_schema=json.dumps(READ_SCHEMA))


def tools_block(state: CaseState, sizes: Sizes, *, investigating: bool) -> str:
    tools = state.overview.tools if state.overview else []
    data: dict[str, object] = {"tools": [tool.name for tool in tools]}
    if investigating and (optional := offered_fields(state.policy) - {"queries", "proof"}):
        data["optional"] = sorted(optional)
    if investigating and state.policy.tests:
        data["tests"] = {name: sizes.cut(about) for name, about in sorted(state.policy.tests.items())}
    lines = [
        f"{t.name}({_signature(json.loads(t.arguments_schema), sizes)}): {sizes.cut(t.description)}" for t in tools
    ]
    return datablocks.render("tools", data, "\n".join(lines))


def _signature(schema: dict[str, Any], sizes: Sizes) -> str:
    # JSON Schema allows `true` in place of any schema.
    arguments = {name: each if isinstance(each, dict) else {} for name, each in schema.get("properties", {}).items()}
    return ", ".join(
        f"{name}{'' if name in schema.get('required', ()) else '?'}: {_type_of(argument)}"
        + (f" ({sizes.cut(argument['description'])})" if "description" in argument else "")
        for name, argument in arguments.items()
    )


def _type_of(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return "|".join(json.dumps(value) for value in schema["enum"])
    declared = schema.get("type", "any")
    options = [_type_of(option) for option in schema.get("anyOf", ()) if isinstance(option, dict)] or declared
    return options if isinstance(options, str) else "|".join(option for option in options if option != "null")
