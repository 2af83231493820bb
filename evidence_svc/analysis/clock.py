"""Time as the statistics count it: the incident runs from position 0 to 1, and the baseline is negative."""

from dataclasses import dataclass
from datetime import UTC

from evidence_svc.store.telemetry import Telemetry

# A stated start is off by a minute or two however short the window, so "just before" must reach at least that far.
LEAST_BASELINE_UNIT = 180.0


@dataclass(frozen=True)
class Clock:
    start: float  # seconds since the epoch
    length: float  # of the window, in seconds

    @property
    def baseline_unit(self) -> float:
        return max(self.length, LEAST_BASELINE_UNIT)

    def seconds(self, position: float) -> float:
        return position * (self.length if position >= 0 else self.baseline_unit)

    def position(self, seconds: float) -> float:
        return seconds / (self.length if seconds >= 0 else self.baseline_unit)

    def seconds_sql(self, column: str) -> str:
        return f"(epoch({column}) - {self.start!r}::DOUBLE)"

    def position_sql(self, column: str) -> str:
        seconds = self.seconds_sql(column)
        return f"({seconds} / if({seconds} >= 0, {self.length!r}::DOUBLE, {self.baseline_unit!r}::DOUBLE))"


def clock(telemetry: Telemetry) -> Clock:
    window = telemetry.window
    return Clock(window.start.replace(tzinfo=UTC).timestamp(), max((window.end - window.start).total_seconds(), 1.0))


def position(telemetry: Telemetry, column: str) -> str:
    """Return SQL for a timestamp column's position."""
    return clock(telemetry).position_sql(column)
