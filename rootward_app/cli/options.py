"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CaseId = Annotated[str, Argument(metavar="ID", help="The case, as `rootward list` names it.")]
CaseDir = Annotated[
    Path, Argument(metavar="CASE_DIR", help="A folder of telemetry files, with or without incident.toml.")
]
Server = Annotated[
    str | None, Option("--server", metavar="HOST:PORT", help="Ask a running `rootward serve`, not the data folder.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, alone on standard output.")]
PolicyFile = Annotated[
    Path | None,
    Option("--policy", metavar="FILE", help="A file, or lean, lean1 or full. Without one, protocol 2 on the defaults."),
]
TestsFile = Annotated[
    Path | None, Option("--tests", metavar="FILE", help="Offer the tests that this file lists, and run those ordered.")
]
