"""Floors on the labelled incidents, so that accuracy cannot slip unnoticed. Larger sets are sampled, to save time."""

import json
import shutil

import pytest

from tests.support.command import Shell

# Which cases are run, and the least that they must reach. None may be wrong yet accepted.
FLOORS = {
    "stack-incidents": (slice(None), {"top_1": 14, "mechanism": 13, "accepted": 13}),
    "incidents": (slice(None, None, 5), {"top_1": 16, "accepted": 11}),
    "sockshop-incidents": (slice(None, None, 6), {"top_1": 8}),
    "kubernetes-incidents": (slice(None, None, 5), {"top_1": 15, "mechanism": 15, "accepted": 14}),
}


@pytest.mark.parametrize("name", FLOORS)
def test_each_set_keeps_its_floor_and_replays(incidents, tmp_path, name):
    source, (sample, floor) = incidents.parent / name, FLOORS[name]
    if not source.exists():
        pytest.skip(f"no {name} beside ROOTWARD_INCIDENTS")
    labels = dict(list(json.loads((source / "labels.json").read_text()).items())[sample])
    for case in labels:
        shutil.copytree(source / case, tmp_path / "cases" / case)
    (tmp_path / "cases" / "labels.json").write_text(json.dumps(labels))

    results = Shell(tmp_path).json("eval", "cases", "--replay")

    total = results["total"]
    assert {measure: total[measure] for measure, least in floor.items() if total[measure] < least} == {}
    assert (total["wrong_yet_accepted"], results["replayed"]) == (0, len(labels))
    quiet = [case for case in results["cases"] if labels[case["name"]]["component"] is None]
    assert all(case["root_cause"].startswith("Nothing was found") for case in quiet)
