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

# Each tool, and the kinds of data of which it needs one.
TOOLS: dict[Tool[Telemetry], set[str]] = {
    COMPONENT: {"metrics", "spans", "logs", "cluster"},
    TIMELINE: {"metrics", "spans", "logs"},
    CALLS: {"spans"},
    STEPS: {"spans"},
    LOG_PATTERNS: {"logs"},
    SEARCH: {"logs", "documents"},
    KUBE_HEALTH: {"cluster"},
    KUBE_OBJECT: {"cluster"},
    CONTENTS: {"metrics", "spans", "logs", "documents"},
}


def tools_for(telemetry: Telemetry) -> list[Tool[Telemetry]]:
    """Return the tools that this data can answer."""
    held = telemetry.memo(inventory)
    has = {"metrics": held.metrics, "spans": held.spans, "logs": held.logs, "documents": held.documents}
    has["cluster"] = holds_a_cluster(telemetry)
    return [tool for tool, kinds in TOOLS.items() if any(has[kind] for kind in kinds)]
