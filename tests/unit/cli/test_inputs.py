import re
import subprocess
import sys

import pytest

from rootward.common.v1.policy_pb2 import Policy
from rootward.errors import CallerError
from rootward_app.inputs.incident import read_case_folder
from rootward_app.inputs.policy import read_policy
from rootward_app.inputs.tests import read_tests
from tests.conftest import PROJECT
from tests.support.folders import EPOCH, write_files

WINDOW = "start = 2024-03-05T14:00:00Z\nend = 2024-03-05T14:05:00Z\n"
CLEAN = f'title = "Slow"\n{WINDOW}'


def read(tmp_path, content, flags=None):
    return read_case_folder(write_files(tmp_path, {"incident.toml": content}), flags)


def written(tmp_path, content):
    return write_files(tmp_path, {"file.toml": content}) / "file.toml"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("title", "Title").replace("start", "START"),
        'title = " Slow "\nstart = "2024-03-05 14:00"\nend = 2024-03-05T14:05:00\n',
        'title = "Slow"\ntimezone = "+08:00"\nstart = 2024-03-05 22:00:00\nend = 2024-03-05T14:05:00Z\n',
        f'title = "Slow"\nstart = {EPOCH}\nend = {EPOCH + 300}000\n',
    ],
)
def test_typed_forms_give_the_same_incident(tmp_path, content):
    incident = read(tmp_path, content).incident
    assert (incident.title, incident.start.seconds, incident.end.seconds) == ("Slow", EPOCH, EPOCH + 300)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (CLEAN + 'descripton = "x"', "unknown key 'descripton'. Did you mean 'description'?"),
        (CLEAN + "severity = 1", "unknown key 'severity'. The keys are: title,"),
        (CLEAN + 'Title = "Again"', "title is given twice"),
        (f"title = “Slow”\n{WINDOW}", "(at line 1, column 9).\n  title = “Slow”"),
        (WINDOW, "title is missing"),
        (CLEAN.replace("title ", "title\xa0"), "invisible character, U+00A0"),
        (f"```toml\n{CLEAN}```", "Remove the lines of backticks"),
        (CLEAN + 'repo = "C:\\code"', "goes in single quotes"),
        (CLEAN + '[[files]]\nmach = "a.csv"', "[[files]] table 1: unknown key 'mach'. Did you mean 'match'?"),
        (CLEAN + '[[files]]\nmatch = "a.csv"\ncolumns.tme = "t"', "columns: unknown key 'tme'. Did you mean 'time'?"),
        (CLEAN + '[[metrics]]\nunits = "ms"', "[[metrics]] table 1: unknown key 'units'. Did you mean 'unit'?"),
        (CLEAN.replace("14:05", "13:05"), "must be after start"),
        (CLEAN + 'timezone = "Mars"', "timezone 'Mars' is no known zone"),
        (CLEAN + 'description = ["a"]', "description must be text"),
        (CLEAN + '[[hypotheses]]\nstatment = "x"', "hypothesis 1: unknown key 'statment'. Did you mean 'statement'?"),
        (CLEAN + '[[hypotheses]]\nid = "H1"', "hypothesis 1: statement is missing"),
        (CLEAN + "hypotheses = 3", "hypothesis 1: expected a table"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        pytest.param("#" * 3_000_000, "is larger than", id="oversized"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, content, complaint):
    with pytest.raises(CallerError, match=r"(?s)incident\.toml.*" + re.escape(complaint)):
        read(tmp_path, content)


def test_hypotheses_are_read(tmp_path):
    content = (
        CLEAN + '[[Hypotheses]]\nID = "h7"\nstatement = "Disk"\ncomponent = "db"\n[[Hypotheses]]\nstatement = "Net"'
    )
    claims = read(tmp_path, content).hypotheses
    assert [(claim.id, claim.statement, claim.component) for claim in claims] == [("H7", "Disk", "db"), ("", "Net", "")]


def test_hints_for_files_are_read(tmp_path):
    content = CLEAN + '[Files]\nMatch = "*.csv"\nduration-unit = "ms"\ncolumns = { Time = "Zeit", "trace id" = "Spur" }'
    (hint,) = read(tmp_path, content).sources.file_hints
    assert (hint.match, hint.duration_unit, hint.columns.time, hint.columns.trace_id) == ("*.csv", "ms", "Zeit", "Spur")


def test_hints_for_metrics_are_read_in_order(tmp_path):
    content = CLEAN + '[[metrics]]\nmatch = "jobs_*"\nBad = "down"\n[[metrics]]\nmatch = "t"\nunit = "ms"'
    hints = read(tmp_path, content).sources.metric_hints
    assert [(hint.match, hint.bad, hint.unit) for hint in hints] == [("jobs_*", "down", ""), ("t", "", "ms")]


@pytest.mark.parametrize(
    ("content", "flags", "given"),
    [
        ('title = "Slow"', None, []),
        ('title = "Slow"\nstart = 2024-03-05T14:00:00Z\nend = " "', None, ["start"]),
        (CLEAN, {"start": ""}, ["end"]),
    ],
)
def test_a_time_that_is_not_given_stays_unset(tmp_path, content, flags, given):
    incident = read(tmp_path, content, flags).incident
    assert [key for key in ("start", "end") if incident.HasField(key)] == given


def test_a_bare_folder_is_an_incident_named_after_it(tmp_path):
    assert read_case_folder(write_files(tmp_path / "friday", {"a.log": "x"})).incident.title == "An incident in friday"


def test_a_fault_in_code_needs_no_window_and_its_repo_is_relative_to_the_folder(tmp_path):
    incident = read(tmp_path / "case", 'title = "Red"\nrepo = "../code"\ngood-revision = 1234567').incident
    assert (incident.repo, incident.good_revision) == (str(tmp_path / "code"), "1234567")
    assert not incident.HasField("start")


def test_flags_win_over_the_file_or_stand_in_for_it(tmp_path):
    flags = {"title": "Flagged", "start": "2024-03-05 14:00", "end": "2024-03-05 14:05", "description": None}
    assert read_case_folder(tmp_path, flags).incident.start.seconds == EPOCH
    incident = read(tmp_path, CLEAN + 'description = "Kept"', flags).incident
    assert (incident.title, incident.description) == ("Flagged", "Kept")


def test_a_flag_wins_over_any_spelling_and_value_of_its_key(tmp_path):
    assert read(tmp_path, 'Title = ["wrong"]', {"title": "Flagged"}).incident.title == "Flagged"


def test_a_policy_sets_only_what_it_names(tmp_path):
    content = '\ufeffLean-Protocol = 0\ncredit = "7"\nmax_tokens = 1e5\nmax_cost_usd = 1\nexternal_tests = "Yes"\n'
    assert read_policy(written(tmp_path, content + '[profiles]\ndiagnosis = "large"')) == Policy(
        lean_protocol=0,
        credit=7,
        max_tokens=100_000,
        max_cost_usd=1,
        external_tests=True,
        profiles={"diagnosis": "large"},
    )


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("lean_protocl = 2", "Did you mean 'lean_protocol'?"),
        ("[policy]\ncredit = 2", "unknown key 'policy'"),
        ("credit = 2.5", "credit must be a whole number"),
        ("credit = true", "credit must be a whole number"),
        ("credit = 99999999999", "credit must be a whole number"),
        ("credit = inf", "credit must be a whole number"),
        ("credit = [1]", "credit must be a whole number"),
        ("credit = 2024-03-05", "credit must be a whole number"),
        ('max_cost_usd = "0,50"', "max_cost_usd must be a number"),
        ("max_cost_usd = true", "max_cost_usd must be a number"),
        ("external_tests = 2", "external_tests must be true or false"),
        ('profiles = "large"', "profiles must be a table"),
        ("[profiles]\ncredit = 3", "profiles must be a table"),
    ],
)
def test_a_mistake_in_a_policy_is_named(tmp_path, content, complaint):
    with pytest.raises(CallerError, match=re.escape(complaint)):
        read_policy(written(tmp_path, content))


