"""Cuts a cause into sentences, and gives each the evidence that the findings cite for it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rootward.common.v1.hypothesis_pb2 import Finding
from rootward.report.phrases import cited

# Quoted text is matched first, so that nothing is cut within it.
_QUOTED = r'"[^"]*"|“[^”]*”|`[^`]*`|\([^()]*\)'
_SENTENCE_END = re.compile(rf"{_QUOTED}|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.?!](?P<cut> +)(?=[A-Z`])")
_CLAUSE_END = re.compile(rf"{_QUOTED}|(?P<cut>: )")
LEAST_CLAIM_WORDS = 3
# Fewer characters than these could be shared by chance.
SHARED_CHARACTERS = 40


@dataclass(frozen=True)
class Statement:
    text: str
    evidence_refs: Sequence[str] = ()

    def __str__(self) -> str:
        return cited(self.text, self.evidence_refs)


def sentences(text: str) -> list[str]:
    """Text of several lines may hold code, and stays whole."""
    return [text] if "\n" in text.strip() else list(filter(None, _cut(text.strip(), _SENTENCE_END)))


def claim_and_grounds(sentence: str) -> list[str]:
    """Part a sentence after the colon that ends its claim, if it has one."""
    claim, *grounds = _cut(sentence, _CLAUSE_END)
    is_claim = grounds and "\n" not in sentence and len(claim.split()) >= LEAST_CLAIM_WORDS
    return [f"{claim}:", ": ".join(grounds)] if is_claim else [sentence]


def opening(text: str) -> str:
    """Let text open a sentence. A name such as `db_pool` or `targetPort` keeps its spelling."""
    return text[0].upper() + text[1:] if re.match(r"(it|its|an?|the|no|one|all|only|this|both)\b ", text) else text


def backed(texts: Iterable[str], findings: Sequence[Finding], evidence_refs: Sequence[str]) -> list[Statement]:
    """A sentence gets the evidence of the findings that it repeats. The rest of `evidence_refs` goes to the first."""
    statements = []
    for text in texts:
        repeated = (finding for finding in findings if _share_their_end(text, finding.text))
        references = dict.fromkeys(reference for finding in repeated for reference in finding.evidence_refs)
        statements.append(Statement(text, list(references)))
    placed = {reference for statement in statements for reference in statement.evidence_refs}
    if statements and (rest := [reference for reference in evidence_refs if reference not in placed]):
        statements[0] = Statement(statements[0].text, [*statements[0].evidence_refs, *rest])
    return statements


def _share_their_end(sentence: str, finding: str) -> bool:
    sentence, finding = (text.casefold().rstrip(". …") for text in (sentence, finding))
    return any(
        len(one) >= SHARED_CHARACTERS / 2 and one.removeprefix("also, ")[-SHARED_CHARACTERS:] in other
        for one, other in ((sentence, finding), (finding, sentence))
    )


def _cut(text: str, ends: re.Pattern[str]) -> list[str]:
    pieces, start = [], 0
    for end in ends.finditer(text):
        if end["cut"]:
            pieces.append(text[start : end.start("cut")])
            start = end.end()
    return [*pieces, text[start:]]
