"""Judges a diagnosis. A bad reference makes it invalid (V1); falling short only keeps it from acceptance (D3)."""

from collections.abc import Iterator

from consolidator_svc import answers
from consolidator_svc.context import Context
from consolidator_svc.findings import in_order
from consolidator_svc.next_action import commits_named
from consolidator_svc.problems import Fault, Problem, refuse_if_any
from rootward.common.v1.answer_pb2 import Alternative, Change, Countercheck, Diagnosis, Suspect, Test
from rootward.common.v1.hypothesis_pb2 import CONFIDENCE_SUPPORTED, DISPOSITION_REJECTED, Hypothesis
from rootward.words import ALTERNATIVE, CONFIDENCE, OVERVIEW, VERDICT


def judge_diagnosis(context: Context, answer: answers.Diagnosis) -> Diagnosis:
    proof = answer.proof if answer.proof and (answer.proof.undo_commit or answer.proof.patch) else None
    refuse_if_any([*_reference_problems(context, answer), *(_proof_problems(context, proof) if proof else ())])
    shortfalls = list(_shortfalls(context, answer))
    return Diagnosis(
        accepted=not shortfalls,
        shortfalls=shortfalls,
        verdict=VERDICT.value(answer.verdict),
        hypothesis_id=answer.hypothesis_id or "",
        root_cause=answer.root_cause,
        evidence_refs=in_order(answer.evidence_refs),
        alternatives=[
            Alternative(
                hypothesis_id=alternative.hypothesis_id,
                assessment=ALTERNATIVE.value(alternative.assessment),
                reason=alternative.reason,
                evidence_refs=in_order(alternative.evidence_refs),
            )
            for alternative in answer.alternatives
        ],
        countercheck=Countercheck(
            description=answer.countercheck.description,
            evidence_refs=in_order(answer.countercheck.evidence_refs),
            adequate=answer.countercheck.adequate,
        ),
        suspects=[Suspect(component=suspect.component.strip(), reason=suspect.reason) for suspect in answer.suspects],
        change=Change(**answer.change.model_dump()) if answer.change else None,
        next_checks=[check for check in answer.next_checks or () if check.strip()],
        proof=_as_test(context, proof) if proof else None,
    )


def _proof_problems(context: Context, proof: answers.Proof) -> Iterator[Problem]:
    if not context.request.revisions:
        yield Problem(Fault.ACTION, "proof: this case has no repository, so give null.")
    elif proof.undo_commit and len(commits_named(context, proof.undo_commit)) != 1:
        yield Problem(Fault.ACTION, f"proof.undo_commit: {proof.undo_commit!r} is not one commit in this case's range.")
    if proof.test not in context.policy.tests:
        yield Problem(Fault.ACTION, f"proof.test: {proof.test!r} is none of {', '.join(sorted(context.policy.tests))}.")


def _as_test(context: Context, proof: answers.Proof) -> Test:
    return Test(
        name=proof.test,
        instructions="Find a patch without which the test fails at this revision, and with which it passes.",
        revision=context.request.revisions[-1],
        undo_commit=commits_named(context, proof.undo_commit)[0] if proof.undo_commit else "",
        patch=proof.patch or "",
    )


def _reference_problems(context: Context, answer: answers.Diagnosis) -> Iterator[Problem]:
    yield from context.bad_references("evidence_refs", answer.evidence_refs)
    yield from context.bad_references("countercheck", answer.countercheck.evidence_refs)
    named = {"hypothesis_id": answer.hypothesis_id} if answer.hypothesis_id else {}
    for index, alternative in enumerate(answer.alternatives):
        named[f"alternatives[{index}].hypothesis_id"] = alternative.hypothesis_id
        yield from context.bad_references(f"alternatives[{index}]", alternative.evidence_refs)
    for where, hypothesis_id in named.items():
        if hypothesis_id not in context.hypotheses:
            yield Problem(Fault.REFERENCE, f"{where}: {hypothesis_id!r} is none of {', '.join(context.hypotheses)}.")


def _shortfalls(context: Context, answer: answers.Diagnosis) -> Iterator[str]:
    if answer.verdict != "supported":
        yield "The diagnosis is inconclusive: the evidence does not decide."
    if answer.hypothesis_id:
        yield from _cause_shortfalls(context.hypotheses[answer.hypothesis_id], answer)
    elif answer.verdict == "supported":
        yield "The diagnosis names no hypothesis as the cause."
    addressed = {alternative.hypothesis_id for alternative in answer.alternatives}
    if missing := [name for name in context.hypotheses if name not in {answer.hypothesis_id, *addressed}]:
        yield f"The diagnosis does not address {', '.join(missing)}."
    if unresolved := [a.hypothesis_id for a in answer.alternatives if a.assessment == "unresolved"]:
        yield f"Still unresolved: {', '.join(unresolved)}."
    if not answer.countercheck.adequate:
        yield "No adequate countercheck was made."
    elif not set(answer.countercheck.evidence_refs) - {OVERVIEW}:
        yield "The countercheck cites no evidence other than the overview."
    if answer.change is None:
        yield "No change is proposed."
    elif blank := [name for name, text in answer.change if not text.strip()]:
        yield f"The proposed change has no {' and no '.join(blank)}."


def _cause_shortfalls(cause: Hypothesis, answer: answers.Diagnosis) -> Iterator[str]:
    if cause.disposition == DISPOSITION_REJECTED:
        yield f"{cause.id} is named as the cause, but was rejected."
    elif cause.brief.confidence < CONFIDENCE_SUPPORTED:
        yield f"{cause.id} is named as the cause, but is only {CONFIDENCE.word(cause.brief.confidence)}."
    first = answer.suspects[0].component.strip() if answer.suspects else ""
    if cause.component and first != cause.component:
        yield f"{cause.id} blames {cause.component}, but the first suspect is {first or 'missing'}."
