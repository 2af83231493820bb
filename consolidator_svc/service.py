"""The consolidator's RPCs."""

from functools import partial

from prometheus_client import CollectorRegistry, Counter

from consolidator_svc.answers import SCHEMA_VERSIONS
from consolidator_svc.judging import judge
from consolidator_svc.problems import Fault, InvalidAnswerError, as_lines
from consolidator_svc.roles import ROLES
from consolidator_svc.schema import schema_of
from rootward.actions import has_additions, offered_fields
from rootward.consolidator.v1 import consolidator_pb2 as api
from rootward.consolidator.v1 import consolidator_pb2_grpc as rpc
from rootward.errors import CallerError
from rootward.runtime.server import Context, Service
from rootward.words import ROLE


def create(registry: CollectorRegistry) -> Service:
    name = api.DESCRIPTOR.services_by_name["ConsolidatorService"].full_name
    return Service(name, partial(rpc.add_ConsolidatorServiceServicer_to_server, Consolidator(registry)))


class Consolidator(rpc.ConsolidatorServiceServicer):
    def __init__(self, registry: CollectorRegistry) -> None:
        self._answers = Counter("rootward_answers", "Model answers judged.", ["role", "result"], registry=registry)
        self._failures = Counter(
            "rootward_validation_failures",
            "Invalid answers, by the first problem found.",
            ["role", "reason"],
            registry=registry,
        )
        self._mended = Counter(
            "rootward_answers_mended", "Valid answers whose form was mended.", ["role"], registry=registry
        )
        for role in ROLE.values:
            self._mended.labels(role)
            self._answers.labels(role, "valid")
            self._answers.labels(role, "invalid")
            for fault in Fault:
                self._failures.labels(role, fault)

    async def GetSchema(self, request: api.GetSchemaRequest, context: Context) -> api.GetSchemaResponse:
        _require_role(request.role)
        schema = schema_of(request.role, offered_fields(request.policy), without_test=request.without_test)
        return api.GetSchemaResponse(schema=schema, schema_version=2 if has_additions(request.policy) else 1)

    async def JudgeAnswer(self, request: api.JudgeAnswerRequest, context: Context) -> api.JudgeAnswerResponse:
        _require_role(request.role)
        if request.schema_version not in SCHEMA_VERSIONS:
            raise CallerError(
                f"This consolidator knows up to schema version {SCHEMA_VERSIONS[-1]}, not {request.schema_version}.",
                field="schema_version",
            )
        if not request.HasField("policy"):
            raise CallerError("policy is required, with every field filled in.", field="policy")
        role = ROLE.word(request.role)
        try:
            outcome = judge(request)
        except InvalidAnswerError as invalid:
            first = invalid.problems[0].fault
            self._answers.labels(role, "invalid").inc()
            self._failures.labels(role, first).inc()
            problems = as_lines([problem.text for problem in invalid.problems])
            return api.JudgeAnswerResponse(refusal=api.Refusal(problems=problems, prose=first is Fault.PROSE))
        self._answers.labels(role, "valid").inc()
        self._mended.labels(role).inc(bool(outcome.mended))
        return api.JudgeAnswerResponse(outcome=outcome)


def _require_role(role: int) -> None:
    if role not in ROLES:
        raise CallerError("role must be set.", field="role")
