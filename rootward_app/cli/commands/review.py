"""What people do to a case: `rootward review`, `add-hypothesis` and `add-fact`."""

import getpass
from typing import Annotated

from typer import Argument, Option

from rootward.client import CallerError
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.investigation.v1.case_pb2 import CASE_STATE_NEEDS_REVIEW, Case
from rootward.report.inert import one_line
from rootward_app.cli import options
from rootward_app.cli.commands.cases import print_cases
from rootward_app.cli.location import Location
from rootward_app.cli.presenting import confirm, print_case
from rootward_app.inputs.ids import numbered
from rootward_app.report.occurrences import overview_figures

PANEL = "With --reopen"


async def review(
    case_id: Annotated[str | None, Argument(metavar="ID", help="The case. Without one, list the queue.")] = None,
    close: Annotated[bool, Option("--close", help="Close the case.")] = False,
    is_right: Annotated[bool, Option("--confirm", help="Close it, and record that the verdict was right.")] = False,
    cause: Annotated[
        str, Option(metavar="COMPONENT", help="With --close: what was truly at fault. --note says how.")
    ] = "",
    reopen: Annotated[bool, Option("--reopen", help="Send the case back to work.")] = False,
    note: Annotated[str, Option(metavar="TEXT", help="Your note. With --reopen it becomes testimony.")] = "",
    add: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A hypothesis to add. Can be repeated.", rich_help_panel=PANEL)
    ] = None,
    component: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="What each --add blames, in the same order.", rich_help_panel=PANEL),
    ] = None,
    reactivate: Annotated[
        list[str] | None,
        Option(metavar="H2", help="A hypothesis to make active again. Can be repeated.", rich_help_panel=PANEL),
    ] = None,
    withdraw: Annotated[
        list[str] | None,
        Option(metavar="H3", help="A hypothesis that was added by mistake. Can be repeated.", rich_help_panel=PANEL),
    ] = None,
    credit: Annotated[
        int | None,
        Option(metavar="N", min=1, max=10**9, help="What each reactivated hypothesis gains.", rich_help_panel=PANEL),
    ] = None,
    extra_cost_usd: Annotated[
        float, Option(metavar="USD", min=0, help="Raise the cap in money.", rich_help_panel=PANEL)
    ] = 0,
    extra_tokens: Annotated[
        int, Option(metavar="N", min=0, max=10**12, help="Raise the cap in tokens.", rich_help_panel=PANEL)
    ] = 0,
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """List the cases that need review; or show, confirm, correct, close or reopen one."""
    if cause and (is_right or not close):
        raise CallerError("--cause goes with --close, and not with --confirm.")
    close = close or is_right
    for_reopening = {
        "--add": add,
        "--component": component,
        "--reactivate": reactivate,
        "--withdraw": withdraw,
        "--credit": credit,
        "--extra-cost-usd": extra_cost_usd,
        "--extra-tokens": extra_tokens,
    }
    _check_flags(case_id, close, reopen, note, [flag for flag, value in for_reopening.items() if value])
    claims = _claims(add or [], component or [])
    async with location.client() as client:
        if case_id is None:
            queue = [case async for case in client.list_cases([CASE_STATE_NEEDS_REVIEW])]
            print_cases(queue, "No case needs review.", as_json=as_json)
        elif close:
            case = await client.close_case(case_id, note, confirm=is_right, component=cause, reviewer=_login())
            confirm(_closing(case), case, location, as_json=as_json)
        elif reopen:
            case = await client.reopen_case(
                case_id,
                note=note,
                add=claims,
                reactivate=[numbered("H", name) for names in reactivate or () for name in names.split(",")],
                withdraw=[numbered("H", name) for names in withdraw or () for name in names.split(",")],
                credit=credit,
                extra_cost_usd=extra_cost_usd,
                extra_tokens=extra_tokens,
            )
            confirm(f"Case {case.id} is reopened.", case, location, as_json=as_json)
        else:
            case = await client.get_case(case_id)
            print_case(case, location, as_json=as_json, overview=await overview_figures(client, case))


async def add_hypothesis(
    case_id: options.CaseId,
    statement: Annotated[str, Argument(metavar="STATEMENT", help="What you think the cause is.")],
    component: Annotated[str, Option(metavar="NAME", help="The component that it blames.")] = "",
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """Add a hypothesis to an unfinished case."""
    async with location.client() as client:
        case = await client.add_hypothesis(case_id, Claim(statement=statement, component=component))
    confirm(f"Added {case.hypotheses[-1].id} to case {case.id}.", case, location, as_json=as_json)


async def add_fact(
    case_id: options.CaseId,
    text: Annotated[str, Argument(metavar="TEXT", help="What you know, and the telemetry does not show.")],
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """Add a fact to an unfinished case, as testimony."""
    async with location.client() as client:
        case = await client.add_fact(case_id, text)
    testimony = [evidence.id for evidence in case.evidence if evidence.testimony]
    confirm(f"Added {testimony[-1]} to case {case.id}, as testimony.", case, location, as_json=as_json)


def _login() -> str:
    """A server with tokens goes by the token's name instead."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user can have no name.
        return ""


def _closing(case: Case) -> str:
    if not case.HasField("feedback"):
        return f"Case {case.id} is closed."
    verb = "corrected" if case.feedback.corrected else "confirmed"
    return one_line(f"Case {case.id} is closed and {verb}: {case.feedback.component or case.feedback.cause}")


def _check_flags(case_id: str | None, close: bool, reopen: bool, note: str, for_reopening: list[str]) -> None:
    if close and reopen:
        raise CallerError("Give --close or --reopen, not both.")
    if for_reopening and not reopen:
        raise CallerError(f"Give --reopen with {', '.join(for_reopening)}.")
    if note and not (close or reopen):
        raise CallerError("--note goes with --close or --reopen.")
    if (close or reopen) and case_id is None:
        raise CallerError("Name the case: rootward review ID.")


def _claims(statements: list[str], components: list[str]) -> list[Claim]:
    if components and len(components) != len(statements):
        raise CallerError("Give one --component for each --add, or none.")
    blamed = components or [""] * len(statements)
    return [Claim(statement=statement, component=name) for statement, name in zip(statements, blamed, strict=True)]
