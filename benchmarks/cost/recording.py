"""The model calls of one case, read from its exported package."""

from dataclasses import dataclass
from pathlib import Path

from rootward.gateway.v1.gateway_pb2 import Message
from rootward.journal.v1.event_pb2 import ModelAsked
from rootward.words import ROLE
from scheduler_svc.journal.package import read_package


@dataclass(frozen=True)
class Call:
    role: str
    partition: str
    schema: str
    messages: list[Message]
    answer: str
    # True if the tenant's other cases use the same partition.
    is_shared: bool = False


@dataclass(frozen=True)
class Recording:
    calls: list[Call]
    suspects: list[str]
    accepted: bool


def read_recording(path: Path) -> Recording:
    """Every answered call counts, whether its answer was valid or not."""
    texts: dict[str, str] = {}
    asked, calls, suspects, accepted = ModelAsked(), [], [], False
    with path.open("rb") as package:
        for entry in read_package(package):
            event = entry.event
            if entry.HasField("text"):
                texts[entry.text.hash] = entry.text.text
            elif event.HasField("model_asked"):
                asked = event.model_asked
            elif event.HasField("model_answered"):
                calls.append(_call(asked, texts[event.model_answered.answer_hash], texts))
            elif event.HasField("case_concluded"):
                diagnosis = event.case_concluded.diagnosis
                suspects, accepted = [suspect.component for suspect in diagnosis.suspects], diagnosis.accepted
    return Recording(calls, suspects, accepted)


def _call(asked: ModelAsked, answer: str, texts: dict[str, str]) -> Call:
    messages = [
        Message(role=each.role, content=texts[each.content_hash], cache_breakpoint=each.cache_breakpoint)
        for each in asked.messages
    ]
    return Call(
        ROLE.word(asked.turn.role),
        f"{asked.profile}/{asked.cache_group or asked.purpose}",
        texts[asked.schema_hash],
        messages,
        answer,
        bool(asked.cache_group),
    )
