"""Buys one answer. Nothing else retries: not the SDKs, and not the client when a provider failed."""

import asyncio
import logging
import random
import time
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import partial

from llm_gateway_svc.attempts import ANSWERED, WORTH_RETRYING, Attempt, Charge, Outcome, charge_of, usage_of
from llm_gateway_svc.config import OUTPUT_TOKENS, RETRY_OUTPUT_TOKENS
from llm_gateway_svc.ledger.store import Bill, CallClaim, Store, today
from llm_gateway_svc.ledger.transactions import Transactions
from llm_gateway_svc.metrics import Metrics
from llm_gateway_svc.models import Model
from llm_gateway_svc.prices import Price
from llm_gateway_svc.profiles import Profile
from llm_gateway_svc.providers.contract import Prompt, Result
from rootward.common.v1.usage_pb2 import Spend
from rootward.errors import LimitError, ModelError, OutageError, RootwardError
from rootward.gateway.v1 import gateway_pb2 as api
from rootward.usage import exact

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 8
# A provider that asks for a longer wait is treated as down.
MAX_WAIT_SECONDS = 60
# An answer that was paid for is worth a long wait for the database.
STORING_PATIENCE_SECONDS = 120
ENDINGS = {
    Outcome.COMPLETE: api.ENDING_COMPLETE,
    Outcome.TRUNCATED: api.ENDING_TRUNCATED,
    Outcome.REFUSED: api.ENDING_REFUSED,
    Outcome.EMPTY: api.ENDING_EMPTY,
}

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Planned:
    attempt: Attempt
    output_limit: int


@dataclass(slots=True)
class Call:
    claim: CallClaim
    profile: Profile
    prompt: Prompt
    input_bytes: int
    limit: Spend | None
    # As the request gives them.
    max_output_tokens: int
    min_output_tokens: int
    needs_answer: bool
    # For routine work: the price of the model that would have done it otherwise.
    usual_price: Price | None
    budget: Decimal | None
    # On the monotonic clock. No attempt begins after it, but one that has begun goes on.
    deadline: float
    callers: int = 0
    # The first attempt, while it is in the ledger and has yet to be sent.
    opened: Planned | None = None
    # What it used before it failed, until a caller has been told.
    failed: api.FailedCall | None = None


class Router:
    def __init__(self, store: Store, transactions: Transactions, metrics: Metrics) -> None:
        self._store = store
        self._transactions = transactions
        self._metrics = metrics

    async def open(self, call: Call) -> Bill | None:
        """Claim a new request and enter its first attempt, in one transaction. Return None for any other."""
        if time.monotonic() >= call.deadline:
            return None
        try:
            first = _plan(call, [], call.profile.models[0])
        except LimitError:
            return None  # A stored answer is within any limit.
        if bill := await self._transactions.write(partial(self._store.open, call.claim, first.attempt, call.budget)):
            call.opened = first
        return bill

    async def buy(self, call: Call, bill: Bill) -> api.CompleteResponse:
        """Try the profile's models in order, adding each attempt to the bill."""
        failures: list[tuple[Model, Result]] = []
        for model in call.profile.models:
            if not call.opened and time.monotonic() >= call.deadline:
                break
            if failures:
                self._metrics.fallbacks.labels(call.profile.name, model.config.model).inc()
            result = await self._try_model(call, bill, model)
            if not isinstance(result, Result):
                return result
            failures.append((model, result))
        raise _no_answer(failures)

    async def _try_model(self, call: Call, bill: Bill, model: Model) -> api.CompleteResponse | Result:
        result = await self._attempt(call, bill, model)
        for retry in range(model.config.attempts - 1):
            if not isinstance(result, Result) or result.outcome not in WORTH_RETRYING:
                break
            backoff = min(FIRST_BACKOFF_SECONDS * 2**retry, MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)
            wait = max(backoff, result.retry_after or 0)
            if wait > min(MAX_WAIT_SECONDS, call.deadline - time.monotonic()):
                break
            await asyncio.sleep(wait)
            self._metrics.retries.labels(call.profile.name, model.config.model).inc()
            result = await self._attempt(call, bill, model)
        return result

    async def _attempt(
        self, call: Call, bill: Bill, model: Model, *, more_than: int = 0
    ) -> api.CompleteResponse | Result:
        """`more_than` is an output limit that thinking used up."""
        claim, route = call.claim, (call.profile.name, model.config.model)
        planned, call.opened = call.opened, None
        if planned is None:
            planned = _plan(call, bill.attempts, model, more_than)
            await self._transactions.write(partial(self._store.begin, claim, bill, planned.attempt, call.budget))
        with self._metrics.duration.labels(*route).time():
            result = await model.ask(replace(call.prompt, output_limit=planned.output_limit))
        ended = model.billed(planned.attempt, result, call.input_bytes)
        if call.usual_price and ended.cost is not None and result.tokens:
            ended = replace(ended, model_savings=call.usual_price(ended.tokens) - ended.cost)
        tries_more = not more_than and _deserves_more(call, model, result, planned.output_limit)
        failure = result if tries_more else _as_failure(call, model, result, planned.output_limit)
        response = None if failure else _response(call, [*bill.attempts, ended], result)
        answer = response.SerializeToString() if response else None
        ending = partial(self._store.end, claim, bill, planned.attempt, ended, answer)
        first = await self._transactions.write(ending, STORING_PATIENCE_SECONDS)
        bill.attempts.append(ended)
        self._metrics.count_attempts([ended])
        if response:
            return api.CompleteResponse.FromString(first) if first else response
        if tries_more:
            self._metrics.retries.labels(*route).inc()
            return await self._attempt(call, bill, model, more_than=planned.output_limit)
        log.info("An attempt on %s failed (%s): %s", ended.model, ended.outcome, (failure or result).text)
        return failure or result


