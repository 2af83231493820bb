"""Starts a case from a form. An uploaded incident.toml counts as in a case folder, and the fields override it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web

from rootward.client import CallerError, Client, RootwardError
from rootward.common.v1.error_pb2 import ERROR_REASON_ID_REUSED
from rootward.common.v1.policy_pb2 import Policy
from rootward.investigation.v1.case_pb2 import Case
from rootward.runtime.access import Caller, Role
from rootward.runtime.http import status_of
from rootward_app.inputs.incident import FILE_NAME, TEXT_KEYS, CaseInput, read_case_folder
from rootward_app.web.forms import Form
from rootward_app.web.pages import url_of
from rootward_app.web.responses import page, see_other
from rootward_app.web.site import VISITOR
from rootward_app.web.upload import MAX_BYTES, Upload

routes = web.RouteTableDef()


@routes.get("/new")
async def show_form(request: web.Request) -> web.Response:
    _require_role(request)
    return page(request, "new.html", max_bytes=MAX_BYTES)


@routes.post("/new")
async def start_case(request: web.Request) -> web.Response:
    _require_role(request)  # The scheduler checks too, but only once the files are here.
    form = Form()
    try:
        with TemporaryDirectory(prefix="rootward-") as folder:
            upload = Upload(Path(folder))
            await upload.receive(request, form)
            case = await _create(request[VISITOR].client, form, upload)
    except RootwardError as error:
        problem = str(error)
        if error.reason == ERROR_REASON_ID_REUSED:
            problem = "This form has already started a case; see the list. Send it again to start another."
        return page(
            request, "new.html", status=status_of(error), max_bytes=MAX_BYTES, typed=form.values, problem=problem
        )
    return see_other(url_of(case))


def _require_role(request: web.Request) -> None:
    visitor = request[VISITOR]
    Caller(visitor.tenant, visitor.role).require(Role.INVESTIGATE, "Starting a case")


async def _create(client: Client, form: Form, upload: Upload) -> Case:
    given = _described(form, upload.folder)
    policy = Policy(max_cost_usd=form.amount("max_cost_usd"), external_tests=bool(form.text("external_tests")))
    if form.text("folder") and upload.files:
        raise CallerError("Upload files or name a folder on the server, not both.")
    given.sources.folder = form.text("folder")
    if upload.files:
        given.sources.upload_id = await client.upload_evidence(upload.files)
    return await client.create_case(
        given.incident,
        sources=given.sources,
        policy=policy,
        hypotheses=given.hypotheses,
        request_id=form.text("request_id"),
    )


def _described(form: Form, folder: Path) -> CaseInput:
    flags: dict[str, object] = {key: form.text(key) or None for key in (*TEXT_KEYS, "start", "end", "repo")}
    flags["hypotheses"] = [line for line in form.text("hypotheses").splitlines() if line.strip()] or None
    if not flags["title"] and not (folder / FILE_NAME).exists():
        raise CallerError(f"Give a title, or upload an {FILE_NAME} that has one.")
    try:
        given = read_case_folder(folder, flags)
    except CallerError as error:
        # The folder is this request's own, and means nothing to the visitor.
        complaint = str(error).removeprefix(f"{folder} has no {FILE_NAME}, and in the flags: ")
        raise CallerError(complaint.replace(f"{folder}/", "").replace(" with the flags:", " with the form:")) from error
    if Path(given.incident.repo).is_relative_to(folder.resolve()):
        raise CallerError("repo must be the full path of a repository on the server. One cannot be uploaded.")
    return given
