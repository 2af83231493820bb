"""The page while a case runs. A scripted model holds each answer back until the test has seen the page."""

import threading

import pytest
from playwright.sync_api import expect

from rootward.client import BlockingClient
from rootward.common.v1.policy_pb2 import Policy
from tests.support import chat_server as script
from tests.support.command import Shell, write_case
from tests.support.web import PHONE, chromium, fetch, fits_the_screen, start_case, two_hundred_turns, visiting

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
