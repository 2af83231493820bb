"""`rootward eval`."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Exit, Option

from rootward.client import CallerError
from rootward.folders import INCIDENT_FILE
from rootward_app.cli import options
from rootward_app.cli.location import LocalSettings, Location, evidence_roots
from rootward_app.cli.saving import saving
from rootward_app.evaluation import runs
from rootward_app.evaluation.comparison import compare
from rootward_app.evaluation.scoring import read_labels, score
from rootward_app.evaluation.summary import print_comparison, print_summary, progress_line
from rootward_app.evaluation.trials import Trial, run_trial
from rootward_app.inputs.incident import incident_file, read_case_folder
from rootward_app.inputs.policy import read_policy
from rootward_app.report.output import json_text, print_json, print_note, print_text


@dataclass(frozen=True)
class Plan:
    """How the incidents are run."""

    policy_file: options.PolicyFile = None
    only: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Only folders whose name holds this; * and ? match. Can be repeated."),
    ] = None
    jobs: Annotated[int, Option(metavar="N", min=1, help="How many cases run at once.")] = 1
    replay: Annotated[bool, Option("--replay", help="Also export and replay each case, and compare.")] = False
    ignore_window: Annotated[
        bool, Option("--ignore-window", help="Drop each incident's start and end, so that they must be found.")
    ] = False
    data_dir: Annotated[
        Path | None, Option("--data-dir", metavar="DIR", help="Keep the cases here. Otherwise they are thrown away.")
    ] = None


async def evaluate(
    source: Annotated[Path, Argument(metavar="DIR", help="A folder of case folders and labels.json, or a saved run.")],
    plan: Plan,
    local: LocalSettings,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the run, as JSON.")] = None,
    baseline_file: Annotated[
        Path | None, Option("--compare", metavar="FILE", help="Set the run beside this saved one.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Investigate every incident in a folder, and score the results."""
    baseline = baseline_file and runs.read_run(baseline_file)
    saved = source.is_file()
    if saved and plan != Plan():
        raise CallerError(f"{source} is a saved run, so nothing is run. Only --compare and --json go with it.")
    with saving(save) if save else nullcontext() as file:
        run = runs.read_run(source) if saved else await _run(source, plan, local)
        if file:
            file.write(f"{json_text(runs.as_json(run))}\n".encode())
    comparison = baseline and compare(baseline, run)
    if as_json:
        print_json(runs.as_json(run) | ({"comparison": asdict(comparison)} if comparison else {}))
    else:
        print_summary(run)
        if comparison:
            print_text("")
            print_comparison(comparison, str(baseline_file), str(source if saved else save or "this run"))
    if any(case.failure for case in run.cases):
        raise Exit(1)


async def _run(folder: Path, plan: Plan, local: LocalSettings) -> runs.Run:
    case_dirs = _case_dirs(folder, plan.only or [""])
    policy, labels = read_policy(plan.policy_file), read_labels(folder)
    policy.memory = False  # A reviewed case in the data folder would give the answer away.
    places = asyncio.Semaphore(plan.jobs)
    counter = iter(range(1, len(case_dirs) + 1))

    async def attempt(case_dir: Path) -> Trial:
        async with places:
            trial = await run_trial(client, case_dir, policy, replay=plan.replay, ignore_window=plan.ignore_window)
        print_note(f"[{next(counter)}/{len(case_dirs)}] {progress_line(score(trial, labels))}")
        return trial

    with TemporaryDirectory(prefix="rootward-") as scratch:
        async with Location(plan.data_dir or Path(scratch)).investigating_client(
            list(_roots(case_dirs)), local
        ) as client:
            trials = await asyncio.gather(*map(attempt, case_dirs))
    print_note("")
    return runs.scored_run(trials, labels, replayed=plan.replay, ignore_window=plan.ignore_window)


def _case_dirs(folder: Path, patterns: Sequence[str]) -> list[Path]:
    found = sorted(path for path in folder.iterdir() if path.is_dir() and incident_file(path))
    if not found:
        raise CallerError(f"No folder in {folder} has an {INCIDENT_FILE}. For a single incident, use `rootward run`.")
    chosen = [path for path in found if any(fnmatchcase(path.name, f"*{pattern}*") for pattern in patterns)]
    if not chosen:
        raise CallerError(f"None of the {len(found)} incidents in {folder} matches --only {' or '.join(patterns)}.")
    return chosen


def _roots(case_dirs: Sequence[Path]) -> Iterator[Path]:
    for case_dir in case_dirs:
        with suppress(CallerError):  # Its trial reports the mistake.
            given = read_case_folder(case_dir)
            yield from evidence_roots(given.incident, given.sources)
