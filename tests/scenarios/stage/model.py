"""A model whose every call waits until the test answers it, and a gateway in front of it."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property, partial

from rootward import datablocks
from rootward.binding import request_hash
from rootward.common.v1.usage_pb2 import Spend, Usage
from rootward.errors import LimitError, OutageError
from rootward.gateway.v1 import gateway_pb2 as api
from rootward.gateway.v1 import gateway_pb2_grpc as rpc
from rootward.runtime.server import Service

OUTPUT_LIMIT = 1000
OUTPUT_TOKENS = 100


@dataclass
class Call:
    role: str
    messages: list[str]
    profile: str
    partition: str
    schema: str
    output_limit: int = 0
    # The answer's text, or None for an outage.
    reply: asyncio.Future = field(default_factory=asyncio.Future, compare=False)

    @cached_property
    def text(self):
        return "\n".join(self.messages)

    @cached_property
    def blocks(self):
        return datablocks.parse(self.text)

    def data(self, kind):
        return [block.data for block in self.blocks if block.kind == kind]

    @property
    def task(self):
        return self.data("task")[-1]

    @property
    def turn(self):
        words = [self.task.get("hypothesis_id"), self.role, self.task.get("closing") and "closing"]
        return " ".join(filter(None, words))


class Model:
    def __init__(self):
        self.calls = []
        self.called = asyncio.Event()

    @property
    def waiting(self):
        return next((call for call in self.calls[-1:] if not call.reply.done()), None)

    async def ask(self, call):
        self.calls.append(call)
        self.called.set()
        return await call.reply


class Gateway(rpc.GatewayServiceServicer):
    """Keeps the gateway's contract on limits. A price of None is unknown."""

    def __init__(self, model, *, usd_per_token=0.000001, usd_per_call=0, bytes_per_token=4):
        self._model = model
        self._usd_per_token = usd_per_token
        self._usd_per_call = usd_per_call
        self._bytes_per_token = bytes_per_token

    def as_service(self):
        return Service("rootward.gateway.v1.GatewayService", partial(rpc.add_GatewayServiceServicer_to_server, self))

    async def Quote(self, request, context):  # noqa: N802
        return api.QuoteResponse(worst_case=self._spend(request.input_bytes + OUTPUT_LIMIT))

    async def Complete(self, request, context):  # noqa: N802
        messages = [message.content for message in request.messages]
        schema = request.response_schema.schema
        size = len("".join([*messages, schema]).encode())
        worst, limit = self._spend(size + OUTPUT_LIMIT), request.limit
        if worst.tokens > limit.tokens or (limit.HasField("cost_usd") and worst.cost_usd > limit.cost_usd):
            raise LimitError("The worst case passes the limit.")
        call = Call(request.response_schema.name, messages, request.profile, request.partition.purpose, schema)
        if (text := await self._model.ask(call)) is None:
            raise OutageError("The provider is down.", dependency="model provider")
        tokens = size // self._bytes_per_token
        charged = self._spend(tokens + OUTPUT_TOKENS)
        usage = Usage(calls=1, input_tokens=tokens, output_tokens=OUTPUT_TOKENS, known_cost_usd=charged.cost_usd)
        usage.unknown_cost_attempts = int(self._usd_per_token is None)
        return api.CompleteResponse(text=text, usage=usage, charged=charged, request_hash=request_hash(request))

    async def ForgetAnswers(self, request, context):  # noqa: N802
        return api.ForgetAnswersResponse()

    def _spend(self, tokens):
        price = self._usd_per_token
        return Spend(tokens=tokens, cost_usd=None if price is None else round(tokens * price + self._usd_per_call, 9))
