"""Time zones as people type them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones


def parse_zone(spelling: str) -> tzinfo:
    """The ValueError's text continues a sentence about the spelling."""
    name = spelling.strip().upper()
    if name in ("", "Z", "UTC", "GMT"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([+-])(0?\d|1[0-4]):?([0-5]\d)?", name):
        distance = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-distance if offset[1] == "-" else distance)
    for known in available_timezones():
        if known.upper() == name:
            return ZoneInfo(known)
    raise ValueError("is no known zone. Write it like +08:00 or Europe/Berlin.")
