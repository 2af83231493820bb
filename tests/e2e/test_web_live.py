"""The page while a case runs. A scripted model holds each answer back until the test has seen the page."""

import subprocess
import threading

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from rootward.client import BlockingClient, Credentials
from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.policy_pb2 import Policy
from rootward.runtime.tokens import add_token
from tests.support import chat_server as script
from tests.support.command import Shell, write_case
from tests.support.folders import EPOCH
from tests.support.loki import running_loki
from tests.support.programs import require_program
from tests.support.prometheus import running_prometheus
from tests.support.web import (
    PHONE,
    chromium,
    fetch,
    fits_the_screen,
    start_case,
    tls_proxy,
    two_hundred_turns,
    visiting,
)

MARKUP = "</pre></textarea></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>\"'{{7*7}}`<img>`"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def model():
    with script.ChatServer([]).listening() as model:
        yield model


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    shell = Shell(tmp_path_factory.mktemp("server"))
    with shell.serving(*model.flags) as (address, metrics), BlockingClient(address) as client:
        yield metrics.removesuffix("/metrics"), client


@pytest.fixture
def tab(browser, server):
    with visiting(browser, server[0], **PHONE) as tab:
        yield tab


@pytest.fixture
def run(server, model, tmp_path):
    def run(answers, *title, **policy):
        model.script[:] = answers
        return start_case(server[1], write_case(tmp_path), *title, policy=Policy(**policy)).id

    return run


def test_the_page_follows_a_case_and_keeps_what_is_being_typed(tab, run):
    answers, framed, asked = script.nine_calls(), threading.Event(), threading.Event()
    case_id = run([framed, answers[0], asked, *answers[1:]])
    tab.goto(f"/cases/{case_id}")
    expect(tab.locator("h1")).to_have_text("Reading the evidence")
    tab.locator("#timeline > summary").click()
    tab.get_by_text("Add a fact").click()
    fact = tab.get_by_label("What you know")
    fact.press_sequentially("We deployed")

    framed.set()
    expect(tab.locator("h1")).to_have_text("Weighing 2 hypotheses")
    tab.keyboard.type(" at noon.")
    tab.locator("#cost > summary").hover()
    tab.mouse.down()
    with tab.expect_response(lambda response: response.status == 200):
        asked.set()
    tab.wait_for_event("request")
    tab.mouse.up()
    expect(tab.locator("#cost table")).to_be_visible()
    expect(tab.locator("h1")).to_have_text("The cause is in db")
    expect(tab).to_have_title("Change requested: Orders are slow · Rootward")
    expect(tab.locator("#turn-9")).to_be_visible()
    expect(tab.locator("#H1 .byline")).to_contain_text("unassessed → plausible (turn 2) → supported (turn 5)")

    tab.get_by_role("button", name="Add the fact").click()
    expect(tab.get_by_role("alert")).to_contain_text("is over")
    expect(fact).to_have_value("We deployed at noon.")


def test_a_person_gives_a_test_result(tab, server, run):
    case_id = run(script.one_test("load"), external_tests=True)
    tab.goto(f"/cases/{case_id}")
    expect(tab.locator("#verdict")).to_contain_text("Watch the CPU.")
    expect(tab.locator("h1")).to_have_text("Waiting for a test result")
    tab.context.set_offline(True)
    expect(tab.locator("#connection")).to_have_text("The server does not answer. Trying again.")
    tab.context.set_offline(False)
    expect(tab.locator("#connection")).to_be_empty()
    tab.get_by_label("What the test showed").fill("CPU at 95%")
    tab.get_by_label("Exit code").fill("1")
    tab.get_by_role("button", name="Give the result").click()
    expect(tab.locator("h1")).to_have_text("The cause is in db")
    assert server[1].evidence_text(case_id, "E2") == "The test failed (exit code 1).\nCPU at 95%"


