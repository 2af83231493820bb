"""How often the built-in analyst is right on labelled incidents, as recorded and under perturbations.

    python -m benchmarks.accuracy FOLDER_OF_INCIDENTS [--only PERTURBATION] [--misses]

A cell gives top-1 / top-3 / accepted / wrong yet accepted, as counts. Last comes how many of the innocent among the top
four suspects fail a countercheck.
"""

import argparse
import json
import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.accuracy_perturbations import PERTURBATIONS, SHUFFLED, Recording, shuffle_columns
from benchmarks.accuracy_trial import Outcome, investigate
from evidence_svc.analysis.counterchecks import counterchecks
from evidence_svc.analysis.explanation import explanation
from evidence_svc.analysis.window_finding import find_window
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.listing import list_folder
from evidence_svc.sources.files.source import bounds_of
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds
from evidence_svc.tools.facts import ranking_facts
from rootward.redaction import Redactor
from rootward_app.inputs.incident import read_case_folder

ALL = "all"


@dataclass(frozen=True)
class Case:
    folder: Path
    causes: set[str]

    @property
    def family(self) -> str:
        return re.sub(r"[-_]?\d+$", "", self.folder.name)


class Scores:
    def __init__(self) -> None:
        self.families: dict[str, Counter[str]] = defaultdict(Counter)
        self.innocents: Counter[bool] = Counter()  # by whether they failed a countercheck

    def add(self, family: str, outcome: Outcome, causes: set[str]) -> bool:
        """Count an outcome, and say whether it is as it should be."""
        first, among_three = (not causes.isdisjoint(outcome.suspects[:count]) for count in (1, 3))
        wrong = outcome.accepted and not first
        for name in (family, ALL):
            self.families[name].update(cases=1, top_1=first, top_3=among_three, accepted=outcome.accepted, wrong=wrong)
        return first if causes else not wrong

    def row(self, title: str) -> str:
        cells = ("{top_1:d}/{top_3:d}/{accepted:d}/{wrong:d}".format_map(self.families[name]) for name in self._order())
        return (
            f"{title:<28}"
            + "".join(f"{cell:>18}" for cell in cells)
            + f"  {self.innocents[True]} of {self.innocents.total()}"
        )

    def heading(self) -> str:
        return " " * 28 + "".join(f"{name} ({self.families[name]['cases']})".rjust(18) for name in self._order())

    def _order(self) -> list[str]:
        return sorted(self.families, key=lambda name: (name == ALL, name))


def labelled_cases(folder: Path) -> list[Case]:
    labels = json.loads((folder / "labels.json").read_text(encoding="utf-8"))
    return [
        Case(folder / name, {label["component"], *label.get("aliases", [])} - {None})
        for name, label in sorted(labels.items())
    ]


@contextmanager
def perturbed(case: Case, perturbation: str, cache: DatabaseCache) -> Iterator[tuple[Telemetry, set[str]]]:
    """Yield the disturbed telemetry, and the names that now count as its cause."""
    incident, folder = read_case_folder(case.folder).incident, case.folder
    with TemporaryDirectory() as scratch:
        if perturbation == SHUFFLED:
            shuffle_columns(case.folder, folder := Path(scratch, "case"))
        loaded = cache.telemetry(list_folder(folder), bounds_of(incident), incident.timezone)
        path = shutil.copyfile(loaded.database_path, Path(scratch, "perturbed.duckdb"))
        with duckdb.connect(path) as database:
            recording = Recording(database, loaded.window, case.causes)
            PERTURBATIONS[perturbation](recording)
        with closing(Telemetry(path, recording.window)) as telemetry:
            window = recording.window
            found = find_window(telemetry, Bounds(complaint=window.complaint)) if window.found else window
            yield telemetry.within(found), recording.causes


def _counterchecks_of_innocents(telemetry: Telemetry, causes: set[str]) -> Iterator[bool]:
    for suspect in ranking_facts(telemetry).suspects[:4] if causes else ():
        if suspect.component not in causes:
            checks = counterchecks(telemetry, telemetry.memo(explanation).of(suspect.component))
            yield not all(check.passed for check in checks)


def report_perturbations(cases: list[Case], names: list[str], cache: DatabaseCache, show_misses: bool) -> None:
    for name in names:
        scores = Scores()
        for case in cases:
            with perturbed(case, name, cache) as (telemetry, causes):
                outcome = investigate(telemetry)
                scores.innocents.update(_counterchecks_of_innocents(telemetry, causes))
            if not scores.add(case.family, outcome, causes) and show_misses:
                print(f"{name}: {case.folder.name}: {outcome}", file=sys.stderr)
        print(*[scores.heading()] * (name == names[0]), scores.row(name), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append", choices=list(PERTURBATIONS), metavar="PERTURBATION")
    parser.add_argument("--misses", action="store_true", help="name each case that went wrong")
    given = parser.parse_args()
    if not (given.folder / "labels.json").is_file():
        parser.error(f"{given.folder} has no labels.json")
    with TemporaryDirectory() as scratch:
        cases, cache = labelled_cases(given.folder), DatabaseCache(Path(scratch), Redactor())
        report_perturbations(cases, given.only or list(PERTURBATIONS), cache, given.misses)


if __name__ == "__main__":
    main()