def test_the_shipped_policies():
    assert {path.name: read_policy(path) for path in (PROJECT / "config").glob("investigation.*.toml")} == {
        "investigation.lean.toml": Policy(lean_protocol=2, lean_checkpoint_steps=0),
        "investigation.lean1.toml": Policy(lean_protocol=1),
        "investigation.full.toml": Policy(lean_protocol=0),
    }


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "lists no test"),
        ('[[tests]]\ncommand = ["true"]', "lists no test"),
        ('model_patches = "no"', "model_patches must be true or false, not 'no'"),
        ('[tests.unit]\ndescription = "All"', "test 'unit': command must be a list of words"),
        ('repo = "nowhere"', "is not a folder"),
        ('[tests.unit]\ndescription = "All"\ncommand = "pytest -q"', "test 'unit': command must be a list of words"),
        ('[tests.unit]\ncommand = ["true"]', "description is missing"),
        ('[tests.unit]\ndescription = "All"\ncommand = ["true"]\ntimeout_seconds = 0', "must be a number above 0"),
        ('[tests.unit]\ndescription = "All"\ncommand = ["true"]\nenvironment = {A = 1}', "environment must be a table"),
    ],
)
def test_a_mistake_in_a_list_of_tests_is_named(tmp_path, content, complaint):
    with pytest.raises(CallerError, match=re.escape(complaint)):
        read_tests(written(tmp_path, content))


def test_commands_that_read_no_toml_start_without_pydantic():
    modules = ", ".join(f"rootward_app.cli.commands.{name}" for name in ("ask", "cases", "costs", "packages", "review"))
    code = f"import sys, {modules}; print(*sys.modules)"
    assert "pydantic" not in subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT, text=True).split()
