"""The stretch of time that is asked of a live source: the window, and a baseline before it."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evidence_svc.sources.source import UnusableEvidenceError
from evidence_svc.store.window import Window

BASELINE_WINDOWS = 3
SHORTEST_BASELINE_SECONDS = 300
POINTS_IN_WINDOW = 60
MOST_POINTS = 600
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Period:
    """In epoch seconds. `settled` is true once no more data can arrive for it."""

    first: float
    start: float
    end: float
    settled: bool

    @property
    def step(self) -> float:
        return round(max((self.end - self.start) / POINTS_IN_WINDOW, (self.end - self.first) / MOST_POINTS), 3)

    def part(self, name: str) -> tuple[float, float]:
        """The ends of "window" or of "baseline"."""
        return (self.start, self.end) if name == "window" else (self.first, self.start)

    def __str__(self) -> str:
        return f"from {written(self.first, 'seconds')} to {written(self.end, 'seconds')}"


def period_of(window: Window, settle_seconds: float) -> Period:
    now = time.time()
    start, end = (max(0.0, each.replace(tzinfo=UTC).timestamp()) for each in (window.start, window.end))
    if start >= now:
        raise UnusableEvidenceError("The window starts in the future. Check its times and their zone.")
    baseline = max(SHORTEST_BASELINE_SECONDS, BASELINE_WINDOWS * (min(end, now) - start))
    return Period(round(max(0.0, start - baseline), 3), start, round(min(end, now), 3), end + settle_seconds <= now)


def written(seconds: float, precision: str = "microseconds") -> str:
    return (_EPOCH + timedelta(seconds=seconds)).isoformat(timespec=precision).replace("+00:00", "Z")
