"""Reads the times in log lines, as microseconds since the epoch."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property, lru_cache

from dateutil import parser, tz

from evidence_svc.sources.files.zones import AMBIGUOUS, OFFSETS

SECOND = 10**6
DAY = 86400 * SECOND
NUMERIC_DATE = re.compile(r"(?<![\d./-])(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)(?=[T ,_-]{1,2}\d\d?:\d\d)")
_EPOCH = datetime.fromtimestamp(0, UTC)
_CLOCK = re.compile(r"(?<![\d+])(\d\d?):([0-5]\d)(?::([0-6]\d)(?:[.,:](\d{1,6})\d*)?)?")
_COMPACT = re.compile(r"\d{8}T\d{6}")
_NUMBER = re.compile(r"(\d{9,19})(?:\.(\d*))?")
# The places of the year, the month and the day.
_ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}
_TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^([^:]*\d)(?:[:_-]| - |,? @ )(?=\d\d?:00)", r"\1 "),
        (r"^(\d\d)(\d\d) ", r"\1/\2 "),  # klog
        (r"^(\d{6}) ", r"20\1 "),  # MySQL before 5.7
        (
            r"(:00(?: [AP]M)? ?)(?:UTC|GMT)?([+-]\d\d:?\d\d) (?!\d{4}$).*",
            r"\1\2",
        ),  # Go and JavaScript add the zone's name.
        (r"(?:UTC|GMT)(?=[+-])", ""),
    ]
]


class Clock:
    """The clock of one file. What its times leave out is taken from `near`, a time in UTC, and `zone`."""

    def __init__(
        self, zone: str, near: datetime, time_format: str, texts: Callable[[], Iterable[str]], doubts: set[str]
    ) -> None:
        """`texts` gives the whole file, should the order of its dates need settling."""
        self._zone, self._near, self._format = zone, near.replace(tzinfo=UTC), time_format
        self._texts, self._doubts = texts, doubts
        self._hours: dict[tuple[str, str], int | None] = {}

    def read(self, value: object) -> int | None:
        text = str(value)
        if len(text) > 80:
            return None
        if self._format and (hinted := self._as_hinted(text)) is not None:
            return hinted
        clock = _CLOCK.search(text)
        if clock is None:
            return _parsed(text, self._zone, self._near) if _COMPACT.match(text) else _from_epoch(text)
        # Lines of one hour share all but their minutes and seconds, so the rest is worked out once.
        key = text[: clock.end(1)], text[clock.end() :]
        if key not in self._hours:
            self._hours[key] = self._hour(f"{key[0]}:00{key[1]}".strip())
        if (hour := self._hours[key]) is None:
            return None
        _, minutes, seconds, fraction = clock.groups("0")
        return hour + (int(minutes) * 60 + int(seconds)) * SECOND + int(fraction.ljust(6, "0"))

    def read_undated(self, clock: str, near: int | None) -> int | None:
        """The time of day that is nearest to `near`, or else to the incident."""
        if near is None:
            self._doubts.add("its times have no date: the incident's is assumed")
            near = _microseconds(self._near)
        time = self.read(f"{_EPOCH + timedelta(microseconds=near):%Y-%m-%d} {clock}")
        return None if time is None else time + round((near - time) / DAY) * DAY

    def _hour(self, text: str) -> int | None:
        if len(self._hours) > 10**5:
            self._hours.clear()
        if name := next((name for name in AMBIGUOUS if name in text), None):
            self._doubts.add(f"the zone {name} is ambiguous: it was read as the timezone, {self._zone}")
        if numbers := NUMERIC_DATE.match(text):
            if not (day := _date(numbers.groups(), self._order)):
                return None
            text = f"{day}{text[numbers.end() :]}"
        return _parsed(text, self._zone, self._near)

    @cached_property
    def _order(self) -> str:
        """The order under which most dates exist, and they come nearest to the incident."""
        written = {numbers for text in self._texts() for numbers in NUMERIC_DATE.findall(text)}
        dates = {order: [day for numbers in written if (day := _date(numbers, order))] for order in _ORDERS}
        most = max(map(len, dates.values()))
        fitting = [order for order in _ORDERS if len(dates[order]) >= 0.9 * most]
        best = min(fitting, key=lambda order: min((abs(day - self._near.date()) for day in dates[order]), default=0))
        if any(set(dates[order]) != set(dates[best]) for order in fitting):
            self._doubts.add(f"its dates are ambiguous: took {best}, which fits the window best")
        return best

    def _as_hinted(self, text: str) -> int | None:
        has_year = re.search("%[Yy]", self._format)
        years = [""] if has_year else [f"{self._near.year + step} " for step in (0, -1, 1)]
        times = []
        for year in years:
            with suppress(ValueError, OverflowError):
                # Python reads a fraction of six digits at most.
                short = re.sub(r"([.,]\d{6})\d+", r"\1", text)
                time = datetime.strptime(year + short, "%Y " * bool(year) + self._format)  # noqa: DTZ007
                times.append(time.replace(tzinfo=time.tzinfo or _zone(self._zone)))
        return _nearest(times, self._near)


def _date(numbers: tuple[str, ...], order: str) -> date | None:
    year, month, day = (numbers[place] for place in _ORDERS[order])
    try:
        return date(int(year.rjust(4, "0")) + 2000 * (len(year) == 2), int(month), int(day)) if year[1:] else None
    except ValueError:
        return None


def _from_epoch(text: str) -> int | None:
    """The size of the number tells seconds from milliseconds, microseconds and nanoseconds."""
    number = _NUMBER.fullmatch(text)
    if not number or number[1][0] == "0":
        return None
    digits = len(number[1]) - 3 * ((len(number[1]) - 9) // 3) + 6
    return int((number[1] + (number[2] or "")).ljust(digits, "0")[:digits])


@lru_cache(maxsize=4096)
def _parsed(text: str, zone: str, near: datetime) -> int | None:
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    if region := re.search(r" ([A-Z][a-z]+/[\w/]+)$", text):
        text, zone = text[: region.start()], region[1]
    if re.match(r"\D*\d\d?:00", text):  # A time of day alone.
        return None

    def zone_of(name: str | None, offset: int | None) -> tzinfo | int | None:
        return _zone(OFFSETS.get(name or "", zone)) if offset is None else offset

    times = []
    for step in (0,) if re.search(r"(?<![+-])\d{4}|-\d{4} ", text) else (0, -1, 1):
        with suppress(ValueError, OverflowError):
            default = datetime(near.year + step, 1, 1)  # noqa: DTZ001
            times.append(parser.parse(text, default=default, tzinfos=zone_of).astimezone(UTC))
    return _nearest(times, near)


def _zone(zone: str) -> tzinfo:
    return (datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else tz.gettz(zone)) or UTC


def _nearest(times: list[datetime], near: datetime) -> int | None:
    return _microseconds(min(times, key=lambda time: abs(time - near))) if times else None


def _microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)
