"""Whether NetworkPolicies let the calls through that workloads are set up to make."""

from collections import defaultdict
from collections.abc import Iterator

from evidence_svc.analysis.kubernetes.calls import Calls
from evidence_svc.analysis.kubernetes.failing_pod import edit
from evidence_svc.analysis.kubernetes.fault import SURE, VAGUE, Fault
from evidence_svc.analysis.kubernetes.logs import UNREACHED
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import NetworkPolicy, Object, Service
from evidence_svc.store.kubernetes.parts import Peer, PolicyRule

DNS_PORTS = {"53", "dns", "5353"}


def policy_faults(cluster: Cluster, calls: Calls) -> Iterator[tuple[App, Fault]]:
    if not cluster.all(NetworkPolicy, "NetworkPolicy"):
        return
    blocked: defaultdict[tuple[str, str], list[tuple[App, NetworkPolicy, str, str]]] = defaultdict(list)
    for app in cluster.apps:
        for subject, policy, what, failure in _blocked_calls(cluster, calls, app):
            blocked[policy.namespace, policy.name].append((subject, policy, what, failure))
    for found in blocked.values():
        is_shared = len({subject for subject, *_ in found}) > 1
        for subject, policy, what, failure in found:
            text = f"{policy} (podSelector {str(policy.pod_selector) or 'all pods'}) allows no {what}"
            yield (
                subject,
                Fault(
                    "NetworkPolicy",
                    "has a network policy that blocks its traffic",
                    text + (f"; {failure}" if failure else ""),
                    f"Allow that traffic: {edit('networkpolicy', policy.namespace, policy.name)}.",
                    # Not every network plugin enforces policies.
                    SURE if failure else VAGUE,
                    owner=policy.namespace if is_shared else "",
                    suffering=text,
                ),
            )


def _blocked_calls(cluster: Cluster, calls: Calls, app: App) -> Iterator[tuple[App, NetworkPolicy, str, str]]:
    leaving, callees = _applying(cluster, app, "Egress"), calls.callees_of(app)
    for callee, service in callees:
        ports, entering = _ports(callee, service), _applying(cluster, callee, "Ingress")
        failure = calls.failure_from(app, service) or _timeouts(calls, app)
        if leaving and not any(_allows(cluster, p, rule, callee, ports) for p in leaving for rule in p.egress):
            yield app, leaving[0], f"egress from {app.name} to {callee.name}", failure
        elif entering and not any(_allows(cluster, p, rule, app, ports) for p in entering for rule in p.ingress):
            yield callee, entering[0], f"ingress to {callee.name} from {app.name}", failure or calls.failure_at(service)
    is_deaf = leaving and not any(_allows_port(rule, DNS_PORTS) for policy in leaving for rule in policy.egress)
    if is_deaf and ((failure := calls.nameless_failure(app)) or callees):
        yield app, leaving[0], f"egress from {app.name} to DNS on port 53", failure
    entering = _applying(cluster, app, "Ingress")
    for service in app.services if entering else ():
        is_shut = not any(_allows_port(rule, _ports(app, service)) for policy in entering for rule in policy.ingress)
        if is_shut and not calls.callers_of(service) and not calls.has_answered(service):
            yield app, entering[0], f"ingress to {app.name} through {service}", calls.failure_at(service)


def _timeouts(calls: Calls, app: App) -> str:
    """Dropped packets show as timeouts, which often name no host."""
    lines = calls.logs.lasting(app, "time(d )?out|deadline")
    return f"{app.name} logs {lines[-1].quoted(UNREACHED, 130)}" if lines else ""


def _applying(cluster: Cluster, app: App, direction: str) -> list[NetworkPolicy]:
    policies = cluster.all(NetworkPolicy, "NetworkPolicy", app.namespace)
    selecting = [each for each in policies if app.labels and each.pod_selector.matches(app.labels)]
    # Policies add up, so one whose rules are not shown may allow anything.
    if any(each.policy_types is None for each in selecting):
        return []
    return [each for each in selecting if direction in (each.policy_types or ())]


def _ports(app: App, service: Service) -> set[str]:
    """Policies see the pod's port, by number or by name."""
    targets = {port.target_port or str(port.port) for port in service.ports}
    spellings = ({port.name, str(port.container_port)} for port in app.spec.ports)
    return targets.union(*(each for each in spellings if each & targets)) - {""}


def _allows_port(rule: PolicyRule, ports: set[str]) -> bool:
    numbers = [int(port) for port in ports if port.isdecimal()]
    return not rule.ports or any(
        not each.port
        or each.port in ports
        or (each.port.isdecimal() and any(int(each.port) <= number <= each.end_port for number in numbers))
        for each in rule.ports
    )


def _allows(cluster: Cluster, policy: NetworkPolicy, rule: PolicyRule, other: App, ports: set[str]) -> bool:
    return _allows_port(rule, ports) and (
        not rule.peers or any(_is_peer(cluster, policy, p, other) for p in rule.peers)
    )


def _is_peer(cluster: Cluster, policy: NetworkPolicy, peer: Peer, other: App) -> bool:
    """What cannot be told, such as an address block or a namespace's unknown labels, is taken to allow it."""
    if peer.cidr or not other.labels:
        return True
    if peer.namespace_selector is None:
        is_within = other.namespace == policy.namespace
    else:
        namespace = cluster.get(Object, "Namespace", "", other.namespace)
        labels = {"kubernetes.io/metadata.name": other.namespace} | ((namespace.labels if namespace else None) or {})
        is_known = namespace or peer.namespace_selector.match_labels.keys() == labels.keys()
        is_within = not is_known or peer.namespace_selector.matches(labels)
    return is_within and (peer.pod_selector is None or peer.pod_selector.matches(other.labels))
