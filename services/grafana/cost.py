"""The cost dashboard. But for the row by role, it reads only the gateway's metrics, so it suits a gateway alone."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from services.grafana.panels import SHARE, USD, Panels, bars, choice, figure, frame, graph, per_second, total

CHOSEN = 'tenant=~"$tenant", profile=~"$profile"'
COST = f"rootward_llm_cost_usd_total{{{CHOSEN}}}"
CALLS = f"rootward_llm_calls_total{{{CHOSEN}}}"
UNPRICED = f"rootward_llm_unpriced_calls_total{{{CHOSEN}}}"
SAVINGS = f"rootward_llm_cache_savings_usd_total{{{CHOSEN}}}"
PREMIUM = f"rootward_llm_cache_write_premium_usd_total{{{CHOSEN}}}"
TOKENS = f"rootward_llm_tokens_total{{{CHOSEN}}}"
CACHED_TOKENS = f'rootward_llm_tokens_total{{{CHOSEN}, kind="cached"}}'
INPUT_TOKENS = f'rootward_llm_tokens_total{{{CHOSEN}, kind=~"fresh|cached|cache_write"}}'
# Each replica reads these two from the shared ledger, so they must not be added up.
SPENT_TODAY = 'max by (tenant) (rootward_llm_daily_spend_usd{tenant=~"$tenant"})'
BUDGET = 'max by (tenant) (rootward_llm_daily_budget_usd{tenant=~"$tenant"})'
REQUESTS = 'rootward_llm_requests_total{profile=~"$profile"}'
BAD_ATTEMPTS = 'rootward_llm_attempts_total{profile=~"$profile", outcome!="complete"}'
RETRIES = 'rootward_llm_retries_total{profile=~"$profile"}'
FALLBACKS = 'rootward_llm_fallbacks_total{profile=~"$profile"}'
DURATIONS = 'rootward_llm_attempt_duration_seconds_bucket{profile=~"$profile"}'
IN_FLIGHT = 'sum by (instance) (rootward_llm_calls_in_flight{profile=~"$profile"})'

HEADLINE: Panels = [
    figure("Spend", "What the calls with a known price cost. `rootward costs` has the exact sum.", total(COST), USD),
    figure("Calls of unknown cost", "Unpriced or lost in flight. Spend leaves them out.", total(UNPRICED)),
    figure(
        "Saved by caching",
        "The discount on cache reads, less the premium on cache writes.",
        f"{total(SAVINGS)} - {total(PREMIUM)}",
        USD,
    ),
    figure("Input from cache", "The share of input tokens.", f"{total(CACHED_TOKENS)} / {total(INPUT_TOKENS)}", SHARE),
    figure("Calls", "Answers that a model gave. Stored answers do not count.", total(CALLS)),
    figure("Tokens", "Input and output.", total(TOKENS)),
]

MONEY: Panels = [
    graph("Spend per hour", "The pace at each moment.", f"3600 * {per_second(COST, 'model')}", "model", USD),
    bars("Spend by model", "In the time range.", total(COST, "model"), "model", USD),
    bars("Spend by tenant", "Tenants that the gateway's file omits are `other`.", total(COST, "tenant"), "tenant", USD),
    bars("Tokens by kind", "No token counts twice.", total(TOKENS, "kind"), "kind"),
    bars("Spent today", "From the ledger, since midnight UTC, on all profiles.", SPENT_TODAY, "tenant", USD),
    bars("Daily budget used", "On all profiles.", f"{SPENT_TODAY} / ({BUDGET} > 0)", "tenant", SHARE).max(1),
]

ROLES: Panels = [
    bars("Spend by role", "From the scheduler.", total("rootward_role_cost_usd_total", "role"), "role", USD).span(12),
    bars(
        "Saved by the cheaper model",
        "The same tokens on the default model, less what they cost.",
        total("rootward_role_savings_usd_total", "role"),
        "role",
        USD,
    ).span(12),
]

HEALTH: Panels = [
    bars("Requests by outcome", "What callers got.", total(REQUESTS, "outcome"), "outcome"),
    graph(
        "Latency, 95th percentile",
        "Of one attempt.",
        f"histogram_quantile(0.95, {per_second(DURATIONS, 'model, le')})",
        "model",
        "s",
    ),
    graph("Calls in flight", "For each replica.", IN_FLIGHT, "instance"),
    bars("Attempts with no whole answer", "By what went wrong.", total(BAD_ATTEMPTS, "outcome"), "outcome"),
    bars("Retries", "By the model that was tried again.", total(RETRIES, "model"), "model"),
    bars("Fallbacks", "By the model that was fallen back to.", total(FALLBACKS, "model"), "model"),
]


def dashboard() -> Dashboard:
    rows = {"Totals": HEADLINE, "Where it goes": MONEY, "Cases, all tenants": ROLES, "Gateway, all tenants": HEALTH}
    return (
        frame("rootward-cost", "Rootward: model cost", rows)
        .with_variable(choice("tenant", "rootward_llm_calls_total"))
        .with_variable(choice("profile", "rootward_llm_calls_total"))
    )
