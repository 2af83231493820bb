"""Time zones as telemetry writes them, and as DuckDB takes them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from rootward.errors import CallerError
from rootward.zones import parse_zone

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
    try:
        zone = parse_zone(timezone)
    except ValueError as error:
        raise CallerError(
            f"The timezone {timezone!r} is unknown. Write it like +08:00 or Europe/Berlin.", field=field
        ) from error
    if isinstance(zone, ZoneInfo):
        return zone.key
    offset = f"{datetime.now(zone):%z}"
    return f"{offset[:3]}:{offset[3:]}"
