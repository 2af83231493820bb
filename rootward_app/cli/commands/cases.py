"""`rootward list`, `show`, `change-request` and `cancel`."""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

from typer import Option

from rootward.client import CallerError, Client
from rootward.investigation.v1.case_pb2 import Case, CaseState
from rootward.report import phrases
from rootward.report.change_request import change_request_report, grounds
from rootward.report.inert import one_line
from rootward.report.markdown import markdown
from rootward.words import CASE_STATE, ROLE, clipped
from rootward_app.cli import options
from rootward_app.cli.location import LocalSettings, Location
from rootward_app.cli.presenting import confirm, print_case
from rootward_app.inputs.ids import numbered
from rootward_app.inputs.times import parse_time
from rootward_app.launcher.settings import ModelSettings, SourceSettings
from rootward_app.report.case import case_report
from rootward_app.report.occurrences import overview_figures
from rootward_app.report.output import print_json, print_note, print_text, warn_ignored
from rootward_app.report.terminal import print_table


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


async def list_cases(
    state: Annotated[
        list[str] | None, Option("--state", metavar="STATE", help="Only cases in this state. Can be repeated.")
    ] = None,
    search: Annotated[str, Option(metavar="TEXT", help="Only cases that hold all these words.")] = "",
    component: Annotated[str, Option(metavar="NAME", help="Only cases that blame this component.")] = "",
    since: Annotated[str, Option(metavar="TIME", help="Only incidents that began on this day or time, or later.")] = "",
    until: Annotated[
        str,
        Option(
            metavar="TIME", help="Only incidents that began before this time or this day's end. UTC unless it says."
        ),
    ] = "",
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """List or search the cases, newest first."""
    states = [_state(word) for word in state or ()]
    start, end = _time("--since", since), _time("--until", until, into_day=timedelta(days=1))
    async with location.client() as client:
        found = client.list_cases(states, search=search, component=component, since=start, until=end)
        cases = [case async for case in found]
    is_filtered = any((states, search, component, since, until))
    print_cases(cases, f"No {'such ' if is_filtered else ''}cases in {location}.", as_json=as_json)


async def show(
    case_id: options.CaseId,
    evidence: Annotated[str | None, Option(metavar="E2", help="Print this piece of evidence, whole.")] = None,
    turn: Annotated[
        int | None, Option(metavar="N", min=1, max=2**31 - 1, help="Print this turn's prompt and answer.")
    ] = None,
    output_format: Annotated[Format, Option("--format", case_sensitive=False, help="The report's form.")] = Format.TEXT,
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """Print a case's report, a piece of its evidence, or one turn."""
    if evidence and turn:
        raise CallerError("Give --evidence or --turn, not both.")
    if output_format in (Format.MARKDOWN, Format.HTML) and (evidence or turn or as_json):
        other = "--evidence" if evidence else "--turn" if turn else "--json"
        warn_ignored(f"--format {output_format}", f"with {other}")
    as_json = as_json or output_format is Format.JSON
    async with location.client() as client:
        case = await client.get_case(case_id)
        if evidence:
            await _show_evidence(client, case, numbered("E", evidence), as_json)
        elif turn:
            await _show_turn(client, case, turn, as_json)
        elif output_format is Format.MARKDOWN and not as_json:
            print_text(markdown(case_report(case, await overview_figures(client, case))))
        elif output_format is Format.HTML and not as_json:
            from rootward_app.report.html import html_report

            # As bytes, since the page says that it is UTF-8 whatever the terminal's encoding.
            sys.stdout.buffer.write((await html_report(client, case)).encode())
        else:
            print_case(case, location, as_json=as_json, overview=await overview_figures(client, case))


async def change_request(
    case_id: options.CaseId,
    patch: Annotated[bool, Option("--patch", help="Print only the proved patch, for `git apply`.")] = False,
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """Print a case's change request as Markdown, for a tracker or a coding agent."""
    if patch and as_json:
        warn_ignored("--json", "with --patch")
    async with location.client() as client:
        case = await client.get_case(case_id)
        if not case.HasField("change_request"):
            state = CASE_STATE.word(case.state).upper()
            raise CallerError(f"Case {case.id} has no change request: it is {state}, with no accepted diagnosis.")
        if patch:
            _print_patch(case)
            return
        texts = {evidence_id: await client.evidence_text(case.id, evidence_id) for evidence_id in grounds(case)}
    if as_json:
        feedback = {"feedback": case.feedback} if case.HasField("feedback") else {}
        print_json(
            {
                **feedback,
                "case_id": case.id,
                "incident": case.incident,
                "change_request": case.change_request,
                "evidence": texts,
            }
        )
    else:
        print_text(markdown(change_request_report(case, texts)))


async def cancel(
    case_id: options.CaseId,
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for the record.")] = "",
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """Stop an unfinished case for good."""
    async with location.client() as client:
        case = await client.cancel_case(case_id, reason)
    confirm(f"Case {case.id} is cancelled.", case, location, as_json=as_json)


async def delete(case_id: options.CaseId, location: Location) -> None:
    """Delete a case that has ended, with its evidence and stored answers. This cannot be undone."""
    async with location.client() as client:
        case = await client.get_case(case_id)
    async with location.investigating_client([], LocalSettings(ModelSettings(), SourceSettings())) as client:
        await client.delete_case(case.id)
    print_text(f"Deleted case {case.id}.")


def print_cases(cases: Sequence[Case], if_none: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"cases": cases})
    elif cases:
        print_table(("ID", "Created (UTC)", "State", "Cause", "Title"), map(_row, cases))
    else:
        print_text(if_none)


def _print_patch(case: Case) -> None:
    if not case.change_request.patch:
        raise CallerError(f"Case {case.id} has no proved patch. That takes a fault in code, and --tests.")
    if case.feedback.corrected:
        print_note(one_line(f"A reviewer has corrected this verdict: the cause is in {case.feedback.component}."))
    # As bytes, since a patch must keep its line ends and control characters.
    sys.stdout.buffer.write(case.change_request.patch.encode())


def _row(case: Case) -> tuple[str, ...]:
    return (
        case.id,
        phrases.moment(case.create_time),
        CASE_STATE.word(case.state).upper(),
        clipped(case.feedback.component or case.change_request.component, 30) or "-",
        clipped(case.incident.title, 60),
    )


def _time(flag: str, spelling: str, into_day: timedelta = timedelta()) -> datetime | None:
    """A bare date means the moment that is `into_day` after its start."""
    if not (spelling := spelling.strip()):
        return None
    try:
        if ":" in spelling or spelling.isdecimal():
            return parse_time(spelling, UTC)
        return parse_time(f"{spelling} 00:00", UTC) + into_day
    except OverflowError as error:
        raise CallerError(f"{flag} {spelling!r} is out of range.") from error
    except ValueError as error:
        raise CallerError(f"{flag} {spelling!r} {error}") from error


def _state(spelling: str) -> CaseState.ValueType:
    word = spelling.lower().replace("-", "_").replace(" ", "_")
    if word not in CASE_STATE.values:
        raise CallerError(f"There is no state {spelling!r}. The states are: {', '.join(CASE_STATE.values)}.")
    return CASE_STATE.value(word)


async def _show_evidence(client: Client, case: Case, evidence_id: str, as_json: bool) -> None:
    text = await client.evidence_text(case.id, evidence_id)
    evidence = next(evidence for evidence in case.evidence if evidence.id == evidence_id)
    if as_json:
        print_json({"evidence": evidence, "text": text})
    else:
        print_note(f"{evidence.id} {phrases.origin(evidence)}")
        print_text(text)


async def _show_turn(client: Client, case: Case, number: int, as_json: bool) -> None:
    call = await client.get_turn(case.id, number)
    if as_json:
        print_json(call)
        return
    turn = call.turn
    role = f"{turn.hypothesis_id} {ROLE.word(turn.role)}".strip()
    print_text(f"Turn {number} of {len(case.turns)}: {role}, answered by {phrases.models([turn])}")
    for message in call.messages:
        print_text(f"\n===== {message.role} =====\n{message.content}")
    print_text(f"\n===== answer, {'accepted' if turn.accepted else 'not accepted'} =====\n{call.answer}")
    for problem in turn.problems:
        print_text(f"Problem: {problem}")
