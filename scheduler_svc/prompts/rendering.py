"""A turn's prompt: stable text, then what only grows, then a small tail that changes (P8, P9, D2)."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from rootward import datablocks
from rootward.actions import MAX_QUERIES, bootstraps_as_consolidation, can_test, offered_fields, prices
from rootward.common.v1 import answer_pb2 as answer
from rootward.gateway.v1.gateway_pb2 import Message
from rootward.journal.v1.event_pb2 import CaseConcluded, Turn
from rootward.words import OVERVIEW, ROLE, clipped
from scheduler_svc.controller.early_end import obstacles
from scheduler_svc.controller.proposals import proposals_left
from scheduler_svc.controller.protocols import PROTOCOLS
from scheduler_svc.controller.questions import rounds_left
from scheduler_svc.controller.state import CaseState, HypothesisState
from scheduler_svc.prompts.blocks import REASON_CHARACTERS, Blocks, PageReader
from scheduler_svc.prompts.catalogue import tools_block
from scheduler_svc.prompts.cited import by_weight, in_full
from scheduler_svc.prompts.history import history, recent_results, result_block, worth_caching
from scheduler_svc.prompts.sizes import PROMPT_SHARE, REPAIR_SHARE, SIZE_STEPS, Sizes, estimated_tokens, fitted
from scheduler_svc.prompts.wording import fill, remark

REPEATED_ANSWER_CHARACTERS = 20_000
MAX_BREAKPOINTS = 4


@dataclass(frozen=True)
class Prompt:
    instructions: str
    # The stable text, then what only grows.
    parts: Sequence[str]
    tail: str
    # The places in `parts` that end a prefix which will be sent again. A write that is never read costs extra.
    breakpoints: Collection[int] = ()
    # True if other cases can read the instructions from the cache.
    is_shared: bool = False

    def messages(self) -> list[Message]:
        parts = [Message(role="user", content=text) for text in (*self.parts, self.tail)]
        for place in self.breakpoints:
            parts[place].cache_breakpoint = True
        return [Message(role="system", content=self.instructions, cache_breakpoint=self.is_shared), *parts]


@dataclass(frozen=True)
class RolePrompt:
    """How a role is prompted. The table of them is at the end."""

    # Fills in the role's template, and gathers what it is shown.
    write: Callable[[CaseState, Turn, Blocks], Prompt]
    # True if a shortened result may tell it how to read on.
    can_query: bool = False
    # True if the policy can let a tenant's cases share its cache. Otherwise each case has its own.
    shares_cache: bool = False
    # The role whose form the policy can give it for a hypothesis's first brief.
    first_form: answer.Role.ValueType | None = None
    # For work on a hypothesis: it adds notes and leaves the brief alone.
    only_notes: bool = False
    # For work on a hypothesis: it sees only the latest results, since its notes hold what earlier ones showed.
    only_latest_results: bool = False


def render(state: CaseState, turn: Turn, read: PageReader) -> list[Message]:
    """Return the fullest prompt that fits the policy's context or, if none does, the shortest."""
    role, context = ROLES[turn.role], state.policy.context_tokens
    for sizes in SIZE_STEPS:
        prompt = role.write(state, turn, Blocks(read, sizes, has_tools=role.can_query))
        if sizes is not SIZE_STEPS[0]:
            prompt = replace(prompt, tail=f"{remark('shortened_prompt')}\n{prompt.tail}")
        messages = prompt.messages()
        if not context or sum(estimated_tokens(message.content) for message in messages) <= context * PROMPT_SHARE:
            break
    return messages


def form_of(state: CaseState, turn: Turn) -> answer.Role.ValueType:
    """Return the role whose instructions and schema this turn is given."""
    form = ROLES[turn.role].first_form
    if form and bootstraps_as_consolidation(state.policy) and not state.hypothesis(turn.hypothesis_id).brief.findings:
        return form
    return turn.role


def cache_group(state: CaseState, turn: Turn) -> str:
    """A tenant's investigating turns of one form share a cache. The other roles keep one for each case."""
    if not (ROLES[turn.role].shares_cache and state.policy.shared_prefix):
        return ""
    return f"protocol-{state.policy.lean_protocol}/{ROLE.word(form_of(state, turn))}"


