"""Finds the incident window from the data, where the incident does not state it."""

from datetime import timedelta

from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds, Window


def find_window(telemetry: Telemetry, bounds: Bounds) -> Window:
    [(first, last)] = telemetry.rows(
        """SELECT min(time), max(time) FROM (SELECT time FROM metrics UNION ALL SELECT start_time FROM spans
                                             UNION ALL SELECT time FROM logs)"""
    )
    start = bounds.start or first or telemetry.window.start
    end = max(bounds.end or last or start, start + timedelta(seconds=1))
    return Window(start, end, bounds.complaint, found=bounds.start is None and first is not None)
