"""Starts a case from a form. An uploaded incident.toml counts as in a case folder, and the fields override it."""

from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web

from rootward.client import CallerError, Client, RootwardError
from rootward.common.v1.error_pb2 import ERROR_REASON_ID_REUSED
from rootward.common.v1.policy_pb2 import Policy
from rootward.folders import INCIDENT_FILE
from rootward.investigation.v1.case_pb2 import Case
from rootward.report.phrases import counted
from rootward.runtime.access import Caller, Role
from rootward.runtime.http import status_of
from rootward.words import clipped
from rootward_app.inputs.incident import TEXT_KEYS, CaseInput, read_case_folder
from rootward_app.web.forms import RETURNED, Form, is_returning, read_form
from rootward_app.web.pages import url_of
from rootward_app.web.refusals import Refusal, refusal_of
from rootward_app.web.responses import page, see_other
from rootward_app.web.site import VISITOR
from rootward_app.web.upload import MAX_BYTES, Upload

ALREADY_STARTED = "This form has already started a case; see the list. Send it again to start another."

routes = web.RouteTableDef()


@routes.get("/new")
async def show_form(request: web.Request) -> web.Response:
    _require_role(request)
    return page(request, "new.html", max_bytes=MAX_BYTES)


@routes.post("/new")
async def start_case(request: web.Request) -> web.Response:
    _require_role(request)  # The scheduler checks too, but only once the files are here.
    if is_returning(request):
        return _form_again(request, await read_form(request), Refusal(RETURNED), HTTPStatus.OK)
    form, client = Form(), request[VISITOR].client
    with TemporaryDirectory(prefix="rootward-") as folder:
        try:
            upload = Upload(Path(folder))
            await upload.receive(request, form)
            await _keep(client, form, upload)
            return see_other(url_of(await _create(client, form, upload.folder)))
        except RootwardError as error:
            # The folder is this request's own, and means nothing to the visitor.
            error.args = (str(error).replace(f"{folder}/", ""),)
            refusal = Refusal(ALREADY_STARTED) if error.reason == ERROR_REASON_ID_REUSED else refusal_of(error, form)
            return _form_again(request, form, refusal, status_of(error))


def _form_again(request: web.Request, form: Form, refusal: Refusal, status: int) -> web.Response:
    return page(request, "new.html", status=status, max_bytes=MAX_BYTES, typed=form.values, refusal=refusal)


def _require_role(request: web.Request) -> None:
    visitor = request[VISITOR]
    Caller(visitor.tenant, visitor.role).require(Role.INVESTIGATE, "Starting a case")


async def _keep(client: Client, form: Form, upload: Upload) -> None:
    """Store the files before anything is checked, and name them in the form, so that a refusal does not lose them."""
    if text := upload.take_incident_file():
        form.values["incident_file"] = text
    if upload.files and form.text("folder"):
        raise CallerError("Upload files or name a folder on the server, not both.", field="folder")
    if upload.files:
        form.values["upload_id"] = await client.upload_evidence(upload.files)
        form.values["uploaded"] = f"{counted(len(upload.files), 'file')}: {clipped(', '.join(upload.files), 120)}"


async def _create(client: Client, form: Form, folder: Path) -> Case:
    given = _described(form, folder)
    policy = Policy(
        max_cost_usd=form.amount("max_cost_usd"),
        max_tokens=form.whole_number("max_tokens"),
        external_tests=bool(form.text("external_tests")),
    )
    given.sources.folder = form.text("folder")
    given.sources.upload_id = "" if form.text("folder") else form.text("upload_id")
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
    if form.text("incident_file"):
        (folder / INCIDENT_FILE).write_text(form.verbatim("incident_file"), encoding="utf-8")
    elif not flags["title"]:
        raise CallerError(f"Say what went wrong, or upload an {INCIDENT_FILE} that has a title.", field="title")
    try:
        given = read_case_folder(folder, flags)
    except CallerError as error:
        # A complaint about a field that was filled in is about the form, and any other about the file.
        _, flagged, complaint = str(error).partition(" the flags: ")
        subject = complaint.partition(" ")[0]
        if flagged and (flags.get(subject) or (subject == "end" and flags["start"])):
            raise CallerError(complaint) from error
        raise CallerError(str(error).replace(" with the flags", "")) from error
    if Path(given.incident.repo).is_relative_to(folder.resolve()):
        raise CallerError("repo must be the full path of a repository on the server. One cannot be uploaded.")
    return given
