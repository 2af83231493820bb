from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.zones import parse_zone
from rootward_app.inputs.times import parse_time

MOMENT = datetime(2024, 3, 5, 14, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("spelling", "zone"),
    [
        ("2024-03-05T14:00:00Z", "+08:00"),
        ("2024-03-05t14:00:00z", "+08:00"),
        ("2024-03-05 14:00", ""),
        ("2024-03-05 14:00:00 UTC", "+08:00"),
        ("2024-03-05 14:00:00 utc", "+08:00"),
        ("2024-03-05 22:00:00 UTC+8", ""),
        ("2024-03-05 22:00:00", "utc+8"),
        ("2024-03-05 08:30", "-0530"),
        ("2024-03-05 15:00", "europe/berlin"),
        ("2024-03-05 15:00:00 +0100 (CET)", ""),
        ("2024/03/05 2:00 PM", ""),
        ("5 March 2024 14:00", ""),
        ("Tue, 05 Mar 2024 14:00:00 GMT", "+08:00"),
        ("20240305T140000Z", ""),
        ("1709647200", "+08:00"),
        ("1709647200000", ""),
    ],
)
def test_spellings_of_one_moment(spelling, zone):
    assert parse_time(spelling, parse_zone(zone)) == MOMENT


@pytest.mark.parametrize(
    ("spelling", "complaint"),
    [
        ("03/05/2024 14:00", "could be March 05 or May 03"),
        ("2024-03-05", "needs a full date and a time of day"),
        ("14:00", "needs a full date"),
        ("24-03-05 14:00", "needs a full date"),
        ("2024-03-05 14:00 CST", "names the zone CST"),
        ("2024-10-27 02:30", "change of the clocks"),
        ("2024-03-31 02:30", "change of the clocks"),
        ("2024-02-30 14:00", "is not a time"),
        ("yesterday", "is not a time"),
    ],
)
def test_what_could_mean_two_moments_or_none_is_refused(spelling, complaint):
    with pytest.raises(ValueError, match=complaint):
        parse_time(spelling, parse_zone("Europe/Berlin"))


def test_a_day_above_twelve_settles_the_order():
    assert parse_time("25.03.2024 14:00", UTC) == parse_time("03/25/2024 14:00", UTC) == MOMENT.replace(day=25)


@given(st.integers(0, 4 * 10**9), st.integers(-12 * 4, 14 * 4))
def test_an_iso_time_is_read_exactly_whatever_the_default_zone(seconds, quarter_hours):
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarter_hours)))
    assert parse_time(moment.isoformat(), parse_zone("Asia/Tokyo")) == moment
