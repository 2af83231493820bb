"""Asks for the guilty commit to be narrowed to a patch and, once one is proved, names its lines as the cause (D9)."""

import re

from rootward.facts.code import FILE_HEADER, Hunk
from rootward.words import clipped
from rootward_analyst.code import diffs
from rootward_analyst.code.weighing import CommitInquiry
from rootward_analyst.inquiry import CAUSE_LIMIT, Inquiry, Json
from rootward_analyst.prompt import Prompt

_HUNK = re.compile(r"^@@ -(\d+).*\n((?:[-+ \\].*\n?)*)", re.MULTILINE)


def with_proof(diagnosis: Json, prompt: Prompt, inquiry: Inquiry) -> Json:
    if not (isinstance(inquiry, CommitInquiry) and diagnosis["change"]):
        return diagnosis
    commit = inquiry.commits[inquiry.bisection.culprit]
    if prompt.task.tests:
        return diagnosis | {"proof": {"test": inquiry.test_name, "undo_commit": commit.hash}}
    proof = next((one for one in reversed(prompt.evidence.values()) if one.facts.get("patch")), None)
    if proof is None or not (hunks := _undone(proof.facts["patch"])):
        return diagnosis
    places, name = diffs.places(hunks), proof.arguments.get("name")
    quote = f", where {line}" if (line := diffs.quoted(hunks[0])) else ""
    cause = (
        f"Commit {commit.hash} ({commit.subject[:80]}) brought the fault. It changes {places}{quote}. "
        "The test fails at the failing revision, and passes there once just that is undone."
    )
    # A hypothesis that names a file must have it as the first suspect, even if it has been renamed since.
    named = [one.component for one in prompt.hypotheses if one.id == diagnosis["hypothesis_id"] and one.component]
    reason = f"Undoing what commit {commit.hash} did to it makes the test pass."
    return diagnosis | {
        "root_cause": clipped(cause, CAUSE_LIMIT),
        "evidence_refs": [*diagnosis["evidence_refs"], proof.id],
        "suspects": [
            {"component": path, "reason": reason} for path in dict.fromkeys([*named, *(one.path for one in hunks)])
        ],
        "change": {
            "title": f"Undo the change that commit {commit.hash} made to {hunks[0].path}",
            "description": f"Apply the patch. It undoes {places}, as numbered at the failing revision, and keeps the "
            "rest of the commit. Check that nothing else has come to rely on those lines.",
            "verification": f"The test {name} passes with the patch, as it did in a throwaway checkout.",
        },
    }


def _undone(patch: str) -> list[Hunk]:
    """Return the changes that the patch takes back: what it removes, the commit had added."""
    hunks, sections = [], FILE_HEADER.split(patch)
    for path, section in zip(sections[1::2], sections[2::2], strict=True):
        for start, body in _HUNK.findall(section):
            number, places, lines = int(start), list[int](), list[str]()
            for line in body.split("\n"):
                if line.startswith(("-", "+")):
                    lines.append(("+" if line[0] == "-" else "-") + line[1:])
                if line.startswith("-") or (line.startswith("+") and not places):
                    places.append(max(1, number))
                number += line.startswith((" ", "-"))
            if places:
                text = "\n".join(lines)
                hunks.append(
                    Hunk(path=path, line=places[0], last_line=places[-1], patch=text, first_removed=0, first_added=0)
                )
    return hunks
