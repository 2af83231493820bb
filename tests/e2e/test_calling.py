"""Runs the examples of docs/calling.md, and the blocking client."""

import inspect
import os
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from rootward.client import BlockingClient, CallerError, Client
from tests.support.command import Shell, write_case
from tests.support.deployment import END, START
from tests.support.programs import require_program

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with Shell(tmp_path_factory.mktemp("server")).serving("--evidence-root", PROJECT) as (address, _):
        yield address


def output_of(language, command, address):
    blocks = re.findall(f"```{language}\n(.*?)```", (PROJECT / "docs" / "calling.md").read_text(), re.DOTALL)
    environment = os.environ | {"ADDRESS": address, "PWD": str(PROJECT)}
    return [subprocess.check_output([*command, block], cwd=PROJECT, env=environment, text=True) for block in blocks]


def test_the_asyncio_example(address, tmp_path):
    with BlockingClient(address) as client:
        client.investigate("Checkout fails", START, END, files=write_case(tmp_path / "case"))
    (listing,) = output_of("python", [sys.executable, "-c"], address)
    assert "Checkout fails" in listing


def test_the_grpcurl_examples(address):
    require_program("grpcurl")
    require_program("jq")
    (output,) = output_of("sh", ["bash", "-euo", "pipefail", "-c"], address)
    for expected in ('"SERVING"', "Change requested", '"component": "orders"'):
        assert expected in output


def test_the_blocking_client_has_every_method():
    def methods(kind):
        return {name: inspect.signature(each).parameters for name, each in vars(kind).items() if name[0] != "_"}

    assert methods(BlockingClient) == methods(Client)


def test_the_blocking_client_streams_and_raises(address, tmp_path):
    folder = write_case(tmp_path / "case")
    (folder / ".env").write_text("KEY=1")
    (folder / "outside.txt").symlink_to(PROJECT / "LICENSE")
    with BlockingClient(address) as client:
        case = client.investigate("Slow", START, END, files=folder)
        assert [report.name for report in case.source_reports] == ["metrics.csv"]
        assert [each.position for each in client.watch(case.id)] == list(range(1, case.position + 1))
        assert next(client.list_cases()).id == case.id
        with pytest.raises(CallerError, match="no case"):
            client.get_case("nobody")
        with pytest.raises(CallerError, match="start needs a zone"):
            client.investigate("Slow", datetime.fromisoformat("2024-03-05T14:00"), END)
