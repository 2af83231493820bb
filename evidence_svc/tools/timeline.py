"""The `timeline` tool: what happened to a component, in the order of time."""

from collections import defaultdict
from statistics import median

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.explanation import explanation
from evidence_svc.analysis.observation import Curve
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import OneComponent, resolve
from evidence_svc.tools.facts import observation_facts
from evidence_svc.tools.figures import drawn, figures
from evidence_svc.tools.lines import distinct, with_component, within
from evidence_svc.tools.tool import Answer, Tool

MOST_OBSERVATIONS = 5
VALUES_SHOWN = 6  # on each side of the start


def describe_timeline(telemetry: Telemetry, arguments: OneComponent) -> Answer:
    component, time, explained = resolve(telemetry, arguments.component), clock(telemetry), telemetry.memo(explanation)
    candidate = explained.of(component)
    shown = distinct(candidate.evidence + [one.observation for one in candidate.inherited])[:MOST_OBSERVATIONS]
    shown += [change for change in explained.changes if change.component == component][-MOST_OBSERVATIONS:]
    shown.sort(key=lambda one: one.onset or 0)
    lines = [
        f"- {'undated' if one.onset is None else f'{one.onset:+.0f} s'} {one.kind}: {with_component(one)}"
        + (f"\n  {_values(one.curve, time)}" if one.curve else "")
        for one in shown
    ]
    title = f"{notation.name(component)} in seconds from the start (the end is {time.length:+.0f}):"
    text = "\n".join([title, *within(2000, lines)]) if lines else f"Nothing happened to {notation.name(component)}."
    return Answer(text, observation_facts(shown), figures(drawn(telemetry, shown)))


def _values(curve: Curve, time: Clock) -> str:
    """The values shown are medians of the latest samples, which would hide an earlier peak; hence the range."""
    slices = defaultdict(list)
    for at, value in curve.points:
        slices[at * VALUES_SHOWN // time.length].append((at, value))
    points = [(group[0][0], median(value for _, value in group)) for group in slices.values()]
    before = sum(at < 0 for at, _ in points)
    text = "; ".join(f"{at:+.0f}: {notation.number(value)}" for at, value in points[max(0, before - VALUES_SHOWN) :])
    older = [value for at, value in curve.points if at < -time.length]
    text += f" ({curve.unit})" * bool(curve.unit)
    return text + (f"; earlier {notation.number(min(older))} to {notation.number(max(older))}" if older else "")


TIMELINE = Tool(
    "timeline",
    "A component's changes, failures and shifts in the order of time, with their values. Up to 2,000 characters.",
    OneComponent,
    describe_timeline,
)
