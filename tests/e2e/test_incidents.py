"""One recorded incident of each family, from the files to an outcome that replays."""

from tests.conftest import PROJECT
from tests.support.command import Shell


def test_the_first_incident_of_each_family_reaches_an_outcome(incidents, tmp_path):
    policy = PROJECT / "config/investigation.lean.toml"
    results = Shell(tmp_path).json("eval", incidents, "--only", "-01", "--policy", policy, "--replay")
    assert results["replayed"] == len(results["families"]) == len(list(incidents.glob("*-01")))
    assert all(case["suspects"] for case in results["cases"])
    assert results["total"]["top_3"] > results["total"]["cases"] / 2
