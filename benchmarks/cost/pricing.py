"""A recorded case's bill, under one provider's cache rules and list prices."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.cost.caches import AutomaticCache, BreakpointCache, Cache, Measure, NoCache, Request
from benchmarks.cost.recording import Call, Recording
from llm_gateway_svc.attempts import Tokens
from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.partition import partition_key
from llm_gateway_svc.prices import find_price
from llm_gateway_svc.providers.contract import Prompt, breakpoints, merged
from rootward.gateway.v1.gateway_pb2 import Partition


@dataclass(frozen=True)
class Tariff:
    label: str
    model: ModelConfig
    cache: Cache


SONNET = ModelConfig(model="anthropic:claude-sonnet-5")
TARIFFS = (
    Tariff("Sonnet 5", SONNET, BreakpointCache(minimum=1024, lookback=20)),
    # No lookback is known for it, so a prefix is read only where the request marks it again.
    Tariff("GPT-5.6", ModelConfig(model="openai:gpt-5.6"), BreakpointCache(minimum=1024, lookback=1)),
    Tariff("GPT-5", ModelConfig(model="openai:gpt-5"), AutomaticCache(minimum=1024, step=128)),
    Tariff("Gemini 3.8 Flash", ModelConfig(model="gemini:gemini-3.8-flash"), AutomaticCache(minimum=4096)),
    Tariff("Sonnet 5, no cache", SONNET, NoCache()),
)


@dataclass(frozen=True)
class Line:
    """One call on a bill."""

    role: str
    tokens: Tokens
    usd: float


def bill(recording: Recording, tariff: Tariff, measure: Measure, after: Recording | None = None) -> list[Line]:
    """The cache is cold, but for what another case of the tenant has just left in it."""
    if (price := find_price(tariff.model, {})) is None:
        raise LookupError(f"{tariff.model.model} has no list price.")
    sent: defaultdict[str, list[Request]] = defaultdict(list)
    for call in after.calls if after else ():
        if call.is_shared:
            sent[call.partition].append(as_sent(call, tariff.model))
    lines = []
    for call in recording.calls:
        request = as_sent(call, tariff.model)
        split = tariff.cache.split(request, sent[call.partition], measure)
        sent[call.partition].append(request)
        tokens = Tokens(split.fresh, split.cached, split.cache_write, output=measure(_compact(call.answer)))
        lines.append(Line(call.role, tokens, float(price(tokens))))
    return lines


def usd(lines: Iterable[Line]) -> float:
    return sum(line.usd for line in lines)


def as_sent(call: Call, model: ModelConfig) -> Request:
    """Lay a call out as the gateway's adapters do for this model."""
    key = partition_key(b"", "", "", Partition(purpose=call.partition))
    messages = Prompt(call.messages, key, call.role, None).messages_for(model)
    if not model.cache_breakpoints:
        return Request((call.schema, *(text for _, text in merged(messages))))
    return Request((call.schema, *(each.content for each in messages)), [place + 1 for place in breakpoints(messages)])


def _compact(answer: str) -> str:
    """Layout is the model's whim, and would count most against the protocol that writes most."""
    try:
        return json.dumps(json.loads(answer), ensure_ascii=False, separators=(",", ":"))
    except ValueError:
        return answer
