"""Asking, correcting, similar cases and the patch, in a browser."""

from playwright.sync_api import expect

from rootward.client import BlockingClient
from tests.e2e.test_mcp import TESTS
from tests.support.command import Shell, write_case
from tests.support.folders import write_files
from tests.support.repositories import git, repository_with_a_fault
from tests.support.web import chromium, fits_the_screen, start_case, visiting


def test_a_visitor_asks_corrects_is_reminded_and_downloads_a_patch(tmp_path):
    shell, folder = Shell(tmp_path), write_case(tmp_path / "case")
    good, *_ = repository_with_a_fault(write_files(tmp_path, {"tests.toml": TESTS, "code/.keep": ""}) / "repo")
    with (
        shell.serving() as (address, metrics),
        BlockingClient(address) as client,
        chromium() as browser,
        visiting(browser, metrics.removesuffix("/metrics"), viewport={"width": 390, "height": 800}) as tab,
    ):
        first = client.wait(start_case(client, folder).id)
        tab.goto(f"/cases/{first.id}")
        tab.get_by_text("Ask a question").click()
        tab.get_by_label("Your question").fill("Why not the <b>cache</b>?")
        tab.get_by_role("button", name="Ask", exact=True).click()
        expect(tab.locator("#question-1")).to_contain_text("<b>cache</b>")
        tab.locator("#question-1 a.ref").click()
        expect(tab.locator("main")).to_contain_text("shows no fault")
        tab.goto(f"/cases/{first.id}")
        tab.get_by_text("Give the true cause").click()
        tab.get_by_label("The component that was at fault").fill("cache")
        tab.get_by_role("button", name="Correct the verdict").click()
        expect(tab.locator("h1")).to_contain_text("cache")

        second = client.wait(start_case(client, folder).id)
        tab.goto(f"/cases/{second.id}")
        expect(tab.locator("#similar")).to_contain_text("corrected its verdict to cache")
        tab.get_by_text("Confirm the verdict").click()
        tab.get_by_role("button", name="Confirm", exact=True).click()
        expect(tab.locator("#verdict")).to_contain_text("Confirmed")

        fault = [
            "--repo",
            "repo",
            "--good-revision",
            good,
            "--failure-output",
            "AssertionError",
            "--tests",
            "tests.toml",
        ]
        tab.goto(f"/cases/{shell.json('run', 'code', *fault, '--server', address)['id']}")
        assert fits_the_screen(tab)
        with tab.expect_download() as download:
            tab.get_by_text("Download the patch").click()
        git(tmp_path / "repo", "apply", download.value.path())
    assert "a + b" in (tmp_path / "repo/shop/price.py").read_text()
