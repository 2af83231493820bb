"""Time zones as people write them."""

import re
from zoneinfo import available_timezones

from rootward.errors import CallerError

# DuckDB knows few abbreviations, and takes some for another zone: its BST is in Bangladesh.
_ABBREVIATED = (
    "WET+00 WEST+01 CET+01 CEST+02 EET+02 EEST+03 MSK+03 SAST+02 HKT+08 SGT+08 JST+09 KST+09 AEST+10 AEDT+11 NZST+12 "
    "NZDT+13 BRT-03 EST-05 EDT-04 CDT-05 MST-07 MDT-06 PST-08 PDT-07"
)
OFFSETS = {each[:-3]: f"{each[-3:]}:00" for each in _ABBREVIATED.split()}
# Each is in common use for zones hours apart.
AMBIGUOUS = ("AST", "BST", "CST", "GST", "IST")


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
