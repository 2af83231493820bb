"""The incident window: rows before it are the baseline."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Window:
    """Both ends are in UTC and carry no zone, like every time in the tables."""

    start: datetime
    end: datetime
    complaint: str = ""  # the incident's title and description
