"""What follows a verdict: questions, corrections and memory."""

import asyncio
import io
import os

import pytest

from rootward.client import CallerError, Client
from rootward.common.v1.hypothesis_pb2 import DISPOSITION_REJECTED, ORIGIN_MEMORY
from rootward.common.v1.policy_pb2 import Policy
from rootward.investigation.v1.case_pb2 import CASE_STATE_CLOSED
from rootward_app.evaluation.scoring import read_labels
from rootward_app.inputs.incident import read_case_folder
from tests.support.chat_server import ChatServer
from tests.support.command import Shell, write_case
from tests.support.deployment import deployed, finished

SQL = {"tool": "sql", "arguments": {"query": "SELECT 41 + 1"}}


def reply(answer="", refs=(), queries=()):
    return "question", {"queries": list(queries), "answer": answer, "evidence_refs": list(refs), "answered": True}


async def test_the_analyst_answers_what_rules_can_and_the_answers_travel_with_the_case(tmp_path, database_url):
    async with deployed(tmp_path, storage={"database_url": database_url}) as address, Client(address) as client:
        before = await finished(client, tmp_path)
        questions = ["Why not the CACHE?", "what changed?", "What shows it?", "Who is on call?", "why not mars?"]
        why_not, changed, shown, *unknown = await asyncio.gather(*(client.ask(before.id, q) for q in questions))
        assert "`cache` shows no fault" in why_not.answer
        assert "cache shows no fault" in (await client.evidence_text(before.id, why_not.evidence_refs[0])).replace(
            "`", ""
        )
        assert "No change to `db` was recorded" in changed.answer
        assert before.diagnosis.root_cause in shown.answer
        assert [(each.answered, each.evidence_refs) for each in unknown] == [(False, [])] * 2
        after, package = await client.get_case(before.id), io.BytesIO()
        assert (after.state, after.diagnosis) == (before.state, before.diagnosis)
        assert sorted(each.question for each in after.questions) == sorted(questions)
        await client.export_case(before.id, package)
        package.seek(0)
        assert await client.replay_package(package) == after


async def test_a_model_may_query_twice_is_billed_once_and_cannot_cite_what_does_not_exist(tmp_path):
    async with deployed(tmp_path) as address, Client(address) as client:
        case = await finished(client, tmp_path)
        capped = await finished(client, tmp_path, policy=Policy(max_question_tokens=10))
    new = f"E{len(case.evidence) + 1}"
    script = [*[reply(queries=[SQL])] * 3, reply("It is 42 [E99].", [new]), reply("It is 42.", [new])]
    with ChatServer([*script, *[reply("So.", ["E99"])] * 3]).listening() as chat:
        async with deployed(tmp_path, chat=chat) as address, Client(address) as client:
            answer = await client.ask(case.id, "What is the answer?", request_id="once")
            assert (answer.answer, answer.evidence_refs) == ("It is 42.", [new])
            assert await client.ask(case.id, "What is the answer?", request_id="once") == answer
            refused = await client.ask(case.id, "And now?")
            assert (refused.answered, refused.evidence_refs) == (False, [])
            assert "'E99' is no evidence" in refused.answer
            assert "cap" in (await client.ask(capped.id, "Why?")).answer
            after = await client.get_case(case.id)
            assert [turn.accepted for turn in after.turns[len(case.turns) :][:5]] == [True, True, False, False, True]
            assert (after.usage.calls, after.state) == (case.usage.calls + 8, case.state)
            assert "no answer" in (await client.ask(case.id, "With the model gone?")).answer
            with pytest.raises(CallerError, match="question is required"):
                await client.ask(case.id, " ")


async def test_a_correction_comes_back_as_a_hypothesis_until_its_case_is_deleted(tmp_path, database_url):
    async with deployed(tmp_path, storage={"database_url": database_url}) as address, Client(address) as client:
        first = await finished(client, tmp_path)
        await client.close_case(first.id, confirm=True)
        first = await client.close_case(first.id, "It was cold.", component="cache", reviewer="on-call")
        feedback = first.feedback
        assert (first.state, feedback.corrected, feedback.reviewer) == (CASE_STATE_CLOSED, True, "on-call")
        assert (await client.close_case(first.id)).feedback == feedback
        with pytest.raises(CallerError, match="was corrected to cache"):
            await client.close_case(first.id, confirm=True)

        second = await finished(client, tmp_path)
        (link,) = second.similar_cases
        assert (link.id, link.feedback, link.similarity) == (first.id, feedback, 1)
        assert "db stands out" in link.matched
        (recalled,) = [each for each in second.hypotheses if each.origin == ORIGIN_MEMORY]
        assert (recalled.component, recalled.disposition) == ("cache", DISPOSITION_REJECTED)
        assert second.diagnosis.root_cause == first.diagnosis.root_cause
        assert not any(each.testimony for each in second.evidence)
        assert not (await finished(client, tmp_path, policy=Policy(memory=False))).similar_cases

        await client.delete_case(first.id)
        assert not (await client.get_case(second.id)).similar_cases
        assert ORIGIN_MEMORY not in [each.origin for each in (await finished(client, tmp_path)).hypotheses]


def test_the_command_line_asks_confirms_and_searches(tmp_path):
    shell = Shell(tmp_path)
    write_case(tmp_path / "case")
    case_id = shell.json("run", "case")["id"]
    assert shell.json("ask", case_id, "why not web?")["evidence_refs"]
    assert shell.json("review", case_id, "--confirm")["feedback"]["component"] == "db"
    found = shell.json("list", "--search", "slow order", "--component", "DB", "--since", "2024-03-05")["cases"]
    assert [case["id"] for case in found] == [case_id]
    shell.run("export-reviewed", "reviewed")
    assert shell.json("eval", "reviewed")["cases"][0]["rank"] == 1
    os.utime(tmp_path / "case" / "metrics.csv", (2**32, 2**32))
    again = shell.run("export-reviewed", "again", status=1)
    assert "metrics.csv has changed" in " ".join((again.stdout + again.stderr).split())


async def test_an_uploaded_case_is_written_out_with_its_files_and_the_reviewers_label(tmp_path):
    async with deployed(tmp_path) as address, Client(address) as client:
        case = await finished(client, tmp_path)
        await client.close_case(case.id, "It was cold.", component="cache")
        await asyncio.to_thread(Shell(tmp_path).run, "export-reviewed", "reviewed", "--server", address)
    folder = tmp_path / "reviewed" / case.id
    assert (folder / "metrics.csv").read_bytes() == (tmp_path / "case" / "metrics.csv").read_bytes()
    assert read_case_folder(folder).incident == case.incident
    assert read_labels(folder.parent)[case.id].spellings == {"cache"}
