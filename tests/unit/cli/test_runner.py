from rootward.common.v1.test_pb2 import TestResult as Result
from rootward_app.runner import orders
from tests.scenarios.stage.model import Gateway, Model
from tests.scenarios.stage.services import staged
from tests.scenarios.stage.source import Source
from tests.scenarios.stage.story import play, read_story

ORDERS_A_TEST = """
about: The case waits for a listed test.
policy: {tests: {load: Puts it under load.}}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {test: load}}
"""


async def test_the_runner_outlives_a_case_that_is_deleted_while_its_test_runs(tmp_path, monkeypatch, capsys):
    model = Model()
    async with staged(tmp_path, model, Gateway(model).as_service(), Source().as_service()) as stage:

        async def execute(test, revision):
            await stage.client.cancel_case(stage.case_id)
            await stage.client.delete_case(stage.case_id)
            return Result(exit_code=0)

        monkeypatch.setattr(orders, "execute", execute)
        await play(stage, read_story(ORDERS_A_TEST))
        runner = orders.Runner(stage.client, {"load": None})
        await runner.run_open_orders()
        await runner.run_open_orders()
    assert capsys.readouterr().err.count("There is no case") == 1
