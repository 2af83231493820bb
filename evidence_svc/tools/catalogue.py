"""The tools over loaded telemetry."""

from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.component import COMPONENT
from evidence_svc.tools.contents import CONTENTS
from evidence_svc.tools.kubernetes import KUBE_HEALTH, KUBE_OBJECT, holds_a_cluster
from evidence_svc.tools.logs import LOG_PATTERNS, SEARCH
from evidence_svc.tools.overview import inventory
from evidence_svc.tools.timeline import TIMELINE
from evidence_svc.tools.tool import Tool
from evidence_svc.tools.traces import CALLS, STEPS


def tools_for(telemetry: Telemetry) -> list[Tool[Telemetry]]:
    """Return the tools that this data can answer."""
    held = telemetry.memo(inventory)
    answerable = [
        (COMPONENT, held.metrics or held.spans or held.logs or holds_a_cluster(telemetry)),
        (TIMELINE, held.metrics or held.spans or held.logs),
        (CALLS, held.spans),
        (STEPS, held.spans),
        (LOG_PATTERNS, held.logs),
        (SEARCH, held.logs or held.documents),
        (KUBE_HEALTH, holds_a_cluster(telemetry)),
        (KUBE_OBJECT, holds_a_cluster(telemetry)),
        (CONTENTS, held.metrics or held.spans or held.logs or held.documents),
    ]
    return [tool for tool, rows in answerable if rows]
