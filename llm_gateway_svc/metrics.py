"""The gateway's metrics. Every label's values come from the configuration, none from a request."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from decimal import Decimal

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from llm_gateway_svc.attempts import ANSWERED, Attempt, Outcome, Tokens
from llm_gateway_svc.config import Config
from rootward.common.v1 import error_pb2 as reasons

KINDS = tuple(field.name for field in fields(Tokens))
SECONDS = (0.05, 0.25, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640)
FAILURES = {
    reasons.ERROR_REASON_INVALID_REQUEST: "invalid",
    reasons.ERROR_REASON_ID_REUSED: "id_reused",
    reasons.ERROR_REASON_OUTAGE: "outage",
    reasons.ERROR_REASON_PROVIDER_REFUSED: "provider_refused",
    reasons.ERROR_REASON_SPEND_LIMIT: "spend_limit",
    reasons.ERROR_REASON_BUDGET_EXHAUSTED: "budget_exhausted",
    reasons.ERROR_REASON_OVERLOADED: "overloaded",
}


class Metrics:
    def __init__(self, registry: CollectorRegistry, config: Config) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"rootward_llm_{name}_total", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, label: str) -> Gauge:
            return Gauge(f"rootward_llm_{name}", meaning, [label], registry=registry)

        self._config = config
        self._tenants = config.named_tenants
        route, account = ("profile", "model"), ("tenant", "profile", "model")
        self._calls = counter("calls", "Calls that a model answered.", *account)
        self._tokens = counter("tokens", "Tokens used. Each is of exactly one kind.", *account, "kind")
        self._cost = counter("cost_usd", "Known cost.", *account)
        self._savings = counter("cache_savings_usd", "What cache reads saved against fresh input.", *account)
        self._premium = counter("cache_write_premium_usd", "What cache writes cost above fresh input.", *account)
        self._unpriced = counter("unpriced_calls", "Attempts whose cost is unknown.", *account)
        self._attempts = counter("attempts", "Requests to a provider.", *route, "outcome")
        self._requests = counter("requests", "Complete RPCs.", "profile", "outcome")
        self.retries = counter("retries", "Attempts that repeat a failed one on the same model.", *route)
        self.fallbacks = counter("fallbacks", "Calls that fell back to this model.", *route)
        self.duration = Histogram(
            "rootward_llm_attempt_duration_seconds",
            "How long a provider took.",
            route,
            registry=registry,
            buckets=SECONDS,
        )
        self.in_flight = gauge("calls_in_flight", "Calls that hold a slot of the profile.", "profile")
        self._budget = gauge("daily_budget_usd", "The tenant's daily budget.", "tenant")
        self._spend = gauge("daily_spend_usd", "Spent or reserved today, on all replicas.", "tenant")
        self._start_at_zero()

    def count_request(self, profile: str, outcome: str) -> None:
        self._requests.labels(profile if profile in self._config.profiles else "unknown", outcome).inc()

    def count_attempts(self, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            account = (attempt.tenant if attempt.tenant in self._tenants else "other", attempt.profile, attempt.model)
            self._attempts.labels(attempt.profile, attempt.model, attempt.outcome).inc()
            for kind in KINDS:
                if count := getattr(attempt.tokens, kind):
                    self._tokens.labels(*account, kind).inc(count)
            for counter, amount in (
                (self._calls, attempt.outcome in ANSWERED),
                (self._unpriced, attempt.cost is None),
                (self._cost, attempt.cost or 0),
                (self._savings, attempt.cache_savings),
                (self._premium, attempt.cache_write_premium),
            ):
                if amount > 0:
                    counter.labels(*account).inc(float(amount))

    def show_spending(self, charged: Mapping[str, Decimal]) -> None:
        for tenant in self._tenants:
            self._spend.labels(tenant).set(float(charged.get(tenant, 0)))

    def _start_at_zero(self) -> None:
        for tenant in self._tenants:
            self._spend.labels(tenant)
            if (budget := self._config.budget_of(tenant)) is not None:
                self._budget.labels(tenant).set(float(budget))
        self._requests.labels("unknown", "invalid")
        for name, profile in self._config.profiles.items():
            self.in_flight.labels(name)
            for outcome in ("answered", "stored", *FAILURES.values()):
                self._requests.labels(name, outcome)
            for model in (profile, *profile.fallbacks):
                self._start_route(name, model.model)

    def _start_route(self, *route: str) -> None:
        for metric in (self.retries, self.fallbacks, self.duration):
            metric.labels(*route)
        for outcome in set(Outcome) - {Outcome.IN_FLIGHT}:
            self._attempts.labels(*route, outcome)
        for tenant in (*self._tenants, "other"):
            for counter in (self._calls, self._cost, self._savings, self._premium, self._unpriced):
                counter.labels(tenant, *route)
            for kind in KINDS:
                self._tokens.labels(tenant, *route, kind)
