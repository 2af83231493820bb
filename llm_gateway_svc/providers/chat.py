"""Chat Completions: OpenAI, and the servers that imitate it."""

from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from multidict import CIMultiDict
from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import to_json

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.providers.contract import UNREADABLE, Prompt, Result, answer, breakpoints, counted, merged
from llm_gateway_svc.providers.endpoint import Endpoint
from llm_gateway_svc.providers.failures import (
    CONNECT_SECONDS,
    IDLE_SECONDS,
    Count,
    connection_failure,
    retry_after,
    status_failure,
)

OUT_OF_QUOTA = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
}
ENDINGS = {"length": Outcome.TRUNCATED, "content_filter": Outcome.REFUSED}


class ChatProvider:
    """It posts with aiohttp alone: for this one request, the SDK's layers took a fifth of the gateway's CPU time."""

    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        self._model = model
        self._trust = endpoint.trust
        address, headers = model.address or "", {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        if model.provider == "openai":
            address, headers = _as_the_sdk_would(model, endpoint.key)
        self._url = f"{address.rstrip('/')}/chat/completions?{urlencode(model.sent_query)}".removesuffix("?")
        self._headers = CIMultiDict(headers | {"Content-Type": "application/json"})
        self._headers.update(endpoint.headers)
        # aiohttp would look the proxy up in a thread, for each request.
        proxies = {} if proxy_bypass(urlsplit(address).netloc) else getproxies()
        self._proxy = proxies.get(urlsplit(address).scheme) or proxies.get("all")
        self._session: aiohttp.ClientSession | None = None

    async def ask(self, prompt: Prompt) -> Result:
        # A session belongs to the running loop, so it cannot be made sooner.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=self._trust),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._headers,
            proxy=self._proxy,
        )
        try:
            async with self._session.post(self._url, data=to_json(self._body(prompt)), allow_redirects=False) as reply:
                return _read(reply, await reply.read())
        except aiohttp.ClientError as error:
            return connection_failure(error)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        model, messages = self._model, prompt.messages_for(self._model)
        body: dict[str, Any] = {"model": model.name, model.output_limit_field: prompt.output_limit}
        if model.cache_breakpoints:
            parts: list[dict[str, Any]] = [{"type": "text", "text": message.content} for message in messages]
            for place in breakpoints(messages):
                parts[place]["prompt_cache_breakpoint"] = {"mode": "explicit"}
            body["messages"] = [{"role": m.role, "content": [part]} for m, part in zip(messages, parts, strict=True)]
            # Otherwise the changing end of every prompt is written too, at a premium.
            body["prompt_cache_options"] = {"mode": "explicit"}
        else:
            body["messages"] = [{"role": role, "content": text} for role, text in merged(messages)]
        if model.partition != "prompt_tag":
            body[model.partition] = prompt.partition
        if model.sent_effort != "":
            body["reasoning_effort"] = model.sent_effort
        if prompt.schema is not None and model.structured_output:
            # OpenAI counts the name into the cached prefix.
            name = "answer" if prompt.is_grouped and model.provider == "openai" else prompt.schema_name
            form = {"name": name, "strict": True, "schema": prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        return model.extra_body | body


def _as_the_sdk_would(model: ModelConfig, key: str) -> tuple[str, dict[str, str]]:
    """Return the address and the headers. The SDK knows the variables for an organisation, a project and a URL."""
    import openai

    with openai.OpenAI(api_key=key, base_url=model.address) as client:
        headers = {name: value for name, value in client.default_headers.items() if isinstance(value, str)}
        return str(client.base_url), headers | {"Authorization": f"Bearer {key}"}


class _Details(BaseModel):
    cached_tokens: Count = 0
    cache_write_tokens: Count = 0
    reasoning_tokens: Count = 0


class _Usage(BaseModel):
    prompt_tokens: Count = 0
    completion_tokens: Count = 0
    total_tokens: Count = 0
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    # Where compatible servers put the count of cached tokens instead.
    cached_tokens: Count = 0
    num_cached_tokens: Count = 0
    prompt_cache_hit_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0

    def tokens(self) -> Tokens:
        of_input, of_output = self.prompt_tokens_details or _Details(), self.completion_tokens_details or _Details()
        return Tokens.within(
            self.prompt_tokens,
            # Some servers bill reasoning, and count it in the total alone.
            max(self.completion_tokens, self.total_tokens - self.prompt_tokens),
            cached=max(
                of_input.cached_tokens,
                self.cached_tokens,
                self.num_cached_tokens,
                self.prompt_cache_hit_tokens,
                self.cache_read_input_tokens,
            ),
            cache_write=of_input.cache_write_tokens or self.cache_creation_input_tokens,
            reasoning=of_output.reasoning_tokens,
        )


class _Error(BaseModel):
    message: str | None = None
    type: str | None = None
    code: int | str | None = None


def _unless_empty(error: object) -> object:
    """Some servers add an error with nothing in it to each good answer, and some give an error as a plain text."""
    if isinstance(error, dict):
        return error if any(error.values()) else None
    return {"message": error} if error else None


_AnyError = Annotated[_Error | None, BeforeValidator(_unless_empty)]


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: _AnyError = None


class _Reply(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: _AnyError = None


def _read(response: aiohttp.ClientResponse, body: bytes) -> Result:
    try:
        reply = _Reply.model_validate_json(body)
    except ValidationError:
        reply = _Reply()
    tokens = counted(reply.usage.tokens()) if reply.usage else None
    if reply.error and reply.error.code == "content_filter":
        # Azure's filter stops a prompt with HTTP 400.
        return Result(Outcome.REFUSED, "", tokens, reason=reply.error.message or "content_filter")
    if reply.error or not _is_success(response):
        return _failure(response, body, reply.error or _Error(), tokens)
    if not reply.choices:
        return UNREADABLE if tokens is None else Result(Outcome.EMPTY, "", tokens)
    choice = reply.choices[0]
    if choice.error or choice.finish_reason == "error":
        return _failure(response, body, choice.error or _Error(), tokens)
    message = choice.message or _Message()
    if message.refusal:
        return Result(Outcome.REFUSED, message.refusal, tokens)
    reason = choice.finish_reason or ""
    return answer(ENDINGS.get(reason, Outcome.COMPLETE), message.text(), tokens, reason)


def _is_success(response: aiohttp.ClientResponse) -> bool:
    return 200 <= response.status < 300


def _failure(response: aiohttp.ClientResponse, body: bytes, error: _Error, tokens: Tokens | None) -> Result:
    status, message = response.status, error.message or body.decode(errors="replace")
    if _is_success(response):
        # A reseller has sent its 200 before the model behind it fails.
        status = error.code if isinstance(error.code, int) else 502
        if status >= 500 and tokens is None:
            return Result(Outcome.LOST, message, None)
    out_of_quota = not OUT_OF_QUOTA.isdisjoint((error.type, error.code))
    return status_failure(status, message, wait=retry_after(response.headers), out_of_quota=out_of_quota, tokens=tokens)
