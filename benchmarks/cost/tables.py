"""The comparisons, as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence

from benchmarks.cost.caches import AutomaticCache, Measure
from benchmarks.cost.cases import BASELINE
from benchmarks.cost.pricing import TARIFFS, Line, Tariff, bill, usd
from benchmarks.cost.recording import Recording
from llm_gateway_svc.config import ModelConfig
from rootward.words import ROLE
from rootward_app.evaluation.scoring import Labels

# Each variant's cases, by name.
Runs = Mapping[str, Mapping[str, Recording]]

# HolmesGPT 0.45.0 against a mock, over 40 steps with 2,000-character results: all input, and with reads at a tenth.
LOOP_CHARACTERS, LOOP_CHARACTERS_CACHED = 2_501_295, 344_500


def costs(runs: Runs, measure: Measure) -> str:
    """The mean cost of a case in cents, and its ratio to the baseline's."""
    bills = {name: [_lines(cases, tariff, measure) for tariff in TARIFFS] for name, cases in runs.items()}
    rows = [
        [name, f"{len(own[0]) / len(runs[name]):.3g}"]
        + [
            f"{usd(lines) * 100 / len(runs[name]):.1f}¢ ({usd(lines) / usd(base):.2f})"
            for lines, base in zip(own, bills[BASELINE], strict=True)
        ]
        for name, own in bills.items()
    ]
    return _table(["Variant", "Calls", *(tariff.label for tariff in TARIFFS)], rows)


def warm(runs: Runs, measure: Measure) -> str:
    """What a case costs just after another of the same tenant, as a share of its cost on a cold cache."""
    rows = []
    for name, cases in runs.items():
        recorded = list(cases.values())
        pairs = list(zip(recorded, recorded[-1:] + recorded[:-1], strict=True))
        costs = [
            (sum(usd(bill(case, tariff, measure, other)) for case, other in pairs), usd(_lines(cases, tariff, measure)))
            for tariff in TARIFFS
        ]
        rows.append([name, *(f"{after / cold:.2f}" for after, cold in costs)])
    return _table(["Variant", *(tariff.label for tariff in TARIFFS)], rows)


def roles(runs: Runs, measure: Measure) -> str:
    """A mean case's tokens and cost by role, under the first tariff."""
    rows = []
    for name, cases in runs.items():
        lines = _lines(cases, TARIFFS[0], measure)
        for role in ROLE.values:
            if own := [line for line in lines if line.role == role]:
                kinds = ("fresh", "cache_write", "cached", "output")
                tokens = [f"{sum(getattr(line.tokens, kind) for line in own) / len(cases):,.0f}" for kind in kinds]
                rows.append(
                    [name, role, f"{len(own) / len(cases):.3g}", *tokens, f"{usd(own) * 100 / len(cases):.1f}¢"]
                )
    return _table(["Variant", "Role", "Calls", "Fresh", "Written", "Read", "Output", TARIFFS[0].label], rows)


def accuracy(runs: Runs, labels: Labels) -> str:
    rows = []
    for name, cases in runs.items():
        labelled = [(case, labels[incident].spellings) for incident, case in cases.items() if incident in labels]
        faulty = [(case, right) for case, right in labelled if right]
        tops = [sum(not right.isdisjoint(case.suspects[:top]) for case, right in faulty) for top in (1, 3)]
        wrong = sum(case.accepted and right.isdisjoint(case.suspects[:1]) for case, right in labelled)
        accepted = sum(case.accepted for case in cases.values())
        shares = [*((top, len(faulty)) for top in tops), (accepted, len(cases)), (wrong, len(labelled))]
        rows.append([name, *(f"{count} of {among}" for count, among in shares)])
    return _table(["Variant", "Top-1", "Top-3", "Accepted", "Wrong yet accepted"], rows)


def against_the_loop(runs: Runs) -> str:
    """Counted as the loop was: in characters, with any repeated prefix read from the cache."""
    tariff = Tariff("characters", ModelConfig(model="openai:gpt-5"), AutomaticCache())
    rows = [["append-only loop", f"{LOOP_CHARACTERS:,}", f"{LOOP_CHARACTERS_CACHED:,}"]]
    for name, cases in runs.items():
        lines = _lines(cases, tariff, len)
        whole = sum(line.tokens.whole_input for line in lines)
        cached = sum(line.tokens.fresh + line.tokens.cached / 10 for line in lines)
        pairs = ((whole, LOOP_CHARACTERS), (cached, LOOP_CHARACTERS_CACHED))
        rows.append([name, *(f"{own:,.0f} ({own / loop:.3f})" for own, loop in pairs)])
    return _table(["Variant", "Input characters", "With a cached read at a tenth"], rows)


def _lines(cases: Mapping[str, Recording], tariff: Tariff, measure: Measure) -> list[Line]:
    return [line for case in cases.values() for line in bill(case, tariff, measure)]


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [heads, *rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
