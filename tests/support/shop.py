"""Runs the example shop under a real Prometheus. Without one, use `examples.shop.app.shop.open_shop`."""

from contextlib import contextmanager

from examples.shop.app.shop import open_shop
from tests.support.programs import require_program
from tests.support.prometheus import running_prometheus


@contextmanager
def scraped_shop(folder, customers_per_second=10, scrape_interval="250ms", **config):
    """Yield (shop, prometheus) once every service has been scraped. Series carry the label `service`.

    `config` adds to prometheus.yml, such as `rule_files` and `alerting`. Logs and spans go to `folder / "shop"`.
    """
    require_program("prometheus")
    with open_shop(folder / "shop", customers_per_second) as shop:
        targets = [{"targets": [address], "labels": {"service": name}} for name, address in shop.addresses.items()]
        scraping = {
            "global": {"scrape_interval": scrape_interval, "evaluation_interval": scrape_interval},
            "scrape_configs": [{"job_name": "shop", "static_configs": targets}],
        }
        with running_prometheus(folder / "prometheus", scraping | config) as prometheus:
            prometheus.wait_for(f"sum(up) == {len(targets)}")
            yield shop, prometheus
