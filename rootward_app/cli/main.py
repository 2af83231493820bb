"""The `rootward` command. Only the subcommand that is named is imported, so that help comes at once."""

import atexit
import gc
import os
import sys
from io import TextIOWrapper
from pkgutil import resolve_name
from typing import Annotated

from typer import Exit, Option, Typer

# By heading: each command's function under rootward_app.cli.commands, and its line in the list.
COMMANDS = {
    "Investigate": {
        "demo": ("run:demo", "Investigate the example incident."),
        "run": ("run:run", "Investigate an incident."),
        "resume": ("run:resume", "Carry on with an unfinished case."),
        "cancel": ("cases:cancel", "Stop a case for good."),
    },
    "Read": {
        "inspect": ("inspection:inspect", "Show what is understood of a case folder."),
        "list": ("cases:list_cases", "List or search the cases."),
        "show": ("cases:show", "Print a report, a piece of evidence or a turn."),
        "change-request": ("cases:change_request", "Print a change request as Markdown or JSON."),
    },
    "Take part": {
        "ask": ("ask:ask", "Ask an ended case a question."),
        "review": ("review:review", "Confirm, correct, close or reopen a case."),
        "add-hypothesis": ("review:add_hypothesis", "Add a hypothesis to an unfinished case."),
        "add-fact": ("review:add_fact", "Add a fact to an unfinished case."),
        "test-result": ("testing:test_result", "List the open test orders, or answer one."),
        "runner": ("testing:runner", "Run the tests that cases order."),
    },
    "Packages": {
        "export": ("packages:export", "Write a case as one file."),
        "import": ("packages:import_case", "Store the case in such a file."),
        "replay": ("packages:replay", "Check such a file and print its case."),
    },
    "Measure": {
        "eval": ("evaluate:evaluate", "Investigate a folder of incidents and score the results."),
        "export-reviewed": ("reviewed:export_reviewed", "Write the reviewed cases as a folder for eval."),
        "costs": ("costs:costs", "Sum what model calls cost."),
    },
    "Operate": {
        "serve": ("serve:serve", "Serve all four services, or one."),
        "mcp": ("mcp:mcp", "Serve MCP to a coding agent."),
        "doctor": ("doctor:doctor", "Check the settings, or a running server."),
        "token": ("tokens:token", "Make a bearer token."),
        "delete": ("cases:delete", "Delete a case, with its evidence."),
    },
}


def main() -> None:
    # gRPC reads this when it is imported. Its own log lines would only repeat our errors.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Loading the libraries makes many objects and no garbage. Searching them often, and at exit, only costs time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        # Evidence can hold any character, whatever the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    application(sys.argv[1:])(prog_name="rootward")


def application(words: list[str]) -> Typer:
    """Return the command line, with the subcommand that `words` name ready to run."""
    app = Typer(
        help="Rootward finds the cause of a software fault. The model proposes; code decides.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_before_any_command)
    named = next((word for word in words if not word.startswith("-")), None)
    for heading, commands in COMMANDS.items():
        for name, (function, summary) in commands.items():
            register = app.command(name, short_help=summary, rich_help_panel=heading)
            if name == named:
                from rootward_app.cli.invocation import invocable

                register(invocable(resolve_name(f"rootward_app.cli.commands.{function}")))
            else:
                register(lambda: None)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rootward {version('rootward')}")
        raise Exit


def _before_any_command(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    pass
