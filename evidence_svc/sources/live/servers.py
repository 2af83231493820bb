"""The configured stores. Each is pulled once for a case, into the tables, and its own tools ask the server itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from evidence_svc.sources.config import SourcesConfig
from evidence_svc.sources.files.listing import PulledRows
from evidence_svc.sources.live.api import Api
from evidence_svc.sources.live.jaeger import Jaeger
from evidence_svc.sources.live.loki import Loki
from evidence_svc.sources.live.opensearch import OpenSearch
from evidence_svc.sources.live.period import period_of
from evidence_svc.sources.live.prometheus import Prometheus
from evidence_svc.sources.live.store import Store, View
from evidence_svc.sources.snapshots import Pulled
from evidence_svc.sources.source import Inspection, Opened, UnusableEvidenceError
from evidence_svc.store.window import Window
from evidence_svc.tools.tool import QueryFailedError, Tool
from rootward.redaction import Redactor
from rootward.runtime.jobs import job_threads


@dataclass(frozen=True)
class StoreSource:
    store: Store
    subject: View
    pulled: Pulled

    @property
    def stable(self) -> bool:
        return self.subject.period.settled

    def inspect(self) -> Inspection:
        return Inspection([], self.pulled.warnings)

    def overview(self) -> str:
        return f"Pulled from {self.store.config.name}: {self.pulled.detail}."

    def guidance(self) -> str:
        return ""

    def tools(self) -> Sequence[Tool[View]]:
        return self.store.tools()


class Servers:
    def __init__(self, config: SourcesConfig, redactor: Redactor) -> None:
        stores: list[Store] = [
            *map(Prometheus, config.prometheus),
            *map(Loki, config.loki),
            *map(OpenSearch, config.opensearch),
            *map(Jaeger, config.jaeger),
        ]
        self._stores = [(store, Api(store.config)) for store in stores]
        self._redactor = redactor

    def tool_names(self) -> list[str]:
        return [tool.name for store, _ in self._stores for tool in store.tools()]

    def pull(self, tenant: str, window: Window) -> tuple[dict[str, tuple[Pulled, PulledRows]], dict[str, str]]:
        """Return what each store gave, and why others gave nothing."""
        with job_threads(len(self._stores)) as pool:
            pending = {
                store.config.name: pool.submit(self._pull, store, api, tenant, window)
                for store, api in self._stores
                if store.config.serves(tenant)
            }
        pulls, failures = {}, {}
        for name, future in pending.items():
            try:
                pulls[name] = future.result()
            except (QueryFailedError, UnusableEvidenceError) as error:
                failures[name] = str(error)
        return pulls, failures

    def sources(self, tenant: str, pulls: Mapping[str, Pulled]) -> list[Opened]:
        return [
            (name, StoreSource(store, View(api, tenant, pulls[name].period, self._redactor), pulls[name]))
            for store, api in self._stores
            if (name := store.config.name) in pulls and store.config.serves(tenant)
        ]

    def close(self) -> None:
        for _, api in self._stores:
            api.close()

    def _pull(self, store: Store, api: Api, tenant: str, window: Window) -> tuple[Pulled, PulledRows]:
        period = period_of(window, store.config.settle_seconds)
        pull, mask = store.pull(View(api, tenant, period, self._redactor)), self._redactor.text
        pulled = Pulled(period=period, detail=mask(pull.detail), warnings=list(map(mask, pull.warnings)))
        return pulled, PulledRows(partial(pull.store, f"live-{store.config.name}"))
