"""Maps each RPC to the code that does its work."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from google.protobuf.message import Message

from rootward.common.v1.test_pb2 import TestResult
from rootward.errors import OutageError
from rootward.evidence.v1.evidence_pb2 import UploadFilesRequest
from rootward.investigation.v1 import investigation_pb2 as api
from rootward.investigation.v1.case_pb2 import Case
from rootward.investigation.v1.investigation_pb2_grpc import InvestigationServiceServicer
from rootward.redaction import Redactor
from rootward.runtime.access import Role, caller
from rootward.runtime.server import Context
from scheduler_svc.api import interventions, reading, transfer
from scheduler_svc.api.alerts import Intake
from scheduler_svc.api.asking import ask_question
from scheduler_svc.api.checks import check_length, check_range, digest_of, is_retry
from scheduler_svc.api.creation import create_case
from scheduler_svc.api.views import as_case, as_order
from scheduler_svc.controller.results import overdue_tests
from scheduler_svc.controller.state import CaseState
from scheduler_svc.driver.deletion import delete_case
from scheduler_svc.driver.engine import CaseEngine
from scheduler_svc.driver.workspaces import Workspace, Workspaces
from scheduler_svc.journal.cases import Entry, Journal, now
from scheduler_svc.journal.replay import import_package
from scheduler_svc.journal.work_queue import CaseKey, due_time

Change = Callable[[CaseState], Entry]
Request = TypeVar("Request", bound=Message)

# The longest text that any request may hold, at four bytes a character, with room for the rest.
MAX_REQUEST_BYTES = 5_000_000
READING = "GetCase ListCases WatchCase GetEvidence GetTurn ListTestOrders ExportCase GetCaller"
STEERING = "CreateCase ReportAlerts ResumeCase CancelCase AddHypothesis AddFact SubmitTestResult AskQuestion"
SENDING = "ImportCase ReplayPackage UploadEvidence"
REVIEWING = "CloseCase ReopenCase DeleteCase"
ROLES = (
    dict.fromkeys(READING.split(), Role.READ)
    | dict.fromkeys(STEERING.split() + SENDING.split(), Role.INVESTIGATE)
    | dict.fromkeys(REVIEWING.split(), Role.REVIEW)
    | {"DownloadEvidence": Role.SERVICE}
)


class Investigations(InvestigationServiceServicer):
    def __init__(
        self, workspaces: Workspaces, engine: CaseEngine, redactor: Redactor, intake: Intake, *, autostart: bool
    ) -> None:
        self._intake = intake
        self._workspaces = workspaces
        self._engine = engine
        self._redactor = redactor
        self._autostart = autostart
        self._is_draining = False

    def end_streams(self) -> None:
        self._is_draining = True

    async def CreateCase(self, request: api.CreateCaseRequest, context: Context) -> api.CreateCaseResponse:
        request = await self._masked(request, "hypotheses")
        request.incident.CopyFrom(await self._masked(request.incident, "title", "description", "failure_output"))
        state = await create_case(self._journal, self._workspace.peers, request, caller().limits.running_cases)
        return api.CreateCaseResponse(case=as_case(self._woken(state)))

    async def ReportAlerts(self, request: api.ReportAlertsRequest, context: Context) -> api.ReportAlertsResponse:
        check_range("the request's size in bytes", request.ByteSize(), 0, MAX_REQUEST_BYTES)
        return api.ReportAlertsResponse(case_ids=await self._intake.report(self._journal, request.alerts, self._woken))

    async def GetCase(self, request: api.GetCaseRequest, context: Context) -> api.GetCaseResponse:
        return api.GetCaseResponse(case=await reading.linked(self._journal, await self._journal.load(request.case_id)))

    async def ListCases(self, request: api.ListCasesRequest, context: Context) -> api.ListCasesResponse:
        return await reading.list_cases(self._journal, request)

    async def WatchCase(self, request: api.WatchCaseRequest, context: Context) -> AsyncIterator[api.WatchCaseResponse]:
        async for progress in reading.watch_case(self._journal, request, self._raise_if_stuck):
            yield progress

    async def ResumeCase(self, request: api.ResumeCaseRequest, context: Context) -> api.ResumeCaseResponse:
        most_running = caller().limits.running_cases
        state = await self._journal.update(request.case_id, interventions.resume, most_running)
        await asyncio.to_thread(self._journal.store.start, state, most_running)
        return api.ResumeCaseResponse(case=as_case(self._woken(state)))

    async def CancelCase(self, request: api.CancelCaseRequest, context: Context) -> api.CancelCaseResponse:
        request = await self._masked(request, "reason")
        case = await self._change(request.case_id, lambda state: interventions.cancel(state, request.reason))
        return api.CancelCaseResponse(case=case)

    async def GetEvidence(self, request: api.GetEvidenceRequest, context: Context) -> api.GetEvidenceResponse:
        return await reading.get_evidence(self._journal, request)

    async def GetTurn(self, request: api.GetTurnRequest, context: Context) -> api.GetTurnResponse:
        return await reading.get_turn(self._journal, request)

    async def AddHypothesis(self, request: api.AddHypothesisRequest, context: Context) -> api.AddHypothesisResponse:
        request = await self._masked(request, "hypothesis")
        case = await self._change_once(request, lambda state: interventions.add_hypothesis(state, request.hypothesis))
        return api.AddHypothesisResponse(case=case)

    async def AddFact(self, request: api.AddFactRequest, context: Context) -> api.AddFactResponse:
        request = await self._masked(request, "text")
        case = await self._change_once(
            request, lambda state: interventions.add_fact(state, request.text, caller().name)
        )
        return api.AddFactResponse(case=case)

    async def ListTestOrders(self, request: api.ListTestOrdersRequest, context: Context) -> api.ListTestOrdersResponse:
        return await reading.list_test_orders(self._journal, request)

    async def SubmitTestResult(
        self, request: api.SubmitTestResultRequest, context: Context
    ) -> api.SubmitTestResultResponse:
        proved, request = request.result.patch, await self._masked(request, "result")
        if request.result.patch != proved:
            request.result.CopyFrom(TestResult(error="The patch holds a secret, and would not apply once masked."))
        # A deadline holds even if no driver was running when it passed.
        await self._journal.update(request.case_id, lambda state: Entry(overdue_tests(state, now())))
        await self._change(
            request.case_id, lambda state: interventions.submit_test_result(state, request.test_id, request.result)
        )
        order = (await self._workspace.journal.load(request.case_id)).tests[request.test_id]
        return api.SubmitTestResultResponse(order=as_order(order), late=request.result in order.late_results)

    async def AskQuestion(self, request: api.AskQuestionRequest, context: Context) -> api.AskQuestionResponse:
        return await ask_question(self._workspace, await self._masked(request, "question"), caller().name)

    async def CloseCase(self, request: api.CloseCaseRequest, context: Context) -> api.CloseCaseResponse:
        request = await self._masked(request, "note", "component", "reviewer")
        reviewer = caller().name or request.reviewer.strip()
        case = await self._change(request.case_id, lambda state: interventions.close(state, request, reviewer))
        return api.CloseCaseResponse(case=case)

    async def ReopenCase(self, request: api.ReopenCaseRequest, context: Context) -> api.ReopenCaseResponse:
        request = await self._masked(request, "note", "add")
        case = await self._change_once(request, lambda state: interventions.reopen(state, request, caller().name))
        return api.ReopenCaseResponse(case=case)

    async def ExportCase(
        self, request: api.ExportCaseRequest, context: Context
    ) -> AsyncIterator[api.ExportCaseResponse]:
        async for chunk in transfer.exported(self._journal.store, await self._journal.load(request.case_id)):
            yield api.ExportCaseResponse(chunk=chunk)

    async def ImportCase(
        self, request_iterator: AsyncIterator[api.ImportCaseRequest], context: Context
    ) -> api.ImportCaseResponse:
        async with transfer.replayed(request_iterator) as (file, state):
            if state.feedback:  # It would come back in later cases, under the reviewer's name.
                caller().require(Role.REVIEW, "Importing a case that was confirmed or corrected")
            await asyncio.to_thread(import_package, self._journal.store, file, state)
        return api.ImportCaseResponse(case=as_case(await self._journal.load(state.id)))

    async def ReplayPackage(
        self, request_iterator: AsyncIterator[api.ReplayPackageRequest], context: Context
    ) -> api.ReplayPackageResponse:
        async with transfer.replayed(request_iterator) as (_, state):
            return api.ReplayPackageResponse(case=as_case(state))

    async def DeleteCase(self, request: api.DeleteCaseRequest, context: Context) -> api.DeleteCaseResponse:
        await delete_case(self._workspace, request.case_id)
        return api.DeleteCaseResponse()

    async def UploadEvidence(
        self, request_iterator: AsyncIterator[api.UploadEvidenceRequest], context: Context
    ) -> api.UploadEvidenceResponse:
        pieces = (
            UploadFilesRequest(path=piece.path, data=piece.data, total_bytes=piece.total_bytes)
            async for piece in request_iterator
        )
        return api.UploadEvidenceResponse(upload_id=await self._workspace.peers.upload(pieces))

    async def DownloadEvidence(
        self, request: api.DownloadEvidenceRequest, context: Context
    ) -> AsyncIterator[api.DownloadEvidenceResponse]:
        if upload_id := (await self._journal.load(request.case_id)).created.sources.upload_id:
            async for piece in self._workspace.peers.download(upload_id):
                yield api.DownloadEvidenceResponse(path=piece.path, data=piece.data)

    async def GetCaller(self, request: api.GetCallerRequest, context: Context) -> api.GetCallerResponse:
        who = caller()
        return api.GetCallerResponse(tenant=who.tenant, role=who.role.name.lower(), name=who.name)

    @property
    def _workspace(self) -> Workspace:
        return self._workspaces.of(caller().tenant)

    @property
    def _journal(self) -> Journal:
        return self._workspace.journal

    async def _masked(self, request: Request, *fields: str) -> Request:
        """Mask secrets in what people wrote, before it is stored or shown to a model."""
        check_range("the request's size in bytes", request.ByteSize(), 0, MAX_REQUEST_BYTES)
        return await asyncio.to_thread(self._redactor.message, request, *fields)

    async def _change(self, case_id: str, change: Change) -> Case:
        return as_case(self._woken(await self._journal.update(case_id, change, caller().limits.running_cases)))

    async def _change_once(
        self, request: api.AddHypothesisRequest | api.AddFactRequest | api.ReopenCaseRequest, change: Change
    ) -> Case:
        check_length("request_id", request.request_id, 200)

        def unless_retried(state: CaseState) -> Entry:
            if is_retry(state, request.request_id, digest_of(request)):
                return Entry()
            entry = change(state)
            entry.events[0].request_id, entry.events[0].request_digest = request.request_id, digest_of(request)
            return entry

        return await self._change(request.case_id, unless_retried)

    def _woken(self, state: CaseState) -> CaseState:
        if self._autostart and due_time(state) is not None:
            self._engine.wake(CaseKey(caller().tenant, state.id))
        return state

    def _raise_if_stuck(self, case_id: str) -> None:
        if self._is_draining:
            raise OutageError("The server is stopping. Watch again from the last position.", dependency="scheduler")
        self._engine.raise_if_stuck(CaseKey(caller().tenant, case_id))
