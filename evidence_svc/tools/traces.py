"""The tools over spans: `calls` for where the time goes, `steps` for what requests stopped or started doing."""

from evidence_svc.analysis import notation
from evidence_svc.analysis.last_line import last_line_before
from evidence_svc.analysis.signs import FAINTEST
from evidence_svc.analysis.span_timing import timings
from evidence_svc.analysis.steps import StepChange, step_changes, steps
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import AnyComponent, resolve_if_given
from evidence_svc.tools.lines import section
from evidence_svc.tools.tool import Tool

MOST_LOCATED = 4  # stopped steps whose last line is looked up, at a query each


def describe_calls(telemetry: Telemetry, arguments: AnyComponent) -> str:
    component = resolve_if_given(telemetry, arguments.component)
    found = [
        timing
        for timing in telemetry.memo(timings)
        if component in (None, timing.component) or (timing.part != "own" and timing.target == component)
    ]
    if not found:
        return f"No spans of {_scope(component)} lie both before and during the incident."
    steady = sorted((timing for timing in found if timing.strength < FAINTEST), key=lambda timing: -timing.spans)
    return "\n".join(
        [
            f"Typical span times of {_scope(component)}. Own time leaves out child spans; a gap is the caller's wait"
            " less the callee's span: the network, or a queue before the callee.",
            *section("Slower", (timing for timing in found if timing.strength >= FAINTEST), 900),
            *section("Not slower", steady, 600),
        ]
    )


def describe_steps(telemetry: Telemetry, arguments: AnyComponent) -> str:
    component = resolve_if_given(telemetry, arguments.component)
    usual = [step for step in telemetry.memo(steps) if component in (None, step.component)]
    if not usual:
        return f"The spans of {_scope(component)} have no child spans, log lines or errors."
    changes = [change for change in telemetry.memo(step_changes) if component in (None, change.step.component)]
    stopped = _stopped(telemetry, [change for change in changes if not change.step.is_error])
    failing = [f"{notation.name(change.step.component)} {change}" for change in changes if change.step.is_error]
    return "\n".join(
        [
            f"Steps (child spans, log lines, errors) of the operations of {_scope(component)}, counted per request.",
            *section("Stopped", stopped, 1200),
            *section("Errors that multiplied", failing, 700),
            f"The other {len(usual) - len(changes)} steps neither stopped nor turned into errors, as far as the"
            " requests seen can tell.",
        ]
    )


def _stopped(telemetry: Telemetry, changes: list[StepChange]) -> list[str]:
    entries = [f"{notation.name(change.step.component)} {change}" for change in changes]
    named = set()
    for index, change in enumerate(changes[:MOST_LOCATED]):
        if (last := last_line_before(telemetry, change)) and last.identity not in named:
            named.add(last.identity)
            entries[index] += f"; last before that, it still {last.description}"
    return entries


def _scope(component: str | None) -> str:
    return notation.name(component) if component else "all components"


CALLS = Tool(
    "calls",
    "From spans: own time per operation and the caller-to-callee gap per call edge, before and during.",
    AnyComponent,
    describe_calls,
)
STEPS = Tool(
    "steps",
    "From spans: usual child spans, calls or log lines that an operation stopped making, and new errors.",
    AnyComponent,
    describe_steps,
)
