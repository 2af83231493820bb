"""Who addresses which Service, and the evidence that those calls fail."""

from collections import defaultdict

from evidence_svc.analysis.kubernetes.fault import listed
from evidence_svc.analysis.kubernetes.logs import UNREACHED, UNRESOLVED, Logs, naming
from evidence_svc.analysis.kubernetes.service_names import ServiceNames
from evidence_svc.store.kubernetes.addresses import Address, addresses
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import ConnectionCheck, Key, Service


class Calls:
    def __init__(self, cluster: Cluster, logs: Logs) -> None:
        self.cluster, self.logs = cluster, logs
        self.addresses = {app: [a for a in addresses(cluster, app) if not a.is_for_telemetry] for app in cluster.apps}
        self.unresolved: defaultdict[tuple[str, str], list[App]] = defaultdict(list)
        self._callers: defaultdict[Key, list[tuple[App, Address]]] = defaultdict(list)
        for app, found in self.addresses.items():
            for address in found:
                if address.service:
                    self._callers[address.service.key].append((app, address))
                elif name := in_cluster_name(cluster, app.namespace, address.host):
                    self.unresolved[name].append(app)
        self.names = ServiceNames(cluster, self.addresses)
        self._checks: defaultdict[str, list[ConnectionCheck]] = defaultdict(list)
        for check in cluster.state.checks:
            self._checks[check.service].append(check)

    def callers_of(self, service: Service) -> list[tuple[App, Address]]:
        return self._callers.get(service.key, [])

    def callers_of_app(self, app: App) -> list[App]:
        return list({caller: None for each in app.services for caller, _ in self.callers_of(each) if caller is not app})

    def callees_of(self, app: App) -> list[tuple[App, Service]]:
        services = {each.service.key: each.service for each in self.addresses.get(app, ()) if each.service}
        return [(callee, s) for s in services.values() for callee in self.cluster.behind(s) if callee is not app]

    def has_answered(self, service: Service, port: int | None = None) -> bool:
        return any(each.succeeded and port in (None, each.port) for each in self._checks.get(service.name, ()))

    def failure_at(self, service: Service, port: int | None = None) -> str:
        """A clause on connections to the Service that fail, or nothing."""
        if self.has_answered(service, port):
            return ""
        for caller, address in self.callers_of(service):
            if (port is None or address.port in (None, port)) and (clause := self.failure_from(caller, service)):
                return clause
        return self.failed_test(service.name, port)

    def failed_test(self, name: str, port: int | None = None) -> str:
        failed = [each.port for each in self._checks.get(name, ()) if not each.succeeded and port in (None, each.port)]
        return f"a connection test to {name}:{listed(failed)} fails" if failed else ""

    def failure_from(self, caller: App, service: Service) -> str:
        target = naming(service.name, service.ip if service.ip != "None" else "")
        lines = self.logs.recent(caller, target, UNREACHED)
        return f"{caller.name} logs {lines[-1].quoted(target, 130)}" if lines else ""

    def failure_to_resolve(self, callers: list[App], host: str) -> str:
        for caller in callers:
            if lines := self.logs.recent(caller, naming(host), UNREACHED):
                return f"{caller.name} logs {lines[-1].quoted(naming(host), 130)}"
        return ""

    def nameless_failure(self, app: App) -> str:
        """Some resolvers do not say which name failed, and some programs leave the logging to their callers."""
        for each in (app, *self.callers_of_app(app)):
            if lines := self.logs.recent(each, UNRESOLVED):
                return f"{each.name} logs {lines[-1].quoted(UNRESOLVED, 130)}"
        return ""


def in_cluster_name(cluster: Cluster, namespace: str, host: str) -> tuple[str, str] | None:
    """The namespace and Service that a host name can only mean."""
    short, is_service, _ = host.lower().partition(".svc")
    labels = short.split(".")
    if len(labels) == 1:
        return None if short == "localhost" or short.isdecimal() else (namespace, short)
    return (labels[-1], labels[-2]) if is_service or cluster.has_seen("Service", labels[-1]) else None
