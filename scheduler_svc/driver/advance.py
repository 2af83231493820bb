"""Takes a case one step further. Any number of workers may try: the journal lets only one win each step."""

from contextlib import suppress

from rootward.common.v1.error_pb2 import ERROR_REASON_SPEND_LIMIT
from rootward.common.v1.test_pb2 import TEST_STATE_OPEN, TestOrder
from rootward.errors import RootwardError
from rootward.gateway.v1.gateway_pb2 import FailedCall
from rootward.journal.v1.event_pb2 import CallFailed, CasePaused, Event, ModelAsked
from scheduler_svc.controller import caps, commands
from scheduler_svc.controller.decide import decide
from scheduler_svc.controller.results import overdue_tests
from scheduler_svc.controller.state import CaseState, Order
from scheduler_svc.controller.status import RUNNING, status
from scheduler_svc.driver.gathering import run_queries, take_overview
from scheduler_svc.driver.peers import Peers
from scheduler_svc.driver.turns import Turns
from scheduler_svc.journal.cases import Entry, Journal, now
from scheduler_svc.journal.store import ConflictError


class Driver:
    def __init__(self, journal: Journal, peers: Peers) -> None:
        self._journal = journal
        self._peers = peers
        self._turns = Turns(peers, journal.store)

    async def advance(self, case_id: str) -> bool:
        """Take the case's next step. Return False if there is none for now."""
        state = await self._journal.load(case_id)
        overdue = overdue_tests(state, now())
        command = commands.Record(overdue) if overdue else decide(state)
        if command is None:
            return False
        try:
            # After a conflict, the next step decides afresh.
            with suppress(ConflictError):
                await self._journal.commit(state, await self._perform(state, command))
        except RootwardError as error:
            await self._pause(case_id, error)
        return True

    async def _perform(self, state: CaseState, command: commands.Command) -> Entry:
        match command:
            case commands.Record(events):
                return Entry(events)
            case commands.TakeOverview():
                return await take_overview(self._peers, state)
            case commands.BeginTurn(turn):
                return await self._turns.begin(state, turn)
            case commands.Repair(call, refusal):
                return await self._turns.repair(state, call, refusal.problems)
            case commands.CallModel(asked):
                return await self._call_model(state, asked)
            case commands.JudgeAnswer(call):
                return await self._turns.judge(state, call)
            case commands.RunQueries(order):
                return await run_queries(self._peers, self._journal.store, state, order)
            case commands.OrderTest(order):
                return Entry([Event(test_ordered=_test_order(state, order))])

    async def _call_model(self, state: CaseState, asked: ModelAsked) -> Entry:
        """What a call cost is committed here, even if the case was steered or cancelled while it ran."""
        if (limit := caps.limit_for(state, asked)) is None:
            return Entry(caps.out_of_budget(state, asked))
        try:
            answer = await self._turns.call(state, asked, limit)
        except RootwardError as error:
            if failed := error.attachment(FailedCall):
                bill = CallFailed(usage=failed.usage, charged=failed.charged, role=asked.turn.role)
                state = await self._journal.update(state.id, lambda _: Entry([Event(call_failed=bill)]))
            if error.reason != ERROR_REASON_SPEND_LIMIT:
                raise
            return Entry(caps.out_of_budget(state, asked) if _awaits(state, asked) else ())
        await self._journal.update(state.id, lambda latest: answer if _awaits(latest, asked) else Entry())
        return Entry()

    async def _pause(self, case_id: str, error: RootwardError) -> None:
        pause = Event(case_paused=CasePaused(dependency=error.dependency, message=str(error)))
        await self._journal.update(case_id, lambda state: Entry([pause] if status(state) in RUNNING else ()))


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
