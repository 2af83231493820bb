"""The overview: what telemetry exists, what changed most in the incident window, and who calls whom."""

from dataclasses import dataclass

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.ranking import Suspect, suspects
from evidence_svc.analysis.steps import SLICES_PER_WINDOW, steps
from evidence_svc.analysis.topology import Topology, topology
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.lines import sign_line, within

MOST_SUSPECTS = 6
SUSPECTS_LIMIT = 2000
GRAPH_LIMIT = 700

LEGEND = (
    "What changed, likeliest cause first (usual level -> level that a third of the window reaches; noise and"
    " earlier drift are left out). 'Inherited from X' means that a fault in X would account for it; X is the"
    " end of the chain, not always a direct callee."
    " Scores are a heuristic: under 0.3 is common with no fault."
)


@dataclass(frozen=True)
class Inventory:
    metrics: int
    spans: int
    logs: int
    documents: int
    baseline: int  # rows of any kind before the incident


def inventory(telemetry: Telemetry) -> Inventory:
    [counts] = telemetry.rows(
        """SELECT (SELECT count(*) FROM metrics), (SELECT count(*) FROM spans), (SELECT count(*) FROM logs),
                  (SELECT count(*) FROM documents),
                  (SELECT count(*) FROM (SELECT time FROM metrics UNION ALL SELECT start_time FROM spans
                                         UNION ALL SELECT time FROM logs) WHERE time < ?)""",
        [telemetry.window.start],
    )
    return Inventory(*counts)


def overview(telemetry: Telemetry) -> str:
    held, places, ranked = telemetry.memo(inventory), telemetry.memo(topology), telemetry.memo(suspects)
    lines = [
        f"Telemetry: {len(places.components) - len(places.hosts)} components, placed on {len(places.hosts)} hosts;"
        f" {held.metrics} metric values, {held.spans} spans, {held.logs} log lines, {held.documents} documents."
    ]
    lines += _coverage(telemetry)
    if not held.baseline:
        lines.append("There is no telemetry from before the incident, so nothing can be compared with a baseline.")
    elif not ranked:
        lines.append("Nothing changed beyond its usual noise.")
    else:
        lines += [LEGEND, *_ranking(ranked)]
    return "\n".join(lines + _placement(places, ranked) + _graph(places, ranked))


def _ranking(ranked: list[Suspect]) -> list[str]:
    entries = []
    for rank, suspect in enumerate(ranked[:MOST_SUSPECTS], start=1):
        heading = f"{rank}. {notation.name(suspect.component)} score {suspect.score:.2f}"
        entries.append("\n".join([heading, *map(sign_line, suspect.signs[: 2 if rank <= 3 else 1])]))
    lines = within(SUSPECTS_LIMIT, entries)
    if lesser := ranked[MOST_SUSPECTS:]:
        lines.append(f"{len(lesser)} more have signs, scoring {lesser[0].score:.2f} or less.")
    return [*lines, "No other component shows a sign."]


def _coverage(telemetry: Telemetry) -> list[str]:
    """Warn of gaps in the traces, since a count over the whole window would take them for silence."""
    slices = sorted({index for step in telemetry.memo(steps) for index in step.shares})
    seen = set(slices)
    firsts = [index for index in slices if seen.isdisjoint((index - 1, index - 2))]
    ends = [index + 1 for index in slices if seen.isdisjoint((index + 1, index + 2))]
    if not slices or (len(firsts) == 1 and ends[0] >= SLICES_PER_WINDOW - 1):
        return []
    seconds = clock(telemetry).seconds
    stretches = [
        f"{seconds(first / SLICES_PER_WINDOW):+.0f} to {seconds(end / SLICES_PER_WINDOW):+.0f}"
        for first, end in zip(firsts, ends, strict=True)
    ]
    return [f"Traces cover only these seconds from the start, latest first: {notation.some(stretches[::-1], 3)}."]


def _placement(places: Topology, ranked: list[Suspect]) -> list[str]:
    hosts = [suspect.component for suspect in ranked[:2] if suspect.component in places.hosts]
    return [f"On {notation.name(host)} run {notation.names(places.tenants(host))}." for host in hosts]


def _graph(places: Topology, ranked: list[Suspect]) -> list[str]:
    """List the calls of the leading suspects and their callers first, since a large graph is cut short."""
    leading = [suspect.component for suspect in ranked[:3]]
    callers = [caller for name in leading for caller in places.callers(name)]
    signed = {suspect.component for suspect in ranked}
    order = dict.fromkeys([*leading, *callers, *(suspect.component for suspect in ranked), *places.components])
    lines = [
        f"{notation.name(caller)} -> {notation.names(sorted(callees, key=lambda name: name not in signed), 7)}"
        for caller in order
        if (callees := places.callees(caller))
    ]
    return (
        ["Calls:", *within(GRAPH_LIMIT, lines, "more callers")]
        if lines
        else ["No call graph is known, so inherited signs are a guess."]
    )
