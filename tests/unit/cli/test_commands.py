"""The commands' flags, without running them."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from rootward_app.cli.location import LocalSettings, Location
from rootward_app.cli.main import COMMANDS, application
from rootward_app.launcher.settings import CallerSettings, ModelSettings, SourceSettings
from tests.conftest import PROJECT

NAMES = [name for commands in COMMANDS.values() for name in commands]
PLACE = "--data-dir --server"
MODEL_AND_SOURCES = "--model --base-url --prometheus --loki"
PROMISED = {
    "run": f"--policy --json {PLACE} {MODEL_AND_SOURCES}",
    "resume": f"--json {PLACE} {MODEL_AND_SOURCES}",
    "serve": f"--port --http-port --data-dir {MODEL_AND_SOURCES}",
    "eval": "--policy --model --base-url",
    **dict.fromkeys(("list", "show", "cancel", "review", "test-result"), f"--json {PLACE}"),
    **dict.fromkeys(("export", "import"), PLACE),
}


def parameters(name):
    return get_command(application([name])).commands[name].params


@pytest.mark.parametrize("name", NAMES)
def test_each_command_has_the_flags_that_callers_rely_on_and_is_in_the_manual(name):
    flags = [flag for parameter in parameters(name) for flag in parameter.opts if flag.startswith("--")]
    assert set(PROMISED.get(name, "").split()) <= set(flags)
    manual = (PROJECT / "docs/cli.md").read_text()
    assert re.search(f"`{name}[ `]", manual)
    if name != "costs":  # The gateway's page has those.
        assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []


def test_each_setting_of_a_server_has_a_variable_named_after_its_flag():
    for parameter in parameters("serve"):
        assert parameter.envvar == "ROOTWARD_" + parameter.opts[0].lstrip("-").replace("-", "_").upper()


def test_a_printed_command_repeats_the_flags_and_leaves_out_what_the_environment_gives(monkeypatch):
    monkeypatch.setenv("ROOTWARD_LOKI", "http://me:hunter2@127.0.0.1:3100")
    sources = SourceSettings(loki="http://me:hunter2@127.0.0.1:3100", redact_personal_data=True)
    assert LocalSettings(ModelSettings("a:b"), sources).flags() == ["--model", "a:b", "--redact-personal-data"]
    location = Location(server="127.0.0.1:1", caller=CallerSettings(token_file=Path("my token")))
    assert location.command("show", "c1") == "rootward show c1 --server 127.0.0.1:1 --token-file 'my token'"
