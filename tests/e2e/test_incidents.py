"""One recorded incident of each family, from the files to an outcome that replays."""

import json
import shutil

import pytest

from tests.conftest import PROJECT
from tests.support.command import Shell


def test_the_first_incident_of_each_family_reaches_an_outcome(incidents, tmp_path):
    policy = PROJECT / "config/investigation.lean.toml"
    results = Shell(tmp_path).json("eval", incidents, "--only", "-01", "--policy", policy, "--replay")
    assert results["replayed"] == len(results["families"]) == len(list(incidents.glob("*-01")))
    assert all(case["suspects"] for case in results["cases"])
    assert results["total"]["top_3"] > results["total"]["cases"] / 2


def test_kubernetes_snapshots_keep_their_floor(incidents, tmp_path):
    """Every fifth case, for the time that all would take."""
    source = incidents.parent / "kubernetes-incidents"
    if not source.exists():
        pytest.skip("no labelled Kubernetes incidents beside ROOTWARD_INCIDENTS")
    labels = dict(list(json.loads((source / "labels.json").read_text()).items())[::5])
    for name in labels:
        shutil.copytree(source / name, tmp_path / "cases" / name)
    (tmp_path / "cases" / "labels.json").write_text(json.dumps(labels))
    total = Shell(tmp_path).json("eval", "cases")["total"]
    assert total["top_1"] == total["mechanism"] == len(labels)
    assert total["accepted"] >= 0.9 * len(labels)
    assert total["wrong_yet_accepted"] == 0
