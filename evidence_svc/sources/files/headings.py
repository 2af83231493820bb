"""Reads a component, a callee and a metric out of the headings of metric series."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from evidence_svc.sources.files.names import panel_title, says_nothing, subject_of_file
from evidence_svc.sources.files.table import mostly
from evidence_svc.sources.files.vocabulary import (
    is_measured,
    is_only_a_measure,
    is_only_a_qualifier,
    mentions_a_measure,
)

_SEPARATORS = (" - ", "|", "::", ": ", ":", "/", "__", ".", " ", "_", "-")
_DASH_THEN_UNDERSCORES = re.compile(r"[^_]+-[^-_]+_[^-]+")
# The first word of an exporter's metric says what kind of thing is measured, not which.
_EXPORTED = re.compile(r"(node|container|process|kube|go|jvm)_[A-Za-z]")
_ARROW = re.compile(r"\s*(?:->|=>|→)\s*")

Halves = tuple[str, str]


@dataclass(frozen=True)
class Heading:
    subject: str
    metric: str
    is_doubtful: bool = False


def read_headings(names: Sequence[str], file: str, known: Collection[str]) -> list[Heading]:
    """Headings name `subject-metric`, or only subjects or only metrics, and then the file's name gives the rest."""
    of_file = subject_of_file(file)
    are_legends = panel_title(file) and not mostly(map(mentions_a_measure, names)) and of_file.casefold() not in known
    if are_legends or mostly(_is_only_a_subject(name, known) for name in names):
        return [Heading(name, of_file) for name in names]
    are_metrics = mostly(is_only_a_measure(name) or _EXPORTED.match(name) for name in names)
    if not are_metrics and of_file.casefold() not in known:
        must_name_subjects = says_nothing(of_file) or all(map(_DASH_THEN_UNDERSCORES.fullmatch, names))
        if best := _best_halves(names, known, must_name_subjects):
            doubtful = any(other != best[0] for other in best) and not all(map(is_only_a_measure, _sides(best[0])[1]))
            return [Heading(*(half or (of_file, name)), doubtful) for name, half in zip(names, best[0], strict=True)]
        if mentions_a_measure(of_file) and not mostly(map(mentions_a_measure, names)):
            return [Heading(name, of_file) for name in names]
    return [Heading(of_file, name) for name in names]


def read_levels(headers: Sequence[tuple[str, ...]]) -> list[Heading]:
    """Of several header rows, the one that speaks least of measures names the subjects."""
    levels = range(min(map(len, headers)))
    subject = min(levels, key=lambda level: sum(is_only_a_measure(header[level]) for header in headers))
    return [
        Heading(header[subject], " ".join(filter(None, header[:subject] + header[subject + 1 :]))) for header in headers
    ]


def caller_and_callee(subject: str, known: Collection[str]) -> tuple[str, str | None]:
    return (subject.casefold() not in known and _known_pair(subject, known)) or (subject, None)


def _is_only_a_subject(name: str, known: Collection[str]) -> bool:
    if _ARROW.search(name):
        return not mentions_a_measure(name)
    return name.casefold() in known or _known_pair(name, known) is not None


def _known_pair(name: str, known: Collection[str]) -> Halves | None:
    if len(ends := _ARROW.split(name)) == 2:
        return ends[0], ends[1]
    for gap in re.finditer(r"_to_|-to-|[\W_]+", name):
        if gap[0] == "-":  # `cart-db` is more likely the cart's database than a call.
            continue
        caller, callee = name[: gap.start()], name[gap.end() :]
        if caller.casefold() in known and callee.casefold() in known:
            return caller, callee
    return None


def _best_halves(names: Sequence[str], known: Collection[str], must_name_subjects: bool) -> list[list[Halves | None]]:
    """Try each way to cut the names in two, and return those that leave the fewest distinct subjects and metrics."""
    cuts = [_after_known(known), *(_at(mark, last) for mark in _SEPARATORS for last in (False, True)), _before_measure]
    attempts = [_subject_first([cut(name) for name in names]) for cut in cuts]
    plausible = [
        halves for halves in attempts if _has_subjects(halves) and (must_name_subjects or _has_metrics(halves))
    ]
    least = min(map(_cost, plausible), default=0)
    best = [halves for halves in plausible if _cost(halves) == least]
    # Other files have named these components, which settles a tie.
    return best[:1] if best and best[0] is attempts[0] else best


def _at(separator: str, last: bool) -> Callable[[str], Halves | None]:
    def cut(name: str) -> Halves | None:
        left, _, right = name.rpartition(separator) if last else name.partition(separator)
        return (left.strip(), right.strip()) if left.strip() and right.strip() else None

    return cut


def _after_known(known: Collection[str]) -> Callable[[str], Halves | None]:
    def cut(name: str) -> Halves | None:
        gaps = [gap for gap in re.finditer(r"[\W_]+(?=.)", name) if name[: gap.start()].casefold() in known]
        return (name[: gaps[-1].start()], name[gaps[-1].end() :]) if gaps else None

    return cut


def _before_measure(name: str) -> Halves | None:
    for word in re.finditer(r"(?<=[^\W_])[\W_]+([^\W_]+)", name):
        if is_measured(word[1]):
            return name[: word.start()], name[word.start(1) :]
    return None


def _subject_first(halves: list[Halves | None]) -> list[Halves | None]:
    made = list(filter(None, halves))
    if mostly(is_only_a_measure(left) for left, _ in made) and not mostly(
        mentions_a_measure(right) for _, right in made
    ):
        return [half and (half[1], half[0]) for half in halves]
    return halves


def _sides(halves: list[Halves | None]) -> tuple[set[str], set[str]]:
    return {half[0] for half in halves if half}, {half[1] for half in halves if half}


def _has_subjects(halves: list[Halves | None]) -> bool:
    return mostly(halves) and not mostly(map(is_only_a_measure, _sides(halves)[0]))


def _has_metrics(halves: list[Halves | None]) -> bool:
    """The second halves recur for each subject, or else speak of measures."""
    subjects, metrics = _sides(halves)
    is_grid = len(metrics) > 1 and len(subjects) > 1 and len(halves) >= max(len(subjects), len(metrics)) * 1.5
    return is_grid or mostly(mentions_a_measure(half[1]) for half in halves if half)


def _cost(halves: list[Halves | None]) -> int:
    subjects, metrics = _sides(halves)
    misplaced = sum(is_measured(re.split(r"[\W_]", subject)[-1]) for subject in subjects)
    # `depth` alone names no metric, so `api-queue_depth` is not cut before it.
    misplaced += sum(map(is_only_a_qualifier, metrics))
    return len(subjects) + len(metrics) + misplaced + 2 * halves.count(None)
