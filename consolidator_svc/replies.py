"""Judges the reply to a person's question (D6, V1)."""

import re
from collections.abc import Iterator

from consolidator_svc import answers, next_action
from consolidator_svc.context import Context
from consolidator_svc.findings import in_order
from consolidator_svc.problems import Fault, Problem, refuse_if_any
from rootward.common.v1.answer_pb2 import Reply

# Only in brackets: a bare E11000 is as likely an error's code.
_CITATION = re.compile(r"[\[(](E\d+(?:, ?E\d+)*)[\])]")


def judge_reply(context: Context, reply: answers.Reply) -> Reply:
    cited = [*reply.evidence_refs, *re.findall(r"E\d+", " ".join(_CITATION.findall(reply.answer)))]
    refuse_if_any([*context.bad_references("evidence_refs", cited), *_problems(context, reply, cited)])
    if reply.queries:
        return Reply(queries=next_action.as_queries(reply.queries))
    return Reply(answer=reply.answer.strip(), evidence_refs=in_order(cited), answered=reply.answered)


def _problems(context: Context, reply: answers.Reply, cited: list[str]) -> Iterator[Problem]:
    for index, query in enumerate(reply.queries):
        yield from next_action.query_problems(context, f"queries[{index}]", query)
    if reply.queries:
        if context.request.closing:
            yield Problem(Fault.BUDGET, "queries: no more can run. Answer from what is shown, or say that you cannot.")
    elif not reply.answer.strip():
        yield Problem(Fault.SCHEMA, "answer: must not be blank, unless there are queries.")
    elif reply.answered and not cited:
        yield Problem(Fault.SUPPORT, "evidence_refs: cite what the answer rests on, or set `answered` to false.")
