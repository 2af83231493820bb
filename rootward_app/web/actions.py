"""The forms that change a case. Each is one call; one that is refused comes back with all that was typed."""

from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from http import HTTPStatus

from aiohttp import web
from pydantic import ValidationError

from rootward.client import CallerError, Client, RootwardError
from rootward.common.v1.error_pb2 import ERROR_REASON_WRONG_STATE
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.test_pb2 import TestResult
from rootward.facts.telemetry import RankingFacts
from rootward.investigation.v1.case_pb2 import CASE_STATE_CLOSED, Case
from rootward.report.verdict import reviewers_verdict
from rootward.runtime.http import status_of
from rootward.words import OVERVIEW, clipped
from rootward_app.web import afterwards
from rootward_app.web.forms import RETURNED, Form, is_returning, read_form
from rootward_app.web.pages import CASE, DONE, case_of, url_of
from rootward_app.web.refusals import Refusal, refusal_of
from rootward_app.web.rerunning import run_again
from rootward_app.web.responses import page, see_other
from rootward_app.web.site import VISITOR

routes = web.RouteTableDef()


async def _claim(client: Client, case_id: str, form: Form) -> Claim:
    """A component that the evidence does not know is most often misspelt, so it must be sent twice."""
    component = form.text("component")
    if component and component != form.text("unknown_component"):
        known = await _components(client, case_id)
        if known and component.lower() not in known:
            form.values["unknown_component"] = component
            near = [known[name] for name in get_close_matches(component.lower(), known, n=1)]
            advice = (
                f"Did you mean {near[0]!r}?"
                if near
                else f"It has {clipped(', '.join(dict.fromkeys(known.values())), 200)}."
            )
            message = f"The evidence has no component {component!r}. {advice} Send the form again to use it as it is."
            raise CallerError(message, field="component")
    return Claim(statement=form.text("statement"), component=component)


async def _components(client: Client, case_id: str) -> dict[str, str]:
    """Return each component's name by its spellings, or nothing if there is no overview that lists them."""
    try:
        return RankingFacts.model_validate_json((await client.get_evidence(case_id, OVERVIEW)).facts).components
    except (CallerError, ValidationError):
        return {}


async def _add_hypothesis(client: Client, case_id: str, form: Form) -> None:
    await client.add_hypothesis(case_id, await _claim(client, case_id, form), request_id=form.text("request_id"))


async def _give_test_result(client: Client, case_id: str, form: Form) -> None:
    result = TestResult(
        output=form.verbatim("output"), exit_code=form.whole_number("exit_code"), error=form.text("error")
    )
    await client.submit_test_result(case_id, form.text("test_id"), result)


async def _reopen(client: Client, case_id: str, form: Form) -> None:
    await client.reopen_case(
        case_id,
        note=form.text("note"),
        add=[await _claim(client, case_id, form)] if form.text("statement") or form.text("component") else [],
        reactivate=form.values.getall("reactivate", []),
        withdraw=form.values.getall("withdraw", []),
        credit=form.whole_number("credit"),
        extra_cost_usd=form.amount("extra_cost_usd") or 0,
        extra_tokens=form.whole_number("extra_tokens") or 0,
        request_id=form.text("request_id"),
    )


ACTIONS: dict[str, Callable[[Client, str, Form], Awaitable[object]]] = {
    "fact": lambda client, case_id, form: client.add_fact(
        case_id, form.text("text"), request_id=form.text("request_id")
    ),
    "hypothesis": _add_hypothesis,
    "test-result": _give_test_result,
    "resume": lambda client, case_id, _: client.resume_case(case_id),
    "cancel": lambda client, case_id, form: client.cancel_case(case_id, form.text("reason")),
    "close": lambda client, case_id, form: client.close_case(case_id, form.text("note")),
    "reopen": _reopen,
    "again": run_again,
    **afterwards.ACTIONS,
}


def _check_not_overtaken(case: Case, form: Form) -> None:
    """A second confirmation or correction replaces the first, so its sender must have seen that."""
    if case.state == CASE_STATE_CLOSED and form.text("seen_state") not in ("", str(case.state)):
        said = reviewers_verdict(case) or "no note was given"
        message = f"This case was closed while you were writing: {said}. What you typed is below, and was not saved."
        raise CallerError(message, reason=ERROR_REASON_WRONG_STATE)


@routes.post(CASE + "/{action:" + "|".join(ACTIONS) + "}")
async def act(request: web.Request) -> web.Response:
    case, action, form = await case_of(request), request.match_info["action"], await read_form(request)

    def form_again(refusal: Refusal, status: int) -> web.Response:
        shown = {"case": case, "case_url": url_of(case), "action": action, "typed": form.values, "refusal": refusal}
        return page(request, "refused.html", status=status, **shown)

    if is_returning(request):
        return form_again(Refusal(RETURNED), HTTPStatus.OK)
    try:
        _check_not_overtaken(case, form)
        outcome = await ACTIONS[action](request[VISITOR].client, case.id, form)
    except RootwardError as error:
        return form_again(refusal_of(error, form), status_of(error))
    response = see_other(
        url_of(outcome if isinstance(outcome, Case) else case) + ("#questions" if action == "ask" else "")
    )
    response.set_cookie(DONE, action, max_age=60, path=url_of(case), httponly=True, samesite="Lax")
    return response
