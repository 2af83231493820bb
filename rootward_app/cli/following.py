"""Follows a case until it rests, with progress on standard error and a test runner alongside."""

import asyncio
import time
from collections.abc import Mapping

from rootward.client import Client
from rootward.common.v1.test_pb2 import TEST_STATE_OPEN
from rootward.investigation.v1.case_pb2 import CASE_STATE_WAITING, Case
from rootward.report.inert import one_line
from rootward.words import clipped
from rootward_app.inputs.tests import ListedTest
from rootward_app.report.output import print_note
from rootward_app.runner.orders import Runner

POLL_SECONDS = 0.2
LINE_CHARACTERS = 200


async def follow(
    client: Client, case_id: str, position: int, tests: Mapping[str, ListedTest], *, quiet: bool, through_outages: bool
) -> Case:
    """Return the case once it rests, or waits for a test that only someone else can run.

    If `through_outages`, a pause that the server will end by itself is no rest.
    """
    tasks = [watching := asyncio.create_task(_watch(client, case_id, position, tests, quiet, through_outages))]
    if tests:
        tasks.append(asyncio.create_task(Runner(client, tests, case_id, quiet=quiet).run_forever(POLL_SECONDS)))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return (watching if watching in done else done.pop()).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _watch(
    client: Client, case_id: str, position: int, tests: Mapping[str, ListedTest], quiet: bool, through_outages: bool
) -> Case:
    started = time.monotonic()
    while True:
        async for progress in client.watch(
            case_id, after_position=position, until_waiting=True, through_outages=through_outages
        ):
            position = progress.position
            if progress.summary and not quiet:
                print_note(
                    f"{time.monotonic() - started:6.1f}s  {clipped(one_line(progress.summary), LINE_CHARACTERS)}"
                )
        case = await client.get_case(case_id)
        ours = any(order.state == TEST_STATE_OPEN and order.test.name in tests for order in case.tests)
        if case.state == CASE_STATE_WAITING and ours:
            await asyncio.sleep(POLL_SECONDS)
        elif case.position <= position:
            return case
