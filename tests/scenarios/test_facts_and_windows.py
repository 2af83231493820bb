"""What the evidence service reports beside a result's text: its facts, and the window that it found."""

import json

import pytest
from prometheus_client import CollectorRegistry

from llm_gateway_svc import models
from llm_gateway_svc import service as gateway
from llm_gateway_svc.providers.local import LocalProvider
from rootward.common.v1.evidence_pb2 import Incident
from rootward.report.phrases import symptom
from rootward_analyst.prompt import read_prompt
from tests.scenarios.stage.model import Call, Gateway, Model
from tests.scenarios.stage.services import staged
from tests.scenarios.stage.shorthand import written_out
from tests.scenarios.stage.source import Source
from tests.scenarios.stage.story import check_record
from tests.support.folders import EPOCH
from tests.support.gateway import profile, write_config
from tests.support.providers import Raw, running_providers

LONG = "SELECT hex(zeroblob(3000)) || 'the end'"


async def test_a_program_reads_whole_facts_and_the_model_before_it_only_text(tmp_path, monkeypatch):
    prompts = []

    def program(messages, attachments):
        prompts.append(read_prompt("\n".join(message.content for message in messages), attachments))
        call = Call(prompts[-1].task.role, [message.content for message in messages], "", "", "", reply=None)
        script = [{"components": ["db"]}, {"query": LONG}, {"findings": ["neutral E2: Long."], "next": "finish"}, {}]
        return written_out(call, script[len(prompts) - 1])

    monkeypatch.setattr(models, "_local_provider", lambda _: LocalProvider(program))
    async with running_providers() as providers:
        providers.usual = Raw(503)
        config = write_config(tmp_path, profile(providers, attempts=1, fallbacks=[{"model": "analyst:rules"}]))
        peer = gateway.create(tmp_path, CollectorRegistry(), config=config)
        async with staged(tmp_path, Model(), peer, Source(has_facts=True).as_service()) as stage:
            await stage.open_case(policy={"lean_protocol": 0})
            case = await stage.client.wait(stage.case_id)
            stored = await stage.client.get_evidence(case.id, "E2")
            package = await stage.package()
            await stage.client.delete_case(case.id)
            await stage.client.import_case(package)
            assert await stage.client.get_evidence(case.id, "E2") == stored
    assert [[each.id for each in prompt.evidence.values() if each.facts] for prompt in prompts] == [
        ["E1"],
        ["E1"],
        ["E1", "E2"],
        ["E1", "E2"],
    ]
    result = prompts[-1].evidence["E2"]
    assert (result.facts, result.body, result.shown) == (json.loads(stored.facts), "", True)
    assert result.facts["backwards"] == stored.text[::-1]
    assert len(providers.seen) == 4
    assert "backwards" not in str(providers.seen)


FOUND = {"found_start": {"seconds": EPOCH + 10}, "found_end": {"seconds": EPOCH + 500}}


@pytest.mark.parametrize(
    ("given", "found", "window", "told"),
    [
        ({}, FOUND, (10, 500), " to "),
        ({"start": {"seconds": EPOCH}}, FOUND, (0, 500), " to "),
        ({"end": {"seconds": EPOCH + 60}}, FOUND, (10, 60), " to "),
        ({"start": {"seconds": EPOCH}}, {}, (0, None), "from "),
        ({}, {}, (None, None), "Slow"),
    ],
)
async def test_a_window_is_completed_by_what_was_found(given, found, window, told, tmp_path):
    def offsets(of):
        return tuple(getattr(of, end).seconds - EPOCH if of.HasField(end) else None for end in ("start", "end"))

    model = Model()
    async with staged(tmp_path, model, Gateway(model).as_service(), Source(found=found).as_service()) as stage:
        await stage.open_case(Incident(title="Slow", **given), hypotheses=[{"statement": "It is full."}])
        call = await stage.next_call()
        call.reply.set_result(written_out(call, {"query": "pool"}))
        await stage.next_call()
        case = await stage.case()
        await check_record(stage)
    assert [offsets(case.incident), *(offsets(each.provenance) for each in case.evidence)] == [window] * 3
    assert (case.start_found, case.end_found) == (
        bool(found) and "start" not in given,
        bool(found) and "end" not in given,
    )
    assert ("start" in call.data("incident")[0]) == (window[0] is not None)
    assert told in symptom(case.incident)
    assert "1970" not in symptom(case.incident) and "()" not in symptom(case.incident)
