"""The last step: whether the addresses in a workload's settings lead to what it depends on."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from evidence_svc.analysis.kubernetes.ailing_pod import edit, edit_app
from evidence_svc.analysis.kubernetes.calls import Calls, in_cluster_name
from evidence_svc.analysis.kubernetes.fault import LIKELY, ODD, SURE, VAGUE, Fault, listed
from evidence_svc.analysis.kubernetes.logs import UNREACHED, UNRESOLVED, naming
from evidence_svc.store.kubernetes.addresses import Address
from evidence_svc.store.kubernetes.cluster import App
from evidence_svc.store.kubernetes.objects import Service

ALIKE = 0.8
_WRONG_SERVER = r"Unimplemented|unknown service|Method not found|\b404\b"
_FILLER = re.compile(r"service|svc|addr(ess)?|host(name)?|url|uri|endpoint|server|[^a-z0-9]")


def address_faults(calls: Calls, app: App) -> Iterator[tuple[App, Fault]]:
    for address in calls.addresses[app]:
        if address.service:
            yield from _wrong_port(calls, app, address, address.service)
            fault = _wrong_service(calls, app, address, address.service)
        else:
            fault = _leads_nowhere(calls, app, address)
        if fault:
            yield app, fault
    if fault := _own_resolver(calls, app):
        yield app, fault


def _setting(address: Address) -> str:
    origin = f" (from ConfigMap {address.origin})" if address.origin else ""
    if not address.is_variable:
        return f"{address.setting}{origin} holds the address {address}"
    port = f" with {address.port_setting}" if address.port_setting else ""
    return f"the environment variable {address.setting}{port}{origin} points at {address}"


def _remedy(app: App, address: Address, right: str) -> str:
    where = edit("configmap", app.namespace, address.origin) if address.origin else edit_app(app)
    return f"Point {address.setting} at {right}{', and restart the pods' * bool(address.origin)}: {where}."


def _core(name: str) -> str:
    return _FILLER.sub("", name.lower())


def _meant(calls: Calls, app: App, address: Address) -> Service | None:
    """A Service that the app does not otherwise address, and that the variable's name or its value resembles."""
    taken = {each.service.key for each in calls.addresses[app] if each.service}
    free = [each for each in calls.cluster.all(Service, "Service", app.namespace) if each.key not in taken]
    free = [each for each in free if all(each is not own for own in app.services)]
    host, setting = _core(address.host.partition(".")[0]), _core(address.setting)

    def likeness(service: Service) -> float:
        name = _core(service.name)
        if not name or not (set(name) & set(host + setting)):
            return 0
        is_named = setting == name or (len(setting) > 2 and name.startswith(setting))
        by_value = 0.0 if address.service else SequenceMatcher(None, host, name).ratio()
        is_part = not address.service and len(name) > 3 and len(host) > 3 and (name in host or host in name)
        has_port = any(each.port == address.port for each in service.ports)
        return max(by_value, ALIKE * (is_named or is_part)) + 0.1 * has_port + 0.1 * (setting == name)

    best = max(free, key=likeness, default=None)
    return best if best and likeness(best) >= ALIKE else None


def _right_address(service: Service, address: Address) -> str:
    ports = [each.port for each in service.ports]
    port = address.port if address.port in ports or not ports or not address.port else ports[0]
    return f"{service.name}:{port}" if port else service.name


def _leads_nowhere(calls: Calls, app: App, address: Address) -> Fault | None:
    cluster = calls.cluster
    name = in_cluster_name(cluster, app.namespace, address.host)
    if name and (callee := cluster.app_named(*name)) and not callee.services:
        return None  # That workload lacks its Service.
    if name and ("Service", *name) in cluster.manifests:
        return None
    is_missing = bool(name and cluster.has_seen("Service", name[0]))
    target = naming(address.host) + (
        f".{{0,12}}{address.port}" if address.port and not name and _is_literal(address) else ""
    )
    is_up = any(pod.is_ready for pod in app.pods)
    lines = (calls.logs.lasting if is_up and not name else calls.logs.recent)(app, target, UNREACHED)
    if not lines and not is_missing and not name:
        return None
    meant = _meant(calls, app, address)
    failure = f"it logs {lines[-1].quoted(target, 140)}" if lines else ""
    failure = failure or calls.failure_to_resolve(calls.callers_of_app(app), address.host)
    failure = failure or (calls.nameless_failure(app) if meant else "")
    if not failure and not is_missing and not (meant and meant.name == address.host.partition(".")[0]):
        return None
    is_unknown = is_missing or (lines and re.search(UNRESOLVED, lines[-1].text, re.IGNORECASE)) or name
    wrong = "no Service has that name, so it does not resolve in DNS" if is_unknown else "that address is not reached"
    right = _right_address(meant, address) if meant else ""
    text = f"{_setting(address)}, but {wrong}" + (f"; the Service is {right}" if right else "")
    size = (SURE if meant else LIKELY if is_unknown else VAGUE) if failure else VAGUE if meant else ODD
    return Fault(
        "address",
        "has a wrong address for a dependency" if meant or is_unknown else "cannot reach a dependency",
        text + (f"; {failure}" if failure else ""),
        _remedy(app, address, right or "a host that exists"),
        size,
    )


