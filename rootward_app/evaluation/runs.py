"""An evaluation's results as JSON: what `--json` prints, `--save` writes and `--compare` reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from rootward.errors import CallerError
from rootward_app.evaluation.intervals import share_interval
from rootward_app.evaluation.scoring import Labels, Score, Tally, by_family, by_role, score, tally
from rootward_app.evaluation.trials import Trial
from rootward_app.report.output import as_dict


@dataclass(frozen=True)
class Run:
    format: Literal[1]
    models: Sequence[str]
    # As the cases stored it, with every default filled in.
    policy: dict[str, Any]
    # How many cases were exported, replayed and found unchanged. None if that was not asked for.
    replayed: int | None
    cases: Sequence[Score]
    ignore_window: bool = False


def scored_run(trials: Sequence[Trial], labels: Labels, *, replayed: bool, ignore_window: bool) -> Run:
    return Run(
        format=1,
        models=sorted({turn.model for trial in trials for turn in trial.case.turns}),
        policy=next((as_dict(trial.case.policy) for trial in trials if trial.case.id), {}),
        replayed=sum(not trial.failure for trial in trials) if replayed else None,
        cases=[score(trial, labels) for trial in trials],
        ignore_window=ignore_window,
    )


def as_json(run: Run) -> dict[str, Any]:
    return vars(run) | {
        "cases": [vars(case) for case in run.cases],
        "families": {family: _figures(figures) for family, figures in by_family(run.cases).items()},
        "roles": by_role(run.cases),
        "total": _figures(tally(run.cases)),
    }


def read_run(path: Path) -> Run:
    """Totals are worked out afresh from the cases."""
    try:
        return TypeAdapter(Run).validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        problem = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise CallerError(f"{path} is not a run saved by `rootward eval --save` ({problem}).") from error


def _figures(figures: Tally) -> dict[str, Any]:
    intervals = {name: share_interval(*share) for name, share in figures.shares().items() if share[1]}
    return vars(figures) | {"intervals": intervals}