def _plan(call: Call, earlier: list[Attempt], model: Model, more_than: int = 0) -> Planned:
    """Take the highest output limit that the call's own limit has room for."""
    if more_than:
        output = _retry_limit(call)
        least = min(output, 2 * more_than)
    else:
        output = model.output_limit(call.max_output_tokens)
        least = min(output, call.min_output_tokens or model.config.max_output_tokens or OUTPUT_TOKENS)
    while excess := _excess(call.limit, earlier, worst := model.worst_case(call.input_bytes, output)):
        if output == least:
            raise LimitError(excess)
        output = max(least, output // 2)
    # On a free model, the cost is known whatever happens.
    cost = worst.usd if worst.usd == 0 else None
    attempt = Attempt(call.claim.tenant, call.profile.name, model.config.model, today(), charge=worst, cost=cost)
    return Planned(attempt, output)


def _excess(limit: Spend | None, earlier: list[Attempt], worst: Charge) -> str:
    if limit is None:
        return ""
    charged = charge_of(earlier)
    if (tokens := charged.tokens + worst.tokens) > limit.tokens > 0:
        return f"The call could use {tokens:,} tokens, and its limit is {limit.tokens:,}."
    if limit.HasField("cost_usd") and worst.usd and (usd := (charged.usd or 0) + worst.usd) > exact(limit.cost_usd):
        return f"The call could cost {usd:.6f} USD, and its limit is {limit.cost_usd:g}."
    return ""


def _retry_limit(call: Call) -> int:
    return min(RETRY_OUTPUT_TOKENS, call.max_output_tokens or RETRY_OUTPUT_TOKENS)


def _deserves_more(call: Call, model: Model, result: Result, output_limit: int) -> bool:
    """A limit that the operator or the caller set is never passed."""
    may_grow = model.config.max_output_tokens is None and output_limit < _retry_limit(call)
    return call.needs_answer and may_grow and result.is_lost_in_thought and time.monotonic() < call.deadline


def _as_failure(call: Call, model: Model, result: Result, output_limit: int) -> Result | None:
    """Return None if this is the call's answer."""
    if result.outcome is Outcome.REFUSED and (call.needs_answer or model is not call.profile.models[-1]):
        why = model.quoted(result.reason or result.text) or "no reason given"
        return replace(result, text=f"it refused to answer ({why}). Use another model, or give its profile fallbacks")
    if call.needs_answer and result.is_lost_in_thought:
        remedy = "Raise max_output_tokens or lower effort in its profile in --gateway-config"
        if output_limit == call.max_output_tokens:
            remedy = "That is all the room in its window (context_tokens), so lower effort in its profile"
        return replace(result, text=f"thinking used up its {output_limit:,} output tokens. {remedy}")
    return None if result.outcome in ANSWERED else result


def _response(call: Call, attempts: list[Attempt], result: Result) -> api.CompleteResponse:
    return api.CompleteResponse(
        text=result.text,
        usage=usage_of(attempts),
        ending=ENDINGS[result.outcome],
        model=attempts[-1].model,
        request_hash=call.claim.request_hash,
        charged=charge_of(attempts).as_spend(),
    )


def _no_answer(failures: list[tuple[Model, Result]]) -> RootwardError:
    if not failures:
        return OutageError("The caller's deadline passed before a model could be asked.", dependency="gateway")
    causes = "; ".join(f"{model.config.model}: {result.text.rstrip('.')}" for model, result in failures)
    passing = [result for _, result in failures if result.outcome in WORTH_RETRYING]
    if not passing:
        return ModelError(f"The model provider refused the call. {causes}.", dependency="model provider")
    waits = [min(result.retry_after, 86400) for result in passing if result.retry_after]
    return OutageError(
        f"The model provider did not answer. {causes}.",
        dependency="model provider",
        retry_after=timedelta(seconds=min(waits)) if waits else None,
    )