def _is_literal(address: Address) -> bool:
    return address.host == "localhost" or address.host.replace(".", "").isdecimal()


def _wrong_port(calls: Calls, app: App, address: Address, service: Service) -> Iterator[tuple[App, Fault]]:
    servers = calls.cluster.selected_by(service)
    listening = [each.container_port for server in servers for each in server.spec.ports]
    # A headless Service hands out the pods' own addresses, where any port may be open.
    is_headless = service.ip == "None"
    offered = [each.port for each in service.ports]
    if not address.port or not offered or address.port in offered or service.type == "ExternalName":
        return
    if is_headless and address.port in listening:
        return
    lines = calls.logs.recent(app, rf"\b{address.port}\b|{naming(service.name, service.ip)}", UNREACHED)
    is_down = not all(pod.is_ready for pod in app.pods)
    nameless = calls.logs.recent(app, UNREACHED) if is_down else calls.logs.lasting(app, UNREACHED)
    failure = "".join(f"; {app.name} logs {line.quoted(UNREACHED, 130)}" for line in (lines or nameless)[-1:])
    size = SURE if failure else ODD if is_headless else LIKELY if address.is_variable else VAGUE
    others = [each.port for caller, each in calls.callers_of(service) if caller is not app and each.port]
    is_agreed = (others and set(others) == {address.port}) or (not others and address.port in listening)
    if servers and is_agreed and not set(offered) & set(listening):
        text = f"{service} exposes port {listed(offered)}, but {app.name} connects to port {address.port}{failure}"
        remedy = f"Set its port to {address.port}: {edit('service', service.namespace, service.name)}."
        yield servers[0], Fault("Service port", "has a Service on the wrong port", text, remedy, size)
    else:
        text = f"{_setting(address)}, but {service} has no port {address.port}: its port is {listed(offered)}{failure}"
        remedy = _remedy(app, address, _right_address(service, address))
        yield app, Fault("address", "has the wrong port in the address of a dependency", text, remedy, size)


def _wrong_service(calls: Calls, app: App, address: Address, service: Service) -> Fault | None:
    setting, name = _core(address.setting), _core(service.name)
    if not address.is_variable or setting in name or name in setting:
        return None
    lines = [line for each in (app, *calls.callers_of_app(app)) for line in calls.logs.recent(each, _WRONG_SERVER)]
    is_doubled = sum(each.service is service for each in calls.addresses[app]) > 1
    if not (lines or is_doubled) or not (meant := _meant(calls, app, address)) or _core(meant.name) != setting:
        return None
    right = _right_address(meant, address)
    text = f"{_setting(address)}, another Service than the {right} that its name stands for"
    text += f"; calls fail with {lines[-1].quoted(_WRONG_SERVER, 130)}" if lines else ""
    claim = "has a wrong address for a dependency"
    return Fault("address", claim, text, _remedy(app, address, right), SURE if lines else VAGUE)


def _own_resolver(calls: Calls, app: App) -> Fault | None:
    """A pod's own DNS settings can hide Services that exist."""
    spec = app.spec
    hosts = [each.host for each in calls.addresses[app] if each.service]
    if alias := next((each for each in spec.host_aliases if set(each.hostnames) & set(hosts)), None):
        setting, pattern = f"hostAliases sends {listed(alias.hostnames)} to {alias.ip}", naming(alias.ip)
    elif spec.dns_policy in ("None", "Default") or (spec.host_network and spec.dns_policy == "ClusterFirst"):
        servers = f" with nameservers {listed(spec.nameservers)}" if spec.nameservers else ""
        setting, pattern = f"dnsPolicy is {spec.dns_policy}{servers}{' on hostNetwork' * spec.host_network}", UNRESOLVED
    else:
        return None
    lines = calls.logs.recent(app, pattern)
    failure = f"it logs {lines[-1].quoted(pattern)}" if lines else calls.nameless_failure(app) if hosts else ""
    if not failure and not hosts:
        return None
    text = f"{setting}, so cluster DNS is bypassed and Service names do not resolve" + (
        f"; {failure}" if failure else ""
    )
    policy = "ClusterFirstWithHostNet" if spec.host_network else "ClusterFirst"
    remedy = f"Use dnsPolicy {policy}, with no dnsConfig or hostAliases: {edit_app(app)}."
    return Fault(
        "DNS settings", "has DNS settings that break name resolution", text, remedy, SURE if failure else VAGUE
    )
