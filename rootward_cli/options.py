"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_DATA_DIR = Path(".rootward")
MODEL_PANEL = "Model"

CaseId = Annotated[str, Argument(metavar="ID", help="The case, as `rootward list` names it.")]
DataDir = Annotated[
    Path, Option("--data-dir", metavar="DIR", envvar="ROOTWARD_DATA_DIR", help="Where cases are kept on this machine.")
]
Server = Annotated[
    str | None, Option("--server", metavar="HOST:PORT", help="Ask a running `rootward serve`, not the data folder.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, alone on standard output.")]
PolicyFile = Annotated[
    Path | None, Option("--policy", metavar="FILE", help="A policy file. Without one, protocol 2 on the defaults.")
]
TestsFile = Annotated[
    Path | None, Option("--tests", metavar="FILE", help="Offer the tests that this file lists, and run those ordered.")
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="PROVIDER:NAME",
        envvar="ROOTWARD_MODEL",
        help="The model for every profile. Without one, the built-in analyst: rules and statistics.",
        rich_help_panel=MODEL_PANEL,
    ),
]
BaseUrl = Annotated[
    str | None,
    Option(
        "--base-url",
        metavar="URL",
        envvar="ROOTWARD_BASE_URL",
        help="Where the model is served.",
        rich_help_panel=MODEL_PANEL,
    ),
]
GatewayConfig = Annotated[
    Path | None,
    Option(
        "--gateway-config",
        metavar="FILE",
        envvar="ROOTWARD_GATEWAY_CONFIG",
        help="The gateway's profiles, prices and budgets.",
        rich_help_panel=MODEL_PANEL,
    ),
]
Timeout = Annotated[
    float | None,
    Option(
        "--timeout",
        metavar="SECONDS",
        envvar="ROOTWARD_TIMEOUT",
        min=0.001,
        help="How long one attempt at a model call may take.",
        rich_help_panel=MODEL_PANEL,
    ),
]
