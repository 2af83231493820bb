"""Investigates a fault in the running example shop, with a live Prometheus as the only source."""

from datetime import UTC, datetime

from tests.support.command import Shell
from tests.support.folders import write_files
from tests.support.shop import scraped_shop


def investigate_live(folder, fault, baseline_seconds, fault_seconds):
    with scraped_shop(folder) as (shop, prometheus):

        def scrape_for(seconds):
            prometheus.wait_for(f"max(timestamp(up)) > {datetime.now(UTC).timestamp() + seconds}")
            return datetime.now(UTC).isoformat()

        start = scrape_for(baseline_seconds)
        if fault:
            shop.inject(fault)
        incident = f'title = "Something is wrong with the shop"\nstart = {start}\nend = {scrape_for(fault_seconds)}\n'
        write_files(folder / "case", {"incident.toml": incident})
        return Shell(folder).json("run", "case", "--prometheus", prometheus.url)
