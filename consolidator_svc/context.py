"""What an answer is judged against: the case, as the scheduler describes it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from consolidator_svc.problems import Fault, Problem
from rootward.common.v1.evidence_pb2 import Provenance
from rootward.common.v1.hypothesis_pb2 import Hypothesis
from rootward.consolidator.v1.consolidator_pb2 import JudgeAnswerRequest
from rootward.errors import CallerError


class Context:
    def __init__(self, request: JudgeAnswerRequest) -> None:
        self.request = request
        self.policy = request.policy
        self.hypotheses = {hypothesis.id: hypothesis for hypothesis in request.hypotheses}
        self.provenance: dict[str, Provenance] = {evidence.id: evidence.provenance for evidence in request.evidence}

    @cached_property
    def own(self) -> Hypothesis:
        """The hypothesis whose turn it is."""
        if self.request.hypothesis_id not in self.hypotheses:
            raise CallerError("hypothesis_id must name one of the request's hypotheses.", field="hypothesis_id")
        return self.hypotheses[self.request.hypothesis_id]

    def bad_references(self, where: str, evidence_refs: Iterable[str]) -> Iterator[Problem]:
        stored = f"E1 to E{len(self.provenance)}" if len(self.provenance) > 1 else "only E1"
        for ref in evidence_refs:
            if ref not in self.provenance:
                yield Problem(
                    Fault.REFERENCE,
                    f"{where}: {ref!r} is no evidence of this case, which has {stored}. "
                    "A failed query, or one that has not run yet, cannot be cited.",
                )
