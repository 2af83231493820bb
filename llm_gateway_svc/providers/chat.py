"""Chat Completions: OpenAI, and the servers that imitate it."""

from typing import Annotated, Any

import httpx2
import openai
from pydantic import BaseModel, BeforeValidator, ValidationError

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.providers.contract import UNREADABLE, Prompt, Result, answer, breakpoints, counted, merged
from llm_gateway_svc.providers.endpoint import Endpoint
from llm_gateway_svc.providers.failures import (
    CONNECT_SECONDS,
    POOL,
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
    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        self._model, key = model, endpoint.key
        self._client = openai.AsyncOpenAI(
            # Without a key of its own, the SDK would take OPENAI_API_KEY.
            api_key=key or "unused",
            base_url=model.address,
            default_query=model.sent_query,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAioHttpClient(follow_redirects=False, limits=POOL, verify=endpoint.trust),
        )
        self._headers: dict[str, str | openai.Omit] = {}
        if model.provider != "openai":
            # The SDK also reads an organisation, a project and any headers from OpenAI's variables.
            unasked = self._client.default_headers.keys() - {"Accept", "Content-Type", "User-Agent"}
            self._headers = dict.fromkeys(unasked, openai.omit)
            self._headers["Authorization"] = f"Bearer {key}" if key else openai.omit
        self._headers |= endpoint.headers

    async def ask(self, prompt: Prompt) -> Result:
        try:
            # The typed method walks the whole prompt and builds a tree of objects, which doubles the CPU time.
            response = await self._client.post(
                "/chat/completions",
                body=self._body(prompt),
                cast_to=httpx2.Response,
                options={"headers": self._headers},
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            return connection_failure(error)
        return _read(response)

    async def close(self) -> None:
        await self._client.close()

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


def _read(response: httpx2.Response) -> Result:
    try:
        reply = _Reply.model_validate_json(response.content)
    except ValidationError:
        reply = _Reply()
    tokens = counted(reply.usage.tokens()) if reply.usage else None
    if reply.error and reply.error.code == "content_filter":
        # Azure's filter stops a prompt with HTTP 400.
        return Result(Outcome.REFUSED, "", tokens, reason=reply.error.message or "content_filter")
    if reply.error or not response.is_success:
        return _failure(response, reply.error or _Error(), tokens)
    if not reply.choices:
        return UNREADABLE if tokens is None else Result(Outcome.EMPTY, "", tokens)
    choice = reply.choices[0]
    if choice.error or choice.finish_reason == "error":
        return _failure(response, choice.error or _Error(), tokens)
    message = choice.message or _Message()
    if message.refusal:
        return Result(Outcome.REFUSED, message.refusal, tokens)
    reason = choice.finish_reason or ""
    return answer(ENDINGS.get(reason, Outcome.COMPLETE), message.text(), tokens, reason)


def _failure(response: httpx2.Response, error: _Error, tokens: Tokens | None) -> Result:
    status, message = response.status_code, error.message or response.text
    if response.is_success:
        # A reseller has sent its 200 before the model behind it fails.
        status = error.code if isinstance(error.code, int) else 502
        if status >= 500 and tokens is None:
            return Result(Outcome.LOST, message, None)
    out_of_quota = not OUT_OF_QUOTA.isdisjoint((error.type, error.code))
    return status_failure(status, message, wait=retry_after(response.headers), out_of_quota=out_of_quota, tokens=tokens)
