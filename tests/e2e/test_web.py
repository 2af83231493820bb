"""The page as people use it: a real server, the built-in analyst, and headless Chromium."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rootward.client import BlockingClient, CallerError
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward_app.web.upload import MAX_BYTES
from tests.support.command import Shell, write_case
from tests.support.web import PHONE, chromium, fetch, fits_the_screen, start_case, visiting

SHOP = Path(__file__).parents[2] / "examples" / "shop"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Shell(tmp_path_factory.mktemp("server")).serving() as (address, metrics), BlockingClient(address) as client:
        url = metrics.removesuffix("/metrics")
        assert "No cases yet." in fetch(url, "/").text
        assert "Nothing needs review." in fetch(url, "/review").text
        yield url, address, client


@pytest.fixture
def tab(browser, server):
    with visiting(browser, server[0]) as tab:
        yield tab


def start(tab, folder):
    tab.goto("/new")
    tab.get_by_label("Or a whole folder").set_input_files(folder)
    tab.get_by_role("button", name="Start the case").click()
    tab.wait_for_url("**/cases/*")
    return tab.url.rpartition("/")[2]


@pytest.fixture(scope="module")
def accepted(browser, server):
    with visiting(browser, server[0]) as tab:
        return server[2].wait(start(tab, SHOP / "incident"))


def test_the_verdict_comes_first_and_its_evidence_is_one_click_away(tab, server, accepted):
    tab.goto("/")
    tab.get_by_role("link", name="orders has exhausted its connection pool").first.click()
    expect(tab.locator("#verdict h1")).to_have_text("The cause is in orders")
    expect(tab.locator("#verdict")).to_contain_text(accepted.change_request.title)
    expect(tab.locator("#verdict")).to_contain_text("rules and statistics, not a language model")

    finding = accepted.hypotheses[0].brief.findings[1]
    tab.locator("#H1 li", has_text=finding.text.replace("`", "")).get_by_role("link").first.click()
    expect(tab.locator("h1")).to_have_text(f"Evidence {finding.evidence_refs[0]}")
    expect(tab.locator(".facts")).to_contain_text("orders")
    assert tab.locator("#result").text_content() == server[2].evidence_text(accepted.id, finding.evidence_refs[0])


def test_the_chart_rises_inside_the_marked_window_and_the_suspect_is_lit(tab, accepted):
    tab.goto(f"/cases/{accepted.id}")
    chart = tab.locator(".chart", has_text="timed out waiting")
    expect(chart).to_be_visible()
    expect(chart).to_contain_text(re.compile(r"0 → [\d.]+ a minute"))
    expect(tab.locator("#verdict .what code")).to_have_text("orders")
    start = float(chart.locator(".window").get_attribute("x"))
    points = [tuple(map(float, each.split(","))) for each in chart.locator(".line").get_attribute("points").split()]
    top = min(y for _, y in points)
    assert all(x >= start for x, y in points if y == top)
    assert points[0][0] < start

    expect(tab.locator(".node.lit text")).to_have_text("orders")
    assert set(tab.locator(".node text").all_text_contents()) == {"storefront", "catalog", "orders", "payments"}


def test_the_record_has_every_turn_and_the_cost_by_role(tab, server, accepted):
    tab.goto(f"/cases/{accepted.id}")
    tab.locator("#cost > summary").click()
    expect(tab.locator("#cost tbody tr")).to_have_count(len(accepted.usage_by_role))
    expect(tab.locator("#cost tfoot")).to_contain_text(f"{accepted.usage.input_tokens:,}")
    tab.locator("#timeline > summary").click()
    expect(tab.locator("#timeline li a[href*=turns]")).to_have_text([f"Turn {turn.number}" for turn in accepted.turns])
    expect(tab.locator("#timeline").get_by_role("link", name="E2").first).to_have_attribute(
        "href", re.compile("/evidence/E2$")
    )
    tab.locator("#turn-2 a").first.click()
    call, shown = server[2].get_turn(accepted.id, 2), tab.locator("pre").all_text_contents()
    assert all(text.strip() in map(str.strip, shown) for text in (call.answer, *(m.content for m in call.messages)))


def test_a_reviewer_reopens_and_closes_a_case_with_no_script(browser, server):
    url, _, client = server
    with visiting(browser, url, java_script_enabled=False) as tab:
        case = client.wait(start(tab, SHOP / "no-fault"))
        tab.get_by_role("link", name="To review").click()
        tab.locator(f"#case-{case.id} a").click()
        expect(tab.locator("h1")).to_have_text("No cause was established")
        expect(tab.locator("#verdict")).to_contain_text("Nothing was found")

        tab.get_by_text("Send it back to work").click()
        tab.get_by_label("What it should know").fill("We moved the\ncatalog at noon.")
        tab.get_by_label("A new hypothesis").fill("The catalog is slow.")
        tab.get_by_label("Its component").fill("katalog")
        tab.get_by_role("button", name="Reopen").click()
        expect(tab.get_by_role("alert")).to_contain_text("Did you mean 'catalog'?")
        tab.get_by_label("Its component").fill("catalog")
        tab.get_by_text("Budget", exact=True).click()
        tab.get_by_label("More tokens").fill("lots")
        tab.get_by_role("button", name="Reopen").click()
        expect(tab.get_by_role("alert")).to_contain_text("More tokens must be a whole number")
        expect(tab.get_by_label("More tokens")).to_have_attribute("aria-invalid", "true")
        tab.get_by_label("More tokens").fill("1,000")
        tab.get_by_role("button", name="Reopen").click()
        expect(tab.get_by_text("The case was reopened.")).to_be_visible()

        reopened = client.wait(case.id)
        [note] = [evidence.id for evidence in reopened.evidence if evidence.testimony]
        assert client.evidence_text(case.id, note) == "We moved the\ncatalog at noon."
        assert reopened.hypotheses[-1].component == "catalog"
        assert reopened.policy.max_tokens == case.policy.max_tokens + 1000

        assert "catalog" not in fetch(url, "/review").text.partition(f"case-{case.id}")[2].partition("</li>")[0]

        tab.reload()
        expect(tab.get_by_text("The case was reopened.")).to_have_count(0)
        tab.get_by_text("Close the case").click()
        tab.get_by_label("Closing note").fill("A false alarm.")
        tab.get_by_role("button", name="Close").click()
        expect(tab.locator("#verdict")).to_contain_text("A false alarm.")
        assert case.id not in fetch(url, "/review").text


def test_a_refused_case_keeps_what_was_typed_and_names_the_cause(tab, server):
    tab.goto("/new")
    tab.get_by_label("What went wrong").fill("Checkouts fail")
    tab.get_by_role("textbox", name=re.compile("^Start")).fill("yesterday-ish")
    tab.get_by_role("button", name="Start the case").click()
    expect(tab.get_by_role("alert")).to_contain_text(re.compile("^The start 'yesterday-ish' is not a time"))
    expect(tab.get_by_label("What went wrong")).to_have_value("Checkouts fail")

    tab.get_by_role("textbox", name=re.compile("^Start")).fill("")
    tab.get_by_label("Your hypotheses").fill("The pool is empty.\n\nThe disk is full.")
    tab.locator("[name=files]").set_input_files([SHOP / "incident" / name for name in ("incident.toml", "metrics.csv")])
    tab.get_by_role("button", name="Start the case").click()
    tab.wait_for_url("**/cases/*")
    case = server[2].get_case(tab.url.rpartition("/")[2])
    assert case.incident.title == "Checkouts fail"
    assert [each.statement for each in case.hypotheses[:2]] == ["The pool is empty.", "The disk is full."]


def test_a_refusal_keeps_the_files_and_a_case_runs_again_with_other_times(tab, server, tmp_path):
    client = server[2]
    write_case(tmp_path / "saved" / "tuesday")
    tab.goto("/new")
    tab.get_by_label("Or a whole folder").set_input_files(tmp_path / "saved")
    tab.get_by_label("Time zone").fill("Europe/Berlin")
    start = tab.get_by_role("textbox", name=re.compile("^Start"))
    start.fill("2024-03-05 16:00")
    tab.get_by_role("button", name="Start the case").click()
    expect(tab.get_by_role("alert")).to_contain_text("The end (2024-03-05 15:05:00) must be after start")
    expect(tab.get_by_text("1 file: metrics.csv")).to_be_visible()

    start.fill("2024-03-05 09:00")
    tab.get_by_role("button", name="Start the case").click()
    tab.wait_for_url("**/cases/*")
    early = client.wait(tab.url.rpartition("/")[2])
    assert early.incident.title == "Orders are slow"
    tab.reload()
    tab.get_by_role("link", name="Try other times").click()
    with tab.expect_navigation():
        tab.get_by_role("button", name="Run it again").click()
    again = client.wait(tab.url.rpartition("/")[2])
    assert (again.start_found, again.sources.upload_id) == (True, early.sources.upload_id)
    assert again.diagnosis.suspects[0].component == "db"


def test_a_hypothesis_is_withdrawn_and_the_second_to_close_loses_nothing(tab, server, tmp_path):
    url, _, client = server
    case = client.wait(start_case(client, write_case(tmp_path), "Twice", hypotheses=[Claim(statement="A typo.")]).id)
    tab.goto(f"/cases/{case.id}")
    tab.get_by_text("Send it back to work").click()
    tab.get_by_label("Withdraw H1").check()
    with tab.expect_navigation():
        tab.get_by_role("button", name="Reopen").click()
    assert client.wait(case.id).hypotheses[0].disposition_reason == "A reviewer withdrew it."

    tab.reload()
    tab.get_by_text("Close the case").click()
    tab.get_by_label("Closing note").fill("Mine.")
    client.close_case(case.id, "Wrong: it was the balancer")
    tab.get_by_role("button", name="Close").click()
    expect(tab.get_by_role("alert")).to_contain_text("it was the balancer")
    expect(tab.get_by_label("Closing note")).to_have_value("Mine.")
    with pytest.raises(CallerError, match="Yours were not saved"):
        client.close_case(case.id, "Mine.")

    tab.goto("/")
    tab.get_by_label("Search").fill("balancer")
    tab.keyboard.press("Enter")
    expect(tab.locator(".cases li")).to_have_text([re.compile("Twice.*2024-03-05 14:00.*the balancer", re.DOTALL)])
    for filters, is_listed in (
        ("state=closed&until=2024-03-05", True),
        ("state=running", False),
        ("since=2024-03-06", False),
    ):
        assert (case.id in fetch(url, f"/?{filters}").text) == is_listed, filters


def test_coming_back_from_evidence_finds_the_place_and_the_open_folds(tab, accepted):
    tab.goto(f"/cases/{accepted.id}")
    tab.locator("#evidence > summary").click()
    link = tab.locator("#evidence .ref").last
    for go_back in (tab.go_back, tab.get_by_role("link", name="←").click):
        link.click()
        expect(tab.locator("#result")).to_be_visible()
        go_back()
        expect(link).to_be_in_viewport()


def test_a_printed_page_has_its_verdict_first_all_folds_open_and_no_forms(tab, accepted):
    tab.set_viewport_size({"width": 700, "height": 1000})
    tab.goto(f"/cases/{accepted.id}")
    tab.emulate_media(media="print")
    expect(tab.locator("#verdict")).to_be_in_viewport(ratio=1)
    assert tab.locator("#H2").bounding_box()["height"] > 2 * tab.locator("#H2 > summary").bounding_box()["height"]
    expect(tab.locator("header:visible, form:visible, .next-steps:visible")).to_have_count(0)
    assert fits_the_screen(tab)
    assert 2 <= len(re.findall(rb"/Type /Page\b", tab.pdf())) <= 6


def test_an_upload_past_the_limit_is_stopped_in_the_browser(tab, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    tab.goto("/new")
    files = tab.locator("[name=files]")
    files.set_input_files(tmp_path / "huge.csv")
    expect(files).to_have_js_property("validationMessage", "The upload is larger than 2,000,000,000 bytes.")
    files.set_input_files(SHOP / "incident" / "metrics.csv")
    expect(files).to_have_js_property("validationMessage", "")


def test_every_page_fits_a_phone_with_the_verdict_on_its_first_screen(browser, server, accepted):
    case = f"/cases/{accepted.id}"
    with visiting(browser, server[0], color_scheme="dark", **PHONE) as tab:
        for path in ("/", "/new", f"{case}/evidence/E1", f"{case}/turns/1", "/nowhere", case):
            tab.goto(path)
            tab.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
            assert fits_the_screen(tab), path
        expect(tab.locator("#verdict .what-to-do")).to_be_in_viewport(ratio=1)


def test_the_keyboard_reaches_the_evidence_and_opens_a_rival(tab, accepted):
    tab.goto(f"/cases/{accepted.id}")
    tab.keyboard.press("Tab")
    expect(tab.get_by_text("Skip to the content")).to_be_in_viewport()
    for key in ("Enter", "Tab"):
        tab.keyboard.press(key)
    expect(tab.locator("#verdict .ref").first).to_be_focused()
    tab.locator("#H1 a").last.focus()
    for key in ("Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#H2 .findings").first).to_be_visible()
    tab.get_by_role("link", name="Review it").focus()
    for key in ("Enter", "Tab", "Enter", "Tab"):
        tab.keyboard.press(key)
    expect(tab.locator("#actions form :focus")).to_have_count(1)


def test_the_report_of_an_imported_case_is_one_file_with_its_charts(browser, server, accepted, tmp_path):
    url, _, client = server
    with (tmp_path / "package").open("wb") as package:
        client.export_case(accepted.id, package)
    shell = Shell(tmp_path)
    shell.run("import", "package", "--data-dir", "elsewhere")
    report = shell.run("show", accepted.id, "--format", "html", "--data-dir", "elsewhere").stdout
    assert report.strip() == fetch(url, f"/cases/{accepted.id}/report.html").text.strip()
    shutil.rmtree(tmp_path / "elsewhere")

    (tmp_path / "report.html").write_text(report)
    address = (tmp_path / "report.html").as_uri()
    with visiting(browser, address, **PHONE) as tab:
        tab.goto(address)
        expect(tab.locator("h1")).to_have_text("The cause is in orders")
        expect(tab.locator("#figures .chart", has_text="timed out waiting")).to_be_visible()
        expect(tab.locator(".node.lit")).to_have_css("fill", re.compile("rgb"))
        expect(tab.locator("script, form")).to_have_count(0)
        assert fits_the_screen(tab)
        targets = tab.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
        assert targets
        assert all(target.startswith("#") and tab.locator(target).count() == 1 for target in set(targets))
        expect(tab.locator("#E2 pre")).to_have_text(client.evidence_text(accepted.id, "E2"))


def test_the_change_request_can_be_downloaded(server, accepted):
    reply = fetch(server[0], f"/cases/{accepted.id}/change-request.md")
    assert reply.text.startswith("# ")
    assert "## How to verify" in reply.text


def test_a_form_on_another_site_does_nothing(browser, server, accepted):
    url, _, client = server
    elsewhere = url.replace("127.0.0.1", "localhost") + "/elsewhere"
    form = f'<form method="post" action="{url}/cases/{accepted.id}/close"><button>Win</button></form>'
    with visiting(browser, "http://") as tab:
        tab.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body=form))
        tab.goto(elsewhere)
        tab.get_by_role("button").click()
        expect(tab.get_by_role("alert")).to_contain_text("sent from another site")
    assert client.get_case(accepted.id).state == accepted.state


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("other.example", 403), ("localhost.other.example", 403), ("[", 403)],
)
def test_a_server_without_tokens_answers_only_to_its_own_names(server, host, status):
    assert fetch(server[0], "/", headers={"Host": host}).status == status
    assert fetch(server[0], "/metrics", headers={"Host": "scheduler"}).status == 200


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/cases/nope", 404, "nope"),
        ("/cases/%00%ff", 404, "no case"),
        ("/?page=x", 400, "page_token"),
        ("/?since=soon", 400, "The first day must be a day"),
        ("/?state=odd", 400, "No state is called"),
        ("CASE?after=x", 400, "after must be a whole number"),
        ("CASE/evidence/E99", 404, "has no evidence"),
        ("CASE/evidence/E1?offset=-1", 400, "offset must be from 0"),
        ("CASE/turns/0", 404, "has no turn 0"),
        ("CASE/turns/99999999999", 404, "Not Found"),
        ("CASE/close", 405, "Method Not Allowed"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(server, accepted, path, status, cause):
    reply = fetch(server[0], path.replace("CASE", f"/cases/{accepted.id}"))
    assert (reply.status, cause in reply.text) == (status, True)


def part(name, content, filename=None):
    disposition = f'form-data; name="{name}"' + (f'; filename="{filename}"' if filename else "")
    return f"--cut\r\nContent-Disposition: {disposition}\r\n\r\n{content}\r\n"


WINDOW = part("title", "T") + part("start", "2024-03-05 14:00") + part("end", "2024-03-05 14:05")


@pytest.mark.parametrize(
    ("body", "length", "cause"),
    [
        (part("title", ""), None, "Say what went wrong"),
        (part("title", "T") + part("start", "soon"), None, "start &#39;soon&#39;"),
        (WINDOW + part("files", "a", "../up.csv"), None, "../up.csv"),
        (WINDOW + part("files", "a", "a.csv") * 2, None, "Two files are named"),
        (WINDOW + part("files", "a", "a.csv") + part("folder", "/data"), None, "not both"),
        (WINDOW + part("max_cost_usd", "nan"), None, "The most that it may cost must be a number"),
        (part("files", "title = ", "incident.toml"), None, ">incident.toml is not valid TOML"),
        (part("files", "", "a/incident.toml") + part("files", "", "b/incident.toml"), None, "several incidents"),
        (part("title", "T") + part("repo", "code"), None, "full path of a repository on the server"),
        (part("title", "\udcff"), None, "The form cannot be read"),
        (WINDOW + part("files", "a" * 3_000_000, "a.csv"), 3 * 10**9, "larger than 2,000,000,000 bytes"),
        ("no parts", None, "The form cannot be read"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_upload_is_refused_with_its_cause(server, body, length, cause):
    headers = {"Content-Type": "multipart/form-data; boundary=cut"} | ({"Content-Length": length} if length else {})
    reply = fetch(server[0], "/new", body=f"{body}--cut--\r\n".encode(errors="surrogateescape"), headers=headers)
    assert reply.status == 400
    assert cause in reply.text


def test_the_form_needs_no_window(server, tmp_path):
    url, _, client = server
    write_case(tmp_path)
    body = part("title", "Undated") + part("start", "") + part("files", (tmp_path / "metrics.csv").read_text(), "m.csv")
    fetch(
        url, "/new", body=f"{body}--cut--\r\n".encode(), headers={"Content-Type": "multipart/form-data; boundary=cut"}
    )
    (case,) = (each for each in client.list_cases() if each.incident.title == "Undated")
    assert client.wait(case.id).start_found
    assert "were found in the data" in fetch(url, f"/cases/{case.id}").text
