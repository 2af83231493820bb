"""The forms that change a case. Each is one call; one that is refused comes back with all that was typed."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from rootward.client import Client, RootwardError
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.test_pb2 import TestResult
from rootward.runtime.http import status_of
from rootward_app.web.forms import Form, read_form
from rootward_app.web.pages import CASE, case_of, url_of
from rootward_app.web.responses import page, see_other
from rootward_app.web.site import VISITOR

routes = web.RouteTableDef()


def _claim(form: Form) -> Claim:
    return Claim(statement=form.text("statement"), component=form.text("component"))


async def _give_test_result(client: Client, case_id: str, form: Form) -> None:
    result = TestResult(
        output=form.verbatim("output"), exit_code=form.whole_number("exit_code"), error=form.text("error")
    )
    await client.submit_test_result(case_id, form.text("test_id"), result)


async def _reopen(client: Client, case_id: str, form: Form) -> None:
    await client.reopen_case(
        case_id,
        note=form.text("note"),
        add=[_claim(form)] if form.text("statement") or form.text("component") else [],
        reactivate=form.values.getall("reactivate", []),
        credit=form.whole_number("credit"),
        extra_cost_usd=form.amount("extra_cost_usd") or 0,
        extra_tokens=form.whole_number("extra_tokens") or 0,
        request_id=form.text("request_id"),
    )


ACTIONS: dict[str, Callable[[Client, str, Form], Awaitable[object]]] = {
    "fact": lambda client, case_id, form: client.add_fact(
        case_id, form.text("text"), request_id=form.text("request_id")
    ),
    "hypothesis": lambda client, case_id, form: client.add_hypothesis(
        case_id, _claim(form), request_id=form.text("request_id")
    ),
    "test-result": _give_test_result,
    "resume": lambda client, case_id, _: client.resume_case(case_id),
    "cancel": lambda client, case_id, form: client.cancel_case(case_id, form.text("reason")),
    "close": lambda client, case_id, form: client.close_case(case_id, form.text("note")),
    "reopen": _reopen,
}


@routes.post(CASE + "/{action:" + "|".join(ACTIONS) + "}")
async def act(request: web.Request) -> web.Response:
    case, action, form = await case_of(request), request.match_info["action"], await read_form(request)
    try:
        await ACTIONS[action](request[VISITOR].client, case.id, form)
    except RootwardError as error:
        return page(
            request,
            "refused.html",
            status=status_of(error),
            case=case,
            case_url=url_of(case),
            action=action,
            typed=form.values,
            problem=str(error),
        )
    return see_other(f"{url_of(case)}?done={action}")
