"""A client of the LLM gateway, for systems that want a model and no investigation."""

import asyncio
import copy
import random
import time
import uuid
from typing import Self

from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.common.v1.usage_pb2 import Spend
from rootward.errors import RootwardError, UnansweredError, calling
from rootward.gateway.v1 import gateway_pb2 as api
from rootward.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from rootward.runtime.channels import Credentials, connect, retried

QUICK_SECONDS = 60
WAITS_SECONDS = (0.05, 0.2, 0.5, 1, 2, 4)


class GatewayClient:
    """Balances over every address of `target`, such as "gateway:50051" or "ipv4:10.0.0.1:50051,10.0.0.2:50051"."""

    def __init__(self, target: str, credentials: Credentials | None = None) -> None:
        self._channel = connect(target, credentials)
        self._stub = GatewayServiceStub(self._channel)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def complete(self, request: api.CompleteRequest, seconds: float = 3600) -> api.CompleteResponse:
        """Return one answer, within `seconds`. A request with no request_id is a new one each time.

        If a replica is gone or full, the request goes to the next under the same ID, so it is answered once.
        What a provider, a budget or a limit caused is raised at once.
        """
        request = copy.deepcopy(request)
        request.request_id = request.request_id or uuid.uuid4().hex
        deadline = time.monotonic() + seconds
        for wait in WAITS_SECONDS:
            try:
                return await self._complete(request, deadline)
            except RootwardError as error:
                another_may_answer = isinstance(error, UnansweredError) or error.reason == ERROR_REASON_OVERLOADED
                if not another_may_answer or time.monotonic() + wait >= deadline:
                    raise
            await asyncio.sleep(wait * random.uniform(0.5, 1))
        return await self._complete(request, deadline)

    async def quote(self, input_bytes: int, profile: str = "", *, max_output_tokens: int = 0) -> Spend:
        request = api.QuoteRequest(profile=profile, input_bytes=input_bytes, max_output_tokens=max_output_tokens)
        return (await retried("gateway", lambda: self._stub.Quote(request, timeout=QUICK_SECONDS))).worst_case

    async def profiles(self) -> list[api.Profile]:
        request = api.ListProfilesRequest()
        return [*(await retried("gateway", lambda: self._stub.ListProfiles(request, timeout=QUICK_SECONDS))).profiles]

    async def usage(self, request: api.GetUsageRequest) -> api.GetUsageResponse:
        return await retried("gateway", lambda: self._stub.GetUsage(request, timeout=QUICK_SECONDS))

    async def forget_answers(self, scope: str, tenant: str = "") -> int:
        request = api.ForgetAnswersRequest(tenant=tenant, scope=scope)
        return (await retried("gateway", lambda: self._stub.ForgetAnswers(request, timeout=QUICK_SECONDS))).forgotten

    async def _complete(self, request: api.CompleteRequest, deadline: float) -> api.CompleteResponse:
        with calling("gateway"):
            return await self._stub.Complete(request, timeout=deadline - time.monotonic())
