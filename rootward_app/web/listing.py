"""The list of cases, with its search, and the review queue."""

import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from aiohttp import web
from google.protobuf.timestamp_pb2 import Timestamp

from rootward.client import CallerError
from rootward.investigation.v1.case_pb2 import CASE_STATE_NEEDS_REVIEW, CaseState
from rootward.investigation.v1.investigation_pb2 import ListCasesResponse
from rootward.report.phrases import counted
from rootward.runtime.http import status_of
from rootward.states import WORKING
from rootward.words import CASE_STATE, clipped
from rootward_app.inputs.times import parse_time
from rootward_app.web.forms import Form, query_of
from rootward_app.web.refusals import Refusal, refusal_of
from rootward_app.web.responses import page
from rootward_app.web.site import VISITOR

FILTERS = ("search", "component", "state", "since", "until")
STATES = {"running": WORKING} | {word: (state,) for word, state in CASE_STATE.values.items() if state not in WORKING}

routes = web.RouteTableDef()


@routes.get("/")
@routes.get("/review")
async def list_cases(request: web.Request) -> web.Response:
    query, is_queue = query_of(request), request.path == "/review"
    listed, refusal, status = ListCasesResponse(), Refusal(), 200
    try:
        listed = await request[VISITOR].client.list_page(
            [CASE_STATE_NEEDS_REVIEW] if is_queue else _states(query),
            page_token=query.text("page"),
            search=query.text("search"),
            component=query.text("component"),
            since=_day(query, "since"),
            until=_day(query, "until", later=timedelta(days=1)),
        )
    except CallerError as error:
        refusal, status = refusal_of(error, query), status_of(error)
    return page(
        request,
        "cases.html",
        status=status,
        listed=listed,
        is_queue=is_queue,
        is_first=not query.text("page"),
        filters=urlencode({name: query.text(name) for name in FILTERS if query.text(name)}),
        states=STATES,
        typed=query.values,
        refusal=refusal,
        age=_age,
    )


def _states(query: Form) -> list[CaseState.ValueType]:
    if (word := query.text("state")) and word not in STATES:
        raise CallerError(f"No state is called {clipped(word, 40)!r}.")
    return list(STATES.get(word, ()))


def _day(query: Form, name: str, later: timedelta = timedelta()) -> datetime | None:
    if not (text := query.text(name)):
        return None
    try:
        return parse_time(f"{text} 00:00", UTC) + later
    except (ValueError, OverflowError) as error:
        raise CallerError(f"{name} must be a day such as 2026-03-05, not {clipped(text, 40)!r}.") from error


def _age(moment: Timestamp) -> str:
    seconds = int(time.time()) - moment.seconds
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(seconds // size, unit)} ago"
    return "just now"
