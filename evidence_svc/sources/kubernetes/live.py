"""The live source. The cluster is read once for a case, and loaded with its other evidence."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from evidence_svc.sources.kubernetes.findings import Findings
from evidence_svc.sources.kubernetes.settings import KubernetesConfig
from evidence_svc.sources.source import Inspection
from evidence_svc.store.window import Bounds
from evidence_svc.tools.tool import Tool
from rootward.common.v1.evidence_pb2 import SourceReport

NAME = "kubernetes"
STILL_TELLING = timedelta(hours=1)  # the API server forgets events after as long


class ClusterNotes(BaseModel):
    """What was read of a cluster. Its objects are in the database."""

    detail: str
    gaps: list[str]


@dataclass(frozen=True)
class ClusterSource:
    """Its tools are those of the tables."""

    subject: ClusterNotes
    stable: bool = False

    def inspect(self) -> Inspection:
        gaps = [SourceReport(name=NAME, kind="gap", detail=gap) for gap in self.subject.gaps]
        return Inspection([SourceReport(name=NAME, kind="cluster", detail=self.subject.detail), *gaps])

    def overview(self) -> str:
        return self.subject.detail

    def guidance(self) -> str:
        return ""

    def tools(self) -> Sequence[Tool[Any]]:
        return []


def cluster_for(
    configs: Sequence[KubernetesConfig], tenant: str, bounds: Bounds, *, has_files: bool, has_stores: bool
) -> KubernetesConfig | None:
    """A cluster shows only the present, which would mislead beside the evidence of some time past."""
    is_over = bounds.end and bounds.end.replace(tzinfo=UTC) < datetime.now(UTC) - STILL_TELLING
    if (has_files and not bounds.start) or (is_over and (has_files or has_stores)):
        return None
    return next((each for each in configs if each.serves(tenant)), None)


def read_cluster(config: KubernetesConfig) -> tuple[ClusterNotes, Findings]:
    # The client is slow to import, and most cases have no use for it.
    from evidence_svc.sources.kubernetes.api import ClusterApi
    from evidence_svc.sources.kubernetes.pull import Pull

    with closing(ClusterApi(config)) as api:
        pull = Pull(api, config)
        findings = pull.run()
    kinds = Counter(each.kind for _, each in findings.objects)
    detail = (
        f"Read from the cluster as it was at {findings.rest.readings[0].time:%Y-%m-%dT%H:%M:%S}Z, in "
        f"{', '.join(pull.namespaces) or 'all namespaces'}: {kinds.total()} objects ({kinds['Pod']} pods), "
        f"{len(findings.rest.events)} events and {len(findings.logs)} logs."
    )
    return ClusterNotes(detail=detail, gaps=[gap.message for gap in findings.rest.gaps]), findings
