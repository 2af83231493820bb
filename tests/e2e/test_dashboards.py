"""Every panel's query, asked of a real Prometheus that scraped the real services doing known work."""

import asyncio
import json
import math
import re
import socket
import threading
import time
from contextlib import ExitStack
from unittest.mock import patch

import pytest
import yaml

from rootward.errors import OutageError, calling
from rootward.gateway.v1.gateway_pb2 import CompleteRequest, Message, ResponseSchema
from rootward.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from rootward.runtime.channels import Credentials, connect
from services.grafana.generate import FOLDER
from tests.conftest import PROJECT
from tests.support.chat_server import USAGE, ChatServer, nine_calls, query, short_step
from tests.support.command import Shell, write_case
from tests.support.compose import compose_config, deployed, scraped, set_up_project
from tests.support.prometheus import eventually

GATEWAY_CONFIG = """
prices.large = {{input = 2, cached_input = 0.5, cache_write = 4, output = 10}}
prices.half = {{input = 1, cached_input = 0.25, cache_write = 2, output = 5}}
prices.small = {{input = 1, output = 1}}
prices.down = {{input = 1, output = 1}}
prices.silent = {{input = 1, output = 1}}
tenants.default.daily_budget_usd = 5
tenants.search.daily_budget_usd = 1

[profiles.default]
model = "openai-compatible:large"
base_url = "http://127.0.0.1:{large}/v1"
routine_profile = "cheap"

[profiles.cheap]
model = "openai-compatible:half"
base_url = "http://127.0.0.1:{large}/v1"

[profiles.stuck]
model = "openai-compatible:silent"
base_url = "http://127.0.0.1:{silent}/v1"
attempts = 1
timeout_seconds = 1.1

[profiles.backed]
model = "openai-compatible:down"
base_url = "http://127.0.0.1:{down}/v1"
attempts = 3
fallbacks = [{{model = "openai-compatible:small", base_url = "http://127.0.0.1:{small}/v1"}}]
"""
LARGE, HALF, SMALL, DOWN, SILENT = (
    f"openai-compatible:{name}" for name in ("large", "half", "small", "down", "silent")
)

# Each answer takes 500 fresh, 400 cached, 100 cache-write and 100 output tokens.
LARGE_USD = (500 * 2 + 400 * 0.5 + 100 * 4 + 100 * 10) / 1e6
SAVED_USD = (400 * (2 - 0.5) - 100 * (4 - 2)) / 1e6
SMALL_USD = 1100 / 1e6
# Of the cases' 19 calls, 6 are short steps at half the price.
CASES_USD = 16 * LARGE_USD
RANGE_SECONDS = 1800
PER_HOUR = 3600 / RANGE_SECONDS

# The work: cases of 10 and 9 calls, one that pauses and is cancelled, and one whose first call hangs. Beside them the
# tenant `search` buys 4 answers by fallback and asks for one again, and a stranger's call times out.
EXPECTED = {
    "Spend": CASES_USD + 4 * SMALL_USD,
    "Calls of unknown cost": 1,
    "Saved by caching": 16 * SAVED_USD,
    "Input from cache": 0.4,
    "Calls": 23,
    "Tokens": 23 * 1100,
    "Spend per hour": {
        LARGE: 13 * LARGE_USD * PER_HOUR,
        HALF: 3 * LARGE_USD * PER_HOUR,
        SMALL: 4 * SMALL_USD * PER_HOUR,
        DOWN: 0,
        SILENT: 0,
    },
    "Spend by model": {LARGE: 13 * LARGE_USD, HALF: 3 * LARGE_USD, SMALL: 4 * SMALL_USD},
    "Spend by tenant": {"default": CASES_USD, "search": 4 * SMALL_USD},
    "Tokens by kind": {"fresh": 23 * 500, "cached": 23 * 400, "cache_write": 23 * 100, "output": 23 * 100},
    "Spend by role": {
        role: calls * LARGE_USD
        for role, calls in {"framing": 3, "full_turn": 4, "short_step": 3, "consolidation": 4, "diagnosis": 2}.items()
    },
    "Saved by the cheaper model": {"short_step": 3 * LARGE_USD},
    "Requests by outcome": {"answered": 23, "stored": 1, "outage": 1, "provider_refused": 1},
    "Attempts with no whole answer": {"unavailable": 12, "lost": 1, "rejected": 1},
    "Retries": {DOWN: 8},
    "Fallbacks": {SMALL: 4},
    "Cases ended": 3,
    "Cases running": 1,
    "Change requested": 1 / 2,
    "Mean cost of a case": CASES_USD / 3,
    # Of three cases, two are in the bucket from 0.01 to 0.025.
    "Cost of a case, 90th percentile": 0.01 + 0.015 * 0.85,
    "Invalid answers": 1 / 19,
    "Verdicts confirmed": 1 / 2,
    "Reviewed change requests": {"confirmed": 1, "corrected": 1},
    "Reviewed leads": {"corrected": 1},
    "Cases per hour": dict.fromkeys(["change_requested", "needs_review", "cancelled"], PER_HOUR),
    "Turns by role": {"framing": 3, "full_turn": 4, "short_step": 6, "consolidation": 4, "diagnosis": 2},
    "Queries by tool": {"overview": 4, "sql": 6},
    "Validation failures": {"schema": 1},
    "Failed queries": {"sql": 1},
    "Pauses": {"model provider": 1},
    "Replicas up": {"scheduler": 1, "gateway": 2, "consolidator": 1, "evidence": 1},
}
# These are read before the call that hangs, whose worst case they would include.
EXPECTED_OF_LEDGER = {
    "Spent today": {"default": CASES_USD, "search": 4 * SMALL_USD},
    "Daily budget used": {"default": CASES_USD / 5, "search": 4 * SMALL_USD},
}
PERCENTILES = {
    "Latency, 95th percentile": (LARGE, f'rootward_llm_attempt_duration_seconds_bucket{{model="{LARGE}"}}'),
    "Query time, 95th percentile": ("evidence", "rootward_evidence_query_seconds_bucket"),
}
PANELS = [
    panel for path in sorted(FOLDER.iterdir()) for panel in json.loads(path.read_text())["panels"] if "targets" in panel
]


