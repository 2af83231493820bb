"""Prints an evaluation's results, and a comparison of two."""

from rootward.common.v1.usage_pb2 import Usage
from rootward.report import phrases
from rootward.report.inert import one_line
from rootward_app.evaluation.comparison import AmountChange, Comparison, ShareChange
from rootward_app.evaluation.intervals import share_interval
from rootward_app.evaluation.runs import Run
from rootward_app.evaluation.scoring import Score, Tally, by_family, by_role, tally
from rootward_app.report.output import print_text
from rootward_app.report.terminal import print_table

HEADINGS = {
    "top_1": "Top-1",
    "top_3": "Top-3",
    "mechanism": "Mechanism",
    "accepted": "Accepted",
    "wrong_yet_accepted": "Wrong yet accepted",
    "failures": "Failures",
    "calls": "Calls",
    "input_tokens": "Input tokens",
    "uncached_input_tokens": "Of which not cached",
    "output_tokens": "Output tokens",
    "cost_usd": "Cost",
}
FAMILY_SHARES = ("top_1", "top_3", "mechanism", "accepted", "wrong_yet_accepted")


def progress_line(score: Score) -> str:
    if score.failure:
        return one_line(f"{score.name}: FAILED: {score.failure}")
    rank = f", label at rank {score.rank}" if score.rank else ", label missed" if score.faulty else ""
    mechanism = {True: ", mechanism stated", False: ", mechanism missed", None: ""}[score.mechanism]
    return one_line(f"{score.name}: {phrases.spoken(score.state)}{rank}{mechanism} ({score.seconds:.1f} s)")


def print_summary(run: Run) -> None:
    overall = tally(run.cases)
    intervals = [_share_range(*overall.shares()[name]) for name in FAMILY_SHARES]
    print_table(
        ("Family", "Cases", *(HEADINGS[name] for name in FAMILY_SHARES), "Calls", "Tokens", "Failures"),
        [
            *(_family_row(*entry) for entry in (*by_family(run.cases).items(), ("total", overall))),
            ("95% interval", "", *intervals),
        ],
        numeric_from=1,
    )
    print_text("")
    print_table(
        ("Role", "Calls", "Input tokens", "Of which cached", "Output tokens", "Cost"),
        (_role_row(*entry) for entry in (*by_role(run.cases).items(), ("total", overall.usage))),
        numeric_from=1,
    )
    print_text("")
    if run.models:
        estimates = " Token counts are estimates." if overall.usage.estimated else ""
        print_text(f"Investigated by {phrases.model_names(run.models)}.{estimates}")
    if unlabelled := overall.cases - overall.labelled:
        print_text(f"Left out of top-1 and top-3 for want of a label: {phrases.counted(unlabelled, 'case')}.")
    if healthy := overall.labelled - overall.faulty:
        print_text(
            f"With no fault, so not in top-1 or top-3, and wrong if accepted: {phrases.counted(healthy, 'case')}."
        )
    if overall.mechanism_labelled and (silent := overall.faulty - overall.mechanism_labelled):
        print_text(f"Left out of mechanism, since the label gives none: {phrases.counted(silent, 'case')}.")
    if run.ignore_window:
        print_text("Each incident's start and end were ignored.")
    if run.replayed is not None:
        print_text(f"{run.replayed} of {overall.cases} cases were exported, replayed and found unchanged.")
    for score in run.cases:
        if score.failure:
            print_text(one_line(f"FAILED {score.name}: {score.failure}"))


def print_comparison(comparison: Comparison, baseline: str, candidate: str) -> None:
    print_table(
        (f"On {phrases.counted(comparison.cases, 'case')}", baseline, candidate, "Change", "95% interval"),
        [
            *((key, str(old), str(new)) for key, (old, new) in comparison.settings.items()),
            *(_share_row(*entry) for entry in comparison.shares.items()),
            *(_amount_row(*entry) for entry in comparison.amounts.items()),
        ],
        numeric_from=1,
    )
    print_text("\nWhere an interval holds 0 points or x1, chance can explain the change.")
    if comparison.estimated:
        print_text("Token counts are estimates.")
    for name, change in comparison.shares.items():
        for run, incidents in ((baseline, change.lost), (candidate, change.gained)):
            if incidents:
                print_text(one_line(f"{HEADINGS[name]}, only in {run}: {', '.join(incidents)}"))
    if comparison.unpaired:
        print_text(f"Left out for being in one run only: {phrases.counted(len(comparison.unpaired), 'case')}.")


def _family_row(family: str, figures: Tally) -> tuple[str, ...]:
    return (
        family,
        str(figures.cases),
        *(_share(*figures.shares()[name]) for name in FAMILY_SHARES),
        f"{figures.usage.calls:,}",
        f"{figures.usage.input_tokens + figures.usage.output_tokens:,}",
        str(figures.failures),
    )


def _role_row(role: str, usage: Usage) -> tuple[str, ...]:
    counts = (usage.calls, usage.input_tokens, usage.cached_input_tokens, usage.output_tokens)
    return role, *(f"{count:,}" for count in counts), phrases.money(usage)


def _share_row(name: str, change: ShareChange) -> tuple[str, ...]:
    low, high = change.interval
    return (
        HEADINGS[name],
        _share(change.baseline, change.among),
        _share(change.candidate, change.among),
        f"{100 * (change.candidate - change.baseline) / change.among:+.1f} points",
        f"{100 * low:+.1f} to {100 * high:+.1f}",
    )


def _amount_row(name: str, change: AmountChange) -> tuple[str, ...]:
    amounts = (
        "unknown" if amount is None else phrases.dollars(amount) if name == "cost_usd" else f"{amount:,.0f}"
        for amount in (change.baseline, change.candidate)
    )
    return (
        HEADINGS[name],
        *amounts,
        "-" if change.ratio is None else f"x{change.ratio:.2f}",
        "x{:.2f} to x{:.2f}".format(*change.interval) if change.interval else "-",
    )


def _share(count: int, among: int) -> str:
    return f"{count} ({count / among:.0%})" if among else "-"


def _share_range(count: int, among: int) -> str:
    return "{:.0%} to {:.0%}".format(*share_interval(count, among)) if among else "-"
