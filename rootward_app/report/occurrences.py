"""The incident's time line: the changes and the first failures, around the start of the window."""

from dataclasses import dataclass
from datetime import timedelta

from rootward.client import Client
from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.figure_pb2 import Figures, Occurrence
from rootward.investigation.v1.case_pb2 import Case

# An imported case can hold any number.
LAST_SECOND = 2**36
KINDS = {"change": "Change", "failure": "Failure", "shift": "Shift", "state": "Bad state"}


@dataclass(frozen=True)
class Dated:
    time: str
    kind: str
    text: str


async def overview_figures(client: Client, case: Case) -> Figures:
    if not (case.evidence and case.evidence[0].figures_hash):
        return Figures()
    return (await client.get_evidence(case.id, case.evidence[0].id)).figures


def time_line(figures: Figures, incident: Incident) -> list[Dated]:
    """Empty if nothing is dated. The window's start has no kind."""
    known = [one for one in figures.occurrences if 0 <= incident.start.seconds + one.seconds < LAST_SECOND]
    if not (known and incident.HasField("start")):
        return []
    start, lines = incident.start.ToDatetime(), []
    for one in sorted([Occurrence(text="The incident window starts."), *known], key=_order):
        time, name = start + timedelta(seconds=one.seconds), f"`{one.component}`"
        lines.append(
            Dated(
                f"{time:%H:%M:%S}" if time.date() == start.date() else f"{time:%Y-%m-%d %H:%M:%S}",
                KINDS.get(one.kind, one.kind),
                one.text if name in one.text or not one.component else f"{name}: {one.text}",
            )
        )
    return lines


def _order(occurrence: Occurrence) -> tuple[float, bool]:
    """Within the second that is shown, a change goes before what it may have caused."""
    return occurrence.seconds // 1, occurrence.kind not in ("", "change")
