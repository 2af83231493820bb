"""Scores trials against labels.json. This is the only code that reads labels."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from google.protobuf.json_format import ParseDict, ParseError
from pydantic import PlainValidator

from rootward.client import CallerError
from rootward.common.v1.usage_pb2 import Usage
from rootward.usage import total
from rootward.words import CASE_STATE, ROLE
from rootward_app.evaluation.trials import Trial
from rootward_app.inputs.text import read_text

LABELS_FILE = "labels.json"
# How much of a cause is read for its mechanism, so that saying everything earns nothing.
CAUSE_CHARACTERS = 600


@dataclass(frozen=True)
class Label:
    # Every spelling of the component at fault. Empty if nothing was wrong.
    spellings: frozenset[str] = frozenset()
    # What a statement of the mechanism matches.
    mentions: re.Pattern[str] | None = None


# By the name of the incident's folder.
Labels = Mapping[str, Label]


def _saved_usage(content: dict[str, Any]) -> Usage:
    try:
        return ParseDict(content, Usage(), ignore_unknown_fields=True)
    except (ParseError, TypeError) as error:
        raise ValueError(str(error)) from error


SavedUsage = Annotated[Usage, PlainValidator(_saved_usage)]


@dataclass(frozen=True)
class Score:
    name: str
    case_id: str
    state: str
    suspects: Sequence[str]
    labelled: bool
    # True if the label names a component.
    faulty: bool
    # Where that component is among the suspects, counting from 1.
    rank: int | None
    accepted: bool
    failure: str
    seconds: float
    usage: SavedUsage
    usage_by_role: Mapping[str, SavedUsage]
    root_cause: str = ""
    # Whether the first suspect is right and the cause states the mechanism. None if the label gives none.
    mechanism: bool | None = None


# Whether a case counts towards each share. None: the share does not apply to it.
MEASURES: dict[str, Callable[[Score], bool | None]] = {
    "top_1": lambda case: case.rank == 1 if case.faulty else None,
    "top_3": lambda case: case.rank in (1, 2, 3) if case.faulty else None,
    "mechanism": lambda case: case.mechanism,
    "accepted": lambda case: case.accepted,
    "wrong_yet_accepted": lambda case: case.accepted and case.rank != 1 if case.labelled else None,
    "failures": lambda case: bool(case.failure),
}


@dataclass(frozen=True)
class Tally:
    cases: int
    labelled: int
    faulty: int
    mechanism_labelled: int
    top_1: int
    top_3: int
    mechanism: int
    accepted: int
    wrong_yet_accepted: int
    failures: int
    usage: Usage

    def shares(self) -> dict[str, tuple[int, int]]:
        """Return each count with the number of cases that it is taken among."""
        return {
            "top_1": (self.top_1, self.faulty),
            "top_3": (self.top_3, self.faulty),
            "mechanism": (self.mechanism, self.mechanism_labelled),
            "accepted": (self.accepted, self.cases),
            "wrong_yet_accepted": (self.wrong_yet_accepted, self.labelled),
        }


def read_labels(folder: Path) -> Labels:
    path = folder / LABELS_FILE
    if not path.exists():
        return {}
    try:
        entries = json.loads(read_text(path))
        return {name: Label(_spellings(entry), _mentions(entry)) for name, entry in entries.items()}
    except json.JSONDecodeError as error:
        raise CallerError(f"{path} is not valid JSON: {error}.") from error
    except re.error as error:
        raise CallerError(f"{path}: mentions {error.pattern!r} is no regular expression: {error}.") from error
    except (AttributeError, KeyError, TypeError) as error:
        shape = '{"component": NAME, "aliases": [NAME], "mentions": PATTERN}'
        raise CallerError(f"{path} must map each folder name to {shape}.") from error


def _spellings(label: Mapping[str, Any]) -> frozenset[str]:
    aliases = label.get("aliases", [])
    if not isinstance(aliases, list):
        raise TypeError("aliases is not a list")
    return frozenset() if label["component"] is None else frozenset([label["component"], *aliases])


def _mentions(label: Mapping[str, Any]) -> re.Pattern[str] | None:
    pattern = label.get("mentions")
    return re.compile(pattern, re.IGNORECASE) if pattern and label["component"] is not None else None


def score(trial: Trial, labels: Labels) -> Score:
    case = trial.case
    suspects = [suspect.component for suspect in case.diagnosis.suspects]
    label = labels.get(trial.name, Label())
    rank = next((rank for rank, suspect in enumerate(suspects, start=1) if suspect in label.spellings), None)
    cause = case.diagnosis.root_cause
    return Score(
        name=trial.name,
        case_id=case.id,
        state=CASE_STATE.word(case.state),
        suspects=suspects,
        labelled=trial.name in labels,
        faulty=bool(label.spellings),
        rank=rank,
        accepted=case.diagnosis.accepted,
        failure=trial.failure,
        seconds=round(trial.seconds, 2),
        usage=case.usage,
        usage_by_role={ROLE.word(share.role): share.usage for share in case.usage_by_role},
        root_cause=cause,
        mechanism=rank == 1 and bool(label.mentions.search(cause[:CAUSE_CHARACTERS])) if label.mentions else None,
    )


def tally(scores: Sequence[Score]) -> Tally:
    return Tally(
        cases=len(scores),
        labelled=sum(score.labelled for score in scores),
        faulty=sum(score.faulty for score in scores),
        mechanism_labelled=sum(score.mechanism is not None for score in scores),
        **{name: sum(bool(measure(score)) for score in scores) for name, measure in MEASURES.items()},
        usage=total(score.usage for score in scores),
    )


def by_family(scores: Sequence[Score]) -> dict[str, Tally]:
    """A family is a folder's name without its trailing number."""
    families = defaultdict(list)
    for score in scores:
        families[re.sub(r"[-_. ]*\d+$", "", score.name) or "numbered"].append(score)
    return {family: tally(members) for family, members in families.items()}


def by_role(scores: Sequence[Score]) -> dict[str, Usage]:
    shares = {
        role: [score.usage_by_role[role] for score in scores if role in score.usage_by_role] for role in ROLE.values
    }
    return {role: total(usages) for role, usages in shares.items() if usages}
