"""All that is shown of a case. It comes from what the case stored, never from a source."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

from rootward.client import Client
from rootward.common.v1.figure_pb2 import Figures
from rootward.investigation.v1.case_pb2 import Case
from rootward.investigation.v1.investigation_pb2 import GetEvidenceResponse
from rootward.report.summary import standing_suspects
from rootward_app.report.html.charts import Chart, charts
from rootward_app.report.html.graph import Graph, call_graph
from rootward_app.report.html.timeline import Entry, timeline
from rootward_app.report.occurrences import Dated, time_line

MOST_CHARTED_RESULTS = 16
EXCERPT_CHARACTERS = 20_000
SHORT_EXCERPT_CHARACTERS = 2_000


@dataclass(frozen=True)
class CaseView:
    case: Case
    timeline: list[Entry]
    occurrences: list[Dated]
    charts: list[Chart]
    graph: Graph | None


def cited_evidence(case: Case) -> list[str]:
    """Return the IDs of the evidence that is cited, the diagnosis's first."""
    diagnosis = case.diagnosis
    strongest_first = sorted(case.hypotheses, key=lambda hypothesis: -hypothesis.brief.confidence)
    citing = [
        diagnosis,
        diagnosis.countercheck,
        *diagnosis.alternatives,
        *(finding for hypothesis in strongest_first for finding in hypothesis.brief.findings),
        *(note for hypothesis in strongest_first for note in hypothesis.notes),
    ]
    return list(dict.fromkeys(reference for each in citing for reference in getattr(each, "evidence_refs", ())))


async def gather(client: Client, case: Case) -> CaseView:
    stored = {evidence.id for evidence in case.evidence}
    overview = [evidence.id for evidence in case.evidence[:1]]
    cited = [evidence_id for evidence_id in cited_evidence(case) if evidence_id in stored][:MOST_CHARTED_RESULTS]
    wanted = dict.fromkeys([*cited, *overview])
    results = await asyncio.gather(*(client.get_evidence(case.id, evidence_id) for evidence_id in wanted))
    figures = next((result.figures for result in results if result.evidence.id in overview), Figures())
    suspect = case.feedback.component or next((each.component for each in standing_suspects(case)), "")
    marked = [one for one in figures.occurrences if one.component == suspect]
    drawn = _distinct([chart for result in results for chart in charts(result, case.incident, marked)])
    return CaseView(
        case,
        await _timeline(client, case),
        time_line(figures, case.incident),
        sorted(drawn, key=lambda chart: chart.component != suspect),
        call_graph(figures, suspect),
    )


async def read_excerpts(client: Client, case: Case) -> list[tuple[GetEvidenceResponse, list[Chart]]]:
    """Return the start of every result, and more of those that are cited."""
    cited, excerpts = set(cited_evidence(case)), []
    for evidence in case.evidence:
        result = await client.get_evidence(case.id, evidence.id)
        drawn = charts(result, case.incident) if evidence.id in cited else []
        result.text = result.text[: EXCERPT_CHARACTERS if evidence.id in cited else SHORT_EXCERPT_CHARACTERS]
        excerpts.append((result, drawn))
    return excerpts


def _distinct(drawn: list[Chart]) -> list[Chart]:
    """One series comes with several results, and under several names: in bytes, and as a share of its limit."""
    kept: list[Chart] = []
    for chart in drawn:
        if not any(chart.repeats(other) for other in kept):
            kept.append(chart)
    return kept


async def _timeline(client: Client, case: Case) -> list[Entry]:
    progress = []
    async with aclosing(client.watch(case.id)) as stream:
        async for step in stream:
            progress.append(step)
            if step.position >= case.position:
                break
    return timeline(progress, case.turns)
