"""Refuses a bad request before anything is stored or spent."""

import json
import re
from datetime import date
from typing import Any

from rootward.errors import CallerError
from rootward.gateway.v1 import gateway_pb2 as api

ROLES = ("system", "user", "assistant")
SCHEMA_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
MAX_NAME_CHARACTERS = 256
MAX_PROMPT_BYTES = 16 * 1024 * 1024


def check_request(request: api.CompleteRequest) -> None:
    check_name("request_id", request.request_id, required=True)
    check_name("partition.scope", request.partition.scope)
    check_name("partition.purpose", request.partition.purpose)
    check_name("partition.cache_group", request.partition.cache_group)
    for place, message in enumerate(request.messages):
        if message.role not in ROLES:
            raise _invalid(f"messages[{place}].role", f"must be one of {', '.join(ROLES)}")
    if not any(message.role != "system" and message.content.strip() for message in request.messages):
        raise _invalid("messages", "must hold some text besides the system's")
    if request.limit.tokens < 0 or not request.limit.cost_usd >= 0:
        raise _invalid("limit", "must not be negative")
    for field in ("max_output_tokens", "min_output_tokens"):
        if getattr(request, field) < 0:
            raise _invalid(field, "must not be negative")


def check_name(field: str, value: str, *, required: bool = False) -> None:
    if required and not value:
        raise _invalid(field, "is required")
    if len(value) > MAX_NAME_CHARACTERS or "\0" in value:
        raise _invalid(field, f"must have at most {MAX_NAME_CHARACTERS} characters, and no NUL")


def checked_size(request: api.CompleteRequest) -> int:
    size = sum(len(message.content.encode()) for message in request.messages)
    size += len(request.response_schema.schema.encode())
    if size > MAX_PROMPT_BYTES:
        raise _invalid("messages", f"must not pass {MAX_PROMPT_BYTES:,} bytes with the schema")
    return size


def checked_schema(form: api.ResponseSchema) -> dict[str, Any] | None:
    if not form.name and not form.schema:
        return None
    if not SCHEMA_NAME.fullmatch(form.name):
        raise _invalid("response_schema.name", 'must be 1 to 64 letters, digits, "_" and "-"')
    try:
        schema = json.loads(form.schema)
        # What parses may still not be sendable: NaN, or half a surrogate pair.
        json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        schema = None
    if not isinstance(schema, dict):
        raise _invalid("response_schema.schema", "must be a JSON object")
    return schema


def check_quote(request: api.QuoteRequest) -> None:
    if not 0 <= request.input_bytes <= MAX_PROMPT_BYTES:
        raise _invalid("input_bytes", f"must be between 0 and {MAX_PROMPT_BYTES:,}")
    if request.max_output_tokens < 0:
        raise _invalid("max_output_tokens", "must not be negative")


def check_usage_request(request: api.GetUsageRequest) -> None:
    check_name("scope", request.scope)
    for field, day in (("first_day", request.first_day), ("last_day", request.last_day)):
        if day and not _is_day(day):
            raise _invalid(field, "must be a date such as 2026-01-31")
    if request.last_day and request.last_day < request.first_day:
        raise _invalid("last_day", "must not be before first_day")
    known = set(api.Dimension.values()) - {api.DIMENSION_UNSPECIFIED}
    if len(known.intersection(request.group_by)) < len(request.group_by):
        raise _invalid("group_by", "must name known dimensions, each once")


def _is_day(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _invalid(field: str, rule: str) -> CallerError:
    return CallerError(f"{field} {rule}.", field=field)
