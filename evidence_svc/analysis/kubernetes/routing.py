"""Whether requests reach a workload's ready pods: through its Service, and through an Ingress."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from evidence_svc.analysis.kubernetes.admission import quota_against
from evidence_svc.analysis.kubernetes.calls import Calls
from evidence_svc.analysis.kubernetes.failing_pod import edit
from evidence_svc.analysis.kubernetes.fault import LIKELY, ODD, SURE, VAGUE, Fault, kubectl, listed
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import Endpoints, Ingress, Service
from evidence_svc.store.kubernetes.parts import ServicePort, written

Found = Iterator[tuple[App, Fault]]


def routing_faults(cluster: Cluster, calls: Calls) -> Found:
    for service in cluster.all(Service, "Service"):
        if service.selector and service.type != "ExternalName":
            yield from _selector(cluster, calls, service)
            yield from _ports(cluster, calls, service)
    yield from _absent_services(cluster, calls)
    yield from _ingresses(cluster)


def _endpoints(cluster: Cluster, service: Service) -> int | None:
    found = cluster.get(Endpoints, "Endpoints", service.namespace, service.name)
    return found.addresses if found else None


def _meant_for(cluster: Cluster, service: Service) -> App | None:
    """The workload of the Service's name or labels, or else one with no Service whose labels come close."""
    if named := cluster.app_named(service.namespace, service.name):
        return named
    unserved = [app for app in cluster.apps if app.namespace == service.namespace and not app.services and app.labels]
    values = {value: app for app in unserved for value in (*app.labels.values(), app.name)}
    hints = [service.name, *(service.selector or {}).values(), *(service.labels or {}).values()]
    if near := next(filter(None, (get_close_matches(hint, values, 1, 0.8) for hint in hints)), None):
        return values[near[0]]
    return cluster.app_named(service.namespace, (service.labels or {}).get("app", ""))


def _selector(cluster: Cluster, calls: Calls, service: Service) -> Found:
    selected, failure = cluster.selected_by(service), calls.failure_at(service)
    if selected and not failure:
        return
    app = cluster.app_named(service.namespace, service.name) if selected else _meant_for(cluster, service)
    if not app or not any(pod.is_ready for pod in app.pods):
        return
    endpoints = _endpoints(cluster, service)
    strangers = [each for each in selected if each is not app and not _serves(each, service)]
    if (selected and not strangers) or (not selected and (endpoints or (not app.labels and endpoints is None))):
        return
    labels = written({key: value for key, value in app.labels.items() if not key.endswith(("-hash", "pod-name"))})
    outcome = f"it sends requests to {listed(strangers)}" if selected else "it matches no pod and has no endpoints"
    text = f"the selector of {service} is {written(service.selector or {})}, "
    text += f"but the pods of {app} are labelled {labels}, so {outcome}" if labels else f"and {outcome}"
    command = kubectl("-n", service.namespace, "set", "selector", "service", service.name, labels or "LABELS")
    remedy = f"Make the selector match the pods: {command}."
    # A Service that nobody is seen to use may be left over, if the workload has another.
    is_its_own = service.name == app.name
    is_needed = calls.callers_of(service) or (failure and is_its_own) or (not app.services and (failure or is_its_own))
    size = SURE if is_needed else VAGUE if not app.services else ODD
    yield (
        app,
        _with_failure(Fault("Service selector", "is missed by its Service's selector", text, remedy, size), failure),
    )


def _serves(app: App, service: Service) -> bool:
    declared = {name for port in app.spec.ports for name in (port.name, str(port.container_port))}
    return not declared or any(not port.target_port or port.target_port in declared for port in service.ports)


def _with_failure(fault: Fault, failure: str) -> Fault:
    return replace(fault, text=f"{fault.text}; {failure}") if failure else fault


def _ports(cluster: Cluster, calls: Calls, service: Service) -> Found:
    selected, namesake = cluster.selected_by(service), cluster.app_named(service.namespace, service.name)
    for app in selected:
        is_stranger = namesake and namesake not in selected and not _serves(app, service)
        if is_stranger or not any(pod.is_ready for pod in app.pods):
            continue
        for port in service.ports:
            failure = calls.failure_at(service, port.port)
            # A test over UDP succeeds whether or not anything listens.
            fault = _protocol(app, service, port, bool(failure))
            if not fault and not calls.has_answered(service, port.port):
                fault = _target(cluster, calls, app, service, port)
            if fault:
                is_side_port = len(service.ports) > 1 and calls.has_answered(service) and not calls.callers_of(service)
                yield (
                    app,
                    _with_failure(replace(fault, size=min(fault.size, VAGUE)) if is_side_port else fault, failure),
                )
        if not calls.has_answered(service) and (failed := calls.failed_test(service.name)):
            yield app, Fault("", "", f"{failed}, though pods behind {service} are ready", size=VAGUE)


