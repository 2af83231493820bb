"""Shifts of a single series."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_svc.analysis.clock import Clock
from evidence_svc.analysis.observation import Curve
from evidence_svc.analysis.onset import onset_of
from evidence_svc.analysis.shift import shift as measure
from tests.support.simulation import START

rise = partial(measure, clock=Clock(START, 180))
fall = partial(rise, direction=-1)
values = st.lists(st.floats(0.001, 1e6), min_size=1, max_size=20)


def series(baseline, incident):
    """Three samples to a window, the first just after its start."""
    return [((index - len(baseline)) * 60 + 30, value) for index, value in enumerate([*baseline, *incident])]


def test_a_step_is_measured_between_its_two_levels():
    shift = rise(series([10] * 12, [50, 52, 51]))
    assert (shift.before, shift.during, shift.clarity) == (10, 51, 1)


def test_a_level_reached_before_the_incident_is_drift():
    assert rise(series([10] * 20 + [50, 50], [50, 52, 51])).effect == 0


def test_a_rise_counts_from_a_level_that_had_drifted_down():
    assert rise(series([50] * 20 + [5, 5], [45, 45, 45])).before == 5


def test_a_fault_that_reaches_into_the_last_baseline_sample_still_shows():
    assert rise(series([10] * 6 + [50], [50, 52, 51])).effect > 1.5


def test_a_level_that_the_baseline_often_reaches_is_noise():
    assert rise(series([10, 10, 50] * 6 + [10, 10], [50, 50, 50])).effect == 0


@pytest.mark.parametrize("points", [series([1, 2], []), series([], [1, 2])])
def test_one_side_alone_gives_no_shift(points):
    assert rise(points) is None


@settings(derandomize=True, deadline=None)
@given(values, values, st.sampled_from([2.0**-10, 2.0**20]), st.sampled_from([rise, fall]))
def test_units_do_not_matter(baseline, incident, factor, move):
    points = series(baseline, incident)
    scaled = move([(time, value * factor) for time, value in points])
    assert scaled.effect == pytest.approx(move(points).effect, abs=1e-9)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=20), st.sampled_from([rise, fall]))
def test_any_numbers_give_a_bounded_shift(numbers, move):
    shift = move(series(numbers[:-1], numbers[-1:]))
    assert 0 <= shift.size < 1
    assert 0 <= shift.clarity <= 1


@pytest.mark.parametrize(
    ("baseline", "incident", "onset"),
    [([1] * 9, [9, 9, 9], 30), ([1] * 8 + [9], [9, 9, 1], -30), ([1] * 9, [9, 1, 1, 9, 9, 9], 30)],
)
def test_the_onset_is_the_first_change_that_counts(baseline, incident, onset):
    assert onset_of(Curve("", series(baseline, incident), 1, 9)) == onset
