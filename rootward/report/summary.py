"""A verdict as answers to a reader's first questions: what, the trigger, how sure, and what to do."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rootward.common.v1.answer_pb2 import Suspect
from rootward.common.v1.hypothesis_pb2 import CONFIDENCE_WEAK, DIRECTION_SUPPORTS, DISPOSITION_REJECTED, Hypothesis
from rootward.investigation.v1.case_pb2 import Case
from rootward.report.document import Block, Item, Items, Paragraph, prose
from rootward.report.phrases import spoken
from rootward.report.sentences import Statement, backed, claim_and_grounds, opening, sentences
from rootward.words import ANALYST, CONFIDENCE

_TRIGGER = re.compile(r"Trigger: |(?=Just before, )")
_ASIDE = re.compile(r"Also, |(?=It harms )")


@dataclass(frozen=True)
class Row:
    label: str
    statements: Sequence[Statement]
    is_list: bool = False


def summary(case: Case) -> list[Row]:
    """What a reader needs first. Empty while the case has no outcome."""
    if case.HasField("change_request"):
        change = case.change_request
        what, trigger, _ = _cause(case, change.root_cause, change.evidence_refs)
        if what:
            *claim, grounds = claim_and_grounds(what[0].text)
            what[:1] = [*map(Statement, claim), Statement(grounds, what[0].evidence_refs)]
        # The trigger stands just above, so the remedy need not quote it.
        remedy = change.description.replace(f": {trigger[0].text}", ".") if trigger else change.description
        return _filled(
            Row("What", what),
            Row("Trigger", trigger or _no_trigger(case)),
            Row("How sure", list(certainty(case))),
            Row("What to do", [Statement(f"{change.title.rstrip('.')}."), Statement(remedy)]),
            _listed("What to check first", change.next_checks),
        )
    if not case.HasField("review"):
        return []
    what, trigger, _ = _lead(case)
    return _filled(
        _listed("Why", case.review.reasons),
        Row("Best lead", what),
        Row("Trigger", trigger),
        _listed("What to do", case.review.next_checks),
    )


def particulars(case: Case) -> list[Row]:
    """What a reader wants next."""
    if not case.HasField("change_request"):
        lead, asides = leading_hypothesis(case), _lead(case)[2]
        others = [
            one for one in standing_suspects(case) if not (lead and _lead(case)[0] and one.component == lead.component)
        ]
        ranked = [
            one.reason if one.reason.startswith(f"`{one.component}`") else f"{one.component}: {one.reason}"
            for one in others
        ]
        return _filled(Row("Also seen", asides, is_list=True), _listed("Suspects, unconfirmed", ranked))
    change = case.change_request
    return _filled(
        Row("Also seen", _cause(case, change.root_cause, change.evidence_refs)[2], is_list=True),
        Row("Countercheck", [Statement(change.countercheck.description, change.countercheck.evidence_refs)]),
        Row("To verify", [Statement(change.verification)]),
    )


def headline(case: Case) -> str:
    """The cause or the best lead in one sentence, which names its component."""
    lead = leading_hypothesis(case)
    first = claim_and_grounds(next(iter(sentences(case.diagnosis.root_cause)), ""))[0]
    first = f"{first.rstrip('.:')}."
    if lead and not case.HasField("change_request"):
        first = lead.statement
    component = case.change_request.component or (lead.component if lead else "")
    return first if component in first else f"{component}: {first}"


def as_blocks(rows: Iterable[Row]) -> Iterator[Block]:
    for row in rows:
        texts = [str(statement) for statement in row.statements]
        if row.is_list and len(texts) > 1:
            yield from (Paragraph("", f"{row.label}:"), Items([Item(text) for text in texts]))
        elif any("\n" in text.strip() for text in texts):
            yield from prose(texts[0], f"{row.label}:")
            yield from (block for text in texts[1:] for block in prose(text))
        else:
            yield Paragraph(" ".join(texts), f"{row.label}:")


def standing_suspects(case: Case) -> list[Suspect]:
    """A diagnosis ranks even those that were cleared. Nobody should be sent after them."""
    cleared = {one.component for one in case.hypotheses} - {one.component for one in case.hypotheses if _stands(one)}
    return [suspect for suspect in case.diagnosis.suspects if suspect.component not in cleared]


def leading_hypothesis(case: Case) -> Hypothesis | None:
    """Return the cause, or else the best lead."""
    order = [suspect.component for suspect in case.diagnosis.suspects]
    return min(
        filter(_stands, case.hypotheses),
        key=lambda one: (
            one.id != case.diagnosis.hypothesis_id,
            [*order, one.component].index(one.component),
            -one.brief.confidence,
        ),
        default=None,
    )


def certainty(case: Case) -> Iterator[Statement]:
    if cause := leading_hypothesis(case):
        yield Statement(f"{spoken(CONFIDENCE.word(cause.brief.confidence)).capitalize()}.")
    yield Statement("It passed a check that could have refuted it.", case.change_request.countercheck.evidence_refs)
    if rivals := [one for one in case.diagnosis.alternatives if one.hypothesis_id != case.diagnosis.hypothesis_id]:
        references = list(dict.fromkeys(reference for rival in rivals for reference in rival.evidence_refs))
        yield Statement(f"{f'Its {len(rivals)} rivals are' if rivals[1:] else 'Its rival is'} ruled out.", references)
    else:
        yield Statement("It had no rival.")


def _stands(hypothesis: Hypothesis) -> bool:
    return hypothesis.disposition != DISPOSITION_REJECTED and hypothesis.brief.confidence > CONFIDENCE_WEAK


def _lead(case: Case) -> tuple[list[Statement], list[Statement], list[Statement]]:
    """The reasons for review stand just above, so what repeats them is left out."""
    told = sentences(case.diagnosis.root_cause) if leading_hypothesis(case) else []
    text = " ".join(one.removeprefix("Best lead: ") for one in told if not _is_among(one, case.review.reasons))
    return _cause(case, text, case.diagnosis.evidence_refs)


def _cause(
    case: Case, text: str, references: Sequence[str]
) -> tuple[list[Statement], list[Statement], list[Statement]]:
    """Sort a cause's sentences into what went wrong, the trigger, and asides."""
    lead = leading_hypothesis(case)
    findings = [one for one in lead.brief.findings if one.direction == DIRECTION_SUPPORTS] if lead else []
    what, trigger, asides = list[Statement](), list[Statement](), list[Statement]()
    for statement in backed(sentences(text), findings, references):
        marks = ((trigger, _TRIGGER.match(statement.text)), (asides, _ASIDE.match(statement.text)))
        group, start = next(((group, mark.end()) for group, mark in marks if mark and what), (what, 0))
        cited = statement.evidence_refs or (references if group is trigger else ())
        group.append(Statement(opening(statement.text[start:]), cited))
    return what, trigger, asides


def _no_trigger(case: Case) -> list[Statement]:
    """A model may have named one in other words, and a guilty commit is its own trigger."""
    is_known = case.turns and case.turns[-1].model == ANALYST and not case.incident.repo
    was_looked_for = any(evidence.facts_hash for evidence in case.evidence[:1])  # Not so before there were facts.
    return [Statement("The evidence shows no change that set it off.")] if is_known and was_looked_for else []


def _is_among(sentence: str, reasons: Iterable[str]) -> bool:
    _, _, told = sentence.rstrip(".").partition(": ")
    return bool(told) and any(told in reason for reason in reasons)


def _listed(label: str, texts: Iterable[str]) -> Row:
    return Row(label, [Statement(text) for text in texts], is_list=True)


def _filled(*rows: Row) -> list[Row]:
    return [row for row in rows if any(statement.text.strip() for statement in row.statements)]
