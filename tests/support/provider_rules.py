"""What each provider's documentation says that it refuses. Each function yields a request's faults."""

import re
from itertools import pairwise


def nodes(schema):
    yield schema
    below = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for node in below + ([schema["items"]] if "items" in schema else []):
        yield from nodes(node)


def unknown(fields, known):
    return (f"unknown field {name}" for name in set(fields) - set(known.split()))


def openai(body):
    yield from unknown(
        body,
        "model messages max_completion_tokens prompt_cache_key prompt_cache_options reasoning_effort response_format",
    )
    model, effort = body["model"], body.get("reasoning_effort")
    if effort and model.startswith("gpt-4"):
        yield "reasoning_effort is not supported with this model"
    if effort == "none" and model in ("gpt-5", "gpt-5-mini"):
        yield "reasoning_effort does not support none with this model"
    if len(body.get("prompt_cache_key", "")) > 64:
        yield "prompt_cache_key is too long"
    parts = [
        part for message in body["messages"] if isinstance(message["content"], list) for part in message["content"]
    ]
    marks = sum("prompt_cache_breakpoint" in part for part in parts)
    if marks > 4 or ((marks or "prompt_cache_options" in body) and not model.startswith("gpt-5.6")):
        yield "these cache breakpoints are not supported"
    if form := body.get("response_format", {}).get("json_schema"):
        if not re.fullmatch(r"[\w-]{1,64}", form["name"]) or form["schema"].get("type") != "object":
            yield "the schema needs a plain name and an object at its root"
        for node in nodes(form["schema"]):
            if {"allOf", "not", "if"} & node.keys():
                yield "the schema has an unsupported keyword"
            closed = node.get("additionalProperties") is False
            if "properties" in node and not (closed and set(node.get("required", ())) == set(node["properties"])):
                yield "in strict mode objects are closed and every field is required"


def compatible(body):
    """The strictest of them: Ollama's output limit, and a chat template that wants roles to alternate."""
    roles = [message["role"] for message in body["messages"]]
    if "max_tokens" not in body:
        yield "the output would be unlimited"
    if any(role == following for role, following in pairwise(roles)):
        yield "conversation roles must alternate"
    if not all(isinstance(message["content"], str) for message in body["messages"]):
        yield "content must be a string"


def anthropic(body):
    yield from unknown(body, "model messages max_tokens system output_config thinking")
    blocks = [*body.get("system", ()), *(block for message in body["messages"] for block in message["content"])]
    output = body.get("output_config", {})
    if "max_tokens" not in body:
        yield "max_tokens is required"
    if {message["role"] for message in body["messages"]} - {"user", "assistant"}:
        yield "the system prompt is no message"
    if body["messages"][-1]["role"] == "assistant":
        yield "prefill is not supported"
    if not all(block["text"].strip() for block in blocks):
        yield "text content blocks must contain non-whitespace text"
    if sum("cache_control" in block for block in blocks) > 4:
        yield "a maximum of 4 blocks with cache_control may be provided"
    if "effort" in output and "haiku-4-5" in body["model"]:
        yield "this model does not support the effort parameter"
    every = [*nodes(output["format"]["schema"])] if "format" in output else []
    if sum("anyOf" in node or isinstance(node.get("type"), list) for node in every) > 16:
        yield "the schema has too many parameters with union types"
    if sum(len(node.get("properties", {}).keys() - node.get("required", ())) for node in every) > 24:
        yield "the schema has too many optional parameters"
    for node in every:
        if {"minimum", "maximum", "minLength", "maxLength"} & node.keys() or node.get("minItems", 0) > 1:
            yield "the schema has unsupported bounds"
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            yield "additionalProperties must be false"


def gemini(body, model):
    yield from unknown(body, "contents systemInstruction generationConfig")
    config = body.get("generationConfig", {})
    thinking = {name.replace("_", "").lower() for name in config.get("thinkingConfig", ())}
    if {content["role"] for content in body["contents"]} - {"user", "model"}:
        yield "please use a valid role: user, model"
    if not all(part["text"] for content in body["contents"] for part in content["parts"]):
        yield "a part must hold text"
    if "thinkinglevel" in thinking and model.startswith("gemini-2"):
        yield "thinking level is not supported for this model"
    if "responseJsonSchema" in config and config.get("responseMimeType") != "application/json":
        yield "a schema needs the MIME type application/json"
