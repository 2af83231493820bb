"""Results of whole cases, from a server to its destinations."""

import asyncio
import io
import tomllib
from pathlib import Path

import pytest

from rootward.client import CallerError, Client
from rootward.report.change_request import change_request_report, grounds
from rootward.report.markdown import markdown
from rootward_app.cli.doctor.environment import check_destinations
from rootward_app.launcher.settings import AlertSettings
from tests.support.alerts import PAGE, hooked
from tests.support.deployment import deployed, eventually, finished
from tests.support.destinations import running_destinations

EXAMPLE = Path(__file__).parents[2] / "examples/shop/incident"


@pytest.fixture
async def far(monkeypatch):
    async with running_destinations() as destinations:
        for name, value in destinations.variables.items():
            monkeypatch.setenv(name, value)
        yield destinations


async def test_an_issue_holds_the_evidence_an_import_is_silent_and_a_reopened_case_speaks_again(tmp_path, far):
    async with deployed(tmp_path / "elsewhere") as address, Client(address) as client:
        await client.export_case((await finished(client, tmp_path)).id, package := io.BytesIO())
    async with hooked(tmp_path, destinations_config=far.config(tmp_path, "webhook", "github")) as hook:
        await hook.client.import_case(io.BytesIO(package.getvalue()))
        given = tomllib.loads((EXAMPLE / "incident.toml").read_text())
        case = await hook.client.investigate(given["title"], given["start"], given["end"], files=EXAMPLE)
        assert case.HasField("change_request")
        texts = {ref: await hook.client.evidence_text(case.id, ref) for ref in grounds(case)}
        await hook.client.reopen_case(case.id, note="Nothing was deployed that day.")
        again = await hook.client.wait(case.id)
        await eventually(lambda: asyncio.to_thread(lambda: len(far.taken["webhook"]) > 1 and far.taken["github"]))
    sent = [post.json["data"]["case"] for post in far.taken["webhook"]]
    assert [(each["id"], int(each["position"])) for each in sent] == [(case.id, end.position) for end in (case, again)]
    (issue,) = far.taken["github"]
    assert texts and issue.json["body"].endswith(markdown(change_request_report(case, texts)))
    assert f"({PAGE}/cases/{case.id})" in issue.json["body"] and issue.json["labels"] == ["bug", "rca"]


async def test_a_server_with_no_address_for_its_links_does_not_start(tmp_path, far):
    with pytest.raises(CallerError, match="needs --public-url"):
        async with deployed(tmp_path, alerts=AlertSettings(destinations_config=far.config(tmp_path, "slack"))):
            pass


def test_the_doctor_reads_the_file(tmp_path, far, monkeypatch):
    config = far.config(tmp_path, "slack", "gitlab")
    assert check_destinations(config).detail.startswith("slack, gitlab.")
    monkeypatch.delenv("SLACK_URL")
    assert check_destinations(config).status == "failed"
