"""A model's turn: store the request, make the call, have the answer judged."""

from collections.abc import Sequence
from dataclasses import replace

from rootward import datablocks
from rootward.actions import ADDITIONS, has_additions
from rootward.binding import request_hash, text_hash
from rootward.common.v1.answer_pb2 import ROLE_DIAGNOSIS
from rootward.common.v1.evidence_pb2 import Evidence
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.usage_pb2 import Spend
from rootward.consolidator.v1.consolidator_pb2 import JudgeAnswerRequest
from rootward.gateway.v1.gateway_pb2 import ENDING_TRUNCATED, CompleteRequest, Message, Partition, ResponseSchema
from rootward.journal.v1 import event_pb2 as events
from rootward.journal.v1.event_pb2 import Event, ModelAsked, StoredMessage, Turn
from rootward.words import ROLE
from scheduler_svc.controller.questions import rounds_left
from scheduler_svc.controller.state import Call, CaseState
from scheduler_svc.driver.peers import Peers
from scheduler_svc.driver.reserves import ASSURED_OUTPUT_TOKENS, held_back, is_routine
from scheduler_svc.journal.cases import Entry, Journal
from scheduler_svc.prompts.rendering import cache_group, form_of, render, render_repair
from scheduler_svc.prompts.sizes import room_for_an_answer

DIAGNOSIS = Turn(role=ROLE_DIAGNOSIS)


