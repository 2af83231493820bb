"""A commit lands just before an incident. Its diff, not its time, decides whether it is blamed."""

import pytest

from tests.support.command import INCIDENT, Shell
from tests.support.folders import EPOCH, write_files
from tests.support.repositories import commit, git

FAILURE = "handshake failed: certificate has expired"
DEPLOYS = {
    "unrelated": ({"mail/footer.py": 'FOOTER = "Kind regards"\n'}, False),
    "guilty": ({"mail/tls.py": 'certificate = load("expired.pem")\n'}, True),
}


@pytest.mark.parametrize(("change", "blamed"), DEPLOYS.values(), ids=DEPLOYS)
def test_a_deploy_just_before_a_certificate_expires(tmp_path, change, blamed):
    repo = tmp_path / "repo"
    repo.mkdir()
    git(repo, "init")
    commit(repo, "Begin", {"mail/footer.py": 'FOOTER = "Regards"\n', "mail/tls.py": "pass\n"}, EPOCH - 10**6)
    deploy = commit(repo, "Update mail", change, EPOCH - 60)[:7]
    lines = [
        f"{EPOCH + second},{name},{f'ERROR,{FAILURE}' if name == 'mail' and second >= 0 else 'INFO,done'}"
        for second in range(-900, 300, 5)
        for name in ("mail", "web")
    ]
    files = {"incident.toml": f'{INCIDENT}repo = "../repo"', "logs.csv": "\n".join(["time,service,level,msg", *lines])}
    write_files(tmp_path / "case", files)
    case = Shell(tmp_path).json("run", "case", "--data-dir", "data")

    assert case["diagnosis"]["suspects"][0]["component"] == "mail"
    [diff] = [each for each in case["evidence"] if each["provenance"]["tool"] == "git_diff"]
    assert deploy in diff["provenance"]["arguments"]
    [finding] = [each for each in case["hypotheses"][0]["brief"]["findings"] if diff["id"] in each["evidence_refs"]]
    assert finding["direction"].endswith("SUPPORTS" if blamed else "NEUTRAL")
    assert blamed or diff["id"] not in case["diagnosis"]["countercheck"]["evidence_refs"]
    assert blamed or deploy not in case["diagnosis"]["root_cause"]
