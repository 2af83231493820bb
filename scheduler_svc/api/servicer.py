"""Maps each RPC to the code that does its work."""

import asyncio
from collections.abc import AsyncIterator, Callable

from rootward.investigation.v1 import investigation_pb2 as api
from rootward.investigation.v1.case_pb2 import Case
from rootward.investigation.v1.investigation_pb2_grpc import InvestigationServiceServicer
from rootward.runtime.server import Context
from scheduler_svc.api import interventions, reading, transfer
from scheduler_svc.api.checks import check_length, digest_of, is_retry
from scheduler_svc.api.creation import create_case
from scheduler_svc.api.views import as_case
from scheduler_svc.controller.results import overdue_tests
from scheduler_svc.controller.state import CaseState
from scheduler_svc.driver.loop import Loop
from scheduler_svc.driver.peers import Peers
from scheduler_svc.journal.cases import Entry, Journal, now
from scheduler_svc.journal.replay import import_package

Change = Callable[[CaseState], Entry]


class Investigations(InvestigationServiceServicer):
    def __init__(self, journal: Journal, peers: Peers, loop: Loop, *, autostart: bool) -> None:
        self._journal = journal
        self._peers = peers
        self._loop = loop
        self._autostart = autostart

    async def CreateCase(self, request: api.CreateCaseRequest, context: Context) -> api.CreateCaseResponse:
        return api.CreateCaseResponse(case=as_case(self._woken(await create_case(self._journal, self._peers, request))))

    async def GetCase(self, request: api.GetCaseRequest, context: Context) -> api.GetCaseResponse:
        return api.GetCaseResponse(case=as_case(await self._journal.load(request.case_id)))

    async def ListCases(self, request: api.ListCasesRequest, context: Context) -> api.ListCasesResponse:
        return await reading.list_cases(self._journal, request)

    async def WatchCase(self, request: api.WatchCaseRequest, context: Context) -> AsyncIterator[api.WatchCaseResponse]:
        async for progress in reading.watch_case(self._journal, request, self._loop.raise_if_stuck):
            yield progress

    async def ResumeCase(self, request: api.ResumeCaseRequest, context: Context) -> api.ResumeCaseResponse:
        return api.ResumeCaseResponse(case=await self._change(request.case_id, interventions.resume))

    async def CancelCase(self, request: api.CancelCaseRequest, context: Context) -> api.CancelCaseResponse:
        case = await self._change(request.case_id, lambda state: interventions.cancel(state, request.reason))
        return api.CancelCaseResponse(case=case)

    async def GetEvidence(self, request: api.GetEvidenceRequest, context: Context) -> api.GetEvidenceResponse:
        return await reading.get_evidence(self._journal, request)

    async def GetTurn(self, request: api.GetTurnRequest, context: Context) -> api.GetTurnResponse:
        return await reading.get_turn(self._journal, request)

    async def AddHypothesis(self, request: api.AddHypothesisRequest, context: Context) -> api.AddHypothesisResponse:
        case = await self._change_once(request, lambda state: interventions.add_hypothesis(state, request.hypothesis))
        return api.AddHypothesisResponse(case=case)

    async def AddFact(self, request: api.AddFactRequest, context: Context) -> api.AddFactResponse:
        case = await self._change_once(request, lambda state: interventions.add_fact(state, request.text))
        return api.AddFactResponse(case=case)

    async def ListTestOrders(self, request: api.ListTestOrdersRequest, context: Context) -> api.ListTestOrdersResponse:
        return await reading.list_test_orders(self._journal, request)

    async def SubmitTestResult(
        self, request: api.SubmitTestResultRequest, context: Context
    ) -> api.SubmitTestResultResponse:
        # A deadline holds even if no driver was running when it passed.
        await self._journal.update(request.case_id, lambda state: Entry(overdue_tests(state, now())))
        case = await self._change(
            request.case_id, lambda state: interventions.submit_test_result(state, request.test_id, request.result)
        )
        order = next(order for order in case.tests if order.id == request.test_id)
        return api.SubmitTestResultResponse(order=order, late=request.result in order.late_results)

    async def CloseCase(self, request: api.CloseCaseRequest, context: Context) -> api.CloseCaseResponse:
        case = await self._change(request.case_id, lambda state: interventions.close(state, request.note))
        return api.CloseCaseResponse(case=case)

    async def ReopenCase(self, request: api.ReopenCaseRequest, context: Context) -> api.ReopenCaseResponse:
        case = await self._change_once(request, lambda state: interventions.reopen(state, request))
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
            await asyncio.to_thread(import_package, self._journal.store, file, state)
        return api.ImportCaseResponse(case=as_case(await self._journal.load(state.id)))

    async def ReplayPackage(
        self, request_iterator: AsyncIterator[api.ReplayPackageRequest], context: Context
    ) -> api.ReplayPackageResponse:
        async with transfer.replayed(request_iterator) as (_, state):
            return api.ReplayPackageResponse(case=as_case(state))

    async def _change(self, case_id: str, change: Change) -> Case:
        return as_case(self._woken(await self._journal.update(case_id, change)))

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
        if self._autostart:
            self._loop.wake(state.id)
        return state
