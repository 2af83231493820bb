from contextlib import AsyncExitStack

import pytest

from llm_gateway_svc import routing
from tests.support.gateway import profile, running_gateway, write_config
from tests.support.providers import KEY, running_providers


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.delenv("OPENAI_COMPATIBLE_API_KEY", raising=False)
    monkeypatch.setattr(routing, "FIRST_BACKOFF_SECONDS", 0.001)


@pytest.fixture
async def providers():
    async with running_providers() as providers:
        yield providers


@pytest.fixture
async def start(providers, tmp_path):
    """Start a gateway, given its default profile and other settings. Those of one test share a database."""
    async with AsyncExitStack() as stack:

        async def start(default=None, *, database_url=None, **settings):
            config = write_config(tmp_path, default or profile(providers), **settings)
            return await stack.enter_async_context(running_gateway(tmp_path, config=config, database_url=database_url))

        yield start
