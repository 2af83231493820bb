from pathlib import Path

import pytest

from tests.scenarios.stage.model import Gateway, Model
from tests.scenarios.stage.services import staged
from tests.scenarios.stage.source import Source
from tests.scenarios.stage.story import play, read_story

STORIES = sorted((Path(__file__).parent / "stories").glob("*.yaml"))
RULES = {"C": 5, "S": 6, "P": 10, "K": 9, "V": 3, "B": 5, "D": 5}


@pytest.mark.parametrize("path", STORIES, ids=lambda path: path.stem)
async def test_story(path, tmp_path):
    story, model = read_story(path.read_text(encoding="utf-8")), Model()
    gateway, source = Gateway(model, story.get("usd_per_token", 0.000001)), Source(**story.get("source", {}))
    async with staged(tmp_path, model, gateway.as_service(), source.as_service()) as stage:
        await play(stage, story)


def test_every_rule_has_a_story():
    rules = {f"{letter}{number}" for letter, count in RULES.items() for number in range(1, count + 1)}
    assert {path.stem.partition("-")[0] for path in STORIES} == rules
