"""Pages, redirects and downloads, and the headers that they all carry."""

import uuid
from http import HTTPStatus
from importlib.resources import files

from aiohttp import web
from markupsafe import Markup
from multidict import MultiDict

from rootward.runtime.access import Role
from rootward_app.report.html.rendering import content_policy, environment
from rootward_app.web.refusals import Refusal
from rootward_app.web.site import VISITOR

SCRIPT = files(__package__).joinpath("live.js").read_text(encoding="utf-8")
HEADERS = {
    "Content-Security-Policy": f"{content_policy(script=SCRIPT)}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would send the page's own forms with the origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def page(request: web.Request, template: str, *, status: int = 200, **values: object) -> web.Response:
    visitor = request.get(VISITOR)
    shared = {
        "script": Markup(SCRIPT),
        "path": request.path,
        "visitor": visitor,
        "may_investigate": visitor and visitor.role >= Role.INVESTIGATE,
        "may_review": visitor and visitor.role >= Role.REVIEW,
        "new_request_id": uuid.uuid4,
        # What a refused form held, and why it was refused.
        "typed": MultiDict[str](),
        "refusal": Refusal(),
    }
    text = environment(__package__).get_template(template).render(shared | values)
    return web.Response(status=status, text=text, content_type="text/html")


def problem_page(request: web.Request, problem: str, status: int) -> web.Response:
    return page(request, "problem.html", status=status, heading=HTTPStatus(status).phrase, problem=problem)


def see_other(location: str) -> web.Response:
    return web.Response(status=HTTPStatus.SEE_OTHER, headers={"Location": location})


def download(name: str, text: str, content_type: str) -> web.Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return web.Response(text=text, content_type=content_type, headers=headers)