def about(expected):
    """Prometheus stretches a counter's growth from its last sample to the end of the range."""
    return pytest.approx(expected, rel=0.04)


class Grafana:
    """Asks what Grafana would ask, at a moment that has been scraped."""

    def __init__(self, prometheus, moment):
        self.prometheus, self.moment = prometheus, moment

    def shown(self, title, tenant=".*", profile=".*"):
        """Return a panel's one figure, or its figures by legend."""
        ((target,),) = [panel["targets"] for panel in PANELS if panel["title"] == title]
        period = f"{RANGE_SECONDS}s"
        variables = {"__range": period, "__rate_interval": period, "tenant": tenant, "profile": profile}
        series = self.ask(re.sub(r"\$(\w+)", lambda name: variables[name[1]], target["expr"]))
        if legend := re.fullmatch(r"{{(\w+)}}", target["legendFormat"]):
            return {labels[legend[1]]: value for labels, value in series}
        ((_, value),) = series
        return value

    def ask(self, expression):
        return self.prometheus.query(expression, time=self.moment)


async def call_directly(deployment):
    token = deployment.secret("scheduler_token").read_text()

    async def complete(replica, tenant, profile, request_id):
        request = CompleteRequest(request_id=request_id, tenant=tenant, profile=profile)
        request.messages.append(Message(role="user", content="Which word?"))
        request.response_schema.CopyFrom(ResponseSchema(name="word", schema='{"type": "object"}'))
        async with connect(replica.address, Credentials(token)) as channel:
            with calling("gateway"):
                await GatewayServiceStub(channel).Complete(request, timeout=60)

    replicas = deployment.replicas_of("gateway")
    await asyncio.gather(*(complete(replicas[n % 2], "search", "backed", f"call-{n}") for n in range(4)))
    await complete(replicas[1], "search", "backed", "call-0")
    with pytest.raises(OutageError):
        await complete(replicas[0], "stranger", "stuck", "call-0")


def investigate(shell, server, model):
    # Memory would bring the first case's correction back as a rival that the script does not answer.
    (shell.folder / "policy.toml").write_text("memory = false")
    run = ("run", "case", "--policy", "policy.toml", *server)
    model.script += [("framing", {}), *nine_calls()]
    case = shell.json(*run)
    assert case["state"].endswith("CHANGE_REQUESTED")
    shell.run("review", case["id"], "--confirm", *server)
    shell.run("review", case["id"], "--close", "--cause", "cache", *server)
    model.script += nine_calls(adequate=False)
    model.script[5] = short_step(query("SELECT missing FROM metrics"))
    case = shell.json(*run)
    assert case["state"].endswith("NEEDS_REVIEW")
    shell.run("review", case["id"], "--close", "--cause", "cache", *server)
    shell.run("cancel", shell.json(*run, status=3)["id"], *server)


