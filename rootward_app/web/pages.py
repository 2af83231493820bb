"""The pages that only read: the lists, a case, a piece of its evidence, one turn, and the downloads."""

import json
from contextlib import suppress

from aiohttp import web

from rootward.client import CallerError
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND
from rootward.investigation.v1.case_pb2 import Case
from rootward.report.change_request import change_request_report, grounds
from rootward.report.markdown import markdown
from rootward_app.report.html import html_report
from rootward_app.report.html.case_view import gather
from rootward_app.report.html.charts import charts
from rootward_app.web.forms import query_of
from rootward_app.web.responses import download, page
from rootward_app.web.site import VISITOR

CASE = "/cases/{case_id}"
# Names the action that was just done. In a cookie, since it is to be confirmed once, and not at every reload.
DONE = "rootward_done"

routes = web.RouteTableDef()


async def case_of(request: web.Request) -> Case:
    return await request[VISITOR].client.get_case(request.match_info["case_id"])


def url_of(case: Case) -> str:
    return f"/cases/{case.id}"


@routes.get(CASE)
async def show_case(request: web.Request) -> web.Response:
    case = await case_of(request)
    if query_of(request).whole_number("after") == case.position:
        return web.Response(status=204)
    view = await gather(request[VISITOR].client, case)
    response = page(request, "case.html", view=view, case=case, case_url=url_of(case), done=request.cookies.get(DONE))
    if DONE in request.cookies:
        response.del_cookie(DONE, path=url_of(case))
    return response


@routes.get(CASE + "/evidence/{evidence_id}")
async def show_evidence(request: web.Request) -> web.Response:
    case, offset = await case_of(request), query_of(request).whole_number("offset") or 0
    result = await request[VISITOR].client.get_evidence(case.id, request.match_info["evidence_id"], offset)
    drawn = [] if offset else charts(result, case.incident)
    return page(request, "evidence.html", case=case, case_url=url_of(case), result=result, offset=offset, charts=drawn)


@routes.get(CASE + "/turns/{number:[0-9]{1,9}}")
async def show_turn(request: web.Request) -> web.Response:
    case = await case_of(request)
    call = await request[VISITOR].client.get_turn(case.id, int(request.match_info["number"]))
    return page(request, "turn.html", case=case, case_url=url_of(case), call=call, indented=_indented(call.answer))


@routes.get(CASE + "/report.html")
async def download_report(request: web.Request) -> web.Response:
    case = await case_of(request)
    return download(f"rootward-{case.id}.html", await html_report(request[VISITOR].client, case), "text/html")


@routes.get(CASE + "/change-request.md")
async def download_change_request(request: web.Request) -> web.Response:
    case, client = await case_of(request), request[VISITOR].client
    if not case.HasField("change_request"):
        raise CallerError(f"Case {case.id} has no change request.", reason=ERROR_REASON_NOT_FOUND)
    texts = {evidence_id: await client.evidence_text(case.id, evidence_id) for evidence_id in grounds(case)}
    return download(f"change-request-{case.id}.md", markdown(change_request_report(case, texts)), "text/markdown")


def _indented(answer: str) -> str:
    """Return an answer laid out for reading, or nothing if it is no plain JSON."""
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(answer), indent=2, ensure_ascii=False)
    return ""
