"""Takes a case further, step by step. Any number of workers may try: the journal lets only one win each step."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from rootward.common.v1.error_pb2 import ERROR_REASON_SPEND_LIMIT
from rootward.common.v1.test_pb2 import TEST_STATE_OPEN, TestOrder
from rootward.errors import RootwardError
from rootward.gateway.v1.gateway_pb2 import FailedCall
from rootward.investigation.v1.case_pb2 import CASE_STATE_PAUSED
from rootward.journal.v1.event_pb2 import CallFailed, CaseResumed, Event, ModelAsked
from rootward.runtime import logs
from rootward.runtime.tracing import span
from scheduler_svc.controller import caps, commands
from scheduler_svc.controller.decide import decide
from scheduler_svc.controller.questions import given_up
from scheduler_svc.controller.results import overdue_tests
from scheduler_svc.controller.state import CaseState, Order
from scheduler_svc.controller.status import RUNNING, status
from scheduler_svc.driver.cancellation import unless_cancelled
from scheduler_svc.driver.gathering import run_queries, take_overview
from scheduler_svc.driver.pauses import pause_for
from scheduler_svc.driver.peers import Peers
from scheduler_svc.driver.turns import Turns
from scheduler_svc.journal.cases import Entry, Journal, now
from scheduler_svc.journal.store import ConflictError, NoSuchCaseError
from scheduler_svc.journal.work_queue import due_time

# These act on nothing outside and take moments, so they share a commit with the step before them.
QUICK_STEPS = (commands.Record, commands.BeginTurn, commands.Repair, commands.JudgeAnswer)
QUICK_SECONDS = 2

log = logging.getLogger(__name__)


class Driver:
    def __init__(self, journal: Journal, peers: Peers, steps: asyncio.Semaphore, *, retries_pauses: bool) -> None:
        self._journal = journal
        self._peers = peers
        self._steps = steps
        self._retries_pauses = retries_pauses
        self._turns = Turns(peers, journal)

    async def advance(self, case_id: str, keep_going: Callable[[], bool] = lambda: True) -> float | None:
        """Take the case as far as it can go for now, and return when it is next due, if ever."""
        logs.tag(tenant=self._journal.store.tenant, case_id=case_id)
        try:
            with span("advance", case_id=case_id):
                state = await self._journal.load(case_id)
                while keep_going() and (after := await self._step(state)):
                    state = after
        except NoSuchCaseError:
            return None
        return due_time(state)

    async def answer(self, state: CaseState) -> CaseState:
        """Work until the open question, if there is one, is settled. Its asker waits, so no worker is needed."""
        count = len(state.questions)
        while state.open_question and len(state.questions) == count and (command := decide(state)):
            try:
                state = await self._carry_out(state, command)
            except ConflictError:
                state = await self._journal.load(state.id)
            except RootwardError as error:
                failure = [given_up(f"There is no answer: {error}")]

                def unless_settled(latest: CaseState, failure: list[Event] = failure) -> Entry:
                    return Entry(() if latest.questions[count - 1].reply else failure)

                state = await self._journal.update(state.id, unless_settled)
        return state

    async def _step(self, state: CaseState) -> CaseState | None:
        """Return the state after one more step, or None if there is none to take."""
        try:
            if (command := _next_command(state)) is None:
                return None
            return await self._carry_out(state, command)
        except ConflictError:
            return await self._journal.load(state.id)
        except RootwardError as error:
            return await self._pause(state, error)
        except Exception as error:
            log.exception("A step failed")
            message = f"The scheduler met an internal error ({type(error).__name__}); its log has the cause."
            return await self._pause(state, RootwardError(message, dependency="scheduler"))

    async def _carry_out(self, state: CaseState, command: commands.Command) -> CaseState:
        async with self._steps:
            if isinstance(command, commands.CallModel):
                return await self._call_model(state, command.asked)
            return await self._commit(state, await self._perform(state, command))

    async def _commit(self, state: CaseState, entry: Entry) -> CaseState:
        """A quick step that fails here is left out. It then comes up alone, where its failure is handled."""
        with suppress(Exception):
            async with asyncio.timeout(QUICK_SECONDS):
                ahead = self._journal.preview(state, entry)
                while isinstance(command := _next_command(ahead), QUICK_STEPS):
                    step = await self._perform(ahead, command)
                    ahead, entry = self._journal.preview(ahead, step), entry + step
        return await self._journal.commit(state, entry)

    async def _perform(self, state: CaseState, command: commands.Command) -> Entry:
        match command:
            case commands.Record(events):
                return Entry(events)
            case commands.TakeOverview():
                overview = take_overview(self._peers, self._journal.store, state)
                return await unless_cancelled(self._journal, state, overview)
            case commands.BeginTurn(turn):
                return await self._turns.begin(state, turn)
            case commands.Repair(call, refusal):
                return await self._turns.repair(state, call, refusal.problems)
            case commands.JudgeAnswer(call):
                return await self._turns.judge(state, call)
            case commands.RunQueries(order):
                return await unless_cancelled(
                    self._journal, state, run_queries(self._peers, self._journal.store, state, order)
                )
            case commands.OrderTest(order):
                return Entry([Event(test_ordered=_test_order(state, order))])
        raise NotImplementedError(command)

    async def _call_model(self, state: CaseState, asked: ModelAsked) -> CaseState:
        """What a call cost is committed even if the case was steered or cancelled while it ran."""
        if (limit := caps.limit_for(state, asked)) is None:
            return await self._journal.commit(state, Entry(caps.out_of_budget(state, asked)))
        try:
            answer = await self._turns.call(state, asked, limit)
        except RootwardError as error:
            if failed := error.attachment(FailedCall):
                bill = CallFailed(usage=failed.usage, charged=failed.charged, role=asked.turn.role)
                state = await self._journal.update(state.id, lambda _: Entry([Event(call_failed=bill)]))
            if error.reason != ERROR_REASON_SPEND_LIMIT:
                raise
            ending = caps.out_of_budget(state, asked) if _awaits(state, asked) else ()
            return await self._journal.commit(state, Entry(ending))
        with suppress(ConflictError):
            return await self._commit(state, answer)
        return await self._journal.update(state.id, lambda latest: answer if _awaits(latest, asked) else Entry())

    async def _pause(self, state: CaseState, error: RootwardError) -> CaseState:
        pause = Event(case_paused=pause_for(error, state, retries=self._retries_pauses))
        return await self._journal.update(state.id, lambda latest: Entry([pause] if status(latest) in RUNNING else ()))


def _next_command(state: CaseState) -> commands.Command | None:
    """Add what the clock brings about to what the controller decides."""
    if overdue := overdue_tests(state, now()):
        return commands.Record(overdue)
    if status(state) == CASE_STATE_PAUSED and (due := due_time(state)) is not None and due <= time.time():
        return commands.Record([Event(case_resumed=CaseResumed())])
    return None if state.open_question else decide(state)


def _awaits(state: CaseState, asked: ModelAsked) -> bool:
    return state.pending == asked and state.pending_call is None


def _test_order(state: CaseState, order: Order) -> TestOrder:
    deadline = now()
    deadline.seconds += state.policy.test_timeout_seconds
    return TestOrder(
        id=f"T{len(state.tests) + 1}",
        case_id=state.id,
        hypothesis_id=order.hypothesis_id,
        test=order.next.test,
        deadline=deadline,
        state=TEST_STATE_OPEN,
    )
