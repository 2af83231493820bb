"""The overview: changes, new failures and bad states, then the ranked explanations and a table of every component."""

from dataclasses import dataclass

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import CLEAR, SLICES
from evidence_svc.analysis.explanation import Explanation, explanation
from evidence_svc.analysis.observation import Kind
from evidence_svc.analysis.request_stats import Levels, RequestStats, request_stats
from evidence_svc.analysis.span_groups import span_groups
from evidence_svc.analysis.system_map import SystemMap, system_map
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.facts import ranking_facts
from evidence_svc.tools.figures import call_graph, drawn, occurrences
from evidence_svc.tools.lines import distinct, section, with_component, within
from evidence_svc.tools.tool import Answer
from rootward.facts.telemetry import Suspect

LEADING = 3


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


def overview(telemetry: Telemetry) -> Answer:
    places, explained, facts = telemetry.memo(system_map), telemetry.memo(explanation), ranking_facts(telemetry)
    leading = explained.candidates[:LEADING]
    observed = _observations(explained)
    lines = [*_scope(telemetry, places), *observed, *_ranking(facts.suspects, "\n".join(observed))]
    lines += _table(places, explained, telemetry.memo(request_stats)) + _graph(places, explained)
    figures = call_graph(telemetry, [candidate.component for candidate in leading])
    figures.occurrences.extend(occurrences(explained))
    for candidate in leading:
        shown = [one.observation for one in candidate.inherited] if candidate.source else distinct(candidate.evidence)
        figures.series.extend(drawn(telemetry, shown, candidate.source or candidate.component)[:2])
    return Answer("\n".join(lines), facts, figures)


def _scope(telemetry: Telemetry, places: SystemMap) -> list[str]:
    held, window = telemetry.memo(inventory), telemetry.window
    lines = [
        f"Telemetry: {len(places.kinds)} components; {held.metrics} metric values, {held.spans} spans,"
        f" {held.logs} log lines, {held.documents} documents. Times are UTC."
    ]
    if not held.baseline:
        return [*lines, "There is no baseline, so only states, failures and changes are judged."]
    if window.found:
        lines.append(
            f"No start was given. The data suggests {window.start:%Y-%m-%d %H:%M:%S} to {window.end:%H:%M:%S}."
        )
    return lines + _coverage(telemetry)


def _coverage(telemetry: Telemetry) -> list[str]:
    """Warn of gaps in the traces, since a count over the whole window would take them for silence."""
    seen = {index for group in telemetry.memo(span_groups) for index in group.slices}
    firsts = [index for index in sorted(seen) if seen.isdisjoint((index - 1, index - 2))]
    ends = [index + 1 for index in sorted(seen) if seen.isdisjoint((index + 1, index + 2))]
    if not seen or (len(firsts) == 1 and ends[0] >= SLICES - 1):
        return []
    time = clock(telemetry)
    stretches = [f"{time.at(a * time.width)} to {time.at(b * time.width)}" for a, b in zip(firsts, ends, strict=True)]
    return [f"Traces cover only {notation.some(stretches[::-1], 3)}."]


def _observations(explained: Explanation) -> list[str]:
    rank = {candidate.component: index for index, candidate in enumerate(explained.candidates)}
    # Of each fault's observations, those at its origin say most.
    ordered = [one for candidate in explained.candidates for one in candidate.evidence]
    ordered += [one.observation for one in sorted(explained.attributed, key=lambda one: rank[one.origin])]
    marked = distinct(one for one in ordered if one.size >= CLEAR)
    nearest = sorted(explained.changes, key=lambda one: (-one.size, abs(one.onset or 0)))
    changes = sorted(nearest[: 2 * LEADING], key=lambda one: one.onset or 0)
    return [
        *section("Changes", map(with_component, changes), 900),
        *section("New failures", (with_component(one) for one in marked if one.kind is Kind.FAILURE), 900),
        *section("Bad states", (with_component(one) for one in marked if one.kind is Kind.STATE), 900),
    ]


def _ranking(suspects: list[Suspect], said: str) -> list[str]:
    entries = []
    for rank, suspect in enumerate(suspects, start=1):
        verdict = f"follows from {notation.name(suspect.source)}" if suspect.source else suspect.claim
        detail = "" if suspect.summary in said else suspect.summary
        words = ": ".join(filter(None, (verdict, detail))) or "see above"
        entries.append(f"{rank}. {notation.name(suspect.component)} {suspect.score:.2f} {words}")
    legend = "Explanations (score: the share of the harm that it accounts for, by its size; under 0.3 proves little):"
    return (
        [legend, *within(1100, entries)] if entries else ["Explanations: none. Nothing changed beyond its usual noise."]
    )


def _table(places: SystemMap, explained: Explanation, measured: dict[str, RequestStats]) -> list[str]:
    rank = {candidate.component: index for index, candidate in enumerate(explained.candidates)}
    names = sorted(places.kinds, key=lambda name: (rank.get(name, len(rank)), name not in measured, name))
    rows = []
    for name in names:
        each, kind = measured.get(name, RequestStats()), places.kinds[name]
        cells = [notation.name(name) + ("" if kind == "service" else f" {kind}"), " ".join(places.hosts_of(name)[:2])]
        rows.append("|".join([*cells, *map(_cell, (each.traffic, each.errors, each.latency))]).rstrip("|"))
    return [
        "Component|host|traffic|errors|latency (before>during; empty if not measured):",
        *within(1200, rows, "quieter"),
    ]


def _cell(levels: Levels | None) -> str:
    if levels is None:
        return ""
    before, during = (notation.amount(float(f"{value:.2g}"), levels.unit) for value in (levels.before, levels.during))
    return (before if before == during else f"{before}>{during}").replace(" ", "")


def _graph(places: SystemMap, explained: Explanation) -> list[str]:
    """List the calls of the leading suspects and their callers first, since a large graph is cut short."""
    ranked = [candidate.component for candidate in explained.candidates]
    callers = [caller for name in ranked[:LEADING] for caller in places.callers(name)]
    suspected = set(ranked)

    def callees(caller: str) -> list[str]:
        names = sorted(places.callees(caller), key=lambda name: name not in suspected)
        return [notation.name(name) + "?" * (places.edges[caller, name] == "guessed") for name in names]

    order = dict.fromkeys([*ranked[:LEADING], *callers, *ranked, *places.kinds])
    lines = [f"{notation.name(name)} -> {notation.some(callees(name), 7)}" for name in order if places.callees(name)]
    if not lines:
        return ["No calls are known, so who waits for whom is a guess."]
    return ["Calls (? marks a guess):", *within(600, lines, "more callers")]
