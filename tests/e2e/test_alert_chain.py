"""From a fault to a message, with a real Prometheus and a real Alertmanager."""

import asyncio
import time
from contextlib import ExitStack
from types import SimpleNamespace

import yaml

from rootward.runtime.tokens import add_token
from scheduler_svc.journal import alerts as index
from tests.support import deployment
from tests.support.alerts import alert, hooked, running_alertmanager
from tests.support.command import Shell
from tests.support.destinations import running_destinations
from tests.support.postgres import free_port
from tests.support.prometheus import eventually
from tests.support.shop import scraped_shop

RULE = {
    "alert": "ErrorPages",
    "expr": 'http_errors_total{service="storefront"} > 3',
    "for": "6s",
    "annotations": {"summary": "Customers see errors"},
}


def from_fault_to_message(folder, far):
    shell, port = Shell(folder), free_port()
    token = add_token(folder / "access.toml", name="alertmanager", tenant="shop", role="investigate")
    (folder / "token").write_text(f"{token}\n")
    (folder / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "shop", "rules": [RULE]}]}))
    alerting = {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}
    with ExitStack() as stack:
        shop, prometheus = stack.enter_context(
            scraped_shop(folder, rule_files=[str(folder / "rules.yml")], alerting=alerting)
        )
        healthy_until = time.time() + 14
        flags = ["--prometheus", prometheus.url, "--access-file", "access.toml", "--alert-lead-seconds", "8"]
        flags += ["--destinations-config", far.config(folder, "webhook", "slack", more='tenants = ["shop"]')]
        address, metrics = stack.enter_context(shell.serving(*flags, **far.variables))
        page = metrics.removesuffix("/metrics")
        webhook = {
            "url": f"{page}/hooks/alertmanager",
            "http_config": {"authorization": {"credentials_file": str(folder / "token")}},
        }
        stack.enter_context(running_alertmanager(folder / "alertmanager", webhook, port))
        prometheus.wait_for(f"max(timestamp(up)) > {healthy_until}")
        shop.inject("exhausted-pool")
        eventually(lambda: far.taken["webhook"] and far.taken["slack"], seconds=180)
        return page, shell.json("list", "--server", address, "--token-file", "token")["cases"]


async def test_a_fault_in_the_shop_ends_as_a_case_a_webhook_and_a_slack_message(tmp_path):
    async with running_destinations() as far:
        page, (case,) = await asyncio.to_thread(from_fault_to_message, tmp_path, far)
    assert case["incident"]["title"] == "ErrorPages on storefront: Customers see errors"
    assert case["diagnosis"]["suspects"][0]["component"] == "orders"
    (hook,), (message,) = far.taken["webhook"], far.taken["slack"]
    sent = hook.json["data"]
    assert (sent["tenant"], sent["url"]) == ("shop", f"{page}/cases/{case['id']}")
    assert (sent["case"]["state"], sent["case"]["diagnosis"]) == (case["state"], case["diagnosis"])
    assert message.json["blocks"][0]["text"]["text"] == sent["verdict"] and sent["url"] in message.json["text"]


async def test_alertmanager_keeps_trying_an_alert_that_met_the_limit(tmp_path, monkeypatch):
    async with hooked(tmp_path, alert_cases_per_hour=1) as hook:
        await hook.case_ids(alert())
        # With so long an interval, a second request can only be a retry.
        webhook = {"url": f"{hook.url}/hooks/alertmanager"}
        with running_alertmanager(tmp_path / "alertmanager", webhook, group_interval="1h") as alertmanager:
            alertmanager.request("/api/v2/alerts", [{"labels": {"alertname": "Down", "service": "search"}}])

            async def was_limited():
                return hook.registry.get_sample_value("rootward_alerts_total", {"result": "limited"})

            async def has_two_cases():
                return len(await hook.cases()) == 2

            await deployment.eventually(was_limited)
            monkeypatch.setattr(index, "time", SimpleNamespace(time=lambda: time.time() + 3601))
            await deployment.eventually(has_two_cases)
        assert (await hook.cases())[0].incident.title == "Down on search"
