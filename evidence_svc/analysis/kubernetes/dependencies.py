"""The last step: whether the addresses in a workload's settings lead to what it depends on."""

import re
from collections.abc import Iterator

from evidence_svc.analysis.kubernetes.calls import Calls, in_cluster_name
from evidence_svc.analysis.kubernetes.crashes import crashing
from evidence_svc.analysis.kubernetes.failing_pod import edit, edit_app
from evidence_svc.analysis.kubernetes.fault import CONVINCING, LIKELY, ODD, SURE, VAGUE, Fault, listed
from evidence_svc.analysis.kubernetes.logs import UNREACHED, UNRESOLVED, naming
from evidence_svc.store.kubernetes.addresses import TELEMETRY, Address, variables
from evidence_svc.store.kubernetes.cluster import App
from evidence_svc.store.kubernetes.objects import Service

_WRONG_SERVER = r"Unimplemented|unknown service|Method not found|\b404\b"


def address_faults(calls: Calls, app: App) -> Iterator[tuple[App, Fault]]:
    for address in calls.addresses[app]:
        if address.service:
            yield from _wrong_port(calls, app, address, address.service)
            fault = _wrong_service(calls, app, address, address.service)
        else:
            fault = _leads_nowhere(calls, app, address)
        if fault:
            yield app, fault
    yield from ((app, found) for check in (_own_resolver, _stray_port, _unknown_name) if (found := check(calls, app)))


def _setting(address: Address) -> str:
    origin = f" (from ConfigMap {address.origin})" if address.origin else ""
    if not address.is_variable:
        return f"{address.setting}{origin} holds the address {address}"
    port = f" with {address.port_setting}" if address.port_setting else ""
    return f"the environment variable {address.setting}{port}{origin} points at {address}"


def _remedy(app: App, address: Address, right: str) -> str:
    where = edit("configmap", app.namespace, address.origin) if address.origin else edit_app(app)
    return f"Point {address.setting} at {right}{', and restart the pods' * bool(address.origin)}: {where}."


def _right_address(service: Service, address: Address) -> str:
    ports = [each.port for each in service.ports]
    port = address.port if address.port in ports or not ports or not address.port else ports[0]
    return f"{service.name}:{port}" if port else service.name


def _leads_nowhere(calls: Calls, app: App, address: Address) -> Fault | None:
    cluster = calls.cluster
    name = in_cluster_name(cluster, app.namespace, address.host)
    callee = cluster.app_named(*name) if name else None
    if name and ((callee and not callee.services) or ("Service", *name) in cluster.manifests):
        return None  # The address is right, and the Service is what is missing.
    is_missing = bool(name and cluster.has_seen("Service", name[0]))
    meant = calls.names.meant(app, address)
    failure = _failure_of(calls, app, address, is_suspect=bool(name or meant))
    failure = failure or (calls.nameless_failure(app) if meant and not _is_literal(address) else "")
    is_named = meant is not None and meant is calls.names.named_by(app, address.setting)
    is_own_port = any(each.container_port == address.port for each in app.spec.ports)  # such as a sidecar proxy's
    is_doubtful = (is_named and not is_own_port) or (meant and meant.name == address.host.partition(".")[0])
    if not failure and not is_missing and not is_doubtful:
        return None
    is_unknown = is_missing or bool(re.search(UNRESOLVED, failure, re.IGNORECASE)) or (name and meant)
    wrong = "no Service has that name, so it does not resolve in DNS" if name else "that name does not resolve in DNS"
    right = _right_address(meant, address) if meant else ""
    text = f"{_setting(address)}, but {wrong if is_unknown else 'that address is not reached'}"
    size = (SURE if meant else LIKELY if is_unknown else VAGUE) if failure else VAGUE if meant else ODD
    if not failure and is_missing and is_named:
        size = LIKELY
    elif not failure and not is_unknown:
        text = f"{_setting(address)}, which is not the Service that its name stands for"
    return Fault(
        "address",
        "has a wrong address for a dependency" if meant or is_unknown else "cannot reach a dependency",
        "; ".join(filter(None, [text, right and f"the Service is {right}", failure])),
        _remedy(app, address, right or "a host that exists"),
        size,
    )


