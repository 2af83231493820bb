import random
from dataclasses import replace

import pytest

from rootward.common.v1.usage_pb2 import Usage
from rootward.errors import CallerError
from rootward_app.evaluation.comparison import compare
from rootward_app.evaluation.intervals import difference_interval, ratio_interval, share_interval
from rootward_app.evaluation.runs import Run, as_json, read_run
from rootward_app.evaluation.scoring import Score, tally
from rootward_app.report.output import json_text


def case(number, rank=1, tokens=100, **changes):
    usage = Usage(calls=1, input_tokens=tokens, cost_usd=tokens / 1000, known_cost_usd=tokens / 1000)
    score = Score(f"shop-{number}", "c1", "closed", ["db"], True, True, rank, True, "", 1.0, usage, {"framing": usage})
    return replace(score, **changes)


def run(cases, **policy):
    return Run(1, ["analyst:rules"], {"credit": 12, **policy}, None, cases)


@pytest.mark.parametrize(
    ("count", "among", "interval"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (29, 29, (0.8830, 1))]
)
def test_wilson_intervals(count, among, interval):
    assert share_interval(count, among) == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize(("pairs", "up", "down"), [(20, 0.05, 0.05), (81, 0.10, 0.02), (200, 0.3, 0.2)])
def test_the_interval_of_a_difference_holds_the_truth_about_95_times_in_100(pairs, up, down):
    chance = random.Random(1)
    samples = (chance.choices("+-=", (up, down, 1 - up - down), k=pairs) for _ in range(2000))
    intervals = [difference_interval(sample.count("+"), sample.count("-"), pairs) for sample in samples]
    assert 0.935 < sum(low <= up - down <= high for low, high in intervals) / 2000 < 1


def test_a_ratio_is_resampled_by_pairs_and_only_from_enough_of_them():
    halved = [(size, size / 2) for size in range(1, 41)]
    assert ratio_interval(halved) == (0.5, 0.5)
    assert ratio_interval(halved[:9]) is None
    # The mean of forty coin tosses has a standard error of 0.079.
    assert ratio_interval([(1, toss % 2) for toss in range(40)]) == pytest.approx((0.345, 0.655), abs=0.03)


def test_runs_are_compared_on_the_incidents_that_both_hold():
    baseline = run([case(1), case(2, rank=2), case(3, rank=None), case(4, tokens=9999)], lean_protocol=0)
    candidate = run([case(3, tokens=50), case(2, tokens=50), case(1, rank=3, tokens=50), case(5)], lean_protocol=2)
    comparison = compare(baseline, candidate)
    top_1 = comparison.shares["top_1"]
    assert (comparison.cases, comparison.unpaired) == (3, ["shop-4", "shop-5"])
    assert comparison.settings == {"lean_protocol": (0, 2)}
    assert (top_1.baseline, top_1.candidate, top_1.gained, top_1.lost) == (1, 2, ["shop-2", "shop-3"], ["shop-1"])
    assert comparison.amounts["input_tokens"].ratio == comparison.amounts["cost_usd"].ratio == 0.5
    with pytest.raises(CallerError, match="no incident in common"):
        compare(baseline, run([case(9)]))


def test_an_unknown_cost_is_no_saving():
    cost = compare(run([case(1)]), run([case(1, usage=Usage(unknown_cost_attempts=1))])).amounts["cost_usd"]
    assert (cost.baseline, cost.candidate, cost.ratio) == (0.1, None, None)


def test_where_nothing_was_wrong_only_acceptance_counts_and_it_counts_as_wrong():
    healthy = [case(2, rank=None, faulty=False), case(3, rank=None, faulty=False, accepted=False)]
    shares = tally([case(1), *healthy]).shares()
    assert shares == {
        "top_1": (1, 1),
        "top_3": (1, 1),
        "mechanism": (0, 0),
        "accepted": (2, 3),
        "wrong_yet_accepted": (1, 3),
    }


def test_a_saved_run_reads_back_the_same_and_other_files_are_refused(tmp_path):
    saved, path = run([case(1), case(2, rank=None)]), tmp_path / "run.json"
    text = json_text(as_json(saved))
    path.write_text(text)
    assert read_run(path) == saved
    for other in ("", "[]", text.replace('"format": 1', '"format": 2'), text.replace('"calls": "1"', '"calls": "x"')):
        path.write_text(other)
        with pytest.raises(CallerError, match="is not a run saved by"):
            read_run(path)
