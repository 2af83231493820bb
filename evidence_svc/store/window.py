"""The incident window: rows before it are the baseline."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Window:
    """Both ends are in UTC and carry no zone, like every time in the tables."""

    start: datetime
    end: datetime
    complaint: str = ""  # the incident's title and description
    found: bool = False  # from the data, since the incident gave no start
    end_found: bool = False  # the incident gave a start alone


@dataclass(frozen=True)
class Bounds:
    """As much of a window as the incident states."""

    start: datetime | None = None
    end: datetime | None = None
    complaint: str = ""

    def as_window(self, otherwise: datetime) -> Window:
        """Fill in what is missing, to have a date near which to read times that lack a year."""
        end = self.end or self.start or otherwise
        return Window(self.start or end, end, self.complaint)
