"""Alerts at the hook: which case each gets, and what is refused."""

import asyncio
import gzip
import io
import json
import logging
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from rootward.client import Client, Credentials
from rootward.investigation.v1.case_pb2 import CASE_STATE_NEEDS_REVIEW
from rootward.report.markdown import markdown
from rootward.runtime.tokens import add_token
from rootward_app.launcher.settings import SourceSettings
from rootward_app.report.case import case_report
from rootward_app.web.hooks import MAX_BODY_BYTES
from scheduler_svc.journal import alerts as index
from tests.support.alerts import BEGAN, alert, hooked
from tests.support.evidence import stored_bytes
from tests.support.folders import EPOCH
from tests.support.loki import running_loki

NAMES = ["HighLatency", "ErrorRate", "PoolFull", "SlowQueries"]
JSON = {"Content-Type": "application/json"}


@pytest.fixture
async def hook(tmp_path):
    async with hooked(tmp_path) as served:
        yield served


@pytest.fixture
def clock(monkeypatch):
    """The time by which cases are recent and are counted."""
    shifted = SimpleNamespace(ahead=0, time=lambda: datetime.now(UTC).timestamp() + shifted.ahead)
    monkeypatch.setattr(index, "time", shifted)
    return shifted


def names(case):
    return sorted(each.labels["alertname"] for each in case.alerts)


def window(case):
    return case.incident.start.ToDatetime(UTC), case.incident.end.ToDatetime(UTC)


async def test_four_alerts_delivered_thrice_at_once_to_two_replicas_make_one_case(tmp_path, database_url):
    async with hooked(tmp_path / "a", database_url) as one, hooked(tmp_path / "b", database_url) as two:
        for service in ("checkout", "search", "billing"):
            sent = [hook.case_ids(alert(name, service=service)) for name in NAMES for hook in (one, two, one)]
            ((case_id,),) = set(map(tuple, await asyncio.gather(*sent)))
            assert names(await two.client.wait(case_id)) == sorted(NAMES)
        assert len(await one.cases()) == 3


async def test_with_no_source_the_case_goes_to_review_and_can_be_reopened_once_there_is_one(tmp_path):
    began = datetime.fromtimestamp(EPOCH + 60, UTC)
    async with hooked(tmp_path) as hook:
        case = await hook.client.wait(*await hook.case_ids(alert(start=began)))
        assert case.state == CASE_STATE_NEEDS_REVIEW
        assert "No source of evidence" in case.review.reasons[0]
        assert "configure a live source" in case.review.reasons[0]
        assert case.usage.calls == 0
        await hook.client.reopen_case(case.id, note="A deploy went out.")
        assert (await hook.client.wait(case.id)).review == case.review
    entries = [((EPOCH + second) * 10**9, {"app": "db"}, "INFO done") for second in range(-900, 900, 10)]
    async with (
        running_loki(entries) as loki,
        hooked(tmp_path, groups={"sources": SourceSettings(loki=loki.url)}) as hook,
    ):
        await hook.client.reopen_case(case.id)
        case = await hook.client.wait(case.id)
        assert await hook.client.evidence_text(case.id, "E2") == "A deploy went out."
    assert case.evidence[0].provenance.tool == "overview" and case.evidence[1].testimony and case.usage.calls > 0


async def test_a_later_alert_shows_once_in_reports_and_packages(hook):
    (case_id,) = await hook.case_ids(alert(annotations={"summary": "Checkout\nis slow"}))
    await hook.client.wait(case_id)
    for minutes in (0, 0, 1):  # The last time, it has flapped.
        later = alert("<b>PoolFull</b>", BEGAN + timedelta(minutes=minutes), annotations={"summary": "None is free"})
        assert await hook.case_ids(later) == [case_id]
    case = await hook.client.get_case(case_id)
    assert case.incident.title == "HighLatency on checkout: Checkout is slow"
    assert names(case) == ["<b>PoolFull</b>", "HighLatency"]
    assert [step.kind async for step in hook.client.watch(case_id)].count("alert_joined") == 1
    assert "summary: None is free" in markdown(case_report(case))
    page = await (await hook.session.get(f"{hook.url}/cases/{case_id}")).text()
    assert "<b>&lt;b&gt;PoolFull&lt;/b&gt;</b> since" in page and "<b>PoolFull" not in page
    await hook.client.export_case(case_id, package := io.BytesIO())
    assert await hook.client.replay_package(io.BytesIO(package.getvalue())) == case


async def test_the_labels_say_which_service_it_is(tmp_path):
    async with hooked(tmp_path, alert_service_labels="team, app", alert_scope_labels="region") as hook:
        (first,) = await hook.case_ids(alert(team="pay", region="eu"))
        assert await hook.case_ids(alert("Other", team="", app="pay", service="x", region="eu")) == [first]
        strangers = [alert(team="pay", region="us"), alert(team="ads", app="pay", region="eu"), alert("A"), alert("B")]
        assert len({first, *await hook.case_ids(*strangers)}) == 5


