"""How often a repeat of a fault is matched, how often another fault is, and what a wrong memory does to a verdict.

    python -m benchmarks.memory FOLDER_OF_INCIDENTS... [--keep FOLDER]

Two incidents are the same fault if their labels give the same component and the same `fault`.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy_trial import investigate
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.listing import list_folder
from evidence_svc.sources.files.source import bounds_of
from evidence_svc.tools.facts import ranking_facts
from rootward.redaction import Redactor
from rootward_app.inputs.incident import read_case_folder
from scheduler_svc.controller.memory import ALIKE, similarity
from scheduler_svc.journal.terms import leading_symptoms


@dataclass(frozen=True)
class Incident:
    name: str
    fault: list[str]
    fingerprint: dict[str, float]
    # The first suspect and whether it was accepted: with no memory, then with each wrong one.
    verdicts: list[list[object]]


def measured(folder: Path, component: str, fault: str) -> Incident:
    """The wrong memories blame the three best other suspects, or else other components."""
    given = read_case_folder(folder).incident
    with TemporaryDirectory() as scratch:
        cache = DatabaseCache(Path(scratch), Redactor())
        with closing(cache.telemetry(list_folder(folder), bounds_of(given), given.timezone)) as telemetry:
            facts = ranking_facts(telemetry)
            wrong = [*dict.fromkeys([*(one.component for one in facts.suspects), *facts.components.values()])]
            wrong = [name for name in wrong if name != component][:3]
            outcomes = [investigate(telemetry, recalled) for recalled in ["", *wrong]]
    verdicts: list[list[object]] = [[outcome.suspects[:1], outcome.accepted] for outcome in outcomes]
    return Incident(folder.name, [component, fault], facts.fingerprint, verdicts)


def incidents_in(folder: Path, keep: Path) -> Iterator[Incident]:
    for name, label in json.loads((folder / "labels.json").read_text(encoding="utf-8")).items():
        if not (kept := keep / f"{name}.json").exists():
            kept.write_text(json.dumps(vars(measured(folder / name, label["component"], label.get("fault", "")))))
        yield Incident(**json.loads(kept.read_text()))


def is_match(earlier: Incident, later: Incident) -> bool:
    is_compared = set(leading_symptoms(earlier.fingerprint)) & set(leading_symptoms(later.fingerprint))
    return bool(is_compared) and similarity(earlier.fingerprint, later.fingerprint) >= ALIKE


def tally(incidents: list[Incident]) -> Counter[str]:
    counts = Counter[str]()
    for one, other in combinations(incidents, 2):
        kind = "repeats" if one.fault == other.fault else "others"
        counts.update({kind: 1, f"{kind}_matched": is_match(one, other)})
        if kind == "others" and one.fault[0] == other.fault[0]:
            counts.update(near=1, near_matched=is_match(one, other))
    for one in incidents:
        plain, *misled = one.verdicts
        counts.update(cases=1, wrong=len(misled), changed=sum(verdict != plain for verdict in misled))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder that keeps each incident's figures for the next run")
    given, systems = parser.parse_args(), defaultdict(list)
    with TemporaryDirectory() as scratch:
        for folder in given.folders:
            for incident in incidents_in(folder, given.keep or Path(scratch)):
                systems[re.sub(r"[-_]?\d+$", "", incident.name)].append(incident)
    row = (
        "{cases:d} cases; pairs matched: same fault {repeats_matched:d}/{repeats:d}, "
        "another {others_matched:d}/{others:d}, another in the same component {near_matched:d}/{near:d}; "
        "verdicts changed by a wrong memory {changed:d}/{wrong:d}"
    )
    for system, incidents in systems.items():
        print(f"{system}: {row.format_map(tally(incidents))}")


if __name__ == "__main__":
    main()
