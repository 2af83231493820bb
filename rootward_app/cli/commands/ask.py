"""`rootward ask`."""

from typing import Annotated

from typer import Argument

from rootward_app.cli import options
from rootward_app.cli.location import LocalSettings, Location, evidence_roots
from rootward_app.report.output import print_json, print_note, print_text


async def ask(
    case_id: options.CaseId,
    question: Annotated[str, Argument(metavar="QUESTION", help='Such as "why not the database?"')],
    *,
    location: Location,
    local: LocalSettings,
    as_json: options.AsJson = False,
) -> None:
    """Ask an ended case a question. The answer cites evidence, and never changes the verdict."""
    async with location.client() as client:
        case = await client.get_case(case_id)
    async with location.investigating_client(evidence_roots(case.incident, case.sources), local) as client:
        reply = await client.ask(case.id, question)
    if as_json:
        print_json(reply)
        return
    print_text(reply.answer)
    for name in reply.evidence_refs:
        print_note(f"{name}: {location.command('show', case.id, '--evidence', name)}")
