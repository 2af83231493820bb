"""What flags and variables do, with the commands run in this process."""

import json

import pytest
from typer.testing import CliRunner

from rootward_app.cli.main import application
from tests.support.command import Shell, write_case
from tests.support.repositories import repository_with_a_fault


def rootward(*words, status=0, **variables):
    words = [str(word) for word in words]
    result = CliRunner().invoke(application(words), words, env=variables, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_case(tmp_path_factory.mktemp("flags") / "case").parent


@pytest.fixture(scope="module")
def at(folder):
    with Shell(folder).serving() as (address, _):
        yield "--server", address


@pytest.fixture(scope="module")
def case_id(folder, at):
    return json.loads(rootward("run", folder / "case", "--json", *at).stdout)["id"]


@pytest.mark.parametrize("spelling", ["true", "True", "1"])
def test_a_server_ignores_the_callers_variables_however_they_are_spelt(case_id, at, spelling):
    variables = {"ROOTWARD_TIMEOUT_SECONDS": "60", "ROOTWARD_GATEWAY_CONFIG": "./gateway.toml"}
    result = rootward("ask", case_id, "what shows it?", *at, ROOTWARD_REDACT_PERSONAL_DATA=spelling, **variables)
    assert "Warning: ROOTWARD_REDACT_PERSONAL_DATA has no effect with --server" in result.stderr


def test_a_server_refuses_only_the_flags_that_were_typed(case_id, at):
    result = rootward("resume", case_id, "--redact-personal-data", *at, status=1, ROOTWARD_TIMEOUT_SECONDS="60")
    assert "Give --redact-personal-data to `rootward serve`." in result.stderr


def test_show_review_and_replay_print_the_same_report(folder, case_id, at):
    report = rootward("show", case_id, *at).stdout
    assert "Time line" in report
    rootward("export", case_id, folder / "case.gz", *at)
    assert rootward("review", case_id, *at).stdout == rootward("replay", folder / "case.gz").stdout == report


@pytest.mark.parametrize(
    ("since", "until", "is_listed"),
    [
        ("2024-03-05", "2024-03-05", True),
        ("2024-03-04", "2024-03-04", False),
        ("2024-03-06", "2024-03-06", False),
        ("2024-03-05", "2024-03-05 13:00", False),
    ],
)
def test_a_bare_date_includes_its_whole_day(case_id, at, since, until, is_listed):
    assert (case_id in rootward("list", "--since", since, "--until", until, *at).stdout) == is_listed


def test_a_day_with_no_end_is_refused():
    assert "--until '9999-12-31' is out of range" in rootward("list", "--until", "9999-12-31", status=1).stderr


@pytest.mark.parametrize(
    "flag", ["--add", "--component", "--reactivate", "--withdraw", "--credit", "--extra-cost-usd", "--extra-tokens"]
)
def test_a_flag_that_needs_reopen_is_named(flag):
    assert f"Give --reopen with {flag}." in rootward("review", "c1", flag, "1", status=1).stderr


def test_a_role_has_one_row_of_costs_whatever_the_protocol(folder, case_id, at):
    rootward("run", folder / "case", "--policy", "full", *at)
    by_role, by_purpose = (
        {group["keys"][1]: group for group in json.loads(rootward("costs", "--by", by, "--json", *at).stdout)["groups"]}
        for by in ("model,role", "model,purpose")
    )
    assert list(by_role) == sorted({purpose.split("/")[1] for purpose in by_purpose})
    parts = [by_purpose[f"protocol-{number}/diagnosis"] for number in (0, 2)]
    assert int(by_role["diagnosis"]["attempts"]) == sum(int(part["attempts"]) for part in parts)
    assert int(by_role["diagnosis"]["usage"]["input_tokens"]) == sum(int(p["usage"]["input_tokens"]) for p in parts)
    assert "protocol" not in rootward("costs", "--by", "role", *at).stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--since 20260131", "--since must be a date"),
        ("--until 2026-02-30", "--until must be a date"),
        ("--since 2026-02-02 --until 2026-02-01", "--until must not be before --since"),
    ],
)
def test_costs_names_the_flag_of_a_bad_day(flags, complaint):
    assert complaint in rootward("costs", *flags.split(), status=1).stderr


@pytest.mark.parametrize(
    ("flags", "other"), [("--evidence E1", "--evidence"), ("--turn 1", "--turn"), ("--json", "--json")]
)
def test_a_format_that_does_not_apply_brings_a_warning_and_changes_nothing(case_id, at, flags, other):
    plain, formatted = (rootward("show", case_id, *flags.split(), *more, *at) for more in ([], ["--format", "html"]))
    assert formatted.stdout == plain.stdout
    assert formatted.stderr == f"Warning: --format html has no effect with {other}.\n{plain.stderr}"


def test_json_with_a_patch_brings_a_warning(case_id, at):
    result = rootward("change-request", case_id, "--patch", "--json", *at, status=1)
    assert result.stderr.startswith("Warning: --json has no effect with --patch.")


def test_flags_for_a_server_bring_a_warning_without_one(folder, tmp_path, at):
    words = ("run", folder / "case", "--in-place", "--through-outages", "--quiet", "--json")
    warnings = rootward(*words, "--tls", "--data-dir", tmp_path, ROOTWARD_CA="ca.pem").stderr.splitlines()
    flags = ("--tls", "--through-outages", "--in-place")
    assert warnings == [f"Warning: {flag} has no effect without --server." for flag in flags]
    assert rootward(*words, *at).stderr == ""


def test_a_repo_without_a_window_is_read_beside_the_telemetry(tmp_path):
    repository_with_a_fault(tmp_path / "repo")
    words = ("--repo", tmp_path / "repo", "--data-dir", tmp_path / "data", "--json")
    case = json.loads(rootward("run", write_case(tmp_path / "case", 'title = "Slow"'), *words).stdout)
    assert {report["name"] for report in case["source_reports"]} == {"metrics.csv", "git"}
    assert case["diagnosis"]["suspects"][0]["component"] == "db"

    (tmp_path / "case/metrics.csv").unlink()
    case = json.loads(rootward("run", tmp_path / "case", *words).stdout)
    assert [report["name"] for report in case["source_reports"]] == ["git"]


def test_a_file_name_given_as_the_failure_output_is_pointed_out(folder, at):
    result = rootward("run", folder / "case", "--failure-output", folder / "case/metrics.csv", *at)
    assert "--failure-output takes text" in result.stderr
