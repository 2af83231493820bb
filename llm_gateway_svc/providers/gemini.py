"""Gemini's generateContent API."""

from contextlib import suppress
from typing import Any

import httpx2
from google import genai
from google.genai import errors, types
from pydantic import BaseModel, ValidationError

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.providers.contract import UNREADABLE, Prompt, Result, answer, counted, merged
from llm_gateway_svc.providers.endpoint import Endpoint
from llm_gateway_svc.providers.failures import connection_failure, status_failure

ROLES = {"user": "user", "assistant": "model"}
ENDINGS = {
    "STOP": Outcome.COMPLETE,
    **dict.fromkeys(("MAX_TOKENS", "CONTINUATION"), Outcome.TRUNCATED),
    **dict.fromkeys(("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"), Outcome.REFUSED),
}


class GeminiProvider:
    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        self._model = model
        # Left to choose, the SDK takes aiohttp, and there it repeats a request whose connection broke.
        self._http = httpx2.AsyncClient(
            limits=httpx2.Limits(max_connections=None), params=model.sent_query, verify=endpoint.trust
        )
        options = types.HttpOptions(
            base_url=model.address,
            # Aliases exist only there.
            api_version="v1beta" if model.name.endswith("-latest") else None,
            headers=endpoint.headers or None,
            httpx_async_client=self._http,
            extra_body=model.extra_body or None,
        )
        self._client = genai.Client(api_key=endpoint.key, vertexai=False, http_options=options)

    async def ask(self, prompt: Prompt) -> Result:
        messages = prompt.messages_for(self._model)
        system = "\n\n".join(message.content for message in messages if message.role == "system")
        turns = merged([message for message in messages if message.role != "system"])
        contents: Any = [types.Content(role=ROLES[role], parts=[types.Part(text=text)]) for role, text in turns]
        try:
            reply = await self._client.aio.models.generate_content(
                model=self._model.name, contents=contents, config=self._config(system, prompt)
            )
        except errors.APIError as error:
            return _failure(error)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            return Result(Outcome.UNAVAILABLE, f"cannot connect: {error}", Tokens())
        except httpx2.RequestError as error:
            return connection_failure(error)
        except ValueError:
            return UNREADABLE
        return _read(reply)

    async def close(self) -> None:
        await self._http.aclose()

    def _config(self, system: str, prompt: Prompt) -> types.GenerateContentConfig:
        config = types.GenerateContentConfig(
            system_instruction=system or None,
            max_output_tokens=prompt.output_limit,
            # Either would send further requests, unseen by the ledger.
            automatic_continuation=False,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        if isinstance(effort := self._model.sent_effort, int):
            config.thinking_config = types.ThinkingConfig(thinking_budget=effort)
        elif effort:
            config.thinking_config = types.ThinkingConfig(thinking_level=types.ThinkingLevel(effort.upper()))
        if prompt.schema is not None and self._model.structured_output:
            config.response_mime_type, config.response_json_schema = "application/json", prompt.schema
        return config


def _tokens(usage: types.GenerateContentResponseUsageMetadata) -> Tokens:
    thoughts = usage.thoughts_token_count or 0
    return Tokens.within(
        usage.prompt_token_count or 0,
        (usage.candidates_token_count or 0) + thoughts,
        cached=usage.cached_content_token_count or 0,
        cache_write=0,
        reasoning=thoughts,
    )


def _read(reply: types.GenerateContentResponse) -> Result:
    tokens = counted(_tokens(reply.usage_metadata)) if reply.usage_metadata else None
    if reply.prompt_feedback and reply.prompt_feedback.block_reason:
        return Result(Outcome.REFUSED, "", tokens, reason=reply.prompt_feedback.block_reason.value)
    if not reply.candidates:
        return UNREADABLE if tokens is None else Result(Outcome.EMPTY, "", tokens)
    candidate = reply.candidates[0]
    reason = candidate.finish_reason.value if candidate.finish_reason else "no reason"
    if reason not in ENDINGS:
        return Result(Outcome.UNAVAILABLE, f"the reply ended with {reason}", tokens)
    parts = (candidate.content and candidate.content.parts) or []
    return answer(ENDINGS[reason], "".join(part.text or "" for part in parts if not part.thought), tokens, reason)


class _Violation(BaseModel):
    quotaId: str = ""  # noqa: N815


class _Detail(BaseModel):
    violations: list[_Violation] = []
    retryDelay: str = ""  # noqa: N815


class _Error(BaseModel):
    details: list[_Detail] = []


class _ErrorReply(BaseModel):
    error: _Error


def _failure(error: errors.APIError) -> Result:
    wait, daily = None, False
    with suppress(ValidationError, ValueError):
        for detail in _ErrorReply.model_validate(error.details).error.details:
            daily |= any("PerDay" in violation.quotaId for violation in detail.violations)
            wait = float(detail.retryDelay.removesuffix("s")) if detail.retryDelay else wait
    return status_failure(error.code, error.message or "", wait=wait, out_of_quota=daily)
