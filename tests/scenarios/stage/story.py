"""Plays one story. README.md in the folder above gives the format."""

import asyncio
import re

import pytest
import yaml

from rootward.client import CallerError
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.test_pb2 import TestResult as Result
from tests.scenarios.stage.matching import as_told, check
from tests.scenarios.stage.services import PATIENCE_SECONDS
from tests.scenarios.stage.shorthand import written_out

STORY_KEYS = {"about", "policy", "hypotheses", "given", "cursor", "source", "gateway", "turns"}


def read_story(text):
    story = yaml.safe_load(re.sub(r"<(\w+)\*(\d+)>", lambda repeat: repeat[1] * int(repeat[2]), text))
    assert story["about"] and story.keys() <= STORY_KEYS
    return story


async def play(stage, story):
    given = story.get("given", {})
    claims = [_claim(name) for name in story.get("hypotheses", given)]
    await stage.open_case(policy=Policy(**story.get("policy", {})), hypotheses=claims, cursor=story.get("cursor", ""))
    bootstraps = [_bootstrap(name, confidence) for name, confidence in given.items()]
    for step in [*bootstraps, *story["turns"]]:
        try:
            await _take(stage, **step)
        except AssertionError as failure:
            failure.add_note(f"At the step {step}")
            raise
    await stage.next_call()
    await check_record(stage)


async def check_record(stage):
    """What holds of every case: each answer is stored as given (K9), and its package replays (D5)."""
    case = await stage.case()
    answered = [call for call in stage.model.calls if call.reply.done() and not call.reply.cancelled()]
    for turn, call in zip(case.turns, [call for call in answered if call.reply.result() is not None], strict=True):
        assert (await stage.client.get_turn(case.id, turn.number)).answer == call.reply.result()
    assert await stage.client.replay_package(await stage.package()) == case


def _claim(name):
    return Claim(id=name, statement=f"The claim of {name}.", component=f"part-{name[1:]}")


def _bootstrap(name, confidence):
    findings = ["supports E1: It fits."] if "supported" in confidence else []
    return {"expect": f"{name} full_turn", "answer": {"confidence": confidence, "findings": findings}}


async def _take(stage, *, times=1, **step):
    for count in range(1, times + 1):
        call = await stage.next_call()
        if "expect" in step:
            assert call, f"No call came. The case: {await stage.case()}"
            _answer(call, count, **step)
        elif "refused" in step:
            with pytest.raises(CallerError, match=step.pop("refused")):
                await _act(stage, call, step)
        else:
            await _act(stage, call, step)


def _answer(call, count, *, expect, answer=None, sees=(), hides=(), sent=None, outage=False):
    assert call.turn == expect, call.messages[-1]
    assert not [text for text in sees if text not in call.text], call.text
    assert not [text for text in hides if text in call.text], call.text
    check({"profile": call.profile, "partition": call.partition, "last": call.messages[-1]}, sent or {}, "call")
    if outage:
        call.reply.set_result(None)
    elif answer is not None:
        call.reply.set_result(written_out(call, answer).replace("_N", f"_{count}"))


async def _act(stage, call, step):
    [(action, detail)] = step.items()
    client, case_id = stage.client, stage.case_id
    match action:
        case "case":
            check(as_told(await stage.case()) | {"asks": call.turn if call else None}, detail)
        case "add_hypothesis":
            await client.add_hypothesis(case_id, Claim(statement=f"{detail} is at fault.", component=detail))
        case "add_fact":
            await client.add_fact(case_id, detail)
        case "submit":
            await client.submit_test_result(case_id, detail.pop("test"), Result(**detail))
        case "reopen":
            await client.reopen_case(case_id, **detail)
        case _:
            await _operate(stage, call, {"do": detail}[action])


async def _operate(stage, call, operation):
    if operation == "restart":
        await stage.restart()
        if call:
            await asyncio.wait([call.reply], timeout=PATIENCE_SECONDS)
            assert await stage.next_call() == call
    elif operation == "await_timeout":
        async with asyncio.timeout(PATIENCE_SECONDS):
            while as_told(await stage.case())["tests"][-1]["state"] == "open":  # noqa: ASYNC110
                await asyncio.sleep(0.1)
    else:
        await getattr(stage.client, f"{operation}_case")(stage.case_id)
