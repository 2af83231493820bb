import asyncio
from pathlib import Path

import pytest

from rootward.client import CallerError
from rootward.common.v1.policy_pb2 import Policy
from scheduler_svc.controller import decide
from tests.scenarios.stage.model import Gateway, Model
from tests.scenarios.stage.services import PATIENCE_SECONDS, staged
from tests.scenarios.stage.source import Source
from tests.scenarios.stage.story import play, read_story

FOLDER = Path(__file__).parent / "stories"
STORIES = sorted(FOLDER.glob("*.yaml"))
RULES = {"C": 5, "S": 6, "P": 14, "K": 9, "V": 4, "B": 5, "D": 5}


@pytest.mark.parametrize("path", STORIES, ids=lambda path: path.stem)
async def test_story(path, tmp_path):
    story, model = read_story(path.read_text(encoding="utf-8")), Model()
    gateway, source = Gateway(model, **story.get("gateway", {})), Source(**story.get("source", {}))
    async with staged(tmp_path, model, gateway.as_service(), source.as_service()) as stage:
        await play(stage, story)


async def test_a_cap_in_money_is_refused_for_an_unpriced_model(tmp_path):
    model = Model()
    async with staged(tmp_path, model, Gateway(model, usd_per_token=None).as_service(), Source().as_service()) as stage:
        with pytest.raises(CallerError, match="no known price"):
            await stage.open_case(policy=Policy(max_cost_usd=1))


async def test_a_repeated_query_does_not_reach_the_source(tmp_path):
    story, model, source = read_story((FOLDER / "B1-repeated-query.yaml").read_text()), Model(), Source()
    async with staged(tmp_path, model, Gateway(model).as_service(), source.as_service()) as stage:
        await play(stage, story)
    assert source.queries_run == 1


async def test_a_fault_in_the_controller_pauses_the_case(tmp_path, monkeypatch):
    model = Model()
    async with staged(tmp_path, model, Gateway(model).as_service(), Source().as_service()) as stage:
        with monkeypatch.context() as broken:
            broken.setattr(decide, "RULES", (lambda state: state.hypothesis("H9"),))
            await stage.open_case()
            async with asyncio.timeout(PATIENCE_SECONDS):
                case = await stage.client.wait(stage.case_id)
        assert "internal error (KeyError)" in case.pause.message
        await stage.client.resume_case(case.id)
        assert (await stage.next_call()).turn == "framing"


async def test_a_consolidator_that_is_not_yet_upgraded_gets_only_the_answers_it_knows(tmp_path, monkeypatch):
    monkeypatch.setattr("consolidator_svc.service.has_additions", lambda policy: False)
    model = Model()
    async with staged(tmp_path, model, Gateway(model).as_service(), Source().as_service()) as stage:
        await stage.open_case()
        call = await stage.next_call()
    assert '"queries"' not in call.text + call.schema


def test_every_rule_has_a_story():
    rules = {f"{letter}{number}" for letter, count in RULES.items() for number in range(1, count + 1)}
    assert {path.stem.partition("-")[0] for path in STORIES} == rules
