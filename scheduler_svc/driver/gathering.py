"""Gathers evidence: the overview (C1) and a turn's queries (C4)."""

import asyncio
import json
import re

from rootward.common.v1.error_pb2 import ERROR_REASON_UNUSABLE_EVIDENCE
from rootward.common.v1.evidence_pb2 import Evidence, FailedQuery, Incident, Query
from rootward.errors import CallerError
from rootward.evidence.v1.evidence_pb2 import Result, RunQueryResponse
from rootward.journal.v1.event_pb2 import Event, OverviewTaken, QueriesRun, QueryOutcome, Rereading
from scheduler_svc.controller.conclusion import conclude_without_evidence
from scheduler_svc.controller.results import EvidenceBatch, testified
from scheduler_svc.controller.state import CaseState, Order, with_window
from scheduler_svc.driver.peers import Peers
from scheduler_svc.journal import figures
from scheduler_svc.journal.cases import Entry
from scheduler_svc.journal.recall import recall
from scheduler_svc.journal.store import Store
from scheduler_svc.prompts.catalogue import READ, read_tool

# How much is shown ahead of the text that `read` was asked to find.
LEAD_IN_CHARACTERS = 200


async def take_overview(peers: Peers, store: Store, state: CaseState) -> Entry:
    given = state.created.incident
    try:
        response = await peers.overview(state.created.case_id, given, state.created.sources)
    except CallerError as error:
        # Nobody watches a case that an alert started, so a pause would go unnoticed.
        if state.created.alerts and error.reason == ERROR_REASON_UNUSABLE_EVIDENCE:
            return Entry([conclude_without_evidence(str(error))])
        raise
    taken = OverviewTaken(
        tools=[*response.tools, read_tool()],
        reports=response.reports,
        warnings=response.warnings,
        revisions=response.revisions,
        guidance=response.guidance,
        found_start=response.found_start if response.HasField("found_start") and not given.HasField("start") else None,
        found_end=response.found_end if response.HasField("found_end") and not given.HasField("end") else None,
    )
    batch, result = EvidenceBatch(state, with_window(given, taken)), response.overview
    result.stable = True
    taken.fingerprint.update(json.loads(result.facts or "{}").get("fingerprint", {}))
    if state.policy.memory:
        taken.MergeFrom(await asyncio.to_thread(recall, store, taken.fingerprint))
    taken.evidence.CopyFrom(_as_evidence(batch, result, Query(tool="overview", arguments="{}")))
    notes = [testified(batch, note) for note in state.held_notes]
    return Entry([Event(overview_taken=taken), *notes], batch.texts)


async def run_queries(peers: Peers, store: Store, state: CaseState, order: Order) -> Entry:
    """Run the queries side by side, and number their results in the order asked."""
    batch, queries, incident = EvidenceBatch(state), order.next.queries, _pinned(state)
    to_run = {(q.tool, q.arguments): q for q in queries if q.tool != READ and not batch.answer_to(q)}
    answers = await asyncio.gather(
        *(peers.run_query(state.created.case_id, incident, state.created.sources, q) for q in to_run.values())
    )
    responses = dict(zip(to_run, answers, strict=True))
    run = QueriesRun(hypothesis_id=order.hypothesis_id)
    for query in queries:
        if query.tool == READ:
            outcome = await asyncio.to_thread(_reread, store, state, query)
        else:
            outcome = _recorded(batch, order, query, responses.get((query.tool, query.arguments)))
        if isinstance(outcome, str):
            outcome = QueryOutcome(failure=FailedQuery(hypothesis_id=order.hypothesis_id, query=query, error=outcome))
        run.outcomes.append(outcome)
    return Entry([Event(queries_run=run)], batch.texts)


def _recorded(
    batch: EvidenceBatch, order: Order, query: Query, response: RunQueryResponse | None
) -> QueryOutcome | str:
    if response is not None and not response.HasField("result"):
        return response.error
    result = (response or RunQueryResponse()).result
    if earlier := batch.answer_to(query, result.text):
        return QueryOutcome(rereading=Rereading(evidence_id=earlier.id, repeated=True))
    return QueryOutcome(evidence=_as_evidence(batch, result, query, order.hypothesis_id))


def _as_evidence(batch: EvidenceBatch, result: Result, query: Query, hypothesis_id: str = "") -> Evidence:
    return batch.add(
        result.text,
        query,
        source=result.source,
        hypothesis_id=hypothesis_id,
        stable=result.stable,
        figures=figures.as_text(result.figures),
        facts=result.facts,
    )


def _reread(store: Store, state: CaseState, query: Query) -> QueryOutcome | str:
    arguments = json.loads(query.arguments)
    evidence, offset = state.evidence.get(arguments["id"].upper()), int(arguments.get("offset") or 0)
    if evidence is None:
        return f"There is no evidence {arguments['id']!r}; the latest is E{len(state.evidence)}."
    if offset and offset >= evidence.size:
        return f"{evidence.id} has only {evidence.size} characters."
    if wanted := arguments.get("find"):
        text = store.text(state.id, evidence.provenance.hash)
        if not (match := re.compile(re.escape(wanted), re.IGNORECASE).search(text, offset)):
            return f"{evidence.id} does not hold that text from character {offset} on."
        offset = max(offset, match.start() - LEAD_IN_CHARACTERS)
    return QueryOutcome(rereading=Rereading(evidence_id=evidence.id, offset=offset))


def _pinned(state: CaseState) -> Incident:
    """Return the incident with its revisions as the overview resolved them, in case a branch has moved since."""
    incident = Incident()
    incident.CopyFrom(state.created.incident)
    if state.overview and (revisions := state.overview.revisions):
        incident.revision = revisions[-1]
        incident.good_revision = incident.good_revision and revisions[0]
    return incident
