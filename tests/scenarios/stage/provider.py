"""All four real services, with the scripted model behind a Chat Completions server on loopback."""

import json
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from prometheus_client import CollectorRegistry

from evidence_svc import service as evidence
from llm_gateway_svc import service as gateway
from tests.scenarios.stage.model import Call, Model
from tests.scenarios.stage.services import staged
from tests.support.folders import EPOCH, write_files

USAGE = {"prompt_tokens": 1000, "completion_tokens": 200, "prompt_tokens_details": {"cached_tokens": 400}}
METRICS = "time,service,metric,value\n" + "".join(
    f"{EPOCH + second},{service},cpu,{90 if second >= 0 and service == 'db' else 10 + second % 7}\n"
    for second in range(-600, 300, 15)
    for service in ("db", "cache")
)


@asynccontextmanager
async def staged_for_real(folder, *, gateway_config="", files=None):
    """Yield the stage and the gateway's metrics. An outage is a connection that drops after the request."""
    model, registry = Model(), CollectorRegistry()

    async def complete(request):
        body = await request.json()
        form = body["response_format"]["json_schema"]
        messages = [message["content"] for message in body["messages"]]
        effort, schema = body.get("reasoning_effort", ""), json.dumps(form["schema"], separators=(",", ":"))
        text = await model.ask(
            Call(form["name"], messages, effort, body["prompt_cache_key"], schema, body["max_tokens"])
        )
        if text is None:
            request.transport.close()
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        return web.json_response({"id": "1", "model": body["model"], "choices": [choice], "usage": USAGE})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    case = write_files(folder / "case", {"metrics.csv": METRICS, **(files or {})})
    data = write_files(folder / "data", {"gateway.toml": gateway_config})
    async with Server(app) as server:
        address = {"model": "openai-compatible:gpt-4o", "base_url": str(server.make_url("/v1"))}
        peers = gateway.create(data, registry, config=data / "gateway.toml", **address)
        async with staged(folder, model, peers, evidence.create(data, [case], registry)) as stage:
            yield stage, registry
