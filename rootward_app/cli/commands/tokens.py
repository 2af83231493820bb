"""`rootward token`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rootward.runtime.access import DEFAULT_TENANT
from rootward.runtime.tokens import add_token
from rootward_app.report.output import print_note, print_text


def token(
    name: Annotated[str, Argument(metavar="NAME", help="Who or what will hold it, for the logs.")],
    role: Annotated[
        Literal["read", "investigate", "review", "service"],
        Option(case_sensitive=False, help="Each may do all that those before it may."),
    ],
    access_file: Annotated[
        Path, Option(metavar="FILE", envvar="ROOTWARD_ACCESS_FILE", help="The server's file. It is made if need be.")
    ],
    tenant: Annotated[str, Option("--tenant", metavar="NAME", help="Whose cases it reaches.")] = DEFAULT_TENANT,
) -> None:
    """Make a bearer token, print it, and add its hash to an access file."""
    print_text(add_token(access_file, name=name, tenant=tenant, role=role))
    print_note(f"Keep this token: {access_file} holds only its hash. To revoke it, delete the entry {name!r} there.")
