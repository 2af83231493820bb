"""Times as people type them. Whatever could mean two moments is refused."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

EXAMPLE = "Write it like 2026-03-05T14:00:00Z."
EPOCH_UNITS_BY_DIGITS = {10: 1, 13: 10**3, 16: 10**6, 19: 10**9}


def parse_time(spelling: str, zone: tzinfo) -> datetime:
    """`zone` is for a time that names none. The ValueError's text continues a sentence about the spelling."""
    if (epoch := re.fullmatch(r"(\d+)(\.\d+)?", spelling)) and len(epoch[1]) in EPOCH_UNITS_BY_DIGITS:
        return datetime.fromtimestamp(float(spelling) / EPOCH_UNITS_BY_DIGITS[len(epoch[1])], UTC)
    moment = _calendar_time(spelling)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError(f"falls in a change of the clocks in {zone}. Add its offset, such as +01:00.")
    try:
        return moment.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"is out of range. {EXAMPLE}") from error


def _calendar_time(spelling: str) -> datetime:
    # The parser reads UTC+8 as POSIX does: eight hours behind.
    text = re.sub(r"\s*(UTC|GMT)(?=[+-])", " ", spelling.upper())
    year_first = re.match(r"\d{4}", text) is not None
    try:
        # Whatever the text leaves out is taken from the default, so two defaults expose it.
        usual = _parsed(text, default="2000-01-01T00:00", day_first=False)
        other_default = _parsed(text, default="2004-03-03T01:00", day_first=False)
        other_order = _parsed(text, default="2000-01-01T00:00", day_first=not year_first)
    except (parser.ParserError, OverflowError) as error:
        raise ValueError(f"is not a time. {EXAMPLE}") from error
    if usual.replace(tzinfo=None) != other_default.replace(tzinfo=None) or not re.search(r"\d{4}", text):
        raise ValueError(f"needs a full date and a time of day. {EXAMPLE}")
    if usual.date() != other_order.date():
        raise ValueError(f"could be {usual:%B %d} or {other_order:%B %d}. {EXAMPLE}")
    return usual


def _parsed(text: str, *, default: str, day_first: bool) -> datetime:
    return parser.parse(text, default=datetime.fromisoformat(default), dayfirst=day_first, tzinfos=_named_zone)


def _named_zone(name: str | None, offset_seconds: int | None) -> tzinfo | None:
    if offset_seconds is not None:
        return timezone(timedelta(seconds=offset_seconds))
    if name:
        raise ValueError(f"names the zone {name}, and such abbreviations are not unique. Give an offset, like +01:00.")
    return None
