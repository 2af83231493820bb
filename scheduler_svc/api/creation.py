"""Creates a case. Whatever can be known to be wrong is refused before anything is stored."""

import asyncio
import secrets
from contextlib import suppress

from rootward.common.v1.policy_pb2 import Policy
from rootward.errors import CallerError, OutageError
from rootward.investigation.v1.investigation_pb2 import CreateCaseRequest
from rootward.journal.v1.event_pb2 import CaseCreated, Event
from rootward.runtime import logs
from scheduler_svc.api.checks import check_incident, check_length, digest_of, is_retry, with_ids
from scheduler_svc.api.policy import filled_in
from scheduler_svc.controller.state import CaseState
from scheduler_svc.driver.peers import Peers
from scheduler_svc.journal.cases import Journal
from scheduler_svc.journal.store import ConflictError


def new_case_id() -> str:
    return f"c{secrets.token_hex(6)}"


async def create_case(
    journal: Journal, peers: Peers, request: CreateCaseRequest, most_running: int | None
) -> CaseState:
    check_length("request_id", request.request_id, 200)
    if earlier := await _created_before(journal, request):
        return earlier
    check_length("cursor", request.cursor, 1000)
    check_incident(request.incident)
    created = CaseCreated(
        case_id=new_case_id(),
        incident=request.incident,
        sources=request.sources,
        policy=filled_in(request.policy),
        hypotheses=with_ids("hypotheses", request.hypotheses),
        cursor=request.cursor,
        needs_price=request.policy.HasField("max_cost_usd"),
    )
    logs.tag(case_id=created.case_id)
    # An outage is no reason to lose a case: it is stored, and pauses if the outage lasts.
    with suppress(OutageError):
        await _check_profiles(peers, created.policy, created.needs_price)
    with suppress(OutageError):
        await peers.inspect(created.incident, created.sources)
    first = Event(case_created=created, request_id=request.request_id, request_digest=digest_of(request))
    try:
        return await journal.create(first, most_running)
    except ConflictError:
        return await create_case(journal, peers, request, most_running)


async def _created_before(journal: Journal, request: CreateCaseRequest) -> CaseState | None:
    if not request.request_id:
        return None
    case_id = await asyncio.to_thread(journal.store.case_of_request, request.request_id)
    state = await journal.load(case_id) if case_id else None
    return state if state and is_retry(state, request.request_id, digest_of(request)) else None


async def _check_profiles(peers: Peers, policy: Policy, needs_price: bool) -> None:
    for profile, routine in sorted({(profile, role == "short_step") for role, profile in policy.profiles.items()}):
        if not (await peers.worst_case(profile, 0, routine=routine)).HasField("cost_usd") and needs_price:
            raise CallerError(
                f"policy.max_cost_usd cannot be kept: the model of profile {profile!r} has no known price. "
                "Give it a price in the gateway's configuration, or use max_tokens instead.",
                field="policy.max_cost_usd",
            )
