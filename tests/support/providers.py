"""A loopback server that speaks each provider's API, and refuses what that provider refuses."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from tests.support import provider_rules as rules

KEY = "sk-test-0123456789abcdefghij"
PATHS = {"openai": "/openai/v1", "openai-compatible": "/compatible/v1", "anthropic": "/anthropic", "gemini": "/gemini"}
ENDINGS = {
    "openai": {"complete": "stop", "truncated": "length", "refused": "content_filter"},
    "anthropic": {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"},
    "gemini": {"complete": "STOP", "truncated": "MAX_TOKENS", "refused": "SAFETY"},
}


@dataclass
class Says:
    """An answer, in whichever provider's form is asked for. Each token is in one count."""

    text: str = "An answer."
    ending: str = "complete"
    fresh: int = 1000
    cached: int = 0
    written: int = 0
    output: int = 100
    reasoning: int = 0

    def as_openai(self):
        usage = {
            "prompt_tokens": self.fresh + self.cached + self.written,
            "completion_tokens": self.output + self.reasoning,
            "prompt_tokens_details": {"cached_tokens": self.cached, "cache_write_tokens": self.written or None},
            "completion_tokens_details": {"reasoning_tokens": self.reasoning} if self.reasoning else None,
        }
        message = {"role": "assistant", "content": self.text or None}
        return {"choices": [{"message": message, "finish_reason": self._ending("openai")}], "usage": usage}

    def as_anthropic(self):
        usage = {
            "input_tokens": self.fresh,
            "cache_read_input_tokens": self.cached or None,
            "cache_creation_input_tokens": self.written,
            "output_tokens": self.output + self.reasoning,
            "output_tokens_details": {"thinking_tokens": self.reasoning},
        }
        halves = [{"type": "text", "text": half} for half in (self.text[:3], self.text[3:]) if half]
        content = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, *halves]
        return {"type": "message", "content": content, "stop_reason": self._ending("anthropic"), "usage": usage}

    def as_gemini(self):
        usage = {
            "promptTokenCount": self.fresh + self.cached,
            "cachedContentTokenCount": self.cached,
            "candidatesTokenCount": self.output,
            "thoughtsTokenCount": self.reasoning,
        }
        content = {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": self.text}]}
        return {"candidates": [{"content": content, "finishReason": self._ending("gemini")}], "usageMetadata": usage}

    def _ending(self, api):
        return ENDINGS[api].get(self.ending, self.ending)


@dataclass
class Raw:
    status: int
    body: dict | str = field(default_factory=lambda: {"error": {"message": "It failed."}})
    headers: dict = field(default_factory=dict)


class HangsUp:
    """Takes the request, and closes the connection with no reply."""


@dataclass
class Seen:
    headers: dict
    body: dict
    at: float
    url: str


class Providers:
    def __init__(self):
        # What the next requests get. After them, each gets `usual`.
        self.script, self.usual = [], Says()
        self.seen = []
        # While it is clear, requests are seen but not answered.
        self.open = asyncio.Event()
        self.open.set()
        self.port = None

    def url(self, model):
        return f"http://127.0.0.1:{self.port}{PATHS[model.partition(':')[0]]}"

    async def has_seen(self, count):
        await until(lambda: len(self.seen) >= count)

    async def handle(self, request):
        api, body = request.match_info["api"], await request.json()
        self.seen.append(Seen(dict(request.headers), body, asyncio.get_running_loop().time(), str(request.rel_url)))
        step = _refusal(api, request, body) or (self.script.pop(0) if self.script else self.usual)
        await self.open.wait()
        if isinstance(step, HangsUp):
            request.transport.close()
            return web.Response()
        if isinstance(step, Says):
            step = Raw(200, getattr(step, f"as_{'openai' if api == 'compatible' else api}")())
        if isinstance(step.body, str):
            return web.Response(status=step.status, text=step.body, headers=step.headers, content_type="text/html")
        return web.json_response(step.body, status=step.status, headers=step.headers)


@asynccontextmanager
async def running_providers(tls=None):
    providers, app = Providers(), web.Application()
    app.router.add_post("/{api:openai|compatible}/v1/chat/completions", providers.handle)
    app.router.add_post("/{api:anthropic}/v1/messages", providers.handle)
    app.router.add_post("/{api:gemini}/{version:v1|v1beta}/models/{model}:generateContent", providers.handle)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024, ssl_context=tls).start()
    providers.port = runner.addresses[0][1]
    try:
        yield providers
    finally:
        providers.open.set()
        await runner.cleanup()


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def _refusal(api, request, body):
    key = request.headers.get("x-goog-api-key") or request.headers.get("Authorization", "").removeprefix("Bearer ")
    if api != "compatible" and key != KEY:
        return Raw(401, {"error": {"code": 401, "message": f"Incorrect API key provided: {key}"}})
    faults = rules.gemini(body, request.match_info["model"]) if api == "gemini" else getattr(rules, api)(body)
    if message := "; ".join(faults):
        return Raw(400, {"error": {"code": 400, "message": message}})
    return None
