"""The gateway's RPCs."""

import math
import time
from functools import partial

from llm_gateway_svc import checks
from llm_gateway_svc.calls import Calls
from llm_gateway_svc.config import Config
from llm_gateway_svc.ledger.store import CallClaim, Store, new_id
from llm_gateway_svc.ledger.transactions import Transactions
from llm_gateway_svc.ledger.usage import sum_usage
from llm_gateway_svc.metrics import FAILURES, Metrics
from llm_gateway_svc.partition import partition_key
from llm_gateway_svc.profiles import Profile
from llm_gateway_svc.providers.contract import Prompt
from llm_gateway_svc.routing import Call
from rootward.binding import request_hash
from rootward.errors import CallerError, RootwardError
from rootward.gateway.v1 import gateway_pb2 as api
from rootward.gateway.v1.gateway_pb2_grpc import GatewayServiceServicer
from rootward.runtime.access import Role, acting_tenant, caller
from rootward.runtime.server import Context

ROLES = {
    "Complete": Role.INVESTIGATE,
    "Quote": Role.INVESTIGATE,
    "ListProfiles": Role.READ,
    "GetUsage": Role.READ,
    "ForgetAnswers": Role.REVIEW,
}


class Gateway(GatewayServiceServicer):
    def __init__(
        self,
        config: Config,
        profiles: dict[str, Profile],
        store: Store,
        transactions: Transactions,
        calls: Calls,
        metrics: Metrics,
    ) -> None:
        self._config = config
        self._profiles = profiles
        self._store = store
        self._transactions = transactions
        self._calls = calls
        self._metrics = metrics
        # For each profile that takes over routine work, what that would have cost otherwise.
        self._usual_prices = {each.routine_name: each.models[0].price for each in profiles.values()}

    async def Complete(self, request: api.CompleteRequest, context: Context) -> api.CompleteResponse:
        profile = request.profile or "default"
        try:
            response = await self._calls.complete(self._call(request, context.time_remaining()))
        except RootwardError as error:
            self._metrics.count_request(profile, FAILURES.get(error.reason, "invalid"))
            raise
        self._metrics.count_request(profile, "stored" if response.stored else "answered")
        return response

    async def Quote(self, request: api.QuoteRequest, context: Context) -> api.QuoteResponse:
        checks.check_quote(request)
        profile = self._profile(request.profile, routine=request.routine)
        return api.QuoteResponse(
            worst_case=profile.worst_case(request.input_bytes, request.max_output_tokens).as_spend()
        )

    async def ListProfiles(self, request: api.ListProfilesRequest, context: Context) -> api.ListProfilesResponse:
        response = api.ListProfilesResponse()
        for name, profile in sorted(self._profiles.items()):
            models = response.profiles.add(name=name).models
            for model in profile.models:
                limit = model.config.output_limit
                models.add(name=model.config.model, priced=model.price is not None, max_output_tokens=limit)
        return response

    async def GetUsage(self, request: api.GetUsageRequest, context: Context) -> api.GetUsageResponse:
        checks.check_usage_request(request)
        if request.tenant or caller().role != Role.SERVICE:
            request.tenant = _tenant(request.tenant)
        # Otherwise what a crash left in flight would be missing until the next sweep.
        self._metrics.count_attempts(await self._transactions.write(self._store.sweep))
        return await self._transactions.read(partial(sum_usage, request))

    async def ForgetAnswers(self, request: api.ForgetAnswersRequest, context: Context) -> api.ForgetAnswersResponse:
        checks.check_name("scope", request.scope, required=True)
        forgetting = partial(self._store.forget, _tenant(request.tenant), request.scope)
        return api.ForgetAnswersResponse(forgotten=await self._transactions.delete(forgetting))

    def _call(self, request: api.CompleteRequest, seconds_left: float | None) -> Call:
        profile, tenant, partition = (
            self._profile(request.profile, routine=request.routine),
            _tenant(request.tenant),
            request.partition,
        )
        checks.check_request(request)
        input_bytes = checks.checked_size(request)
        return Call(
            claim=CallClaim(
                tenant, request.request_id, request_hash(request), partition.scope, partition.purpose, new_id()
            ),
            profile=profile,
            prompt=Prompt(
                messages=list(request.messages),
                partition=partition_key(self._store.partition_secret, tenant, profile.name, partition),
                schema_name=request.response_schema.name,
                schema=checks.checked_schema(request.response_schema),
                attachments=request.attachments,
                is_grouped=bool(partition.cache_group),
            ),
            input_bytes=input_bytes,
            limit=request.limit if request.HasField("limit") else None,
            max_output_tokens=request.max_output_tokens,
            min_output_tokens=request.min_output_tokens,
            needs_answer=request.needs_answer,
            usual_price=self._usual_prices.get(profile.name),
            budget=self._config.budget_of(tenant),
            deadline=math.inf if seconds_left is None else time.monotonic() + seconds_left,
        )

    def _profile(self, name: str, *, routine: bool) -> Profile:
        if profile := self._profiles.get(name or "default"):
            return self._profiles[profile.routine_name] if routine and profile.routine_name else profile
        known = ", ".join(sorted(self._profiles))
        raise CallerError(f"The gateway has no profile {name[:80]!r}. It has {known}.", field="profile")


def _tenant(requested: str) -> str:
    checks.check_name("tenant", requested)
    return acting_tenant(requested)
