"""Prints a case, and the commands that its reader is likely to want next."""

from rootward.common.v1.figure_pb2 import Figures
from rootward.common.v1.test_pb2 import TEST_STATE_OPEN
from rootward.investigation.v1 import case_pb2
from rootward.investigation.v1.case_pb2 import Case
from rootward.states import WORKING
from rootward_app.cli.location import Location
from rootward_app.report.case import case_report
from rootward_app.report.output import print_json, print_note, print_text
from rootward_app.report.terminal import print_document


def print_case(case: Case, location: Location, *, as_json: bool, overview: Figures) -> None:
    if as_json:
        print_json(case)
        return
    print_document(case_report(case, overview))
    if steps := _next_steps(case, location):
        print_note("\n" + "\n".join(f"{purpose + ':':<22}{location.command(*words)}" for purpose, words in steps))


def confirm(sentence: str, case: Case, location: Location, *, as_json: bool) -> None:
    """Say what a command did to a case, and how to go on if nothing else will."""
    if as_json:
        print_json(case)
        return
    print_text(sentence)
    if _needs_resuming(case, location):
        print_note(f"Unless another command is running it, carry on with: {location.command('resume', case.id)}")


def _needs_resuming(case: Case, location: Location) -> bool:
    if case.state == case_pb2.CASE_STATE_PAUSED:
        return not (location.server and case.pause.HasField("retry_time"))
    return case.state in WORKING and not location.server


def _next_steps(case: Case, location: Location) -> list[tuple[str, list[str]]]:
    steps = []
    if case.evidence:
        steps.append(("Read evidence", ["show", case.id, "--evidence", case.evidence[0].id]))
    if case.evidence and case.HasField("diagnosis"):
        steps.append(("Ask about it", ["ask", case.id, "what shows it?"]))
    if case.change_request.patch:
        steps.append(("Get the proved patch", ["change-request", case.id, "--patch"]))
    if case.HasField("change_request"):
        steps.append(("Hand over the change", ["change-request", case.id]))
    if case.state == case_pb2.CASE_STATE_CHANGE_REQUESTED:
        steps.append(("If it was right", ["review", case.id, "--confirm"]))
        steps.append(("If it was wrong", ["review", case.id, "--close", "--cause", "COMPONENT", "--note", "TEXT"]))
    if case.state == case_pb2.CASE_STATE_NEEDS_REVIEW:
        steps.append(("With other evidence", ["run", "CASE_DIR"]))
        steps.append(("Send it back to work", ["review", case.id, "--reopen", "--note", "TEXT"]))
        steps.append(("Close it", ["review", case.id, "--close"]))
    for order in case.tests:
        if order.state == TEST_STATE_OPEN:
            steps.append((f"Answer {order.id}", ["test-result", case.id, order.id, "--output", "TEXT"]))
    if _needs_resuming(case, location):
        steps.append(("Carry on", ["resume", case.id]))
    return steps
