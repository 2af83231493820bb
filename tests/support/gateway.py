"""A real gateway on loopback, and the requests that tests send it."""

import json
import uuid
from contextlib import asynccontextmanager

from prometheus_client import CollectorRegistry

from llm_gateway_svc.service import create
from rootward.client import GatewayClient
from rootward.gateway.v1.gateway_pb2 import CompleteRequest, GetUsageRequest, Message
from rootward.runtime.security import OPEN
from rootward.runtime.server import serving

MODEL = "openai-compatible:small"
# The usual answer costs 0.002 USD. The worst case of `request()` is 1,000 tokens in and 1,000 out: 0.011 USD.
PRICES = {"small": {"input": 1, "output": 10}}
PROMPT = "x" * 744


def request(text=PROMPT, **fields):
    fields = {"request_id": uuid.uuid4().hex, "messages": [Message(role="user", content=text)]} | fields
    return CompleteRequest(**fields)


def profile(providers, model=MODEL, **settings):
    return {"model": model, "base_url": providers.url(model), "max_output_tokens": 1000} | settings


def write_config(folder, default, **settings):
    path = folder / f"gateway-{uuid.uuid4().hex}.toml"
    settings = {"profiles": {"default": default}, "prices": PRICES} | settings
    path.write_text("\n".join(f"{key} = {_toml(value)}" for key, value in settings.items()))
    return path


class Gateway(GatewayClient):
    def __init__(self, address, registry):
        super().__init__(address)
        self.address, self.registry = address, registry

    def metric(self, name, **labels):
        samples = (sample for family in self.registry.collect() for sample in family.samples)
        return sum(s.value for s in samples if s.name == f"rootward_llm_{name}" and labels.items() <= s.labels.items())

    async def ledger(self, **filters):
        return (await self.usage(GetUsageRequest(**filters))).total


@asynccontextmanager
async def running_gateway(folder, security=OPEN, **options):
    registry = CollectorRegistry()
    async with (
        serving([create(folder, registry, **options)], "127.0.0.1:0", security=security) as port,
        Gateway(f"127.0.0.1:{port}", registry) as gateway,
    ):
        yield gateway


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)
