"""Runs the commands of docs/guide.md. The model is scripted, and kubectl prints a made-up cluster."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rootward_app.cli.main import application
from tests.conftest import PROJECT
from tests.support.chat_server import ChatServer, nine_calls
from tests.support.command import Shell
from tests.support.library_cluster import Library
from tests.support.library_faults import FAULTS
from tests.support.postgres import free_port
from tests.support.programs import require_program

SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", (PROJECT / "docs/guide.md").read_text(), re.M | re.S))


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(PROJECT / "examples")
    monkeypatch.chdir(tmp_path)


def code(section, language, replacements):
    text = "".join(re.findall(f"```{language}\n(.*?)```", SECTIONS[section], re.S)).replace("\\\n", "")
    for written, here in replacements.items():
        text = text.replace(written, here)
    return text


def commands(section, replacements=None):
    return code(section, "sh", replacements or {}).splitlines()


def run(line):
    """`rootward` runs in this process, since its start takes most of a command's time."""
    if not line.startswith("rootward "):
        return subprocess.check_output(["sh", "-c", line], text=True)
    words = shlex.split(line.partition(" > ")[0])[1:]
    result = CliRunner().invoke(application(words), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_folder_is_investigated_and_its_verdict_read():
    inspection, report = map(run, commands("Investigate a folder"))
    assert "catalog" in inspection
    assert report.startswith("CHANGE REQUESTED: the cause is in catalog")
    case = re.search(r"Case: (\w+)", report)[1]
    evidence, answer, page, review = map(run, commands("Read a verdict", {"$CASE": case}))
    assert "catalog" in evidence
    assert "catalog" in answer
    assert "<svg" in page
    assert "confirmed" in review.lower()


def test_a_cluster_is_investigated(tmp_path):
    inject, _, _ = FAULTS["missing_secret"]
    inject(cluster := Library())
    (tmp_path / "printed").write_text(json.dumps({"kind": "List", "items": cluster.items()}))
    *_, report = map(run, commands("Investigate a cluster", {"kubectl": "kubectl() { cat printed; }; kubectl"}))
    assert report.startswith("CHANGE REQUESTED")
    assert "Secret" in report


def test_a_model_is_added_and_its_cost_watched():
    with ChatServer(nine_calls()).listening() as chat:
        (report,) = map(run, commands("Add a model", {"$MODEL_URL": chat.flags[-1], "$MODEL": "gpt-4o"}))
    assert (report.split(":")[0], chat.script) == ("CHANGE REQUESTED", [])
    _, capped, costs = map(run, commands("Watch the cost"))
    assert "gpt-4o" in costs
    shown = re.search(r"```text\n(.*?)```", (PROJECT / "README.md").read_text(), re.S)[1]
    for piece in shown.split("…"):
        assert " ".join(piece.split()) in " ".join(capped.split()), "The README shows another verdict than the demo's."


def test_a_server_takes_an_alert_and_a_program(tmp_path):
    require_program("curl")
    ports = {"8080": str(free_port()), "localhost:9090": f"127.0.0.1:{free_port()}"}
    serve, send, _ = commands("Investigate an alert", ports)
    with Shell(tmp_path).serving(*serve.split()[2:]) as (address, _):
        (case,) = json.loads(run(send))["case_ids"]
        server = {"127.0.0.1:50051": address}
        assert case in run(commands("Investigate an alert", server)[-1])
        program = code("Call it from a program", "python", server)
        assert "orders" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_the_commit_that_broke_a_test_is_found(tmp_path):
    build, test, investigate = commands("Find the commit that broke a test", {"python": sys.executable})
    run(build)
    (tmp_path / "broken/incident.toml").unlink()
    run(test)
    report = run(investigate.replace('"$(cat test.log)"', shlex.quote((tmp_path / "test.log").read_text())))
    assert report.startswith("CHANGE REQUESTED")
    assert "invoicing/money.py" in report
