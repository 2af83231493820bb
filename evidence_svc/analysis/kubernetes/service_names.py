"""Which Service a wrong address was meant for, by its variable's name, its value, and what other workloads use."""

import re
from collections import Counter, defaultdict
from difflib import get_close_matches
from functools import cache

from evidence_svc.store.kubernetes.addresses import Address
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import Key, Service

ALIKE = 0.8
_FILLER = re.compile(r"service|svc|addr(ess)?|host(name)?|url|uri|endpoint|server|port$")


class ServiceNames:
    def __init__(self, cluster: Cluster, addresses: dict[App, list[Address]]) -> None:
        self._cluster, self._addresses = cluster, addresses
        services = cluster.all(Service, "Service")
        words = Counter(word for service in services for word in set(service.name.split("-")))
        # A prefix that most names share, such as a release's, tells none apart.
        self._common = {word for word, count in words.items() if count > max(2, len(services) / 2)}
        self._by_core: defaultdict[str, dict[str, Service]] = defaultdict(dict)
        for service in services:
            self._by_core[service.namespace].setdefault(self.core(service.name), service)
        self._usual: defaultdict[tuple[str, str], Counter[Key]] = defaultdict(Counter)
        for app, found in addresses.items():
            for address in found:
                if address.service and address.is_variable:
                    self._usual[app.namespace, address.setting][address.service.key] += 1
        self._resembling = cache(self._find_resembling)

    def core(self, name: str) -> str:
        """`cart` for both `CART_SERVICE_ADDR` and `cartservice`."""
        return "".join(
            _FILLER.sub("", word) for word in re.findall("[a-z0-9]+", name.lower()) if word not in self._common
        )

    def named_by(self, app: App, setting: str) -> Service | None:
        return self._by_core[app.namespace].get(self.core(setting) or "?")

    def meant(self, app: App, address: Address) -> Service | None:
        """One that the app does not address otherwise."""
        taken = {each.service.key for each in self._addresses[app] if each.service} | {s.key for s in app.services}
        usual = self._usual[app.namespace, address.setting]
        shared = [self._cluster.get(Service, *key) for key in usual] if len(usual) == 1 else []
        alike = self._resembling(app.namespace, self.core(address.setting), self.core(address.host.partition(".")[0]))
        candidates = filter(None, [self.named_by(app, address.setting), *alike, *shared])
        return next((each for each in candidates if each.key not in taken), None)

    def _find_resembling(self, namespace: str, setting: str, host: str) -> list[Service]:
        services = self._by_core[namespace]
        names = get_close_matches(host, services, 3, ALIKE) if host else []
        names += [name for name in services if min(len(name), len(host)) > 3 and (name in host or host in name)]
        names += [name for name in services if len(setting) > 2 and name.startswith(setting)]
        return [services[name] for name in names]