async def test_an_exporters_alerts_open_cases_on_what_they_are_about(hook):
    exporter = {"job": "kube-state-metrics", "service": "mon-kube-state-metrics", "namespace": "shop"}
    own_pod = {"pod": "mon-kube-state-metrics-6b7c8d9f4-x7k2p"}
    ids = await hook.case_ids(
        alert("KubePodCrashLooping", pod="till-7d9c5b6f4d-x2k9p", **exporter),
        alert("KubeDeploymentReplicasMismatch", deployment="till", **own_pod, **exporter),
        alert("KubePodNotReady", pod="stock-0", **exporter),
        alert("KubeNodeNotReady", node="elm", **own_pod, **exporter),
        alert("KubeJobFailed", job_name="sweep-28493010", **exporter),
        alert("KubeQuotaExceeded", **exporter),
        alert("NodeFilesystemAlmostOutOfSpace", job="node-exporter", service="", instance="oak:9100"),
        alert("KubeletDown", job="kubelet", service=""),
    )
    assert len(set(ids)) == 7
    subjects = [case.incident.title.partition(":")[0].partition(" on ")[2] for case in await hook.cases()]
    assert sorted(subjects) == ["elm", "kubelet", "oak", "shop", "stock", "sweep", "till"]


async def test_after_the_period_only_a_new_alert_starts_a_case(tmp_path, database_url, clock):
    async with hooked(tmp_path, database_url, alert_join_seconds=600) as hook:
        (first,) = await hook.case_ids(alert(), alert("ErrorRate"))
        clock.ahead = 601
        assert await hook.case_ids(alert(), alert("ErrorRate")) == [first]
        _, second = await hook.case_ids(alert(), alert("PoolFull"))
        assert names(await hook.client.wait(second)) == ["PoolFull"]
        await hook.client.delete_case(second)
        assert await hook.case_ids(alert("PoolFull")) not in ([first], [second])


async def test_resolved_alerts_start_nothing(hook):
    assert await hook.case_ids(alert(status="resolved")) == []
    assert await hook.cases() == []
    (case_id,) = await hook.case_ids(alert(status="resolved", service="search"), alert("ErrorRate"))
    assert names(await hook.client.get_case(case_id)) == ["ErrorRate"]


async def test_the_window_comes_from_the_earliest_alert_and_never_ends_in_the_future(hook):
    async def window_of(service, *starts):
        (case_id,) = await hook.case_ids(*(alert(str(start), start, service=service) for start in starts))
        return window(await hook.client.get_case(case_id))

    old = await window_of("a", "2024-03-05T15:00:00Z", "2024-03-05T16:05:00.000000789+02:00")
    assert old == (datetime(2024, 3, 5, 14, 0, tzinfo=UTC), datetime(2024, 3, 5, 14, 20, tzinfo=UTC))
    start, end = await window_of("b", BEGAN)
    assert start == BEGAN - timedelta(minutes=5) and BEGAN < end <= datetime.now(UTC)
    for service, unusable in (("c", BEGAN + timedelta(days=1)), ("d", "0001-01-01T00:00:00Z")):
        start, end = await window_of(service, unusable)
        assert BEGAN - timedelta(minutes=5) < start < end <= datetime.now(UTC)


async def test_grafanas_webhook_and_the_policy_file(tmp_path):
    extras = {"values": {"B": 44.2}, "silenceURL": "http://grafana.example.com/s", "fingerprint": "0a", "panelURL": ""}
    body = {"version": "1", "orgId": 1, "state": "alerting", "status": "firing", "title": "[FIRING:1]", "message": "…"}
    body["alerts"] = [alert("Memory is high", "2024-03-05T16:05:03.157076+02:00") | extras | {"annotations": None}]
    (policy := tmp_path / "policy.toml").write_text("credit = 3")
    async with hooked(tmp_path, alert_policy=policy) as hook:
        assert (await hook.post(json=body)).status == 200
        (case,) = await hook.cases()
    assert (case.incident.title, case.policy.credit) == ("Memory is high on checkout", 3)


async def test_a_storm_is_told_to_come_back_while_known_services_still_join(tmp_path, database_url, clock):
    limit = {"alert_cases_per_hour": 3}
    async with hooked(tmp_path / "a", database_url, **limit) as one, hooked(tmp_path, database_url, **limit) as two:
        replies = await asyncio.gather(*((one, two)[n % 2].send(alert(service=f"s{n}")) for n in range(12)))
        assert sorted(reply.status for reply in replies) == [200] * 3 + [503] * 9
        assert all(0 < int(each.headers["Retry-After"]) <= 3600 for each in replies if each.status == 503)
        assert (await one.send(*(alert("Next", service=f"s{n}") for n in reversed(range(13))))).status == 503
        assert [names(case) for case in await one.cases()] == [["HighLatency", "Next"]] * 3
        counted = [
            each.registry.get_sample_value("rootward_alerts_total", {"result": "limited"}) for each in (one, two)
        ]
        assert sum(counted) == 9 + 10
        clock.ahead = 3601
        assert await one.case_ids(alert(service="s12"))


