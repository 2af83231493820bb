"""Connects to the deployment under test, with the variables that the command line uses."""

import os
from contextlib import nullcontext
from pathlib import Path

import pytest

from rootward.runtime.channels import Credentials, connect
from tests.support.command import Shell


@pytest.fixture(scope="session")
def target(request, tmp_path_factory):
    given = request.config.getoption("target")
    with nullcontext((given, None)) if given else Shell(tmp_path_factory.mktemp("server")).serving() as (address, _):
        yield address


@pytest.fixture
async def channel(request, target):
    variables = os.environ if request.config.getoption("target") else {}
    files = (variables.get(f"ROOTWARD_{name}") for name in ("CA", "CLIENT_CERT", "CLIENT_KEY"))
    tls = variables.get("ROOTWARD_TLS", "").lower() in ("1", "true", "yes")
    credentials = Credentials(variables.get("ROOTWARD_TOKEN"), *(name and Path(name) for name in files), tls=tls)
    async with connect(target, credentials) as channel:
        yield channel
