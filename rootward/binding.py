"""The hashes that bind an answer to its request. Stored packages depend on them, so they never change."""

import hashlib
import json
from collections.abc import Iterable

from rootward.gateway.v1.gateway_pb2 import CompleteRequest


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def request_hash(request: CompleteRequest) -> str:
    """Hash what decides the answer. The request's ID, tenant, limit and cache hints are no part of it."""
    return hash_of_parts(
        profile=request.profile,
        scope=request.partition.scope,
        purpose=request.partition.purpose,
        messages=[(message.role, text_hash(message.content)) for message in request.messages],
        schema_name=request.response_schema.name,
        schema_hash=text_hash(request.response_schema.schema),
    )


def hash_of_parts(
    *, profile: str, scope: str, purpose: str, messages: Iterable[tuple[str, str]], schema_name: str, schema_hash: str
) -> str:
    """The same hash, from the hashes of the texts, so that it can be checked without holding them."""
    return text_hash(json.dumps([profile, scope, purpose, list(messages), schema_name, schema_hash]))
