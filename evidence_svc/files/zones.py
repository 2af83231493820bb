"""Time zones as people write them."""

import re
from zoneinfo import available_timezones

from rootward.errors import CallerError


def checked_zone(timezone: str, field: str) -> str:
    """Return `+HH:MM` or an IANA name."""
    spelt = timezone.strip().upper()
    if spelt in ("", "Z", "UTC", "GMT"):
        return "+00:00"
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([+-])(0?\d|1[0-4]):?([0-5]\d)?", spelt):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    for name in available_timezones():
        if name.upper() == spelt:
            return name
    raise CallerError(f"The timezone {timezone!r} is unknown. Write it like +08:00 or Europe/Berlin.", field=field)