class Turns:
    def __init__(self, peers: Peers, journal: Journal) -> None:
        self._peers = peers
        self._journal = journal

    async def begin(self, state: CaseState, turn: Turn) -> Entry:
        role = ROLE.word(turn.role)
        schema = await self._peers.schema(form_of(state, turn), state.policy)
        if schema.schema_version < 2 and has_additions(state.policy):
            # The consolidator has yet to be upgraded, and would refuse what the prompt offered.
            return await self.begin(replace(state, policy=_without_additions(state.policy)), turn)
        messages, diagnosis = await self._render(state, turn, DIAGNOSIS)
        request = CompleteRequest(
            profile=state.policy.profiles.get(role) or state.policy.profiles["diagnosis"],
            messages=messages,
            partition=Partition(
                scope=state.id,
                purpose=f"protocol-{state.policy.lean_protocol}/{role}",
                cache_group=cache_group(state, turn),
            ),
            response_schema=ResponseSchema(name=role, schema=schema.schema),
        )
        basis = ModelAsked(
            turn=turn,
            attempt=1,
            schema_version=schema.schema_version,
            tools=[tool.name for tool in state.overview.tools] if state.overview else [],
            shown_evidence=state.hypothesis(turn.hypothesis_id).unread if turn.hypothesis_id else [],
            held_back=await held_back(self._peers, state, turn, request, diagnosis),
        )
        return _stored(state, basis, request)

    async def repair(self, state: CaseState, call: Call, problems: Sequence[str]) -> Entry:
        request, asked = await self._restored(state, call.asked), call.asked
        request.messages.extend(
            render_repair(await self._answer_of(state, call), problems, state.policy.context_tokens)
        )
        (diagnosis,) = await self._render(state, DIAGNOSIS)
        basis = ModelAsked(
            turn=asked.turn,
            attempt=asked.attempt + 1,
            schema_version=asked.schema_version,
            tools=asked.tools,
            shown_evidence=asked.shown_evidence,
            held_back=await held_back(self._peers, state, asked.turn, request, diagnosis),
        )
        return _stored(state, basis, request)

    async def call(self, state: CaseState, asked: ModelAsked, limit: Spend) -> Entry:
        request = await self._restored(state, asked)
        request.limit.CopyFrom(limit)
        request.routine, request.needs_answer = is_routine(asked.turn), True
        request.min_output_tokens = ASSURED_OUTPUT_TOKENS
        if context := state.policy.context_tokens:
            texts = [message.content for message in request.messages]
            request.max_output_tokens = room_for_an_answer(context, texts, request.response_schema.schema)
        request.attachments.update(await self._facts(state, request.messages))
        response = await self._peers.complete(request)
        answered = events.ModelAnswered(
            request_hash=response.request_hash,
            answer_hash=text_hash(response.text),
            model=response.model,
            usage=response.usage,
            charged=response.charged,
            truncated=response.ending == ENDING_TRUNCATED,
        )
        return Entry([Event(model_answered=answered)], [response.text])

    async def judge(self, state: CaseState, call: Call) -> Entry:
        asked, overview = call.asked, state.overview or events.OverviewTaken()
        judgement = await self._peers.judge(
            JudgeAnswerRequest(
                role=asked.turn.role,
                schema_version=asked.schema_version,
                answer=await self._answer_of(state, call),
                request_hash=asked.request_hash,
                answered_hash=call.answered.request_hash,
                policy=state.policy,
                hypotheses=[hypothesis.as_message() for hypothesis in state.hypotheses],
                hypothesis_id=asked.turn.hypothesis_id,
                evidence=state.evidence.values(),
                tools=[tool for tool in overview.tools if tool.name in asked.tools],
                revisions=overview.revisions,
                closing=not rounds_left(state) if state.open_question else asked.turn.closing,
                turn=len(state.calls),
                truncated=call.answered.truncated,
            )
        )
        if judgement.HasField("outcome"):
            return Entry([Event(answer_accepted=events.AnswerAccepted(outcome=judgement.outcome))])
        refusal = events.AnswerRefused(problems=judgement.refusal.problems, prose=judgement.refusal.prose)
        return Entry([Event(answer_refused=refusal)])

    async def _restored(self, state: CaseState, asked: ModelAsked) -> CompleteRequest:
        texts = await self._journal.texts(state.id, _hashes(asked))
        return CompleteRequest(
            request_id=asked.request_id,
            profile=asked.profile,
            messages=[
                Message(role=m.role, content=texts[m.content_hash], cache_breakpoint=m.cache_breakpoint)
                for m in asked.messages
            ],
            partition=Partition(scope=state.id, purpose=asked.purpose, cache_group=asked.cache_group),
            response_schema=ResponseSchema(name=asked.schema_name, schema=texts[asked.schema_hash]),
        )

    async def _facts(self, state: CaseState, messages: Sequence[Message]) -> dict[str, str]:
        """Return the facts of each result that a prompt shows. Only the gateway knows who will answer and need them."""
        shown = [name for message in messages for name in datablocks.shown_evidence(message.content)]
        hashes = {name: digest for name in shown if (digest := state.evidence[name].facts_hash)}
        texts = await self._journal.texts(state.id, list(hashes.values())) if hashes else {}
        return {name: texts[digest] for name, digest in hashes.items()}

    async def _render(self, state: CaseState, *turns: Turn) -> list[list[Message]]:
        """Only rendering tells which results a prompt shows. If any is not in memory, fetch it and render again."""
        texts: dict[str, str | None] = {}

        def read(evidence: Evidence, offset: int, length: int) -> str:
            digest = evidence.provenance.hash
            if digest not in texts:
                texts[digest] = self._journal.cached_text(state.id, digest)
            return (texts[digest] or "")[offset : offset + length]

        while True:
            prompts = [render(state, turn, read) for turn in turns]
            if not (missing := [digest for digest, text in texts.items() if text is None]):
                return prompts
            texts |= await self._journal.texts(state.id, missing)

    async def _answer_of(self, state: CaseState, call: Call) -> str:
        digest = call.answered.answer_hash
        return (await self._journal.texts(state.id, [digest]))[digest]


def _stored(state: CaseState, basis: ModelAsked, request: CompleteRequest) -> Entry:
    schema = request.response_schema
    asked = ModelAsked(
        request_id=f"{state.id}/{state.sequence + 1}/{basis.attempt}",
        request_hash=request_hash(request),
        profile=request.profile,
        purpose=request.partition.purpose,
        cache_group=request.partition.cache_group,
        messages=[
            StoredMessage(role=m.role, content_hash=text_hash(m.content), cache_breakpoint=m.cache_breakpoint)
            for m in request.messages
        ],
        schema_name=schema.name,
        schema_hash=text_hash(schema.schema),
    )
    asked.MergeFrom(basis)
    texts = zip(_hashes(asked), [schema.schema, *(message.content for message in request.messages)], strict=True)
    # A prompt mostly repeats the one before, which is stored already.
    stored = set(_hashes(state.calls[-1].asked)) if state.calls else set()
    return Entry([Event(model_asked=asked)], [text for digest, text in texts if digest not in stored])


def _without_additions(policy: Policy) -> Policy:
    plain = Policy()
    plain.CopyFrom(policy)
    for key in ADDITIONS:
        setattr(plain, key, False)
    return plain


def _hashes(asked: ModelAsked) -> list[str]:
    return [asked.schema_hash, *(message.content_hash for message in asked.messages)]
