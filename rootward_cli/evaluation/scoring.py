"""Scores trials against labels.json. This is the only code that reads labels."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rootward.client import CallerError
from rootward.common.v1.usage_pb2 import Usage
from rootward.usage import total
from rootward.words import CASE_STATE, ROLE
from rootward_cli.evaluation.trials import Trial
from rootward_cli.inputs.table import read_text

LABELS_FILE = "labels.json"

# For each incident's folder name, every spelling of the component at fault.
Labels = Mapping[str, frozenset[str]]


@dataclass(frozen=True)
class Score:
    name: str
    case_id: str
    state: str
    suspects: Sequence[str]
    labelled: bool
    # Where the component at fault is among the suspects, counting from 1.
    rank: int | None
    accepted: bool
    failure: str
    seconds: float
    usage: Usage


@dataclass(frozen=True)
class Tally:
    cases: int
    labelled: int
    top_1: int
    top_3: int
    accepted: int
    wrong_yet_accepted: int
    failures: int
    usage: Usage


def read_labels(folder: Path) -> Labels:
    path = folder / LABELS_FILE
    if not path.exists():
        return {}
    try:
        entries = json.loads(read_text(path))
        return {name: _spellings(entry) for name, entry in entries.items()}
    except json.JSONDecodeError as error:
        raise CallerError(f"{path} is not valid JSON: {error}.") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise CallerError(f'{path} must map each folder name to {{"component": NAME, "aliases": [NAME]}}.') from error


def _spellings(label: Mapping[str, Any]) -> frozenset[str]:
    aliases = label.get("aliases", [])
    if not isinstance(aliases, list):
        raise TypeError("aliases is not a list")
    return frozenset([label["component"], *aliases])


def score(trial: Trial, labels: Labels) -> Score:
    case = trial.case
    suspects = [suspect.component for suspect in case.diagnosis.suspects]
    right = labels.get(trial.name, frozenset())
    return Score(
        name=trial.name,
        case_id=case.id,
        state=CASE_STATE.word(case.state),
        suspects=suspects,
        labelled=bool(right),
        rank=next((rank for rank, suspect in enumerate(suspects, start=1) if suspect in right), None),
        accepted=case.diagnosis.accepted,
        failure=trial.failure,
        seconds=round(trial.seconds, 2),
        usage=case.usage,
    )


def tally(scores: Sequence[Score]) -> Tally:
    return Tally(
        cases=len(scores),
        labelled=sum(score.labelled for score in scores),
        top_1=sum(score.rank == 1 for score in scores),
        top_3=sum(score.rank in (1, 2, 3) for score in scores),
        accepted=sum(score.accepted for score in scores),
        wrong_yet_accepted=sum(score.accepted and score.labelled and score.rank != 1 for score in scores),
        failures=sum(bool(score.failure) for score in scores),
        usage=total(score.usage for score in scores),
    )


def by_family(scores: Sequence[Score]) -> dict[str, Tally]:
    """A family is a folder's name without its trailing number."""
    families = defaultdict(list)
    for score in scores:
        families[re.sub(r"[-_. ]*\d+$", "", score.name) or "numbered"].append(score)
    return {family: tally(members) for family, members in families.items()}


def by_role(trials: Sequence[Trial]) -> dict[str, Usage]:
    shares = [share for trial in trials for share in trial.case.usage_by_role]
    roles = sorted({share.role for share in shares})
    return {ROLE.word(role): total(share.usage for share in shares if share.role == role) for role in roles}