async def test_a_case_shows_only_so_much_of_its_alerts(hook):
    wordy = {f"note{n}": "word " * 400 for n in range(8)} | {"summary": "It is slow"}
    (case_id,) = await hook.case_ids(*(alert(annotations=wordy, pod=f"p{n}") for n in range(70)))
    case = await hook.client.get_case(case_id)
    assert len(case.alerts) == 50 and case.ByteSize() < 300_000 and case.incident.title.endswith("It is slow")


async def test_a_secret_in_an_alert_reaches_no_prompt_log_or_report(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    secrets = [f"tok-9f8e7d6c5b{n}" for n in range(4)]
    said = {"summary": f"Refused: token={secrets[0]}", "description": "x" * 975 + f" https://me:{secrets[1]}@db/"}
    entries = [((EPOCH + second) * 10**9, {"app": "db"}, "INFO done") for second in range(-900, 900, 10)]
    async with (
        running_loki(entries) as loki,
        hooked(tmp_path, groups={"sources": SourceSettings(loki=loki.url)}) as hook,
    ):
        began = datetime.fromtimestamp(EPOCH, UTC)
        (case_id,) = await hook.case_ids(alert(start=began, annotations=said, api_key=secrets[2]))
        await hook.case_ids(alert("Later", annotations={"password": secrets[3]}))
        case = await hook.client.wait(case_id)
        prompt = str(await hook.client.get_turn(case_id, 1))
    assert "Refused: token=[secret-" in prompt
    everything = (prompt + markdown(case_report(case)) + caplog.text).encode() + stored_bytes(tmp_path / "data")
    assert b"tok-9f8e7d" not in everything


async def test_the_senders_token_decides_the_tenant_and_needs_the_role(tmp_path):
    access = tmp_path / "access.toml"
    acme, globex, reader = (
        add_token(access, name=role, tenant=tenant, role=role)
        for tenant, role in (("acme", "investigate"), ("globex", "investigate"), ("acme", "read"))
    )
    async with hooked(tmp_path, access_file=access) as hook:
        for status, headers in (
            (401, {}),
            (401, {"Authorization": "Bearer rw_guess"}),
            (401, {"Cookie": f"rootward_token={acme}"}),
            (403, {"Authorization": f"Bearer {reader}"}),
        ):
            assert (await hook.send(alert(), headers=headers)).status == status
        for token in (acme, globex):
            case_ids = await hook.case_ids(alert(), headers={"Authorization": f"Bearer {token}"})
            async with Client(hook.address, Credentials(token)) as client:
                assert [case.id async for case in client.list_cases()] == case_ids


async def test_what_is_refused_names_own_cause_and_starts_nothing(hook):
    good, huge = json.dumps({"alerts": [alert()]}), json.dumps({"alerts": [alert()], "x": " " * MAX_BODY_BYTES})

    def beside_a_good_one(bad):
        return json.dumps({"alerts": [alert(), bad]})

    for status, words, body, headers in (
        (403, "browser", good, JSON | {"Origin": "http://elsewhere.example"}),
        (403, "browser", good, JSON | {"Origin": hook.url}),
        (403, "browser", good, JSON | {"Sec-Fetch-Site": "cross-site"}),
        (415, "application/json", good, {"Content-Type": "text/plain"}),
        (413, "max_alerts", io.BytesIO(huge.encode()), JSON),
        (413, "max_alerts", gzip.compress(huge.encode()), JSON | {"Content-Encoding": "gzip"}),
        (400, "Invalid JSON", good[:-1], JSON),
        (400, "Invalid JSON", "[" * 5000, JSON),
        (400, "Invalid JSON", good.replace("checkout", "\\ud800"), JSON),
        (400, "alerts: Field required", '{"state": "alerting"}', JSON),
        (400, "alerts.1.startsAt", beside_a_good_one(alert(start="yesterday")), JSON),
        (400, "1970", beside_a_good_one(alert(start="1950-01-01T00:00:00Z")), JSON),
        (400, "9999", beside_a_good_one(alert(start="9999-12-31T23:59:59-10:00")), JSON),
        (400, "at least one label", beside_a_good_one({"labels": {}}), JSON),
    ):
        reply = await hook.post(data=body, headers=headers)
        assert reply.status == status and words in (await reply.json())["error"], await reply.text()
    assert await hook.cases() == []