def test_a_person_steers_resumes_and_cancels_a_case(tab, server, model, run):
    client, case_id = server[1], run([script.framing("db")])
    tab.goto(f"/cases/{case_id}")
    expect(tab.locator("h1")).to_have_text("Paused: nothing is lost")
    tab.get_by_text("Add a fact").click()
    tab.get_by_label("What you know").fill("We deployed at noon.")
    tab.get_by_role("button", name="Add the fact").click()
    expect(tab.get_by_text("The fact was added.")).to_be_visible()
    tab.get_by_text("Add a hypothesis").click()
    tab.get_by_label("What could be the cause").fill("The deploy did it.")
    tab.get_by_role("button", name="Add the hypothesis").click()
    expect(tab.locator("#H2")).to_contain_text("The deploy did it.")
    assert client.evidence_text(case_id, "E2") == "We deployed at noon."

    model.script[:] = [script.one_test("load")[2]]
    position = client.get_case(case_id).position
    with tab.expect_navigation():
        tab.get_by_role("button", name="Resume the case").click()
    assert "case_resumed" in [step.kind for step in client.watch(case_id, after_position=position)]

    tab.reload()
    tab.get_by_text("Cancel the case").click()
    tab.get_by_label("Reason").fill("It healed.")
    tab.get_by_role("button", name="Cancel for good").click()
    expect(tab.locator("h1")).to_have_text("Stopped before an outcome")
    expect(tab.locator("form:not(#form-again)")).to_have_count(0)


