"""Runs a command: gathers its groups of options, and says how signals and errors end it."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator, Mapping
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any

from typer import Context, Exit

from rootward.errors import CallerError, RootwardError
from rootward.words import clipped
from rootward_app.launcher.settings import FROM_ENVIRONMENT
from rootward_app.report.output import print_note

INTERRUPTED = 128 + signal.SIGINT
READER_LEFT = 128 + signal.SIGPIPE


def invocable(command: Callable[..., Any]) -> Callable[..., None]:
    """Return the command as Typer needs it. A parameter whose type is a dataclass stands for that class's options."""

    def invoke(context: Context, **values: Any) -> None:
        sources = {name: context.get_parameter_source(name) for name in values}
        # Typer does not export the enum of sources.
        given = FROM_ENVIRONMENT.set(frozenset(name for name, at in sources.items() if at and at.name == "ENVIRONMENT"))
        try:
            _check_arguments()
            if asyncio.iscoroutine(work := _called(command, values)):
                asyncio.run(_until_terminated(work))
        except asyncio.CancelledError:
            raise Exit(INTERRUPTED) from None
        except BrokenPipeError:
            # As in `rootward list | head`. Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise Exit(READER_LEFT) from None
        except RootwardError as error:
            print_note(f"Error: {error}")
            raise Exit(1) from None
        except OSError as error:
            print_note(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
            raise Exit(1) from None
        finally:
            FROM_ENVIRONMENT.reset(given)

    first = Parameter("context", Parameter.KEYWORD_ONLY, annotation=Context)
    vars(invoke)["__signature__"] = Signature([first, *_options(command)])
    invoke.__annotations__ = {}
    invoke.__doc__ = command.__doc__
    return invoke


def _check_arguments() -> None:
    for word in sys.argv[1:]:
        if word.encode(errors="ignore").decode() != word:
            raise CallerError(f"The argument {clipped(word, 60)!a} is not UTF-8 text.")


def _options(function: Callable[..., Any]) -> Iterator[Parameter]:
    for parameter in signature(function).parameters.values():
        if group := _group(parameter):
            yield from _options(group)
        else:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _called(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    return function(
        **{
            name: _called(group, values) if (group := _group(parameter)) else values[name]
            for name, parameter in signature(function).parameters.items()
        }
    )


def _group(parameter: Parameter) -> type | None:
    kind = parameter.annotation
    return kind if isinstance(kind, type) and is_dataclass(kind) else None


async def _until_terminated(work: Coroutine[Any, Any, None]) -> None:
    """Make SIGTERM cancel the work as Ctrl-C does, so that it cleans up after itself."""
    task = asyncio.create_task(work)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    await task
