"""The client for asyncio."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

from rootward.client.files import chunks, files_in, pieces, readable_size, write_piece
from rootward.common.v1.alert_pb2 import Alert
from rootward.common.v1.evidence_pb2 import Incident, Sources
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.test_pb2 import TestOrder, TestResult
from rootward.errors import CallerError, OutageError, UnansweredError, calling
from rootward.investigation.v1 import investigation_pb2 as api
from rootward.investigation.v1.case_pb2 import Case, CaseState
from rootward.investigation.v1.investigation_pb2_grpc import InvestigationServiceStub
from rootward.runtime.channels import RETRY_WAITS_SECONDS, Credentials, answer_to_stream, connect, retried

Request = TypeVar("Request")
Response = TypeVar("Response")

RECONNECT_SECONDS = 60


class Client:
    """Calls the investigation service at HOST:PORT. The protos say what each call guarantees.

    Every method raises a RootwardError if the call fails. A call that is safe to repeat is sent again if no
    server answered it.
    """

    def __init__(self, address: str, credentials: Credentials | None = None) -> None:
        self._channel = connect(address, credentials)
        self._stub = InvestigationServiceStub(self._channel)
        self._server = f"server at {address}"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def investigate(
        self,
        title: str,
        start: datetime | str | None = None,
        end: datetime | str | None = None,
        *,
        files: Path | str | None = None,
        description: str = "",
        policy: Policy | None = None,
    ) -> Case:
        """Start a case, and return it once it is at rest. `files` is a folder on this machine, which is uploaded.

        Times are datetimes or ISO 8601, with a zone; without them the window is found in the data.
        Without `files`, the server's live sources are the evidence.
        """
        incident = Incident(title=title, description=description)
        if start is not None:
            incident.start.FromDatetime(_aware("start", start))
        if end is not None:
            incident.end.FromDatetime(_aware("end", end))
        found = {} if files is None else await asyncio.to_thread(files_in, Path(files))
        upload_id = await self.upload_evidence(found) if found else ""
        case = await self.create_case(incident, sources=Sources(upload_id=upload_id), policy=policy)
        return await self.wait(case.id, through_outages=True)

    async def create_case(
        self,
        incident: Incident,
        *,
        sources: Sources | None = None,
        policy: Policy | None = None,
        hypotheses: Sequence[Claim] = (),
        cursor: str = "",
        request_id: str = "",
    ) -> Case:
        request = api.CreateCaseRequest(
            request_id=request_id or _new_id(),
            incident=incident,
            sources=sources,
            policy=policy,
            hypotheses=hypotheses,
            cursor=cursor,
        )
        return (await self._safe_call(self._stub.CreateCase, request)).case

    async def report_alerts(self, alerts: Iterable[Alert]) -> list[str]:
        """Return the ID of the case that each firing alert started or joined."""
        request = api.ReportAlertsRequest(alerts=alerts)
        return list((await self._safe_call(self._stub.ReportAlerts, request)).case_ids)

    async def get_case(self, case_id: str) -> Case:
        return (await self._safe_call(self._stub.GetCase, api.GetCaseRequest(case_id=case_id))).case

    async def list_page(
        self,
        states: Iterable[CaseState.ValueType] = (),
        *,
        page_size: int = 0,
        page_token: str = "",
        search: str = "",
        component: str = "",
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> api.ListCasesResponse:
        """Return one page of cases, newest first. `since` and `until` bound the incident's start, and need a zone."""
        request = api.ListCasesRequest(
            states=states, page_size=page_size, page_token=page_token, search=search, component=component
        )
        if since is not None:
            request.since.FromDatetime(_aware("since", since))
        if until is not None:
            request.until.FromDatetime(_aware("until", until))
        return await self._safe_call(self._stub.ListCases, request)

    async def list_cases(
        self,
        states: Iterable[CaseState.ValueType] = (),
        *,
        search: str = "",
        component: str = "",
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> AsyncGenerator[Case, None]:
        """Yield cases, newest first, fetching pages as needed."""
        wanted, token = list(states), ""
        while True:
            page = await self.list_page(
                wanted, page_token=token, search=search, component=component, since=since, until=until
            )
            for case in page.cases:
                yield case
            if not (token := page.next_page_token):
                return

    async def watch(
        self, case_id: str, *, after_position: int = 0, until_waiting: bool = False, through_outages: bool = False
    ) -> AsyncGenerator[api.WatchCaseResponse, None]:
        """Yield progress until the case is at rest.

        With `through_outages`, keep going through a pause that ends by itself, and through a minute without a server.
        """
        request = api.WatchCaseRequest(
            case_id=case_id, after_position=after_position, until_waiting=until_waiting, through_outages=through_outages
        )
        failing_since, lost = None, 0
        while True:
            started = time.monotonic()
            try:
                with calling(self._server):
                    async for progress in self._stub.WatchCase(request):
                        request.after_position, failing_since = progress.position, None
                        yield progress
                return
            except OutageError as error:
                if failing_since is None or time.monotonic() - started > RECONNECT_SECONDS:
                    failing_since, lost = time.monotonic(), 0
                # A connection that the server renews can take the call with it, which is no outage.
                lost += 1
                is_renewal = isinstance(error, UnansweredError) and lost <= len(RETRY_WAITS_SECONDS)
                if not is_renewal and (not through_outages or time.monotonic() - failing_since > RECONNECT_SECONDS):
                    raise
                await asyncio.sleep(0.5)

    async def wait(self, case_id: str, *, until_waiting: bool = False, through_outages: bool = False) -> Case:
        """Return the case once it is at rest."""
        async for _ in self.watch(case_id, until_waiting=until_waiting, through_outages=through_outages):
            pass
        return await self.get_case(case_id)

    async def resume_case(self, case_id: str) -> Case:
        return (await self._safe_call(self._stub.ResumeCase, api.ResumeCaseRequest(case_id=case_id))).case

    async def cancel_case(self, case_id: str, reason: str = "") -> Case:
        return (
            await self._safe_call(self._stub.CancelCase, api.CancelCaseRequest(case_id=case_id, reason=reason))
        ).case

    async def get_evidence(self, case_id: str, evidence_id: str, offset: int = 0) -> api.GetEvidenceResponse:
        """Return one page of a stored result. The first has its figures."""
        request = api.GetEvidenceRequest(case_id=case_id, evidence_id=evidence_id, offset=offset)
        return await self._safe_call(self._stub.GetEvidence, request)

    async def evidence_text(self, case_id: str, evidence_id: str) -> str:
        """Return a stored result whole."""
        pages = [await self.get_evidence(case_id, evidence_id)]
        while offset := pages[-1].next_offset:
            pages.append(await self.get_evidence(case_id, evidence_id, offset))
        return "".join(page.text for page in pages)

    async def get_turn(self, case_id: str, number: int) -> api.GetTurnResponse:
        return await self._safe_call(self._stub.GetTurn, api.GetTurnRequest(case_id=case_id, number=number))

    async def add_hypothesis(self, case_id: str, hypothesis: Claim, *, request_id: str = "") -> Case:
        request = api.AddHypothesisRequest(request_id=request_id or _new_id(), case_id=case_id, hypothesis=hypothesis)
        return (await self._safe_call(self._stub.AddHypothesis, request)).case

    async def add_fact(self, case_id: str, text: str, *, request_id: str = "") -> Case:
        request = api.AddFactRequest(request_id=request_id or _new_id(), case_id=case_id, text=text)
        return (await self._safe_call(self._stub.AddFact, request)).case

    async def list_test_orders(self, case_id: str = "") -> AsyncGenerator[TestOrder, None]:
        """Yield the open test orders of one case, or of all."""
        request = api.ListTestOrdersRequest(case_id=case_id)
        while True:
            page = await self._safe_call(self._stub.ListTestOrders, request)
            for order in page.orders:
                yield order
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def submit_test_result(self, case_id: str, test_id: str, result: TestResult) -> api.SubmitTestResultResponse:
        request = api.SubmitTestResultRequest(case_id=case_id, test_id=test_id, result=result)
        return await self._safe_call(self._stub.SubmitTestResult, request)

    async def ask(self, case_id: str, question: str, *, request_id: str = "") -> api.AskQuestionResponse:
        request = api.AskQuestionRequest(request_id=request_id or _new_id(), case_id=case_id, question=question)
        return await self._safe_call(self._stub.AskQuestion, request)

    async def close_case(
        self, case_id: str, note: str = "", *, confirm: bool = False, component: str = "", reviewer: str = ""
    ) -> Case:
        """`confirm` says that the verdict was right. `component` corrects it, with `note` as the true cause."""
        request = api.CloseCaseRequest(
            case_id=case_id, note=note, confirm=confirm, component=component, reviewer=reviewer
        )
        return (await self._safe_call(self._stub.CloseCase, request)).case

    async def reopen_case(
        self,
        case_id: str,
        *,
        note: str = "",
        add: Sequence[Claim] = (),
        reactivate: Sequence[str] = (),
        withdraw: Sequence[str] = (),
        credit: int | None = None,
        extra_cost_usd: float = 0,
        extra_tokens: int = 0,
        request_id: str = "",
    ) -> Case:
        request = api.ReopenCaseRequest(
            request_id=request_id or _new_id(),
            case_id=case_id,
            note=note,
            add=add,
            reactivate=reactivate,
            withdraw=withdraw,
            credit=credit,
            extra_cost_usd=extra_cost_usd,
            extra_tokens=extra_tokens,
        )
        return (await self._safe_call(self._stub.ReopenCase, request)).case

    async def delete_case(self, case_id: str) -> None:
        with calling(self._server):
            await self._stub.DeleteCase(api.DeleteCaseRequest(case_id=case_id))

    async def get_caller(self) -> api.GetCallerResponse:
        return await self._safe_call(self._stub.GetCaller, api.GetCallerRequest())

    async def upload_evidence(self, files: Mapping[str, Path]) -> str:
        """Send files, by the relative names that they are to have, and return the value for `Sources.upload_id`."""
        total_bytes = await asyncio.to_thread(readable_size, files.values())
        call = self._stub.UploadEvidence(pieces(files, total_bytes))
        return (await answer_to_stream(self._server, call)).upload_id

    async def download_evidence(self, case_id: str, folder: Path) -> None:
        """Write the files that were uploaded for a case into a folder, which must not hold them yet."""
        previous = ""
        with calling(self._server):
            async for piece in self._stub.DownloadEvidence(api.DownloadEvidenceRequest(case_id=case_id)):
                await asyncio.to_thread(write_piece, folder, piece, is_first=piece.path != previous)
                previous = piece.path

    async def export_case(self, case_id: str, package: BinaryIO) -> None:
        with calling(self._server):
            async for response in self._stub.ExportCase(api.ExportCaseRequest(case_id=case_id)):
                package.write(response.chunk)

    async def import_case(self, package: BinaryIO) -> Case:
        requests = (api.ImportCaseRequest(chunk=chunk) for chunk in chunks(package))
        call = self._stub.ImportCase(requests)
        return (await answer_to_stream(self._server, call)).case

    async def replay_package(self, package: BinaryIO) -> Case:
        requests = (api.ReplayPackageRequest(chunk=chunk) for chunk in chunks(package))
        call = self._stub.ReplayPackage(requests)
        return (await answer_to_stream(self._server, call)).case

    async def _safe_call(self, method: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
        return await retried(self._server, lambda: method(request))


def _new_id() -> str:
    return str(uuid.uuid4())


def _aware(field: str, moment: datetime | str) -> datetime:
    try:
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    except ValueError as error:
        raise CallerError(f"{field} must be a time like 2031-03-04T10:00:00Z, not {moment!r}.", field=field) from error
    if moment.utcoffset() is None:
        raise CallerError(f"{field} needs a zone, such as Z or +01:00.", field=field)
    return moment
