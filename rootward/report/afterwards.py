"""What stands beside a verdict: similar cases, the proved patch, and people's questions."""

from rootward.investigation.v1.case_pb2 import Case, SimilarCase
from rootward.report.document import Block, Heading, Item, Paragraph, Verbatim, listing
from rootward.report.phrases import cited


def review_of(similar: SimilarCase) -> str:
    if not similar.HasField("feedback"):
        return ""
    feedback = similar.feedback
    verb = "corrected its verdict to" if feedback.corrected else "confirmed its cause in"
    cause = f" {feedback.cause}" if feedback.corrected and feedback.cause else ""
    return f"{feedback.reviewer or 'A reviewer'} {verb} {feedback.component}.{cause}"


def similar_cases(case: Case) -> list[Block]:
    return listing(
        "Similar cases",
        (
            Item(
                f"{similar.title} ({similar.similarity:.0%} alike)".strip(),
                similar.id,
                list(filter(None, [review_of(similar), f"Both show: {'; '.join(similar.matched)}."])),
            )
            for similar in case.similar_cases
        ),
    )


def proved_patch(case: Case) -> list[Block]:
    change = case.change_request
    proof = cited("The test fails without it, and passes with it. It has not been applied.", [change.patch_evidence_id])
    return [Heading("Proved patch"), Paragraph(proof), Verbatim(change.patch)] if change.patch else []


def questions(case: Case) -> list[Block]:
    answers = (Item(one.question, details=[cited(one.answer, one.evidence_refs)]) for one in case.questions)
    return listing("Questions", answers)