def scraped_moment(prometheus):
    """Return a moment by which all that has happened so far was scraped, and whose samples are all stored."""

    def after_good_scrapes():
        moment = time.time()
        prometheus.wait_for(f"min(timestamp(up)) > {moment}")
        return prometheus.query(f"min(up) == 1 and min(timestamp(up)) > {now}", time=moment) and moment

    now = time.time()
    # With this many samples, the stretch past the last one is within the tolerance.
    prometheus.wait_for("min(sum_over_time(up[1h])) >= 30")
    return eventually(after_good_scrapes)


@pytest.fixture
def dashboards(tmp_path, postgres_url):
    """Yield the dashboards as they stood before the call that hangs, and during it."""
    project = set_up_project(tmp_path)
    config = compose_config(project, ROOTWARD_GATEWAY_CONFIG="/config/gateway.toml")
    shell, hang = Shell(project), threading.Event()
    write_case(project / "case")
    with ExitStack() as stack:
        stack.enter_context(patch.dict(USAGE["prompt_tokens_details"], cache_write_tokens=100))
        large, small = (stack.enter_context(ChatServer(script).listening()) for script in ([], [("word", {})] * 4))
        down, silent = stack.enter_context(ChatServer([])), stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        ports = {"large": large.server_port, "small": small.server_port, "down": down.server_port}
        (project / "config" / "gateway.toml").write_text(GATEWAY_CONFIG.format(**ports, silent=silent.getsockname()[1]))
        deployment = stack.enter_context(deployed(project, config, postgres_url, scale={"gateway": 2}))
        prometheus = stack.enter_context(scraped(deployment, "500ms"))

        investigate(shell, deployment.as_operator(), large)
        asyncio.run(call_directly(deployment))
        spent = sum(EXPECTED_OF_LEDGER["Spent today"].values())
        prometheus.wait_for(f"count(abs(sum by (instance) (rootward_llm_daily_spend_usd) - {spent}) < 1e-9) == 2")
        before = Grafana(prometheus, scraped_moment(prometheus))

        large.script.append(hang)
        stack.enter_context(shell.started("run", "case", *deployment.as_operator()))
        stack.callback(hang.set)
        assert large.holding.wait(90)
        yield before, Grafana(prometheus, scraped_moment(prometheus))


def test_every_panel_is_checked_here():
    checked = [*EXPECTED, *EXPECTED_OF_LEDGER, *PERCENTILES, "Calls in flight"]
    assert sorted(panel["title"] for panel in PANELS) == sorted(checked)


def test_the_panels_show_what_happened(dashboards, subtests):
    before, during = dashboards

    for title, expected in EXPECTED.items():
        with subtests.test(title):
            assert during.shown(title) == about(expected)

    for title, expected in EXPECTED_OF_LEDGER.items():
        with subtests.test(title):
            assert before.shown(title) == pytest.approx(expected)

    with subtests.test("Calls in flight"):
        assert sorted(during.shown("Calls in flight").values()) == [0, 1]

    for title, (legend, histogram) in PERCENTILES.items():
        with subtests.test(title):
            counts = {float(labels["le"]): count for labels, count in during.ask(f"sum by (le) ({histogram})")}
            # Either side of the 95th, so that the stretch cannot change which bucket it falls in.
            lower = max([0, *(bound for bound, count in counts.items() if count < 0.9 * counts[math.inf])])
            upper = min(bound for bound, count in counts.items() if count == counts[math.inf])
            assert lower < during.shown(title)[legend] <= upper

    with subtests.test("the menus narrow the figures"):
        assert during.shown("Spend", tenant="search") == about(4 * SMALL_USD)
        assert during.shown("Spend", profile="default") == about(13 * LARGE_USD)
        assert during.shown("Calls of unknown cost", tenant="(default|search)") == 0
        assert during.shown("Retries", profile="default") == {}

    with subtests.test("the menus and the alerts name only series that exist"):
        groups = yaml.safe_load((PROJECT / "services" / "prometheus" / "alerts.yml").read_text())["groups"]
        menus = json.loads((FOLDER / "cost.json").read_text())["templating"]["list"]
        texts = [*(rule["expr"] for group in groups for rule in group["rules"]), *(menu["query"] for menu in menus)]
        selectors = set(re.findall(r"rootward_\w+(?:{.*?})?", " ".join(texts)))
        assert [selector for selector in selectors if not during.ask(selector)] == []

    with subtests.test("the pause and the lost call raise their alerts"):
        firing = {labels["alertname"] for labels, _ in during.ask('ALERTS{alertstate="firing"}')}
        assert firing == {"RootwardCasesPausing", "RootwardCostUnknown"}
