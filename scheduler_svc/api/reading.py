"""The calls that only read: pages of cases, progress, evidence and turns."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND
from rootward.errors import CallerError
from rootward.investigation.v1 import investigation_pb2 as api
from rootward.investigation.v1.case_pb2 import CASE_STATE_WAITING, Case, SimilarCase
from scheduler_svc.api.checks import check_length, check_range
from scheduler_svc.api.progress import as_progress
from scheduler_svc.api.views import as_case, as_turn
from scheduler_svc.controller.apply import apply, begin
from scheduler_svc.controller.results import overdue_tests
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import RUNNING, UNFINISHED, status
from scheduler_svc.journal import figures
from scheduler_svc.journal.cases import Journal, now
from scheduler_svc.journal.search import Search
from scheduler_svc.journal.store import NoSuchCaseError
from scheduler_svc.journal.terms import exact, words_in
from scheduler_svc.journal.work_queue import due_time, seconds

DEFAULT_PAGE_SIZE = 20
MAX_PAGE_SIZE = 100
MAX_SEARCH_WORDS = 16
FOREVER_SECONDS = 1e12
# Below the 4 MB that a gRPC client accepts by default.
PAGE_BYTES = 3_000_000
EVIDENCE_PAGE_CHARACTERS = 500_000


async def list_cases(journal: Journal, request: api.ListCasesRequest) -> api.ListCasesResponse:
    rows, token = await _page(partial(journal.store.search, _search(request)), request.page_size, request.page_token)
    response = api.ListCasesResponse(next_page_token=token)
    async for number, state in _loaded(journal, rows):
        case = await linked(journal, state)
        if response.cases and response.ByteSize() + case.ByteSize() > PAGE_BYTES:
            response.next_page_token = str(number + 1)
            break
        response.cases.append(case)
    return response


async def linked(journal: Journal, state: CaseState) -> Case:
    """Return the case, with its similar cases as they stand now. One that was deleted is forgotten."""
    case = as_case(state)
    for link in list(case.similar_cases):
        try:
            earlier = await journal.load(link.id)
        except NoSuchCaseError:
            case.similar_cases.remove(link)
        else:
            link.MergeFrom(SimilarCase(title=earlier.created.incident.title, feedback=earlier.feedback))
    return case


async def list_test_orders(journal: Journal, request: api.ListTestOrdersRequest) -> api.ListTestOrdersResponse:
    if request.case_id:
        states, token = [await journal.load(request.case_id)], ""
    else:
        started = partial(journal.store.page, UNFINISHED, only_started=True)
        rows, token = await _page(started, request.page_size, request.page_token)
        states = [state async for _, state in _loaded(journal, rows)]
    response = api.ListTestOrdersResponse(next_page_token=token)
    for state in states:
        overdue = {event.test_settled.test_id for event in overdue_tests(state, now())}
        response.orders.extend(order for order in state.open_tests if order.id not in overdue)
    return response


async def watch_case(
    journal: Journal, request: api.WatchCaseRequest, raise_if_stuck: Callable[[str], None]
) -> AsyncIterator[api.WatchCaseResponse]:
    state: CaseState | None = None
    async for fresh in journal.follow(request.case_id):
        for event in fresh:
            state = apply(state, event) if state else begin(event)
            if event.sequence > request.after_position:
                yield as_progress(state, event)
        if state and _is_at_rest(state, request):
            return
        raise_if_stuck(request.case_id)


async def get_evidence(journal: Journal, request: api.GetEvidenceRequest) -> api.GetEvidenceResponse:
    state = await journal.load(request.case_id)
    if (evidence := state.evidence.get(request.evidence_id)) is None:
        message = f"Case {state.id} has no evidence {request.evidence_id!r}; it has {len(state.evidence)} results."
        raise CallerError(message, reason=ERROR_REASON_NOT_FOUND, field="evidence_id")
    check_range("offset", request.offset, 0, evidence.size)
    text = await asyncio.to_thread(journal.store.text, state.id, evidence.provenance.hash)
    end = request.offset + EVIDENCE_PAGE_CHARACTERS
    response = api.GetEvidenceResponse(
        evidence=evidence, text=text[request.offset : end], next_offset=end if end < len(text) else 0
    )
    if evidence.figures_hash and not request.offset:
        stored = await asyncio.to_thread(journal.store.text, state.id, evidence.figures_hash)
        response.figures.CopyFrom(figures.from_text(stored))
    if evidence.facts_hash and not request.offset:
        response.facts = await asyncio.to_thread(journal.store.text, state.id, evidence.facts_hash)
    return response


async def get_turn(journal: Journal, request: api.GetTurnRequest) -> api.GetTurnResponse:
    state = await journal.load(request.case_id)
    if not 1 <= request.number <= len(state.calls):
        message = f"Case {state.id} has no turn {request.number}; it has {len(state.calls)}."
        raise CallerError(message, reason=ERROR_REASON_NOT_FOUND, field="number")
    call = state.calls[request.number - 1]
    hashes = [call.asked.schema_hash, call.answered.answer_hash, *(m.content_hash for m in call.asked.messages)]
    texts = await asyncio.to_thread(journal.store.texts, state.id, hashes)
    return api.GetTurnResponse(
        turn=as_turn(request.number, call),
        messages=[api.PromptMessage(role=m.role, content=texts[m.content_hash]) for m in call.asked.messages],
        schema=texts[call.asked.schema_hash],
        answer=texts[call.answered.answer_hash],
    )


def _is_at_rest(state: CaseState, request: api.WatchCaseRequest) -> bool:
    if status(state) == CASE_STATE_WAITING:
        return request.until_waiting and not overdue_tests(state, now())
    return due_time(state) is None if request.through_outages else status(state) not in RUNNING


async def _loaded(journal: Journal, rows: list[tuple[int, str]]) -> AsyncIterator[tuple[int, CaseState]]:
    for number, case_id in rows:
        with suppress(NoSuchCaseError):  # It was deleted just now.
            yield number, await journal.load(case_id)


def _search(request: api.ListCasesRequest) -> Search:
    check_length("search", request.search, 1000)
    check_length("component", request.component, 300)
    terms = words_in(request.search)
    check_range("the number of words in search", len(terms), 0, MAX_SEARCH_WORDS)
    if request.search.strip() and not terms:
        raise CallerError("search holds no word or number.", field="search")
    if request.component.strip():
        terms.add(exact("component", request.component))
    since = seconds(request.since) if request.HasField("since") else -FOREVER_SECONDS
    until = seconds(request.until) if request.HasField("until") else FOREVER_SECONDS
    if until <= since:
        raise CallerError("until must be after since.", field="until")
    has_period = request.HasField("since") or request.HasField("until")
    return Search(sorted(terms), list(request.states), (since, until) if has_period else None)


async def _page(
    fetch: Callable[[int | None, int], list[tuple[int, str]]], size: int, token: str
) -> tuple[list[tuple[int, str]], str]:
    if size < 0:
        raise CallerError("page_size must not be negative.", field="page_size")
    if token and not (token.isdecimal() and len(token) < 10):
        raise CallerError("page_token is none that this server gave out.", field="page_token")
    size = min(size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
    before = int(token) if token else None
    rows = await asyncio.to_thread(fetch, before, size + 1)
    return rows[:size], str(rows[size - 1][0]) if len(rows) > size else ""
