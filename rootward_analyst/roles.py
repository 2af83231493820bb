"""Turn a prompt into the answer that its role asks for."""

import json
import re
from collections.abc import Callable, Mapping, Sequence

from rootward.gateway.v1.gateway_pb2 import Message
from rootward.words import OVERVIEW
from rootward_analyst import conclusions, questions, turns
from rootward_analyst.code.history import history_of
from rootward_analyst.code.proofs import with_proof
from rootward_analyst.code.weighing import CommitInquiry
from rootward_analyst.inquiry import Inquiry, Json
from rootward_analyst.prompt import Prompt, read_prompt
from rootward_analyst.telemetry import TelemetryInquiry

ROLES: dict[str, Callable[[Prompt, Inquiry], Json]] = {
    "framing": turns.framing,
    "full_turn": turns.whole_brief,
    "short_step": turns.short_step,
    "consolidation": turns.consolidation,
    "brief_rewrite": turns.whole_brief,
    "early_review": conclusions.early_review,
    "diagnosis": lambda prompt, inquiry: with_proof(conclusions.diagnosis(prompt, inquiry), prompt, inquiry),
    "question": questions.reply,
}


def answer(messages: Sequence[Message], attachments: Mapping[str, str] | None = None) -> str:
    """Answer a prompt from its data blocks and its results' facts. Raises ValueError if it is no investigation's."""
    prompt = read_prompt("\n".join(message.content for message in messages if message.role != "assistant"), attachments)
    if prompt.task.role not in ROLES:
        raise ValueError(f"The built-in analyst does not know the role {prompt.task.role!r}.")
    return json.dumps(ROLES[prompt.task.role](prompt, _inquiry(prompt)), ensure_ascii=False)


def _inquiry(prompt: Prompt) -> Inquiry:
    """Commits that are only near in time make no fault in code: that takes a failing run, or nothing else to go by."""
    history = history_of(prompt)
    is_about_code = history.commits and (history.failure or not _has_telemetry(prompt))
    return CommitInquiry(prompt) if is_about_code else TelemetryInquiry(prompt)


def _has_telemetry(prompt: Prompt) -> bool:
    """An overview that was stored before there were facts says so in its text."""
    facts = prompt.evidence[OVERVIEW].facts
    return (
        "suspects" in facts or "components" in facts or bool(re.search("^Telemetry: ", prompt.overview, re.MULTILINE))
    )
