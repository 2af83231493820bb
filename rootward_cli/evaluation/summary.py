"""Prints an evaluation's results."""

from collections.abc import Sequence

from rootward.common.v1.usage_pb2 import Usage
from rootward_cli.evaluation.scoring import Score, Tally, by_family, by_role, tally
from rootward_cli.evaluation.trials import Trial
from rootward_cli.output import one_line, print_json, print_text
from rootward_cli.report import phrases
from rootward_cli.report.terminal import print_table


def progress_line(score: Score) -> str:
    if score.failure:
        return one_line(f"{score.name}: FAILED")
    rank = f", label at rank {score.rank}" if score.rank else ", label missed" if score.labelled else ""
    return one_line(f"{score.name}: {phrases.spoken(score.state)}{rank} ({score.seconds:.1f} s)")


def print_summary(trials: Sequence[Trial], scores: Sequence[Score], *, replayed: bool, as_json: bool) -> None:
    families, roles, overall = by_family(scores), by_role(trials), tally(scores)
    turns = [turn for trial in trials for turn in trial.case.turns]
    replays = overall.cases - overall.failures if replayed else 0
    if as_json:
        print_json(
            {
                "models": sorted({turn.model for turn in turns}),
                "total": vars(overall),
                "families": {family: vars(figures) for family, figures in families.items()},
                "roles": roles,
                "replayed": replays,
                "cases": [vars(score) for score in scores],
            }
        )
        return
    print_table(
        ("Family", "Cases", "Top-1", "Top-3", "Accepted", "Wrong yet accepted", "Calls", "Tokens", "Failures"),
        (_family_row(*entry) for entry in (*families.items(), ("total", overall))),
        numeric_from=1,
    )
    print_text("")
    print_table(
        ("Role", "Calls", "Input tokens", "Of which cached", "Output tokens", "Cost"),
        (_role_row(*entry) for entry in (*roles.items(), ("total", overall.usage))),
        numeric_from=1,
    )
    print_text("")
    if turns:
        estimates = " Token counts are estimates." if overall.usage.estimated else ""
        print_text(f"Investigated by {phrases.models(turns)}.{estimates}")
    if unlabelled := overall.cases - overall.labelled:
        print_text(f"Left out of top-1 and top-3 for want of a label: {phrases.counted(unlabelled, 'case')}.")
    if replayed:
        print_text(f"{replays} of {overall.cases} cases were exported, replayed and found unchanged.")
    for score in scores:
        if score.failure:
            print_text(one_line(f"FAILED {score.name}: {score.failure}"))


def _family_row(family: str, figures: Tally) -> tuple[str, ...]:
    return (
        family,
        str(figures.cases),
        _share(figures.top_1, figures.labelled),
        _share(figures.top_3, figures.labelled),
        _share(figures.accepted, figures.cases),
        str(figures.wrong_yet_accepted) if figures.labelled else "-",
        f"{figures.usage.calls:,}",
        f"{figures.usage.input_tokens + figures.usage.output_tokens:,}",
        str(figures.failures),
    )


def _role_row(role: str, usage: Usage) -> tuple[str, ...]:
    counts = (usage.calls, usage.input_tokens, usage.cached_input_tokens, usage.output_tokens)
    return role, *(f"{count:,}" for count in counts), phrases.money(usage)


def _share(count: int, among: int) -> str:
    return f"{count} ({count / among:.0%})" if among else "-"
