"""Takes open test orders, runs them one at a time, and submits the results."""

import asyncio
from collections.abc import Mapping
from typing import NoReturn

from rootward.client import CallerError, Client, OutageError
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND
from rootward.common.v1.test_pb2 import TestOrder, TestResult
from rootward.report.inert import one_line
from rootward.runtime.tasks import in_background
from rootward_app.inputs.tests import ListedTest
from rootward_app.report.output import print_note
from rootward_app.runner.execution import execute
from rootward_app.runner.proof import prove


class Runner:
    """An order whose name is not listed is left for someone else. An order's instructions are never used."""

    def __init__(
        self, client: Client, tests: Mapping[str, ListedTest], case_id: str = "", *, quiet: bool = False
    ) -> None:
        self._client = client
        self._tests = tests
        self._case_id = case_id
        self._quiet = quiet
        # Kept through an outage, so that a test is not run twice for want of a server.
        self._unsent: dict[tuple[str, str], TestResult] = {}

    async def run_open_orders(self) -> None:
        await self._submit()
        while order := await self._next_order():
            label = one_line(f"{order.case_id} {order.id}: {order.test.name} {order.test.revision[:12]}")
            self._say(f"Running {label}")
            listed, asked = self._tests[order.test.name], order.test
            if asked.undo_commit or asked.patch:
                result = await prove(listed, asked, order.deadline.ToSeconds())
            else:
                result = await execute(listed, asked.revision)
            self._say(f"Ran {label}: {one_line(result.error) or f'exit code {result.exit_code}'}")
            self._unsent[order.case_id, order.id] = result
            await self._submit()

    async def run_forever(self, poll_seconds: float) -> NoReturn:
        reachable = True
        while True:
            try:
                await self.run_open_orders()
                reachable = True
            except OutageError as error:
                if reachable:
                    print_note(f"{error}\nThe runner keeps trying.")
                reachable = False
            await asyncio.sleep(poll_seconds)

    async def run_to_the_end(self, poll_seconds: float) -> None:
        """Serve this runner's one case until that is at rest."""
        async with in_background(self.run_forever(poll_seconds)):
            await self._client.wait(self._case_id, through_outages=True)

    def _say(self, progress: str) -> None:
        if not self._quiet:
            print_note(progress)

    async def _next_order(self) -> TestOrder | None:
        """Ask afresh before each test: an order can be settled while another runs."""
        ours = [order async for order in self._client.list_test_orders(self._case_id) if order.test.name in self._tests]
        return min(ours, key=lambda order: order.deadline.ToNanoseconds(), default=None)

    async def _submit(self) -> None:
        for (case_id, test_id), result in list(self._unsent.items()):
            try:
                await self._client.submit_test_result(case_id, test_id, result)
            except CallerError as error:
                if error.reason != ERROR_REASON_NOT_FOUND:
                    raise
                print_note(f"{error} The result of {test_id} is dropped.")
            del self._unsent[case_id, test_id]
