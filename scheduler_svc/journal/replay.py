"""Rebuilds a case from a package and checks every byte of it. Nothing is rendered, selected or merged again."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import IO

from rootward.binding import hash_of_parts, text_hash
from rootward.common.v1.error_pb2 import ERROR_REASON_ID_REUSED
from rootward.errors import CallerError
from rootward.journal.v1.event_pb2 import Event
from rootward.words import ROLE
from scheduler_svc.controller.apply import apply, begin
from scheduler_svc.controller.protocols import PROTOCOLS
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.package import bad_package, read_package, texts_named_by
from scheduler_svc.journal.store import CASE_ID, ConflictError, Store


def replay(file: IO[bytes]) -> CaseState:
    entries = read_package(file)
    case_id = next(entries).header.case_id
    is_intact: dict[str, bool] = {}
    state: CaseState | None = None
    for entry in entries:
        if entry.HasField("text") and entry.text.hash not in is_intact:
            is_intact[entry.text.hash] = text_hash(entry.text.text) == entry.text.hash
        else:
            state = _followed(state, entry.event)
            _check(state, entry.event, is_intact)
    if state is None or state.id != case_id or not CASE_ID.fullmatch(case_id):
        raise bad_package("it does not hold the case that its header names")
    if not all(is_intact.values()):
        raise bad_package("a text in it does not match its hash")
    if state.policy.lean_protocol not in PROTOCOLS:
        raise bad_package(f"its case runs protocol {state.policy.lean_protocol}, which this Rootward does not know")
    return state


def import_package(store: Store, file: IO[bytes], state: CaseState) -> None:
    """Store a package that `replay` turned into `state`, unless the store already has all of it."""

    def events() -> Iterator[Event]:
        return (entry.event for entry in read_package(file) if entry.HasField("event"))

    try:
        store.import_case(state, events(), (entry.text.text for entry in read_package(file) if entry.HasField("text")))
    except ConflictError as conflict:
        if any(new is not None and new != old for new, old in zip_longest(events(), store.events(state.id))):
            message = f"Case {state.id} is already stored with another history. Import it into another data folder."
            raise CallerError(message, reason=ERROR_REASON_ID_REUSED) from conflict


def _followed(state: CaseState | None, event: Event) -> CaseState:
    try:
        return apply(state, event) if state else begin(event)
    except (ArithmeticError, LookupError, ValueError) as error:
        position = state.sequence + 1 if state else 1
        raise bad_package(f"its journal does not add up at event {position} ({error})") from error


def _check(state: CaseState, event: Event, is_intact: dict[str, bool]) -> None:
    problem = ""
    if not all(is_intact.get(digest) for digest in texts_named_by(event)):
        problem = "a stored text is missing or does not match its hash"
    asked = state.pending
    if asked is None or not (event.HasField("model_asked") or event.HasField("model_answered")):
        if problem:
            raise bad_package(f"the evidence of event {event.sequence} is altered: {problem}")
        return
    rebuilt = hash_of_parts(
        profile=asked.profile,
        scope=state.id,
        purpose=asked.purpose,
        messages=[(message.role, message.content_hash) for message in asked.messages],
        schema_name=asked.schema_name,
        schema_hash=asked.schema_hash,
    )
    if rebuilt != asked.request_hash:
        problem = "its request does not match its hash"
    elif event.HasField("model_answered") and event.model_answered.request_hash != rebuilt:
        problem = "its answer belongs to another request"
    if problem:
        number = len(state.calls) + event.HasField("model_asked")
        turn = f"{asked.turn.hypothesis_id} {ROLE.word(asked.turn.role)}".strip()
        raise bad_package(f"the binding of turn {number} ({turn}) fails: {problem}")
