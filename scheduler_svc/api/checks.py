"""Checks on what callers send. Each error names the field."""

import hashlib
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import count

from google.protobuf.message import Message

from rootward.common.v1.error_pb2 import ERROR_REASON_ID_REUSED
from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.errors import CallerError
from scheduler_svc.controller.state import CaseState

MAX_HYPOTHESES = 32
MAX_NOTE_CHARACTERS = 4000
HYPOTHESIS_ID = re.compile(r"H[1-9][0-9]{0,5}")


def check_length(field: str, text: str, most: int, *, required: bool = False) -> None:
    if required and not text.strip():
        raise CallerError(f"{field} is required.", field=field)
    if len(text) > most:
        raise CallerError(f"{field} has {len(text):,} characters; the limit is {most:,}.", field=field)


def check_range(field: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        lower, upper = (f"{Decimal(str(bound)):,f}" for bound in (least, most))
        raise CallerError(f"{field} must be from {lower} to {upper}, not {value}.", field=field)


def check_incident(incident: Incident) -> None:
    check_length("incident.title", incident.title, 500, required=True)
    check_length("incident.description", incident.description, 10_000)
    check_length("incident.failure_output", incident.failure_output, 1_000_000)
    for name, time in (("start", incident.start), ("end", incident.end)):
        field = f"incident.{name}"
        try:
            time.ToJsonString()
        except ValueError as error:
            raise CallerError(f"{field} is no valid time: {error}", field=field) from error
    has_both = incident.HasField("start") and incident.HasField("end")
    if has_both and incident.end.ToNanoseconds() <= incident.start.ToNanoseconds():
        raise CallerError("incident.end must be after incident.start.", field="incident.end")


def with_ids(field: str, claims: Sequence[Claim], state: CaseState | None = None) -> list[Claim]:
    """Check a caller's hypotheses and give each an ID. Only a new case's hypotheses may bring their own."""
    existing = [hypothesis.id for hypothesis in state.hypotheses] if state else []
    if claims:
        check_range("the number of hypotheses", len(existing) + len(claims), 1, MAX_HYPOTHESES)
    ids = ["" if state else claim.id.strip().upper() for claim in claims]
    for claim, given in zip(claims, ids, strict=True):
        check_length(f"{field}.statement", claim.statement, 1000, required=True)
        check_length(f"{field}.component", claim.component, 300)
        if given and not HYPOTHESIS_ID.fullmatch(given):
            raise CallerError(f"{field}.id must be H and a number, like H1, not {claim.id!r}.", field=f"{field}.id")
        if given and ids.count(given) > 1:
            raise CallerError(f"{field}.id: {given} is used twice.", field=f"{field}.id")
    free = (f"H{n}" for n in count(state.next_hypothesis_number if state else 1) if f"H{n}" not in ids)
    return [
        Claim(id=given or next(free), statement=claim.statement.strip(), component=claim.component.strip())
        for claim, given in zip(claims, ids, strict=True)
    ]


def digest_of(request: Message) -> str:
    return hashlib.sha256(request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True)).hexdigest()


def is_retry(state: CaseState, request_id: str, digest: str) -> bool:
    if state.requests.get(request_id, digest) != digest:
        message = f"The request_id {request_id!r} was used before, with other content."
        raise CallerError(message, reason=ERROR_REASON_ID_REUSED, field="request_id")
    return request_id in state.requests
