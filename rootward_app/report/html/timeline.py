"""A case's events as a reader counts them: a prompt, its answer and the judgement on it are one entry."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from google.protobuf.timestamp_pb2 import Timestamp

from rootward.investigation.v1.case_pb2 import Turn
from rootward.investigation.v1.investigation_pb2 import WatchCaseResponse

TROUBLE = {"answer_refused", "turn_failed", "call_failed", "early_end_refused", "proposal_declined", "case_paused"}


@dataclass
class Entry:
    time: Timestamp
    text: str
    is_trouble: bool = False
    turn: Turn | None = None
    # What the turn's queries brought.
    results: str = ""


def timeline(progress: Iterable[WatchCaseResponse], turns: Sequence[Turn]) -> list[Entry]:
    entries: list[Entry] = []
    answered = iter(turns)
    call = Entry(Timestamp(), "")
    for step in progress:
        match step.kind:
            case "model_asked":
                call = Entry(step.time, f"Asked, with no answer so far: {step.summary}")
                entries.append(call)
            case "model_answered":
                call.turn, call.text = next(answered, None), step.summary
            case "answer_accepted" | "answer_refused":
                call.text, call.is_trouble = step.summary, step.kind in TROUBLE
            case "queries_run" if entries[-1] is call:
                call.results = f"{call.results} {step.summary}".lstrip()  # Framing asks for several hypotheses.
            case _:
                entries.append(Entry(step.time, step.summary, step.kind in TROUBLE))
    return entries