def render_repair(invalid_answer: str, problems: Iterable[str], context_tokens: int = 0) -> list[Message]:
    """Return what is added to a request whose answer was invalid. In a small context the problems come first."""
    quoted = datablocks.inert(clipped(invalid_answer, REPEATED_ANSWER_CHARACTERS)).strip() or remark("no_answer")
    listed = datablocks.inert("\n".join(f"- {problem}" for problem in problems))
    tokens = int(context_tokens * REPAIR_SHARE)
    complaint = fill("repair", problems=fitted(listed, tokens // 2) if tokens else listed)
    if tokens:
        quoted = fitted(quoted, tokens - estimated_tokens(complaint))
    return [Message(role="assistant", content=quoted), Message(role="user", content=complaint)]


def _framing(state: CaseState, turn: Turn, blocks: Blocks) -> Prompt:
    policy = state.policy
    queries = min(MAX_QUERIES, policy.credit // policy.query_cost) if policy.opening_queries else 0
    task = _task(state, turn, max_hypotheses=policy.max_hypotheses, **({"opening_queries": queries} if queries else {}))
    opening = [
        tools_block(state, blocks.sizes, investigating=False),
        *_opening(state, blocks),
        *_testimony(state, blocks),
    ]
    given = [blocks.hypothesis(hypothesis, from_outside=True) for hypothesis in state.hypotheses]
    return Prompt(fill("framing", policy=policy, queries=queries), ["\n".join([*opening, *given])], task)


def _investigation(state: CaseState, turn: Turn, blocks: Blocks) -> Prompt:
    own, policy, form = state.hypothesis(turn.hypothesis_id), state.policy, form_of(state, turn)
    instructions = fill(
        "investigation",
        role=ROLE.word(form),
        policy=policy,
        prices=prices(form, policy),
        optional=offered_fields(policy),
        can_test=can_test(policy),
        has_revisions=bool(state.overview and state.overview.revisions),
    )
    role, sizes = ROLES[turn.role], blocks.sizes
    stable = "\n".join([tools_block(state, sizes, investigating=True), *_opening(state, blocks)])
    shown = own.results[-1:] if role.only_latest_results else recent_results(state, own, sizes)
    past = history(state, own, shown, blocks, own.last_turn if role.only_notes else own.last_brief)
    rivals, brief = blocks.rivals(state, own), blocks.hypothesis(own)
    task = "\n".join([*past.news, *blocks.later_alerts(state), _investigation_task(state, turn, own, sizes)])
    texts, bounds = dict(past.texts), worth_caching(state, own, shown)
    if turn.role != PROTOCOLS[policy.lean_protocol].later or turn.closing:
        # This hypothesis's next turn has another role, so only the stable text will be sent again.
        tail, bounds = [rivals, brief, task], set()
    elif role.only_notes:
        # The rivals and the brief stand still while the steps go on, and what came before outlasts the next brief.
        since = own.last_brief
        texts[since] = "\n".join(filter(None, [texts.get(since), rivals, brief]))
        tail, bounds = [task], bounds | {since} if len(bounds) < MAX_BREAKPOINTS - 1 else bounds
    else:
        texts[-1], tail = rivals, [brief, task]
    order = sorted(texts)
    marks = {0, *(bisect_left(order, bound) for bound in bounds)}
    parts = [stable, *(texts[sequence] for sequence in order)]
    return Prompt(instructions, parts, "\n".join(tail), marks, policy.shared_prefix and len(marks) < MAX_BREAKPOINTS)


def _investigation_task(state: CaseState, turn: Turn, own: HypothesisState, sizes: Sizes) -> str:
    affordable = [kind for kind, cost in prices(turn.role, state.policy).items() if cost <= own.credit]
    has_grounds = own.brief.findings or own.noted or own.results
    if "diagnose" in affordable and (not has_grounds or len(state.active) == 1 or any(obstacles(state, own))):
        affordable.remove("diagnose")
    return _task(
        state,
        turn,
        unread=list(own.unread),
        **({"closing": True} if turn.closing else {}),
        kinds=["finish", "reject", "defer"] if turn.closing else affordable,
        max_queries=0 if turn.closing else min(MAX_QUERIES, own.credit // state.policy.query_cost),
        **({"tests": sorted(state.policy.tests)} if state.policy.tests else {}),
        **({} if ROLES[turn.role].only_notes else {"proposals_left": proposals_left(state)}),
        **({"refusal": sizes.cut(own.refusal, REASON_CHARACTERS)} if own.refusal else {}),
        turns_left=max(0, own.max_turns - own.turns),
        credit=own.credit,
    )


def _early_review(state: CaseState, turn: Turn, blocks: Blocks) -> Prompt:
    briefs = [blocks.hypothesis(hypothesis, from_outside=True) for hypothesis in state.active]
    unread = [ref for hypothesis in state.active for ref in hypothesis.unread]
    body = [*_opening(state, blocks), *_testimony(state, blocks), *briefs, *in_full(state, unread, blocks)]
    return Prompt(fill("early_review"), ["\n".join(body)], _task(state, turn))


def _diagnosis(state: CaseState, turn: Turn, blocks: Blocks) -> Prompt:
    briefs = [blocks.hypothesis(hypothesis, from_outside=True) for hypothesis in state.hypotheses]
    cited = list(dict.fromkeys([*_proof_evidence(state), *by_weight(state.hypotheses)]))
    latest = state.evidence.after(max(1, len(state.evidence) - blocks.sizes.index))
    uncited = [evidence for evidence in latest if evidence.id not in cited and not evidence.testimony]
    index = [blocks.index(uncited)] if uncited else []
    body = [*_opening(state, blocks), *_testimony(state, blocks), *briefs, *index, *in_full(state, cited, blocks)]
    has_proof = "proof" in offered_fields(state.policy)
    can_prove = has_proof and state.proof is None and state.overview and state.overview.revisions
    task = _task(state, turn, **({"tests": sorted(state.policy.tests)} if can_prove else {}))
    return Prompt(fill("diagnosis", has_proof=has_proof), ["\n".join(body)], task)


def _proof_evidence(state: CaseState) -> list[str]:
    return [state.tests[state.proof.test_id].evidence_id] if state.proof and state.proof.patch else []


def _question(state: CaseState, turn: Turn, blocks: Blocks) -> Prompt:
    *earlier, question = state.questions
    sizes, verdict = blocks.sizes, (state.conclusion or CaseConcluded()).diagnosis
    briefs = [blocks.hypothesis(hypothesis, from_outside=True) for hypothesis in state.hypotheses]
    cited = list(dict.fromkeys([*verdict.evidence_refs, *_proof_evidence(state), *by_weight(state.hypotheses)]))
    tools = tools_block(state, sizes, investigating=False)
    case = [tools, *_opening(state, blocks), *_testimony(state, blocks), *briefs, *in_full(state, cited, blocks)]
    results = [result_block(state, outcome, blocks) for step in question.results for outcome in step.outcomes]
    task = _task(
        state,
        turn,
        verdict=blocks.verdict(state),
        earlier=[
            {"question": sizes.cut(each.asked.text), "answer": sizes.cut(each.reply.answer, REASON_CHARACTERS)}
            for each in earlier[-sizes.steps :]
            if each.reply
        ],
        question=question.asked.text,
        max_queries=MAX_QUERIES if rounds_left(state) else 0,
    )
    return Prompt(fill("question"), ["\n".join(case)], "\n".join([*results, task]), breakpoints=[0])


def _opening(state: CaseState, blocks: Blocks) -> list[str]:
    guidance = [blocks.guidance(state.overview.guidance)] if state.overview and state.overview.guidance else []
    overview = blocks.evidence(state.evidence[OVERVIEW], length=blocks.sizes.overview)
    return [blocks.incident(state.incident), *guidance, overview]


def _testimony(state: CaseState, blocks: Blocks) -> list[str]:
    return [*blocks.later_alerts(state), *map(blocks.evidence, blocks.latest(state.evidence.testimony))]


def _task(state: CaseState, turn: Turn, **details: object) -> str:
    task: dict[str, object] = {"role": ROLE.word(turn.role), "protocol": state.policy.lean_protocol}
    task |= {"hypothesis_id": turn.hypothesis_id} if turn.hypothesis_id else {}
    task |= details
    return fill(
        "task", task={"refusal": "", "closing": False, "unread": []} | task, block=datablocks.render("task", task)
    )


_WORK = RolePrompt(_investigation, can_query=True, shares_cache=True)
ROLES = {
    answer.ROLE_FRAMING: RolePrompt(_framing),
    answer.ROLE_FULL_TURN: replace(_WORK, first_form=answer.ROLE_CONSOLIDATION),
    answer.ROLE_SHORT_STEP: replace(_WORK, only_notes=True),
    answer.ROLE_CONSOLIDATION: replace(_WORK, only_latest_results=True),
    answer.ROLE_BRIEF_REWRITE: replace(_WORK, only_latest_results=True),
    answer.ROLE_EARLY_REVIEW: RolePrompt(_early_review),
    answer.ROLE_DIAGNOSIS: RolePrompt(_diagnosis),
    answer.ROLE_QUESTION: RolePrompt(_question, can_query=True),
}
