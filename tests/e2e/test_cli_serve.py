"""`rootward serve`, and the commands that are its clients."""

import threading
from collections import Counter
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import chat_server as says
from tests.support.chat_server import ChatServer, nine_calls, one_test
from tests.support.command import Shell, write_case


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_case(folder / "case")
    return Shell(folder)


@pytest.fixture(scope="module")
def model():
    with ChatServer([]).listening() as model:
        yield model


@pytest.fixture(scope="module")
def addresses(shell, model):
    with shell.serving(*model.flags) as addresses:
        yield addresses


@pytest.fixture
def at(addresses):
    return "--server", addresses[0]


def scrape(url):
    totals = Counter()
    with build_opener(ProxyHandler({})).open(url) as page:
        for family in text_string_to_metric_families(page.read().decode()):
            for sample in family.samples:
                totals[sample.name, sample.labels.get("kind")] += sample.value
    return totals


def test_the_scrape_the_case_and_the_provider_agree(shell, model, addresses, at):
    model.script, model.answered = nine_calls(), []
    before = scrape(addresses[1])
    usage = shell.json("run", "case", *at)["usage"]
    grown = scrape(addresses[1]) - before
    tokens = {kind: count for (name, kind), count in grown.items() if name == "rootward_llm_tokens_total"}
    assert int(usage["calls"]) == grown["rootward_llm_calls_total", None] == len(model.answered) == 9
    assert [int(usage[f"{kind}_tokens"]) for kind in ("input", "cached_input", "output")] == [9000, 3600, 900]
    assert tokens == {"fresh": 5400, "cached": 3600, "output": 900}
    # 600 fresh, 400 cached and 100 output tokens a call, at 2.50, 1.25 and 10 USD a million.
    assert usage["cost_usd"] == 0.027 == round(grown["rootward_llm_cost_usd_total", None], 12)


def test_a_case_is_reviewed_reopened_handed_over_and_closed(shell, model, at):
    model.script = [*nine_calls(adequate=False), says.full_turn(says.REJECT), says.diagnosis("H2", "H3")]
    case_id = shell.json("run", "case", *at)["id"]
    assert case_id in shell.run("review", *at).stdout
    shown = shell.run("review", case_id, *at)
    assert shown.stdout.startswith("NEEDS REVIEW") and "rootward run CASE_DIR --server" in shown.stderr
    assert "has no change request" in shell.refusal("change-request", case_id, *at)

    shell.run("review", case_id, "--reopen", "--note", "Load was flat.", "--add", "web", "--component", "web", *at)
    case = shell.json("resume", case_id, *at)
    assert case["state"] == "CASE_STATE_CHANGE_REQUESTED"
    assert (case["hypotheses"][2]["component"], len(case["earlier_diagnoses"])) == ("web", 1)
    change = shell.run("change-request", case_id, *at).stdout
    assert change.startswith("# Give db more CPU\n") and "peak" in change

    assert "Load was flat." in shell.run("show", case_id, "--evidence", "e5", *at).stdout
    assert '"db is at fault."' in shell.run("show", case_id, "--turn", "1", *at).stdout
    assert shell.json("review", case_id, "--close", "--note", "Done.", *at)["closing_note"] == "Done."
    assert shell.run("show", case_id, "--format", "markdown", *at).stdout.startswith("# CLOSED")


def test_a_person_steers_a_running_case_and_cancels_it(shell, model, at):
    model.script, model.holding = [says.framing("db"), gate := threading.Event()], threading.Event()
    with shell.started("run", "case", *at) as running:
        assert model.holding.wait(60)
        case_id = shell.json("list", "--state", "investigating", *at)["cases"][0]["id"]
        assert "Added H2" in shell.run("add-hypothesis", case_id, "The disk is full.", *at).stdout
        assert "Added E2" in shell.run("add-fact", case_id, "Nobody deployed.", *at).stdout
        shell.run("cancel", case_id, "--reason", "False alarm.", *at)
        report, _ = running.communicate(timeout=60)
        gate.set()
    assert running.returncode == 4
    assert report.startswith("CANCELLED") and "False alarm." in report and "The disk is full." in report


def test_an_outside_responder_answers_a_waiting_case(shell, model, at):
    model.script = one_test("failover")
    (shell.folder / "outside.toml").write_text("external_tests = true")
    case = shell.json("run", "case", "--policy", "outside.toml", *at)
    assert case["state"] == "CASE_STATE_WAITING"
    assert "Watch the CPU." in shell.run("test-result", case["id"], *at).stdout
    assert "now evidence E2" in shell.run("test-result", case["id"], "--output", "CPU fell.", *at).stdout
    assert shell.json("resume", case["id"], *at)["state"] == "CASE_STATE_CHANGE_REQUESTED"
    assert "changes nothing" in shell.run("test-result", case["id"], "t1", "--output", "No.", *at).stdout


def test_a_runner_of_its_own_runs_only_what_its_file_lists(shell, model, at):
    model.script = one_test("greet")
    (shell.folder / "offer.toml").write_text('[tests]\ngreet = "Says hello."')
    listed = '[tests.{}]\ndescription = "Says hello."\ncommand = ["echo", "hello"]'
    (shell.folder / "other.toml").write_text(listed.format("other"))
    (shell.folder / "tests.toml").write_text(listed.format("greet"))
    case_id = shell.json("run", "case", "--policy", "offer.toml", *at)["id"]
    assert shell.run("runner", "--tests", "other.toml", "--once", *at).stderr == ""
    assert "greet: exit code 0" in shell.run("runner", "--tests", "tests.toml", "--once", *at).stderr
    assert shell.json("resume", case_id, *at)["state"] == "CASE_STATE_CHANGE_REQUESTED"


def test_a_healthy_server_passes_the_doctor(shell, at):
    assert "FAILED" not in shell.run("doctor", *at).stdout


def test_a_port_in_use_is_refused(shell, at):
    assert "Cannot listen on" in shell.refusal("serve", "consolidator", "--port", at[1].rpartition(":")[2])


def test_four_processes_do_the_work_of_one(shell):
    assert "--gateway" in shell.refusal("serve", "scheduler")
    with ExitStack() as servers:
        targets = {
            f"ROOTWARD_{name.upper()}": servers.enter_context(shell.serving(name, "--data-dir", name))[0]
            for name in ("gateway", "consolidator", "evidence")
        }
        address, _ = servers.enter_context(shell.serving("scheduler", "--data-dir", "scheduler", **targets))
        assert shell.json("run", "case", "--server", address)["diagnosis"]["suspects"][0]["component"] == "db"
