"""Two `rootward serve gateway` processes on one PostgreSQL."""

import asyncio
import json
import re
from contextlib import ExitStack

import pytest

from rootward.client import GatewayClient
from rootward.gateway.v1.gateway_pb2 import GetUsageRequest, Partition
from tests.support.command import Shell
from tests.support.gateway import profile, request, write_config
from tests.support.providers import running_providers, until


@pytest.fixture
async def providers():
    async with running_providers() as providers:
        yield providers


@pytest.fixture
def replicas(providers, postgres_url, tmp_path):
    """Each replica's process and address. Each has a key of its own, so that the provider can tell them apart."""
    words = ("serve", "gateway", "--port", "0", "--gateway-config", write_config(tmp_path, profile(providers)))
    variables = {"ROOTWARD_DATABASE_URL": postgres_url, "ROOTWARD_LOG_LEVEL": "error"}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(Shell(tmp_path).started(*words, **variables, OPENAI_COMPATIBLE_API_KEY=key))
            for key in ("first", "second")
        ]
        yield [(process, re.search(r" on (\S+),", process.stdout.readline())[1]) for process in processes]


def held_by(providers, key):
    return sum(seen.headers["Authorization"] == f"Bearer {key}" for seen in providers.seen)


async def load(client, providers, count):
    """Return calls that the provider is holding, once the client has connected to both replicas."""
    async with asyncio.timeout(90):
        while not (held_by(providers, "first") and held_by(providers, "second")):
            await client.complete(request())
    providers.seen.clear()
    providers.open.clear()
    calls = [asyncio.create_task(client.complete(request(partition=Partition(scope="load")))) for _ in range(count)]
    await providers.has_seen(count)
    assert held_by(providers, "first") == held_by(providers, "second") == count // 2
    return calls


async def test_killing_a_replica_under_load_loses_no_request(providers, replicas, tmp_path):
    (first, first_address), (_, second_address) = replicas
    async with GatewayClient(f"ipv4:{first_address},{second_address}") as client:
        calls = await load(client, providers, 60)
        first.kill()
        await providers.has_seen(90)
        providers.open.set()
        answers = await asyncio.gather(*calls)
        total = (await client.usage(GetUsageRequest(scope="load"))).total
    assert sorted(answer.charged.cost_usd for answer in answers) == [0.002] * 30 + [0.013] * 30
    assert (len(providers.seen), total.attempts, total.usage.unknown_cost_attempts) == (90, 90, 30)

    costs = ("costs", "--server", second_address, "--scope", "load", "--by", "tenant,scope")
    shell = Shell(tmp_path)
    (group,) = json.loads(shell.run(*costs, "--json").stdout)["groups"]
    assert (group["keys"], group["usage"]["known_cost_usd"]) == (["default", "load"], 0.12)
    assert re.search(r"Total +60 +90 +60,000 +0 +6,000 .* unknown, at least 0\.12", shell.run(*costs).stdout)


async def test_a_replica_drains_on_sigterm(providers, replicas):
    (first, first_address), (_, second_address) = replicas
    async with GatewayClient(f"ipv4:{first_address},{second_address}") as client:
        calls = await load(client, providers, 20)
        first.terminate()
        while held_by(providers, "second") < held_by(providers, "first") + 10:
            calls.append(asyncio.create_task(client.complete(request(partition=Partition(scope="load")))))
            await providers.has_seen(len(calls))
        assert first.poll() is None
        providers.open.set()
        await asyncio.gather(*calls)
        await until(lambda: first.poll() is not None)
        total = (await client.usage(GetUsageRequest(scope="load"))).total
    assert (first.returncode, first.stderr.read()) == (0, "")
    assert len(providers.seen) == total.attempts == total.usage.calls == len(calls)


def test_costs_says_that_a_lone_scheduler_is_no_gateway(tmp_path):
    shell = Shell(tmp_path)
    peers = (
        word for name in ("gateway", "consolidator", "evidence") for word in (f"--{name}", f"unix:{tmp_path}/none")
    )
    with shell.serving("scheduler", *peers) as (address, _):
        assert "for the gateway is that of another service" in shell.refusal("costs", "--server", address)


def test_costs_names_the_flag_at_fault_and_creates_nothing(tmp_path):
    shell = Shell(tmp_path)
    assert shell.refusal("costs", "--since", "yesterday").startswith("--since must be a date")
    assert shell.run("costs").stdout.startswith("No model calls") and not list(tmp_path.iterdir())
