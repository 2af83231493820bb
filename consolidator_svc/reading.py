"""From a model's text to a typed answer."""

import json

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from consolidator_svc.answers import Strict
from consolidator_svc.extraction import answer_in
from consolidator_svc.mending import Mender
from consolidator_svc.problems import Fault, InvalidAnswerError, Problem, refuse_if_any
from consolidator_svc.roles import ROLES
from consolidator_svc.schema import outline
from rootward.actions import bootstraps_as_consolidation, optional_fields
from rootward.consolidator.v1.consolidator_pb2 import JudgeAnswerRequest

MAX_ANSWER_CHARACTERS = 200_000


def read_answer(request: JudgeAnswerRequest) -> tuple[Strict, list[str]]:
    """Return the answer, and what was mended in it."""
    if len(request.answer) > MAX_ANSWER_CHARACTERS:
        raise InvalidAnswerError(Problem(Fault.SIZE, f"The answer is over {MAX_ANSWER_CHARACTERS:,} characters."))
    rules, policy = ROLES[request.role], request.policy
    schema = outline(request.role, optional_fields(policy))
    required = {name for name, field in rules.form.model_fields.items() if field.is_required()}
    needed = {name for name in required if schema["properties"][name].get("type") != "array"} or required
    found = answer_in(
        request.answer, schema["properties"].keys(), needed, truncated=request.truncated, mend=policy.mend_answers
    )
    given = found.value or {}
    if rules.takes_consolidation_form and bootstraps_as_consolidation(policy):
        given = {"questions": []} | {name: value for name, value in given.items() if name != "keep_notes" or value}
    mender = Mender(may_mend=policy.mend_answers)
    try:
        answer = rules.form.model_validate_json(json.dumps(mender.walk(given, schema)))
    except ValidationError as error:
        problems = (Problem(Fault.SCHEMA, _explained(item)) for item in error.errors())
        raise InvalidAnswerError(*mender.problems, *problems) from error
    refuse_if_any(mender.problems)
    return answer, [*found.mended, *mender.mended]


def _explained(error: ErrorDetails) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "union_tag_invalid":
        return f"next.kind: {error['ctx']['tag']!r} is not allowed in this role; use {error['ctx']['expected_tags']}."
    return f"{path or 'answer'}: {error['msg']}."
