"""Anthropic's Messages API."""

from itertools import groupby
from typing import Any

import anthropic
import httpx2
from anthropic.types import TextBlockParam
from pydantic import BaseModel, ValidationError

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.providers.contract import UNREADABLE, Prompt, Result, answer, breakpoints, counted
from llm_gateway_svc.providers.endpoint import Endpoint
from llm_gateway_svc.providers.failures import (
    CONNECT_SECONDS,
    POOL,
    Count,
    connection_failure,
    retry_after,
    status_failure,
)

ENDINGS = {
    "max_tokens": Outcome.TRUNCATED,
    "model_context_window_exceeded": Outcome.TRUNCATED,
    "pause_turn": Outcome.TRUNCATED,
    "refusal": Outcome.REFUSED,
}


class AnthropicProvider:
    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        self._model = model
        self._client = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=model.address,
            default_query=model.sent_query,
            default_headers=endpoint.headers,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAioHttpClient(follow_redirects=False, limits=POOL, verify=endpoint.trust),
        )

    async def ask(self, prompt: Prompt) -> Result:
        try:
            output = self._output_config(prompt)
        except (ValueError, TypeError, AttributeError) as error:
            return Result(Outcome.REJECTED, f"the schema cannot be put in its terms: {error}", Tokens())
        system, turns = self._conversation(prompt)
        try:
            raw = await self._client.messages.with_raw_response.create(
                model=self._model.name,
                max_tokens=prompt.output_limit,
                system=system or anthropic.omit,
                messages=turns,
                output_config=output or anthropic.omit,
                extra_body=self._model.extra_body,
            )
        except anthropic.APIStatusError as error:
            return _failure(error.response)
        except anthropic.APIConnectionError as error:
            return connection_failure(error)
        return _read(raw.http_response)

    async def close(self) -> None:
        await self._client.close()

    def _output_config(self, prompt: Prompt) -> Any:
        output: dict[str, Any] = {}
        if self._model.sent_effort != "":
            output["effort"] = self._model.sent_effort
        if prompt.schema is not None and self._model.structured_output:
            output["format"] = {"type": "json_schema", "schema": anthropic.transform_schema(prompt.schema)}
        return output

    def _conversation(self, prompt: Prompt) -> tuple[list[TextBlockParam], list[Any]]:
        """Each message stays a block of its own, because the cache is looked up at the ends of blocks."""
        messages = prompt.messages_for(self._model)
        blocks = [(message.role, TextBlockParam(type="text", text=message.content)) for message in messages]
        for place in breakpoints(messages) if self._model.cache_breakpoints else ():
            blocks[place][1]["cache_control"] = {"type": "ephemeral"}
        runs = groupby((pair for pair in blocks if pair[0] != "system"), lambda pair: pair[0])
        turns = [{"role": role, "content": [block for _, block in run]} for role, run in runs]
        return [block for role, block in blocks if role == "system"], turns


class _OutputDetails(BaseModel):
    thinking_tokens: Count = 0


class _Usage(BaseModel):
    input_tokens: Count
    output_tokens: Count
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens_details: _OutputDetails | None = None

    def tokens(self) -> Tokens:
        return Tokens.within(
            self.input_tokens + self.cache_read_input_tokens + self.cache_creation_input_tokens,
            self.output_tokens,
            cached=self.cache_read_input_tokens,
            cache_write=self.cache_creation_input_tokens,
            reasoning=(self.output_tokens_details or _OutputDetails()).thinking_tokens,
        )


class _Block(BaseModel):
    type: str
    text: str = ""


class _Reply(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    stop_details: dict[str, Any] | None = None
    usage: _Usage


class _Error(BaseModel):
    message: str = ""
    details: dict[str, Any] | None = None


class _ErrorReply(BaseModel):
    error: _Error


def _read(response: httpx2.Response) -> Result:
    try:
        reply = _Reply.model_validate_json(response.content)
    except ValidationError:
        return UNREADABLE
    tokens = counted(reply.usage.tokens())
    if reply.stop_reason == "schema_enforcement_failed":
        return Result(Outcome.UNAVAILABLE, "it could not keep the reply to the schema", tokens)
    text = "".join(block.text for block in reply.content if block.type == "text")
    details = reply.stop_details or {}
    reason = ": ".join(str(details[key]) for key in ("category", "explanation") if details.get(key))
    return answer(ENDINGS.get(reply.stop_reason or "", Outcome.COMPLETE), text, tokens, reason)


def _failure(response: httpx2.Response) -> Result:
    try:
        error = _ErrorReply.model_validate_json(response.content).error
    except ValidationError:
        error = _Error(message=response.text)
    spent = (error.details or {}).get("error_code") == "enforced_spend_limit_reached" or response.status_code == 402
    return status_failure(response.status_code, error.message, wait=retry_after(response.headers), out_of_quota=spent)
