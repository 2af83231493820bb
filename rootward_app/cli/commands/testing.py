"""`rootward test-result` and `rootward runner`."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, FileText, Option

from rootward.client import CallerError
from rootward.common.v1.test_pb2 import TestOrder, TestResult
from rootward.report import phrases
from rootward.words import TEST_STATE
from rootward_app.cli import options
from rootward_app.cli.location import Location
from rootward_app.cli.presenting import confirm
from rootward_app.inputs.ids import numbered
from rootward_app.inputs.tests import read_tests
from rootward_app.report.output import print_json, print_note, print_text
from rootward_app.report.terminal import print_table
from rootward_app.runner.orders import Runner

MAX_OUTPUT_CHARACTERS = 1_000_000
POLL_SECONDS = 1


async def test_result(
    case_id: Annotated[str, Argument(metavar="ID", help="The case. Without one, list every case's orders.")] = "",
    test_id: Annotated[str, Argument(metavar="TEST", help="The order, such as T1. Needed if there are several.")] = "",
    output: Annotated[str | None, Option(metavar="TEXT", help="What the test showed.")] = None,
    output_file: Annotated[
        FileText | None,
        Option(
            metavar="FILE", encoding="utf-8-sig", errors="replace", help="The same from a file; - is standard input."
        ),
    ] = None,
    exit_code: Annotated[
        int | None, Option(metavar="N", min=-(2**31), max=2**31 - 1, help="The command's exit code, if it was one.")
    ] = None,
    error: Annotated[str, Option(metavar="TEXT", help="Why the test could not be run.")] = "",
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """List the open test orders, or give one its result."""
    if output_file and output is not None:
        raise CallerError("Give --output or --output-file, not both.")
    if output_file:
        output = output_file.read(MAX_OUTPUT_CHARACTERS + 1)  # One too many, so that the server refuses it.
    submitting = output is not None or exit_code is not None or bool(error)
    if submitting and not case_id:
        raise CallerError("Name the case: rootward test-result ID.")
    async with location.client() as client:
        orders = [order async for order in client.list_test_orders(case_id)]
        if not submitting:
            _print_orders(orders, as_json)
            return
        test_id = numbered("T", test_id) or _only(orders or (await client.get_case(case_id)).tests)
        result = TestResult(output=output or "", exit_code=exit_code, error=error)
        receipt = await client.submit_test_result(case_id, test_id, result)
        case = await client.get_case(case_id)
    if as_json:
        print_json(receipt)
    else:
        confirm(_outcome(receipt.order, receipt.late), case, location, as_json=False)


async def runner(
    tests_file: Annotated[Path, Option("--tests", metavar="FILE", help="The tests that may be run.")],
    once: Annotated[bool, Option("--once", help="Run the orders that are open now, then stop.")] = False,
    *,
    location: Location,
) -> None:
    """Run the tests that cases order, if your file lists them."""
    tests = read_tests(tests_file)
    async with location.client(create=not once) as client:
        if once:
            await Runner(client, tests).run_open_orders()
            return
        print_note(f"Waiting for orders from {location} for: {', '.join(tests)}")
        with suppress(asyncio.CancelledError):
            await Runner(client, tests).run_forever(POLL_SECONDS)


def _only(orders: Sequence[TestOrder]) -> str:
    if not orders:
        raise CallerError("This case has ordered no test.")
    if len(orders) > 1:
        raise CallerError(f"Say which test the result is for: {', '.join(order.id for order in orders)}.")
    return orders[0].id


def _outcome(order: TestOrder, late: bool) -> str:
    if late:
        state = phrases.spoken(TEST_STATE.word(order.state))
        return f"{order.id} was already settled ({state}). This result is stored, and changes nothing."
    if order.evidence_id:
        return f"The result of {order.id} is now evidence {order.evidence_id}."
    return f"{order.id} is recorded as a failed query."


def _print_orders(orders: Sequence[TestOrder], as_json: bool) -> None:
    if as_json:
        print_json({"orders": orders})
    elif orders:
        print_table(("Case", "Test", "Name", "Revision", "Due (UTC)", "Instructions"), map(_row, orders))
    else:
        print_text("No test order is open.")


def _row(order: TestOrder) -> tuple[str, ...]:
    test = order.test
    return (
        order.case_id,
        order.id,
        test.name,
        test.revision[:12] or "-",
        phrases.moment(order.deadline),
        test.instructions,
    )
