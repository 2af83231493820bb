"""`rootward export-reviewed`."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument

from rootward.client import CallerError
from rootward.investigation.v1.case_pb2 import CASE_STATE_CLOSED
from rootward.report.inert import one_line
from rootward.report.phrases import counted
from rootward_app.cli.location import LocalSettings, Location
from rootward_app.evaluation.reviewed import label_of, write_incident
from rootward_app.evaluation.scoring import LABELS_FILE
from rootward_app.launcher.settings import ModelSettings, SourceSettings
from rootward_app.report.output import print_note, print_text


async def export_reviewed(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")], location: Location
) -> None:
    """Write the confirmed and corrected cases, with their files and labels, as a folder for `rootward eval`."""
    async with location.client() as client:
        cases = [case async for case in client.list_cases([CASE_STATE_CLOSED]) if case.feedback.component]
    if not cases:
        raise CallerError(f"No case in {location} has been confirmed or corrected.")
    _make_empty(folder)
    labels = {}
    async with location.investigating_client([], LocalSettings(ModelSettings(), SourceSettings())) as client:
        for case in cases:
            with TemporaryDirectory(prefix=".rootward-", dir=folder) as scratch:
                _make_empty(draft := Path(scratch, "case"))
                try:
                    await write_incident(client, case, draft, is_local=not location.server)
                except CallerError as error:
                    print_note(one_line(f"Left out {case.id}: {error}"))
                    continue
                shutil.move(draft, folder / case.id)
            labels[case.id] = label_of(case)
            (folder / LABELS_FILE).write_text(json.dumps(labels, indent=2) + "\n")
    if not labels:
        raise CallerError("No case could be written.")
    print_text(f"Wrote {counted(len(labels), 'case')}. Measure with: rootward eval {folder}")


def _make_empty(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise CallerError(f"{folder} is not empty. Name a new folder.")
