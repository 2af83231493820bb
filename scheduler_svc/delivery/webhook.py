"""A webhook, signed as the Standard Webhooks specification says."""

import hmac
import json
import time
from base64 import b64encode

from aiohttp import ClientSession
from google.protobuf.json_format import MessageToDict

from rootward.report.verdict import verdict
from rootward.words import CASE_STATE
from scheduler_svc.delivery.config import WebhookConfig
from scheduler_svc.delivery.destination import Destination, Outcome
from scheduler_svc.delivery.http import accepted

# The rest of a case can run to megabytes, and is one GetCase away.
CASE_FIELDS = (
    "id",
    "state",
    "incident",
    "diagnosis",
    "change_request",
    "review",
    "usage",
    "cursor",
    "position",
    "feedback",
    "pause",
    "similar_cases",
)


class Webhook(Destination[WebhookConfig]):
    async def send(self, session: ClientSession, outcome: Outcome) -> None:
        body, timestamp = _body(outcome), int(time.time())
        signatures = (signature(key, outcome.delivery.id, timestamp, body) for key in self.config.signing_keys())
        headers = {
            "Content-Type": "application/json",
            "webhook-id": outcome.delivery.id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": " ".join(signatures),
        }
        async with accepted(session, "POST", self.config.address, data=body, headers=headers):
            pass


def signature(key: bytes, delivery_id: str, timestamp: int, body: bytes) -> str:
    return "v1," + b64encode(hmac.digest(key, f"{delivery_id}.{timestamp}.".encode() + body, "sha256")).decode()


def _body(outcome: Outcome) -> bytes:
    whole = MessageToDict(outcome.case, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    del whole["incident"]["failure_output"]
    news = CASE_STATE.word(outcome.case.state)
    if outcome.case.HasField("feedback"):
        news = "corrected" if outcome.case.feedback.corrected else "confirmed"
    payload = {
        "type": f"case.{news}",
        "timestamp": whole["update_time"],
        "data": {
            "tenant": outcome.delivery.tenant,
            "verdict": verdict(outcome.case).text,
            "url": outcome.url,
            "case": {name: whole[name] for name in CASE_FIELDS if name in whole},
        },
    }
    return json.dumps(payload, separators=(",", ":"), sort_keys=True).encode()
