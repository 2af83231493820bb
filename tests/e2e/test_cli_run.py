"""`rootward run` and `resume`, with the services embedded."""

import re
import signal
import threading
import tomllib

import pytest

from tests.conftest import PROJECT
from tests.support.chat_server import ChatServer, nine_calls
from tests.support.command import INCIDENT, Shell, write_case
from tests.support.folders import write_files


@pytest.fixture
def shell(tmp_path):
    write_case(tmp_path / "case")
    return Shell(tmp_path)


def printed_command(stderr):
    return stderr.splitlines()[-1].split()[1:]


def test_the_demo_ends_in_a_change_request(shell):
    result = shell.run("run", PROJECT / "examples/shop/incident")
    assert result.stdout.startswith("CHANGE REQUESTED: the cause is in ")
    assert "rules and statistics, not a language model" in result.stdout
    assert "H1" in result.stderr


def test_help_loads_no_heavy_library(shell):
    imports = shell.run("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    packages = set(re.findall(r"\| +(\w+)", imports))
    assert "typer" in packages
    heavy = "aiohttp alembic anthropic duckdb google grpc jinja2 mcp openai pydantic rootward sqlalchemy temporalio"
    assert not packages.intersection(heavy.split())


def test_the_version_is_the_projects(shell):
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    assert shell.run("--version").stdout == f"rootward {project['version']}\n"


def test_inspect_follows_the_hints_and_says_what_it_could_not_use(shell):
    hint = '[[files]]\nmatch = "odd.csv"\ncomponent = "db"\ncolumns = { time = "wann", message = "was" }'
    files = {"incident.toml": INCIDENT + hint, "odd.csv": "wann,was\n2024-03-05T14:01:00Z,Oh\n", "empty.csv": ""}
    write_files(shell.folder / "case", files)
    printed = shell.run("inspect", "case", "--overview").stdout
    assert "metrics.csv: metrics, 360 rows" in printed
    assert "odd.csv: logs, 1 row" in printed
    assert "empty.csv: NOT USED" in printed
    assert not (shell.folder / ".rootward").exists()


@pytest.mark.parametrize(
    ("files", "words", "complaint"),
    [
        ({}, ["missing"], "missing does not exist"),
        ({}, ["case", "--title", b"caf\xe9"], "is not UTF-8"),
        ({"policy.toml": "credits = 3"}, ["case", "--policy", "policy.toml"], "unknown key 'credits'"),
        ({"policy.toml": "lean_protocol = 7"}, ["case", "--policy", "policy.toml"], "lean_protocol"),
        ({"empty/incident.toml": INCIDENT}, ["empty"], "no telemetry files"),
        ({"case/incident.toml": INCIDENT.replace("2024", "2025")}, ["case"], "2024-03-05"),
        ({}, ["case", "--model", "nonsense"], "nonsense"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_cause(shell, files, words, complaint):
    write_files(shell.folder, files)
    assert complaint in shell.refusal("run", *words)


def test_an_unreachable_model_pauses_the_case_and_the_printed_command_resumes_it(shell):
    model = ChatServer(nine_calls())
    paused = shell.run("run", "case", *model.flags, status=3)
    assert paused.stdout == "" and "PAUSED" in paused.stderr
    with model.listening():
        case = shell.json(*printed_command(paused.stderr))
    assert case["state"] == "CASE_STATE_CHANGE_REQUESTED"
    assert [turn["role"].removeprefix("ROLE_").lower() for turn in case["turns"]] == model.answered


@pytest.fixture
def interruptible():
    """A shell starts background jobs with SIGINT ignored, and their children would inherit that."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_leaves_the_case_resumable_and_no_answer_is_bought_twice(shell):
    script = nine_calls()
    script.insert(4, threading.Event())
    with ChatServer(script).listening() as model:
        with shell.started("run", "case", "--data-dir", "kept", *model.flags) as process:
            assert model.holding.wait(60)
            process.send_signal(signal.SIGINT)
            stdout, stderr = process.communicate(timeout=60)
        assert (process.returncode, stdout) == (130, "")
        assert "Traceback" not in stderr
        case = shell.json(*printed_command(stderr))
    assert (case["state"], len(case["turns"]), len(model.answered)) == ("CASE_STATE_CHANGE_REQUESTED", 9, 9)


def test_reading_creates_no_data_folder(shell):
    assert shell.json("list") == {"cases": []}
    assert not (shell.folder / ".rootward").exists()


def test_a_folder_of_telemetry_is_enough(shell):
    (shell.folder / "case" / "incident.toml").unlink()
    assert "metrics.csv: metrics, 360 rows" in shell.run("inspect", "case").stdout
    printed = shell.run("run", "case").stdout
    assert "An incident in case (2024-03-05 " in printed
    assert "The start and end were found in the data." in printed
