"""Checks what an answer asks for next, and prices it (V1, B1)."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from pydantic import TypeAdapter, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable

from consolidator_svc import answers
from consolidator_svc.context import Context
from consolidator_svc.problems import Fault, Problem
from rootward.actions import MAX_QUERIES, offered_fields, prices
from rootward.common.v1.answer_pb2 import Next, Test
from rootward.common.v1.evidence_pb2 import Query
from rootward.words import NEXT_KIND

MAX_ARGUMENT_CHARACTERS = 8000
SHORTEST_REVISION = 4

_OBJECT = TypeAdapter(dict[str, Any])


def cost_of(context: Context, action: answers.Next) -> int:
    each = prices(context.request.role, context.policy).get(action.kind, 0)
    return each * len(action.queries) if isinstance(action, answers.Queries) else each


def problems_with(context: Context, action: answers.Next, credit: int) -> Iterator[Problem]:
    match action:
        case answers.Queries():
            for index, query in enumerate(action.queries):
                yield from query_problems(context, f"next.queries[{index}]", query)
        case answers.Switch():
            yield from _switch_problems(context, action)
        case answers.Test():
            yield from _test_problems(context, action)
    if (cost := cost_of(context, action)) > credit:
        yield Problem(
            Fault.BUDGET,
            f"next: this costs {cost} credit and {credit} is left. Affordable: {_affordable(context, credit)}.",
        )


def opening_problems(context: Context, where: str, queries: list[answers.Query]) -> Iterator[Problem]:
    for index, query in enumerate(queries):
        yield from query_problems(context, f"{where}[{index}]", query)
    if queries and len(queries) > (most := context.policy.credit // context.policy.query_cost):
        yield Problem(Fault.BUDGET, f"{where}: a hypothesis's credit pays for at most {most}.")


def as_queries(queries: list[answers.Query]) -> list[Query]:
    return [Query(tool=query.tool, arguments=_canonical(query)) for query in queries]


def as_next(context: Context, action: answers.Next) -> Next:
    """Convert an action that has no problems."""
    kind = NEXT_KIND.value(action.kind)
    match action:
        case answers.Queries():
            is_ahead = bool(action.then) and "then" in offered_fields(context.policy)
            return Next(kind=kind, queries=as_queries(action.queries), then_checkpoint=is_ahead)
        case answers.Checkpoint():
            return Next(kind=kind, intent=action.intent, reason=action.reason)
        case answers.Switch():
            return Next(kind=kind, hypothesis_id=action.hypothesis_id, reason=action.reason)
        case answers.Test():
            revision = commits_named(context, action.revision)[0] if action.revision else ""
            return Next(kind=kind, test=Test(name=action.name, instructions=action.instructions, revision=revision))
        case answers.Decision():
            return Next(kind=kind, reason=action.reason)


def _canonical(query: answers.Query) -> str:
    given = query.arguments
    arguments = _OBJECT.validate_json(given.strip() or "{}") if isinstance(given, str) else given
    return json.dumps(arguments, sort_keys=True, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def query_problems(context: Context, where: str, query: answers.Query) -> Iterator[Problem]:
    schemas = {tool.name: tool.arguments_schema for tool in context.request.tools}
    if query.tool not in schemas:
        yield Problem(Fault.TOOL, f"{where}.tool: there is no tool {query.tool!r}. Tools: {', '.join(schemas)}.")
        return
    try:
        arguments = _canonical(query)
    except ValidationError as error:
        yield Problem(Fault.TOOL, f"{where}.arguments: must be a JSON object. {error.errors()[0]['msg']}.")
        return
    except ValueError:
        yield Problem(Fault.TOOL, f"{where}.arguments: numbers must be finite.")
        return
    if len(arguments) > MAX_ARGUMENT_CHARACTERS:
        yield Problem(Fault.SIZE, f"{where}.arguments: over {MAX_ARGUMENT_CHARACTERS} characters.")
        return
    try:
        violations = list(_validator(schemas[query.tool]).iter_errors(json.loads(arguments)))
    except (SchemaError, Unresolvable, RecursionError, re.error):
        yield Problem(Fault.TOOL, f"{where}.tool: {query.tool!r} has a schema that cannot be checked. Use another.")
        return
    for violation in violations:
        yield Problem(Fault.TOOL, f"{where}.arguments{violation.json_path[1:]}: {violation.message} ({query.tool}).")


@lru_cache(256)
def _validator(schema_text: str) -> Validator:
    schema = json.loads(schema_text)
    kind = validator_for(schema, Draft202012Validator)
    kind.check_schema(schema)
    # Schemas can come from outside servers. With the default registry, a `$ref` would be fetched from its address.
    return kind(schema, registry=Registry())


def _switch_problems(context: Context, switch: answers.Switch) -> Iterator[Problem]:
    rivals = [h.id for h in context.hypotheses.values() if not h.disposition and h.id != context.own.id]
    if switch.hypothesis_id not in rivals:
        yield Problem(
            Fault.ACTION,
            f"next.hypothesis_id: {switch.hypothesis_id!r} is no other active hypothesis. "
            f"Active rivals: {', '.join(rivals) or 'none'}.",
        )


def _test_problems(context: Context, test: answers.Test) -> Iterator[Problem]:
    if not context.policy.external_tests and test.name not in context.policy.tests:
        offered = ", ".join(sorted(context.policy.tests)) or "none, so choose another kind"
        yield Problem(Fault.ACTION, f"next.name: the test {test.name!r} is not on offer. On offer: {offered}.")
    if test.revision and len(commits_named(context, test.revision)) != 1:
        yield Problem(
            Fault.ACTION, f"next.revision: {test.revision!r} is not one commit in this case's range. Give one, or null."
        )


def commits_named(context: Context, revision: str) -> list[str]:
    known = list(context.request.revisions)
    by_hash = [commit for commit in known if len(revision) >= SHORTEST_REVISION and commit.startswith(revision.lower())]
    return {"good": known[:-1][:1], "failing": known[-1:]}.get(revision, by_hash)


def _affordable(context: Context, credit: int) -> str:
    return ", ".join(
        f"query (at most {min(credit // cost, MAX_QUERIES)})" if kind == "query" else kind
        for kind, cost in prices(context.request.role, context.policy).items()
        if cost <= credit
    )