def _protocol(app: App, service: Service, port: ServicePort, is_failing: bool) -> Fault | None:
    target = port.target_port or str(port.port)
    spoken = {each.protocol for each in app.spec.ports if target in (each.name, str(each.container_port))}
    is_probed = any(probe.port == target for each in app.spec.containers for probe in each.probes.values())
    is_named_tcp = port.name.partition("-")[0] in ("http", "https", "grpc", "tcp")
    spoken = {"TCP"} if is_named_tcp else spoken | {"TCP"} if is_probed else spoken
    if not spoken or spoken & {each.protocol for each in service.ports if each.port == port.port}:
        return None
    text = f"port {port.port} of {service} has protocol {port.protocol}, "
    text += f"but the container's port {target} is {listed(spoken)}"
    remedy = f"Set the port's protocol to {min(spoken)}: {edit('service', service.namespace, service.name)}."
    # A container's port is TCP unless somebody says otherwise, and UDP servers often do not.
    size = SURE if is_failing else ODD if len(service.ports) > 1 else LIKELY if is_probed or is_named_tcp else VAGUE
    return Fault("Service protocol", "has a Service with the wrong protocol", text, remedy, size)


def _target(cluster: Cluster, calls: Calls, app: App, service: Service, port: ServicePort) -> Fault | None:
    spec = next((pod.spec for pod in app.pods if pod.spec.containers), app.spec)
    declared = [str(each.container_port) for each in spec.ports]
    probed = [probe.port for each in spec.containers for probe in each.probes.values() if probe.port.isdecimal()]
    target, failure = port.target_port, calls.failure_at(service, port.port)
    if not target or target in probed or any(target == each.name for each in spec.ports):
        return None
    if not target.isdecimal():
        # A description may not show the names of ports, but a name that nothing bears leaves no endpoints.
        if _endpoints(cluster, service) != 0 and not (any(each.name for each in spec.ports) and failure):
            return None
        size = SURE
    else:
        logged = calls.logs.listening_ports(app) if failure or target not in declared else []
        if target in logged or (target in declared and not (failure and logged and not probed)):
            return None
        declared = logged if target in declared else declared or probed or logged
        # A program may listen on a port that it does not declare.
        size = SURE if failure else VAGUE if len(service.ports) == 1 and calls.callers_of(service) else ODD
    if not declared:
        return None
    text = f"{service} forwards port {port.port} to targetPort {target}, but the containerPort is {listed(declared)}"
    right = str(port.port) if str(port.port) in declared else declared[0]
    remedy = f"Set targetPort to {right}: {edit('service', service.namespace, service.name)}."
    return Fault("Service targetPort", "has a Service that forwards to the wrong port", text, remedy, size)


def _absent_services(cluster: Cluster, calls: Calls) -> Found:
    """A Service that a manifest declares, or that callers address, for a workload that has none of that name."""
    declared = {(each.namespace, each.name): each for each in cluster.absent if isinstance(each, Service)}
    tested = [(app.namespace, app.name) for app in cluster.apps if not app.services and calls.failed_test(app.name)]
    for namespace, name in sorted({*declared, *calls.unresolved, *tested}):
        if cluster.get(Service, "Service", namespace, name):
            continue
        manifest = declared.get((namespace, name))
        app = cluster.app_named(namespace, name) or (manifest and _bearer(cluster, manifest))
        if not app or not cluster.has_seen("Service", namespace) or (app.services and not manifest):
            continue
        callers = calls.unresolved.get((namespace, name), [])
        failure = calls.failure_to_resolve(callers, name) or calls.failed_test(name)
        text = f"Service {name} does not exist in {namespace}"
        text += f", though {listed(each.name for each in callers)} addresses it" if callers else ""
        text += ", and a manifest declares it" if manifest else ""
        size = SURE if failure else LIKELY if manifest and (callers or not app.services) else VAGUE if callers else ODD
        expose = kubectl("-n", namespace, "expose", f"{app.kind.lower()}/{app.name}", f"--name={name}")
        missing = Fault("Service", "has no Service", text, f"Apply its manifest again, or {expose}.", size)
        yield app, _with_failure(quota_against(cluster, app, "Service", name) or missing, failure)


def _bearer(cluster: Cluster, service: Service) -> App | None:
    wanted = (service.selector or {}).items()
    return next(
        (a for a in cluster.apps if wanted and a.namespace == service.namespace and wanted <= a.labels.items()), None
    )


def _ingresses(cluster: Cluster) -> Found:
    for ingress in cluster.all(Ingress, "Ingress"):
        services = {each.name: each for each in cluster.all(Service, "Service", ingress.namespace)}
        for rule, backend in ((each, backend) for each in ingress.rules for backend in each.backends):
            service = services.get(backend.service)
            route = (
                f"{ingress} routes {rule.host}{backend.path or '/'} to Service {backend.service} port {backend.port}"
            )
            if not service and services and backend.service and backend.port != "use-annotation":
                service = next((services[name] for name in get_close_matches(backend.service, services, 1)), None)
                text = f"{route}, but no such Service exists" + (f" ({service.name} does)" if service else "")
            elif service and _lacks_port(service, backend.port):
                text = f"{route}, but that Service has only port {listed(each.port for each in service.ports)}"
            else:
                continue
            stand_in = App("Ingress", ingress.namespace, ingress.name, ingress.name)
            remedy = f"Correct the backend: {edit('ingress', ingress.namespace, ingress.name)}."
            app = next(iter(cluster.behind(service)), stand_in) if service else stand_in
            yield app, Fault("Ingress backend", "has an Ingress with a wrong backend", text, remedy, LIKELY)


def _lacks_port(service: Service, port: str) -> bool:
    known = {name for each in service.ports for name in (each.name, str(each.port))}
    is_shown = port.isdecimal() or all(each.target_port for each in service.ports)
    return bool(service.ports) and is_shown and port not in known
