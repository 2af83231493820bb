"""The report on a case: the verdict first, then what to do, then the grounds."""

from collections.abc import Iterator

from rootward.alerts import alert_details, alert_name
from rootward.common.v1.alert_pb2 import Alert
from rootward.common.v1.figure_pb2 import Figures
from rootward.common.v1.test_pb2 import TestOrder
from rootward.investigation.v1.case_pb2 import Case
from rootward.report import afterwards, phrases
from rootward.report.closing import closing
from rootward.report.document import Block, Heading, Item, Paragraph, listing, prose
from rootward.report.phrases import cited, counted, spoken
from rootward.report.summary import as_blocks, particulars, summary
from rootward.report.verdict import verdict
from rootward.words import TEST_STATE
from rootward_app.report.hypotheses import fates
from rootward_app.report.occurrences import time_line

MAX_FILES_LISTED = 10


def case_report(case: Case, overview: Figures | None = None) -> list[Block]:
    """With the overview's figures, the report has the incident's time line."""
    dated = time_line(overview or Figures(), case.incident)
    return [
        verdict(case),
        *as_blocks([*closing(case), *summary(case)]),
        *(prose(case.pause.message, "Paused:") if case.HasField("pause") else ()),
        *afterwards.similar_cases(case),
        *afterwards.proved_patch(case),
        *afterwards.questions(case),
        Heading("Details"),
        *as_blocks(particulars(case)),
        *_identity(case),
        *listing("Time line (UTC)", (Item(one.text, f"{one.time} {one.kind}".rstrip()) for one in dated)),
        *listing("Notices", case.notices),
        *listing("Alerts", map(_alert, case.alerts)),
        *listing("Hypotheses", fates(case)),
        *listing(
            "Proposed, and not investigated",
            (Item(declined.claim.statement, details=[declined.reason]) for declined in case.declined_proposals),
        ),
        *listing("Tests", map(_test, case.tests)),
        *listing("Evidence", (Item(phrases.origin(evidence), evidence.id) for evidence in case.evidence)),
        *listing("Failed queries", _failed_queries(case)),
        *listing("Files that could not be used in full", _troubled_files(case)),
        Heading("Cost"),
        Paragraph(phrases.spending(case.usage)),
    ]


def _identity(case: Case) -> Iterator[Block]:
    yield Paragraph(phrases.symptom(case.incident), "Incident:")
    if found := phrases.found_window(case):
        yield Paragraph(found, "Window:")
    yield Paragraph(case.id, "Case:")
    if case.turns:
        yield Paragraph(phrases.models(case.turns), "Investigated by:")


def _alert(alert: Alert) -> Item:
    return Item(f"since {phrases.moment(alert.start)} UTC", alert_name(alert), alert_details(alert))


def _test(order: TestOrder) -> Item:
    revision = f" at {order.test.revision[:12]}" if order.test.revision else ""
    state = spoken(TEST_STATE.word(order.state))
    text = f"{order.test.name}{revision}, for {order.hypothesis_id}: {state}"
    details = [order.test.instructions, f"Due by {phrases.moment(order.deadline)} UTC"] if state == "open" else []
    if order.late_results:
        details.append(f"{counted(len(order.late_results), 'late result')} changed nothing.")
    return Item(cited(text, [order.evidence_id] if order.evidence_id else []), order.id, list(filter(None, details)))


def _failed_queries(case: Case) -> Iterator[Item]:
    for failure in case.failed_queries:
        yield Item(phrases.query(failure.query.tool, failure.query.arguments), failure.hypothesis_id, [failure.error])


def _troubled_files(case: Case) -> Iterator[Item]:
    troubled = [report for report in case.source_reports if not report.kind or report.broken_rows]
    for report in troubled[:MAX_FILES_LISTED]:
        loss = f"{counted(report.broken_rows, 'row')} could not be read; {report.rows:,} could."
        yield Item(loss if report.kind else report.detail, f"{report.name}:")
    if len(troubled) > MAX_FILES_LISTED:
        yield Item(f"And {len(troubled) - MAX_FILES_LISTED} more; --json lists them all under source_reports.")
