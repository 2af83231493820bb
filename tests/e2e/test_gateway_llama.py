"""The wire against a real model. Opt in with ROOTWARD_TEST_GGUF=FILE, and llama-server on PATH."""

import json
import os
import subprocess
from contextlib import suppress
from urllib.request import urlopen

import jsonschema
import pytest

from rootward.errors import ModelError
from rootward.gateway.v1 import gateway_pb2 as api
from tests.support.gateway import request, running_gateway, write_config
from tests.support.postgres import free_port
from tests.support.programs import require_program
from tests.support.providers import until

SCHEMA = {
    "type": "object",
    "properties": {"component": {"type": "string", "enum": ["web", "db"]}, "certain": {"type": "boolean"}},
    "required": ["component", "certain"],
    "additionalProperties": False,
}


def is_healthy(url):
    with suppress(OSError), urlopen(f"{url}/health", timeout=5):
        return True
    return False


@pytest.fixture
async def llama():
    if not (weights := os.environ.get("ROOTWARD_TEST_GGUF")):
        pytest.skip("no real model: set ROOTWARD_TEST_GGUF")
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} -c 1024 -np 1 -t 1 --offline --no-ui".split()
    command = [require_program("llama-server"), "-m", weights, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:  # noqa: ASYNC220
        try:
            await until(lambda: is_healthy(f"http://127.0.0.1:{port}"))
            yield {"model": "openai-compatible:local", "base_url": f"http://127.0.0.1:{port}/v1"}
        finally:
            server.kill()


async def test_schema_cache_truncation_and_overflow(llama, tmp_path):
    profiles = {"default": llama | {"max_output_tokens": 64}, "terse": llama | {"max_output_tokens": 2}}
    form = api.ResponseSchema(name="suspect", schema=json.dumps(SCHEMA))
    stable = api.Message(role="user", content="The CPU of db is at 95%. web is idle. " * 5, cache_breakpoint=True)

    def asking(question, profile):
        return request(
            messages=[stable, api.Message(role="user", content=question)], response_schema=form, profile=profile
        )

    async with running_gateway(tmp_path, config=write_config(tmp_path, None, profiles=profiles)) as gateway:
        first = await gateway.complete(asking("Which is at fault? Answer in JSON.", "default"))
        second = await gateway.complete(asking("Which is busy? Answer in JSON.", "low_thinking"))
        cut = await gateway.complete(asking("Which is idle?", "terse"))
        with pytest.raises(ModelError, match="context size"):
            await gateway.complete(request("Far too long. " * 1000))
    for answer in (first, second):
        jsonschema.validate(json.loads(answer.text), SCHEMA)
        assert answer.ending == api.ENDING_COMPLETE and not answer.usage.estimated
        assert not answer.usage.HasField("cost_usd")
    assert second.usage.cached_input_tokens > second.usage.input_tokens / 2
    assert (cut.ending, cut.usage.output_tokens) == (api.ENDING_TRUNCATED, 2)
