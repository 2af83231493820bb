"""The read-only tools over loaded telemetry, and the overview with which every case begins."""

from evidence_svc.telemetry import Telemetry
from evidence_svc.tool import Tool
from evidence_svc.tools.component import COMPONENT
from evidence_svc.tools.contents import CONTENTS
from evidence_svc.tools.logs import LOG_PATTERNS, SEARCH
from evidence_svc.tools.summary import inventory, overview
from evidence_svc.tools.timeline import TIMELINE
from evidence_svc.tools.traces import CALLS, STEPS

__all__ = ["overview", "tools_for"]


def tools_for(telemetry: Telemetry) -> list[Tool[Telemetry]]:
    """Return the tools that this data can answer."""
    held = telemetry.memo(inventory)
    answerable = [
        (COMPONENT, held.metrics or held.spans or held.logs),
        (TIMELINE, held.metrics or held.spans or held.logs),
        (CALLS, held.spans),
        (STEPS, held.spans),
        (LOG_PATTERNS, held.logs),
        (SEARCH, held.logs or held.documents),
        (CONTENTS, held.metrics or held.spans or held.logs or held.documents),
    ]
    return [tool for tool, rows in answerable if rows]
