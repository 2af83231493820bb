"""Reads the results of the evidence tools, whose line forms docs/tools.md describes."""

import re
from dataclasses import dataclass

_SCORED = re.compile(r"^(?:\d+\. )?`([^`]+)` score (\d+\.\d+)", re.MULTILINE)
_SIGN = re.compile(
    r"^- (?:own|inherited from `([^`]+)`), (strong|clear|faint), ([a-z ]+): (.*)(?:\n  Unproven: (.*)\.)?", re.MULTILINE
)
_COURSE = re.compile(r"^- (began with the incident|there before|brief), ([a-z ]+): (.*) \(([^()]*)\)$", re.MULTILINE)
_CALLS = re.compile(r"^`([^`]+)` -> (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Sign:
    source: str  # the component that accounts for it; empty if it is the component's own
    grade: str
    kind: str
    text: str
    doubt: str  # what the telemetry lacks to show that the fault lies here

    def __str__(self) -> str:
        origin = f", inherited from `{self.source}`" if self.source else ""
        return f"{self.grade.capitalize()} {self.kind} sign{origin}: {self.text}"


@dataclass(frozen=True)
class Suspect:
    component: str
    score: float
    signs: list[Sign]

    @property
    def own_signs(self) -> list[Sign]:
        return [sign for sign in self.signs if not sign.source]

    @property
    def doubt(self) -> str:
        """Why it is unproven, unless a sign of its own that is more than faint raises no doubt."""
        doubts = [sign.doubt for sign in self.own_signs if sign.grade != "faint"] or ["its signs are all faint"]
        return doubts[0] if all(doubts) else ""

    @property
    def source(self) -> str:
        """The component that accounts for it, if it has no sign of its own."""
        return self.signs[0].source if self.signs and not self.own_signs else ""


@dataclass(frozen=True)
class Course:
    verdict: str
    kind: str
    label: str
    detail: str


def suspects_in(result: str) -> list[Suspect]:
    """Read the overview's ranking, or the one entry that begins a `component` result."""
    _, *entries = _SCORED.split(result)
    return [
        Suspect(component, float(score), [Sign(*fields) for fields in _SIGN.findall(lines)])
        for component, score, lines in zip(entries[::3], entries[1::3], entries[2::3], strict=True)
    ]


def courses_in(result: str) -> list[Course]:
    return [Course(*fields) for fields in _COURSE.findall(result)]


def calls_in(overview: str) -> list[tuple[str, str]]:
    return [(caller, callee) for caller, rest in _CALLS.findall(overview) for callee in re.findall("`([^`]+)`", rest)]


def labelled(result: str, label: str) -> str:
    """Return the rest of the line that begins with this label."""
    found = re.search(rf"^{label}: (.*)$", result, re.MULTILINE)
    return found[1] if found else ""


def listed(result: str, title: str) -> list[str]:
    """Return the entries under a title."""
    found = re.search(rf"^{title}:\n((?:- .*\n?)+)", result, re.MULTILINE)
    return [line[2:] for line in found[1].splitlines()] if found else []
