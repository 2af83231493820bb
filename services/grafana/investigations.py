"""The investigations dashboard: how cases end, what they cost, and what gets in their way."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from services.grafana.panels import SHARE, USD, Panels, bars, figure, frame, graph, per_second, total

CASES = "rootward_cases_total"
CONCLUDED = 'rootward_cases_total{outcome!="cancelled"}'
CHANGES = 'rootward_cases_total{outcome="change_requested"}'
REVIEWED_CHANGES = 'rootward_verdicts_reviewed_total{outcome="change_requested"}'
REVIEWED_LEADS = 'rootward_verdicts_reviewed_total{outcome="needs_review"}'
CONFIRMED = 'rootward_verdicts_reviewed_total{outcome="change_requested",result="confirmed"}'
TURNS = "rootward_turns_total"
ANSWERS = "rootward_answers_total"
INVALID = 'rootward_answers_total{result="invalid"}'
QUERIES = "rootward_evidence_queries_total"
FAILED_QUERIES = 'rootward_evidence_queries_total{outcome="failed"}'

HEADLINE: Panels = [
    figure("Cases ended", "A reopened case counts each time that it ends.", total(CASES)),
    figure("Cases running", "Being driven right now.", "sum(rootward_cases_running)"),
    figure(
        "Change requested",
        "The share of cases, cancelled ones aside. The others need review.",
        f"{total(CHANGES)} / {total(CONCLUDED)}",
        SHARE,
    ),
    figure(
        "Mean cost of a case",
        "Among the ended cases whose cost is known.",
        f"{total('rootward_case_cost_usd_sum')} / {total('rootward_case_cost_usd_count')}",
        USD,
    ),
    figure(
        "Cost of a case, 90th percentile",
        "Estimated from buckets.",
        f"histogram_quantile(0.9, {total('rootward_case_cost_usd_bucket', 'le')})",
        USD,
    ),
    figure("Invalid answers", "Each was paid for and had no effect.", f"{total(INVALID)} / {total(ANSWERS)}", SHARE),
]

WORK: Panels = [
    graph("Cases per hour", "The pace at each moment.", f"3600 * {per_second(CASES, 'outcome')}", "outcome"),
    bars("Turns by role", "One for each answered model call.", total(TURNS, "role"), "role"),
    bars("Queries by tool", "Those that reached the evidence service.", total(QUERIES, "tool"), "tool"),
]

ACCURACY: Panels = [
    figure(
        "Verdicts confirmed",
        "The share of reviewed change requests that were right. The others were corrected.",
        f"{total(CONFIRMED)} / {total(REVIEWED_CHANGES)}",
        SHARE,
    ).span(8),
    bars("Reviewed change requests", "By what the reviewer said.", total(REVIEWED_CHANGES, "result"), "result"),
    bars("Reviewed leads", "Of cases that needed review.", total(REVIEWED_LEADS, "result"), "result"),
]

OBSTACLES: Panels = [
    bars(
        "Validation failures",
        "By the first problem found.",
        total("rootward_validation_failures_total", "reason"),
        "reason",
    ),
    bars("Failed queries", "By tool.", total(FAILED_QUERIES, "tool"), "tool"),
    bars("Pauses", "By what was down.", total("rootward_case_pauses_total", "dependency"), "dependency"),
    graph(
        "Query time, 95th percentile",
        "With any loading that a query waited for.",
        f"histogram_quantile(0.95, {per_second('rootward_evidence_query_seconds_bucket', 'service, le')})",
        "service",
        "s",
    ).span(12),
    graph("Replicas up", "Those that Prometheus can scrape.", 'sum by (service) (up{job="rootward"})', "service").span(
        12
    ),
]


def dashboard() -> Dashboard:
    rows = {"Totals": HEADLINE, "Accuracy": ACCURACY, "Work": WORK, "Obstacles": OBSTACLES}
    return frame("rootward-investigations", "Rootward: investigations", rows)
