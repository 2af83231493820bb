"""Time as the analysis counts it: seconds from the incident's start, and equal slices of which the window has 12."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evidence_svc.analysis.constants import LEAST_LOOK_BACK, RECENT, SLACK, SLICES
from evidence_svc.store.telemetry import Telemetry


@dataclass(frozen=True)
class Clock:
    start: datetime
    length: float  # of the window, in seconds

    @property
    def width(self) -> float:
        """Of one slice."""
        return self.length / SLICES

    @property
    def slack(self) -> float:
        return SLACK * self.length

    @property
    def look_back(self) -> float:
        return max(self.length, LEAST_LOOK_BACK)

    @property
    def recently(self) -> float:
        return -RECENT * self.look_back

    def seconds_sql(self, column: str) -> str:
        return f"(epoch({column}) - {self.start.replace(tzinfo=UTC).timestamp()!r}::DOUBLE)"

    def slice_sql(self, column: str) -> str:
        return f"floor({self.seconds_sql(column)} / {self.width!r}::DOUBLE)::BIGINT"

    def at(self, seconds: float) -> str:
        return f"{self.start + timedelta(seconds=seconds):%H:%M:%S}"


def clock(telemetry: Telemetry) -> Clock:
    window = telemetry.window
    return Clock(window.start, max((window.end - window.start).total_seconds(), 1.0))
