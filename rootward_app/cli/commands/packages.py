"""`rootward export`, `import` and `replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rootward.report.phrases import counted
from rootward.words import CASE_STATE
from rootward_app.cli import options
from rootward_app.cli.location import Location, throwaway_client
from rootward_app.cli.presenting import confirm
from rootward_app.cli.saving import saving
from rootward_app.report.case import case_report
from rootward_app.report.occurrences import overview_figures
from rootward_app.report.output import print_json, print_note, print_text
from rootward_app.report.terminal import print_document

Package = Annotated[Path, Argument(metavar="FILE", help="The package, such as case.jsonl.gz.")]


async def export(
    case_id: options.CaseId,
    file: Package,
    *,
    location: Location,
) -> None:
    """Write a case as one package: policy, journal, evidence, every request and answer."""
    with saving(file) as package:
        async with location.client() as client:
            await client.export_case(case_id, package)
    print_text(f"Exported case {case_id} to {file}.")


async def import_case(
    file: Package,
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """Check a package and store its case, under the same ID."""
    with file.open("rb") as package:
        async with location.client(create=True) as client:
            case = await client.import_case(package)
    confirm(
        f"Imported case {case.id}, which is {CASE_STATE.word(case.state).upper()}.", case, location, as_json=as_json
    )


async def replay(file: Package, as_json: options.AsJson = False) -> None:
    """Check a package and rebuild its case, with no model and no source."""
    with file.open("rb") as package:
        async with throwaway_client() as client:
            # Importing makes the same checks, and keeps the overview from which the report takes its time line.
            case = await (client.replay_package if as_json else client.import_case)(package)
            overview = None if as_json else await overview_figures(client, case)
    print_note(f"Replayed {counted(len(case.turns), 'turn')}. Every stored text matches its hash.\n")
    if as_json:
        print_json(case)
    else:
        print_document(case_report(case, overview))
