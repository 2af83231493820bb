"""Runs the shop, injects a fault, and writes what happened as an incident folder."""

import argparse
import csv
import json
import time
from collections.abc import Iterator
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from examples.shop.app.faults import FAULTS
from examples.shop.app.shop import Shop, open_shop
from examples.shop.app.telemetry import timestamp

# A dashboard's worth of each /metrics page, which keeps the folder small.
KEPT = ("http_", "db_", "process_cpu_", "process_resident_", "process_open_")
SCRAPE_SECONDS = 2

Sample = tuple[str, str, str, float]


def record(
    fault: str, folder: Path, baseline_seconds: float, incident_seconds: float, customers_per_second: float
) -> None:
    with open_shop(folder, customers_per_second) as shop:
        samples = list(_scrape(shop, baseline_seconds))
        start = time.time()
        shop.inject(fault)
        samples += _scrape(shop, incident_seconds)
        end = time.time()
    with (folder / "metrics.csv").open("w") as file:
        csv.writer(file, lineterminator="\n").writerows([("time", "service", "metric", "value"), *samples])
    (folder / "incident.toml").write_text(
        f"title = {json.dumps(FAULTS[fault].title)}\n"
        f"description = {json.dumps(FAULTS[fault].description)}\n"
        f"start = {timestamp(int(start))}\n"
        f"end = {timestamp(int(end))}\n"
    )


def _scrape(shop: Shop, seconds: float) -> Iterator[Sample]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        now = timestamp(time.time())
        for service in shop.addresses:
            for family in text_string_to_metric_families(shop.metrics(service)):
                for sample in family.samples:
                    if sample.name.startswith(KEPT) and not sample.name.endswith("_bucket"):
                        yield now, service, sample.name, round(sample.value, 3)
        time.sleep(SCRAPE_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.shop.record", description=__doc__)
    parser.add_argument("fault", choices=FAULTS)
    parser.add_argument("folder", type=Path, help="where to write; it must not exist yet")
    parser.add_argument("--baseline-seconds", type=float, default=80)
    parser.add_argument("--incident-seconds", type=float, default=40)
    parser.add_argument("--customers-per-second", type=float, default=3)
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} already exists")
    record(
        options.fault, options.folder, options.baseline_seconds, options.incident_seconds, options.customers_per_second
    )


if __name__ == "__main__":
    main()
