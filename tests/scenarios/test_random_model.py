"""Whatever a model answers and people do, a case ends, keeps its findings, stays under its caps, and replays."""

import json
import os
from collections import defaultdict
from hashlib import sha256
from itertools import groupby
from random import Random

import pytest

from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.test_pb2 import TestResult as Result
from rootward.words import CASE_STATE, DIRECTION, ROLE
from scheduler_svc.prompts.sizes import estimated_tokens
from tests.scenarios.stage.model import Gateway, Model
from tests.scenarios.stage.random_model import random_answer
from tests.scenarios.stage.services import staged
from tests.scenarios.stage.source import Source

SEEDS = range(int(os.environ.get("ROOTWARD_SEEDS", "12")))
MOST_STEPS = 1000


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_random_case(seed, tmp_path):
    dice, model = Random(seed), Model()
    gateway = Gateway(model, bytes_per_token=dice.choice([1, 4]))
    peers = gateway.as_service(), Source(stable=dice.random() < 0.7).as_service()
    async with staged(tmp_path / "first", model, *peers) as stage:
        await stage.open_case(policy=random_policy(seed % 3, dice))
        answers = await run_to_the_end(stage, dice)
        case, package = await stage.case(), await stage.package()
    async with staged(tmp_path / "second", model, *peers) as stage:
        assert await stage.client.replay_package(package) == case
        package.seek(0)
        assert await stage.client.import_case(package) == case
    check_budgets(case, model.calls)
    check_order(case, answers)
    check_findings(case, answers)


def random_policy(protocol, dice):
    caps = [{}, {}, {"max_tokens": dice.randint(20_000, 200_000)}, {"max_cost_usd": dice.randint(20, 200) / 1000}]
    return Policy(
        lean_protocol=protocol,
        lean_checkpoint_steps=dice.choice([0, 1, 4]),
        credit=dice.randint(1, 9),
        max_turns=dice.randint(2, 9),
        max_brief_parts=dice.choice([6, 16]),
        external_tests=dice.random() < 0.8,
        context_tokens=dice.choice([0, 0, 8000]),
        **dice.choice(caps),
    )


async def run_to_the_end(stage, dice):
    """Return the answers that were given."""
    answers, reopenings = [], dice.choice([0, 1, 1])
    for _ in range(MOST_STEPS):
        call, case = await stage.next_call(), await stage.case()
        state = CASE_STATE.word(case.state)
        if call and dice.random() < 0.02:
            call.reply.set_result(None)
        elif call:
            await meddle(stage, case, dice)
            answers.append(random_answer(call, dice))
            call.reply.set_result(answers[-1])
        elif state == "paused":
            await stage.client.resume_case(case.id)
        elif state == "waiting":
            await submit_a_result(stage, case, dice)
        elif state != "cancelled" and reopenings:
            reopenings -= 1
            names = [hypothesis.id for hypothesis in case.hypotheses if dice.random() < 0.5]
            grant = {"credit": 3, "extra_tokens": 50_000, "extra_cost_usd": 0.05}
            await stage.client.reopen_case(case.id, note="Look again.", reactivate=names, **grant)
        else:
            assert state in ("change_requested", "needs_review", "cancelled")
            await submit_a_result(stage, case, dice)
            return answers[: len(case.turns)]
    pytest.fail("The case does not end.")


async def meddle(stage, case, dice):
    can_steer = CASE_STATE.word(case.state) == "investigating" and not case.notices
    match dice.randrange(60):
        case 0 if can_steer:
            await stage.client.add_fact(case.id, "We restarted it.")
        case 1 if can_steer:
            await stage.client.add_hypothesis(case.id, Claim(statement="It is DNS.", component="dns"))
        case 2 if dice.random() < 0.4:
            await stage.client.cancel_case(case.id)
        case roll if roll > 45:
            await submit_a_result(stage, case, dice)


async def submit_a_result(stage, case, dice):
    """It is late if the order was settled before."""
    if orders := [order for order in case.tests if len(order.late_results) < 2]:
        result = dice.choice([Result(output=f"It took {dice.random()} s."), Result(error=f"Error {dice.random()}")])
        await stage.client.submit_test_result(case.id, dice.choice(orders).id, result)


def check_budgets(case, calls):
    assert case.usage.input_tokens + case.usage.output_tokens <= case.policy.max_tokens
    assert case.usage.cost_usd <= case.policy.max_cost_usd
    for hypothesis in case.hypotheses:
        assert hypothesis.account.credit >= 0
        assert hypothesis.account.earned <= case.policy.max_reward
        assert hypothesis.account.turns <= hypothesis.account.max_turns
    if context := case.policy.context_tokens:
        assert all(sum(map(estimated_tokens, call.messages)) <= context * 3 / 4 for call in calls)


def check_order(case, answers):
    """Notes are consolidated before another's turn (P4), and a cap always leaves room for the diagnosis (B5)."""
    holder = None
    for turn, answer in zip(case.turns, answers, strict=True):
        assert holder in (None, turn.hypothesis_id) or case.notices or case.earlier_diagnoses
        if ROLE.word(turn.role) == "short_step" and turn.accepted and json.loads(answer)["notes"]:
            holder = turn.hypothesis_id
        elif (turn.accepted and ROLE.word(turn.role) != "short_step") or turn.attempt == 3:
            holder = None
    has_worked = any(turn.hypothesis_id and turn.accepted for turn in case.turns)
    if has_worked and case.HasField("diagnosis") and "unsuitable" not in str(case.review):
        assert all(hypothesis.disposition for hypothesis in case.hypotheses)
        assert "diagnosis" in [ROLE.word(turn.role) for turn in case.turns]


def check_findings(case, answers):
    """Work out from the accepted answers alone what each brief must hold."""
    stated, notes, retired = defaultdict(list), defaultdict(list), defaultdict(int)
    for turn, text in zip(case.turns, answers, strict=True):
        if not turn.accepted:
            continue
        answer, name = json.loads(text[text.index("{") :]), turn.hypothesis_id
        notes[name] += map(content, answer.get("notes", []))
        if "findings" in answer:
            new = [content(finding) for finding in answer["findings"] if not finding.get("id")]
            covers = [refs for direction, _, refs in new if direction == "contradicts"]
            against = [n for n in notes.pop(name) if n[0] == "contradicts" and not any(n[2] <= c for c in covers)]
            stated[name] += new + against
            retired[name] += len(answer["retire"])
    for hypothesis in case.hypotheses:
        brief, gone = hypothesis.brief, {retirement.finding_id for retirement in hypothesis.brief.retirements}
        wholes = [list(parts) for _, parts in groupby(brief.findings, lambda part: part.part_of or part.id)]
        live = {
            (DIRECTION.word(parts[0].direction), "".join(p.text for p in parts), frozenset(parts[0].evidence_refs))
            for parts in wholes
        }
        assert len(brief.retirements) == retired[hypothesis.id]
        assert all(each in live or id_of(hypothesis.id, each) in gone for each in stated[hypothesis.id])
        assert [note.text for note in hypothesis.notes] == [text for _, text, _ in notes[hypothesis.id]]


def content(finding):
    return finding["direction"], finding["text"], frozenset(finding["evidence_refs"])


def id_of(hypothesis_id, finding):
    direction, text, refs = finding
    return "B" + sha256(json.dumps([hypothesis_id, direction, text, sorted(refs)]).encode()).hexdigest()[:12]