def with_markup(value, key=""):
    if isinstance(value, dict):
        return {name: with_markup(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_markup(each, key) for each in value]
    is_prose = isinstance(value, str) and (value.endswith((".", "?", "CPU")) or key == "component")
    return f"{value} {MARKUP}\u202e{'w' * 80}" if is_prose else value


def test_all_evidence_and_model_text_stays_text(tab, server, run, tmp_path):
    quoted = MARKUP.replace("'", "''")
    answers = script.nine_calls()
    answers[1] = script.full_turn(script.query(f"SELECT time, '{quoted}' AS name, max(value) FROM metrics GROUP BY 1"))
    answers[2] = script.full_turn(script.query(f"SELECT {MARKUP}"))
    answers.insert(3, ("short_step", {MARKUP: MARKUP}))
    url, client = server
    case = client.wait(run([(role, with_markup(answer)) for role, answer in answers], MARKUP))
    assert case.diagnosis.accepted
    home = f"/cases/{case.id}"
    for path in ("/", home, f"{home}/evidence/E2", f"{home}/turns/4", f"{home}/turns/10"):
        tab.goto(path)
        tab.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
        shown = tab.locator("main").inner_text()
        assert "<img src=x onerror=alert(1)>" in shown, path
        assert "\u202e" not in shown
        assert tab.locator("img, main script").count() == 0, path
        assert fits_the_screen(tab), path
    report = fetch(url, f"{home}/report.html").text
    assert "&lt;img src=x" in report
    assert "<img" not in report
    assert "<script" not in report


def test_a_case_of_two_hundred_turns_stays_short_and_shows_its_refusal(tab, server, run):
    case_id = run(two_hundred_turns(), credit=500, max_turns=500, lean_checkpoint_steps=0, max_idle_turns=500)
    assert len(server[1].wait(case_id).turns) == 200
    tab.goto(f"/cases/{case_id}")
    assert tab.locator("main").bounding_box()["height"] < 5 * PHONE["viewport"]["height"]
    expect(tab.locator("#timeline li[id]")).to_have_count(200)
    expect(tab.locator("#H1 .track circle")).to_have_count(5)
    expect(tab.locator("#figures .chart").first).to_contain_text("db")

    tab.get_by_text("200 turns, 1 refused").click()
    tab.locator("#timeline > .byline").get_by_role("link", name="turn 102").click()
    expect(tab.locator(".badge")).to_have_text("Refused")
    expect(tab.locator(".problem").first).to_contain_text("notes")
    tab.get_by_role("link", name="Orders are slow").click()
    expect(tab.locator("#turn-102")).to_be_in_viewport()


def test_a_models_long_texts_leave_the_verdict_readable_and_its_refusals_are_shown(tab, server, run):
    answers = script.nine_calls()
    cause = f"`db` ran out of CPU: {'every query scans the table, ' * 12}as E2 shows. Trigger: the index was dropped."
    answers[-1][1].update(root_cause=cause, change=answers[-1][1]["change"] | {"description": "Run:\n" + "x" * 900})
    answers.insert(-1, ("diagnosis", answers[-1][1] | {"evidence_refs": ["E99"]}))
    case = server[1].wait(run(answers))
    tab.goto(f"/cases/{case.id}")
    expect(tab.locator("#verdict .what p").first).to_have_text("db ran out of CPU:")
    expect(tab.locator("#verdict .trigger")).to_have_text("The index was dropped. E2")
    expect(tab.locator("#verdict .how-sure p").first).to_be_in_viewport()
    expect(tab.locator("#verdict .what-to-do pre")).to_contain_text("x" * 900)
    assert fits_the_screen(tab)
    tab.get_by_text("10 turns, 1 refused").click()
    expect(tab.locator("#timeline .trouble")).to_contain_text("E99")


def test_the_second_to_cancel_is_told_and_keeps_the_text_and_enter_cancels_nothing(tab, server, run):
    client, case_id = server[1], run([script.framing("db")])
    tab.goto(f"/cases/{client.wait(case_id).id}")
    tab.get_by_text("Cancel the case").click()
    tab.get_by_label("Reason").focus()
    tab.keyboard.type("It healed.\nBy itself.")
    client.cancel_case(case_id, "A drill.")
    tab.get_by_role("button", name="Cancel for good").click()
    expect(tab.get_by_role("alert")).to_contain_text('already cancelled, with the words "A drill."')
    expect(tab.get_by_label("Reason")).to_have_value("It healed.\nBy itself.")


@pytest.fixture
def proxied(tmp_path, model):
    """A server with tokens, Prometheus and Loki, behind a proxy that ends TLS."""
    samples = (f'availability{{service="db"}} {100 - 0.8 * (at >= 0)} {EPOCH + at}\n' for at in range(-900, 300, 15))
    (tmp_path / "past.txt").write_text("".join(samples) + "# EOF\n")
    backfill = [require_program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "past.txt", "data"]
    subprocess.run(backfill, cwd=tmp_path, check=True, capture_output=True)
    lines = [((EPOCH + at) * 10**9, {"app": "db"}, "slow query") for at in (*range(-900, 0, 30), *range(0, 300, 3))]
    token = add_token(tmp_path / "access.toml", name="ops", tenant="default", role="review")
    with (
        running_prometheus(tmp_path, {}) as prometheus,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(running_loki(lines)) as loki,
        Shell(tmp_path).serving(
            *model.flags, "--access-file", "access.toml", "--prometheus", prometheus.url, "--loki", loki.url
        ) as (address, metrics),
        portal.wrap_async_context_manager(tls_proxy(metrics.removesuffix("/metrics"))) as url,
        BlockingClient(address, Credentials(token)) as client,
    ):
        yield url, client, token


def test_charts_of_each_query_language_and_a_form_that_outlives_its_sign_in_behind_a_proxy(browser, model, proxied):
    url, client, token = proxied
    queries = {
        "sql": "SELECT time, max(value) AS peak FROM metrics GROUP BY 1",
        "promql": "availability",
        "logql": 'sum by (app) (count_over_time({app="db"} [1m]))',
    }
    asking = {"kind": "query", "queries": [{"tool": tool, "arguments": {"query": q}} for tool, q in queries.items()]}
    model.script[:] = [
        script.framing("db"),
        script.full_turn(asking),
        script.short_step(script.CHECKPOINT),
        script.consolidation(script.FINISH, "supported", "E2", "E3", "E4"),
        script.diagnosis(),
    ]
    case = client.wait(
        client.create_case(Incident(title="Slow", start={"seconds": EPOCH}, end={"seconds": EPOCH + 300})).id
    )
    assert not case.failed_queries
    with visiting(browser, url, ignore_https_errors=True) as tab:

        def sign_in():
            tab.get_by_label("Token").fill(token)
            tab.keyboard.press("Enter")

        tab.goto("/sign-in")
        sign_in()
        tab.locator(f"#case-{case.id} a").click()
        assert [cookie["secure"] for cookie in tab.context.cookies()] == [True]
        for label, evidence in (("peak", "E2"), ("availability", "E3"), ("count_over_time", "E4")):
            chart = tab.locator(".chart", has=tab.locator(f".ref[href$={evidence}]"), has_text=label)
            heights = [float(point.split(",")[1]) for point in chart.locator(".line").get_attribute("points").split()]
            assert max(heights) - min(heights) > 44, f"{label} uses less than half its plot"

        tab.get_by_text("Send it back to work").click()
        tab.get_by_label("What it should know").fill("We deployed & left.")
        tab.context.clear_cookies()
        tab.get_by_role("button", name="Reopen").click()
        expect(tab.get_by_role("alert")).to_contain_text("Your sign-in has ended")
        sign_in()
        expect(tab.get_by_label("What it should know")).to_have_value("We deployed & left.")
        assert client.get_case(case.id).position == case.position
        model.script[:] = [script.diagnosis()]
        tab.get_by_role("button", name="Reopen").click()
        expect(tab.locator("#evidence")).to_contain_text("of ops, which no tool measured: “We deployed & left.”")

        tab.goto("/new")
        tab.get_by_label("What went wrong").fill("Again")
        tab.context.clear_cookies()
        tab.get_by_role("button", name="Start the case").click()
        sign_in()
        expect(tab.get_by_label("What went wrong")).to_have_value("Again")