def _failure_of(calls: Calls, app: App, address: Address, *, is_suspect: bool) -> str:
    """An address that looks right must fail for long, and in the app's own log."""
    target = naming(address.host) + (rf".{{0,12}}\b{address.port}\b" if address.port and _is_literal(address) else "")
    is_up = any(pod.is_ready for pod in app.pods)
    read = calls.logs.lasting if is_up and not is_suspect else calls.logs.recent
    for each in (app, *(calls.callers_of_app(app) if is_suspect else ())):
        if lines := read(each, target, UNREACHED):
            return f"{each.name} logs {lines[-1].quoted(target, 140)}"
    return ""


def _is_literal(address: Address) -> bool:
    return address.host == "localhost" or address.host.replace(".", "").isdecimal()


def _stray_port(calls: Calls, app: App) -> Fault | None:
    """A port that is set apart from its host, which may be in a Secret or built into the program."""
    is_up = all(pod.is_ready for pod in app.pods)
    lines = (calls.logs.lasting if is_up else calls.logs.recent)(app, UNREACHED)
    if not lines and not any(crashing(calls.cluster, pod) for pod in app.pods):
        return None
    services = calls.cluster.all(Service, "Service", app.namespace)
    known = {str(each.port) for service in services for each in service.ports}
    known |= {str(each.container_port) for each in app.spec.ports}
    paired = {each.port_setting for each in calls.addresses[app]}
    for container in app.spec.containers:
        for name, (value, origin) in variables(calls.cluster, app.namespace, container).items():
            if not name.endswith("_PORT") or name in paired or not value.isdecimal() or value in known:
                continue
            words = [word for word in name.lower().split("_")[:-1] if calls.names.core(word)]
            # The word nearest the end says most: ORDER_MYSQL_PORT is a port of MySQL.
            fitting = (s for word in reversed(words) for s in services if word in s.name.split("-") and s.ports)
            if service := next((each for each in fitting if all(each is not own for own in app.services)), None):
                right = str(service.ports[0].port)
                text = f"the environment variable {name} is {value}, but {service} has port {right}"
                text += f"; it logs {lines[-1].quoted(UNREACHED, 140)}" if lines else ", and its pod keeps crashing"
                remedy = _remedy(app, Address(container.name, name, origin, "", None, None), right)
                return Fault("address", "has the wrong port in the address of a dependency", text, remedy, CONVINCING)
    return None


def _unknown_name(calls: Calls, app: App) -> Fault | None:
    """A name that no setting shows."""
    lines = [line for line in calls.logs.lasting(app, UNRESOLVED) if not TELEMETRY.search(line.text)]
    if not lines:
        return None
    text, remedy = f"it keeps logging {lines[-1].quoted(UNRESOLVED)}", "Correct the name where it is set."
    return Fault("name resolution", "cannot resolve the DNS name of a dependency", text, remedy, VAGUE)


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
    meant = calls.names.named_by(app, address.setting) if address.is_variable else None
    if not meant or meant is service or any(meant is own for own in app.services):
        return None
    if set(calls.cluster.selected_by(meant)) & set(calls.cluster.selected_by(service)):
        return None
    lines = [line for each in (app, *calls.callers_of_app(app)) for line in calls.logs.recent(each, _WRONG_SERVER)]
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
    is_crashing = any(crashing(calls.cluster, pod) for pod in app.pods) and spec.dns_policy == "None"
    if not failure and not hosts and not is_crashing:
        return None
    text = f"{setting}, so cluster DNS is bypassed and Service names do not resolve" + (
        f"; {failure}" if failure else ""
    )
    size = SURE if failure else CONVINCING if is_crashing else VAGUE
    policy = "ClusterFirstWithHostNet" if spec.host_network else "ClusterFirst"
    remedy = f"Use dnsPolicy {policy}, with no dnsConfig or hostAliases: {edit_app(app)}."
    return Fault("DNS settings", "has DNS settings that break name resolution", text, remedy, size)
