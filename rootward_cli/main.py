"""The `rootward` command: its subcommands, and how signals and errors end them."""

import asyncio
import inspect
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any

# gRPC reads this when it is imported. Its own log lines would only repeat our errors.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

from typer import Exit, Typer

from rootward.errors import RootwardError
from rootward_cli.commands import cases, evaluate, packages, review, run, serve, testing
from rootward_cli.output import print_note

INTERRUPTED = 128 + signal.SIGINT

COMMANDS: dict[str, dict[str, Callable[..., Any]]] = {
    "Investigate": {"run": run.run, "resume": run.resume, "cancel": cases.cancel},
    "Read": {"list": cases.list_cases, "show": cases.show, "change-request": cases.change_request},
    "Take part": {
        "review": review.review,
        "add-hypothesis": review.add_hypothesis,
        "add-fact": review.add_fact,
        "test-result": testing.test_result,
        "runner": testing.runner,
    },
    "Packages": {"export": packages.export, "import": packages.import_case, "replay": packages.replay},
    "Operate": {"serve": serve.serve, "eval": evaluate.evaluate},
}


def main() -> None:
    app = Typer(
        help="Rootward finds the cause of a software fault. The model proposes; code decides.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, commands in COMMANDS.items():
        for name, command in commands.items():
            app.command(name, rich_help_panel=panel)(_blocking(command))
    try:
        app(prog_name="rootward")
    except RootwardError as error:
        print_note(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        print_note(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)


def _blocking(command: Callable[..., Any]) -> Callable[..., Any]:
    if not inspect.iscoroutinefunction(command):
        return command

    @wraps(command)
    def blocking(**arguments: Any) -> None:
        try:
            asyncio.run(_until_terminated(command(**arguments)))
        except asyncio.CancelledError:
            raise Exit(INTERRUPTED) from None

    return blocking


async def _until_terminated(work: Coroutine[Any, Any, None]) -> None:
    """Make SIGTERM cancel the work as Ctrl-C does, so that it cleans up after itself."""
    task = asyncio.create_task(work)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    await task
