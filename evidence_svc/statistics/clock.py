"""Time as the statistics count it: in window lengths from the start of the incident."""

from datetime import UTC

from evidence_svc.telemetry import Telemetry


def window_seconds(telemetry: Telemetry) -> float:
    return max((telemetry.window.end - telemetry.window.start).total_seconds(), 1.0)


def position(telemetry: Telemetry, column: str) -> str:
    """Return SQL for a timestamp column's position: negative in the baseline, 0 to 1 in the incident."""
    start = telemetry.window.start.replace(tzinfo=UTC).timestamp()
    return f"((epoch({column}) - {start!r}::DOUBLE) / {window_seconds(telemetry)!r}::DOUBLE)"
