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
def credentials(request):
    variables = os.environ if request.config.getoption("target") else {}
    files = (variables.get(f"ROOTWARD_{name}") for name in ("CA", "CLIENT_CERT", "CLIENT_KEY"))
    tls = variables.get("ROOTWARD_TLS", "").lower() in ("1", "true", "yes")
    token_file = variables.get("ROOTWARD_TOKEN_FILE")
    token = Path(token_file).read_text().strip() if token_file else variables.get("ROOTWARD_TOKEN")
    return Credentials(token, *(name and Path(name) for name in files), tls=tls)


@pytest.fixture
async def channel(target, credentials):
    async with connect(target, credentials) as channel:
        yield channel
