"""Answers each request once (G3), however often and on whichever replica it is sent."""

import asyncio
import copy
import logging
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial

from llm_gateway_svc.attempts import charge_of, usage_of
from llm_gateway_svc.ledger.store import Bill, CallClaim, Store
from llm_gateway_svc.ledger.transactions import Transactions
from llm_gateway_svc.metrics import Metrics
from llm_gateway_svc.routing import Call, Router
from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.errors import OutageError, RootwardError
from rootward.gateway.v1.gateway_pb2 import CompleteResponse, FailedCall

POLL_SECONDS = 0.25
RELEASE_PATIENCE_SECONDS = 1

Key = tuple[str, str, str]

log = logging.getLogger(__name__)


class Calls:
    def __init__(self, store: Store, transactions: Transactions, metrics: Metrics) -> None:
        self._store = store
        self._transactions = transactions
        self._metrics = metrics
        self._router = Router(store, transactions, metrics)
        self._running: dict[Key, tuple[Call, asyncio.Task[CompleteResponse]]] = {}

    @property
    def claims(self) -> list[CallClaim]:
        return [call.claim for call, _ in self._running.values()]

    async def complete(self, asked: Call) -> CompleteResponse:
        """The work is a task of its own, so that it outlives a caller who hangs up."""
        key = (asked.claim.tenant, asked.claim.request_id, asked.claim.request_hash)
        if key not in self._running:
            self._running[key] = asked, asyncio.create_task(self._answer(asked))
            self._running[key][1].add_done_callback(partial(self._forget, key))
        call, task = self._running[key]
        call.deadline = max(call.deadline, asked.deadline)
        call.callers += 1
        try:
            response = await asyncio.shield(task)
        except RootwardError as error:
            # Callers add up what they are told, so of those who share a failure only one gets its bill.
            failed, call.failed = call.failed, None
            if failed is None:
                raise
            raise copy.deepcopy(error).attach(failed) from error
        finally:
            call.callers -= 1
        return response if call is asked else _as_stored(response.SerializeToString())

    async def close(self, drain_seconds: float) -> None:
        """Let calls end. Those that do not are entered as lost, and freed for another replica at once."""
        if tasks := [task for _, task in self._running.values()]:
            _, unfinished = await asyncio.wait(tasks, timeout=drain_seconds)
            for task in unfinished:
                task.cancel()
            await asyncio.wait(tasks)

    async def _answer(self, call: Call) -> CompleteResponse:
        if call.profile.has_room():
            async with call.profile.slot(call.claim.tenant):
                if bill := await self._router.open(call):
                    return await self._buy(call, bill, nullcontext())
        while (granted := await self._transactions.write(partial(self._store.claim, call.claim))) is None:
            await asyncio.sleep(POLL_SECONDS)
            if not call.callers:
                raise OutageError("Another replica is answering this request.", dependency="gateway")
        if isinstance(granted, bytes):
            return _as_stored(granted)
        self._metrics.count_attempts(granted.newly_lost)
        return await self._buy(call, granted.bill, call.profile.slot(call.claim.tenant))

    async def _buy(self, call: Call, bill: Bill, slot: AbstractAsyncContextManager[None]) -> CompleteResponse:
        try:
            async with slot:
                with self._metrics.in_flight.labels(call.profile.name).track_inprogress():
                    return await self._router.buy(call, bill)
        except RootwardError as error:
            # A bill that no caller takes stays with the request, and goes to whoever sends it next.
            told = call.callers > 0 and error.reason != ERROR_REASON_OVERLOADED and error.dependency != "database"
            if await self._release(call, bill, reported=told) and told and bill.attempts:
                call.failed = FailedCall(usage=usage_of(bill.attempts), charged=charge_of(bill.attempts).as_spend())
            raise
        except BaseException:
            await self._release(call, bill, reported=False)
            raise

    async def _release(self, call: Call, bill: Bill, *, reported: bool) -> bool:
        # If the database is down, the lease runs out by itself.
        with suppress(OutageError):
            releasing = partial(self._store.release, call.claim, bill, reported)
            lost = await self._transactions.write(releasing, RELEASE_PATIENCE_SECONDS)
            self._metrics.count_attempts(lost or ())
            return lost is not None
        return False

    def _forget(self, key: Key, task: asyncio.Task[CompleteResponse]) -> None:
        call, _ = self._running.pop(key)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, RootwardError) and not call.callers:
            log.error("A call failed after its caller had gone.", exc_info=error)


def _as_stored(answer: bytes) -> CompleteResponse:
    response = CompleteResponse.FromString(answer)
    response.stored = True
    return response
