"""The tools over spans: `calls` for where the time goes, `steps` for what requests stopped doing, or fail at."""

from evidence_svc.analysis import notation
from evidence_svc.analysis.constants import FAINT
from evidence_svc.analysis.detectors import repeated_calls, request_failures, request_times, skipped_steps
from evidence_svc.analysis.last_line import last_line_before
from evidence_svc.analysis.observation import Observation
from evidence_svc.analysis.steps import SkippedStep, steps
from evidence_svc.analysis.steps import skipped_steps as every_skipped_step
from evidence_svc.analysis.timings import timings
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import AnyComponent, about, resolve_if_given
from evidence_svc.tools.facts import observation_facts
from evidence_svc.tools.figures import drawn, figures, series_of
from evidence_svc.tools.lines import section, with_component
from evidence_svc.tools.tool import Answer, Tool

MOST_LOCATED = 4  # stopped steps whose last line is looked up, at a query each


def describe_calls(telemetry: Telemetry, arguments: AnyComponent) -> Answer:
    component = resolve_if_given(telemetry, arguments.component)
    found = [timing for timing in telemetry.memo(timings) if component in (None, timing.component, timing.callee)]
    if not found:
        return Answer(f"No spans of {_scope(component)} lie both before and during the incident.")
    repeated = about(component, repeated_calls.observations(telemetry))
    steady = sorted((timing for timing in found if timing.size < FAINT), key=lambda timing: -timing.spans)
    slower = [f"{notation.name(timing.component)}: {timing}" for timing in found if timing.size >= FAINT]
    lines = [
        "Median times. Own time leaves out child spans; time lost between two is the network, or a queue.",
        *section("Slower", [*map(with_component, repeated), *slower], 1100),
        *section("Not clearly slower", (f"{notation.name(timing.component)}: {timing}" for timing in steady), 500),
    ]
    observed: list[Observation] = repeated + about(component, request_times.observations(telemetry))
    series = (series_of(telemetry, timing.component, timing.curve) for timing in found[:MOST_LOCATED])
    return Answer("\n".join(lines), observation_facts(observed), figures(series))


def describe_steps(telemetry: Telemetry, arguments: AnyComponent) -> Answer:
    component = resolve_if_given(telemetry, arguments.component)
    usual = [step for step in telemetry.memo(steps) if component in (None, step.component)]
    skipped = [one for one in telemetry.memo(every_skipped_step) if component in (None, one.step.component)]
    failing = about(component, request_failures.observations(telemetry))
    lines = [
        f"Steps (child spans, log lines) and failures of {_scope(component)}, counted per request.",
        *section("Stopped", _stopped(telemetry, skipped), 1000),
        *section("Failures that multiplied", map(with_component, failing), 900),
        f"The other {len(usual) - len(skipped)} steps go on, as far as the requests seen can tell.",
    ]
    observed = about(component, skipped_steps.observations(telemetry)) + failing
    return Answer("\n".join(lines), observation_facts(observed), figures(drawn(telemetry, observed)))


def _stopped(telemetry: Telemetry, skipped: list[SkippedStep]) -> list[str]:
    entries = [f"{notation.name(one.step.component)} {one}" for one in skipped]
    named = set()
    for index, one in enumerate(skipped[:MOST_LOCATED]):
        if (last := last_line_before(telemetry, one)) and last.pattern not in named:
            named.add(last.pattern)
            entries[index] += f"; last before that, it still {last.description}"
    return entries


def _scope(component: str | None) -> str:
    return notation.name(component) if component else "all components"


CALLS = Tool(
    "calls",
    "From spans: own time, waits for callees and calls per request, before and during. Up to 1,800 characters.",
    AnyComponent,
    describe_calls,
)
STEPS = Tool(
    "steps",
    "From spans: usual child spans or log lines that stopped, and failures that multiplied. Up to 2,100 characters.",
    AnyComponent,
    describe_steps,
)
