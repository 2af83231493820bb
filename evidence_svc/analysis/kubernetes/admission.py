"""The first step: whether the API server lets a workload's pods, claims and Services be created."""

import re

from evidence_svc.analysis.kubernetes.failing_pod import edit, edit_app
from evidence_svc.analysis.kubernetes.fault import LIKELY, SURE, Fault, kubectl, listed, said
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import Claim, Object, Quota, Service
from evidence_svc.store.kubernetes.parts import quantity

_QUOTA = re.compile(r"exceeded quota: ([\w.-]+), requested: (\S+), used: (\S+), limited: (\S+)")
_COUNTED_AS = {
    "Service": r"services",
    "PersistentVolumeClaim": r"persistentvolumeclaims",
    "Secret": r"secrets",
    "ConfigMap": r"configmaps",
}


def refusal(cluster: Cluster, app: App) -> Fault | None:
    """For a workload that lacks pods. A refusal is over once a later attempt has succeeded."""
    makers = [*filter(None, [app.workload]), *app.children[:1]]
    for maker in reversed(makers):
        attempts = [each for each in cluster.events(maker) if each.reason in ("FailedCreate", "SuccessfulCreate")]
        failure = maker.condition("ReplicaFailure")
        refused = [each for each in attempts if each.reason == "FailedCreate"]
        if failure and failure.status == "True" and failure.message:
            return _explained(cluster, app, failure.message)
        if refused and (attempts[0] is refused[0] or failure or "exceeded quota" in refused[0].message):
            return _explained(cluster, app, refused[0].message)
    return _missing_account(cluster, app) or _full_quota(cluster, app)


def _explained(cluster: Cluster, app: App, message: str) -> Fault:
    words = said(re.sub(r"^.*?(is forbidden|Error creating): (?!pods )", "", message), 240)
    refused = f"the pods of {app} are refused at admission"
    if found := _QUOTA.search(message):
        name, requested, used, limited = found.groups()
        text = f"ResourceQuota {name} allows {limited} and {used} is used, so {refused}: {words}"
        return _quota_fault(app, name, f"{requested} more", text)
    if found := re.search(r'serviceaccount "([^"]+)" not found', message):
        return _account_fault(cluster, app, found[1], f": {words}")
    if found := re.search(r'failed calling webhook "([^"]+)"', message):
        return _webhook_fault(cluster, app, found[1], message)
    if re.search(r"(maximum|minimum) \S+ usage per|limit to request ratio", message):
        names = listed(each.name for each in cluster.all(Object, "LimitRange", app.namespace))
        text = f"the resources of {app} lie outside LimitRange {names}, so its pods are refused: {words}"
        remedy = f"Widen the LimitRange, or bring the requests and limits within it: {edit_app(app)}."
        claim = "has a LimitRange that refuses pods"
        return Fault("LimitRange", claim, text, remedy, owner=app.namespace, suffering=refused)
    if "must specify" in message:
        remedy = f"Give every container the requests and limits that the ResourceQuota counts: {edit_app(app)}."
        return Fault("resources", "lacks the resource requests or limits that a quota demands", words, remedy)
    if "PodSecurity" in message:
        remedy = f"Meet the namespace's Pod Security level in the securityContext: {edit_app(app)}."
        return Fault("securityContext", "violates the namespace's Pod Security policy", f"{refused}: {words}", remedy)
    remedy = f"Correct what the refusal names: {edit_app(app)}."
    return Fault("pod template", "cannot create pods", f"{refused}: {words}", remedy)


def _quota_fault(app: App, quota: str, need: str, text: str, size: float = SURE) -> Fault:
    remedy = f"Raise spec.hard to allow {need}, or free as much: {edit('resourcequota', app.namespace, quota)}."
    suffering = f"{app} cannot create what it needs within ResourceQuota {quota}"
    return Fault("resource quota", "has exceeded its resource quota", text, remedy, size, app.namespace, suffering)


def _webhook_fault(cluster: Cluster, app: App, webhook: str, message: str) -> Fault:
    address = re.search(r"https://([\w-]+)\.([\w-]+)\.svc", message)
    service = cluster.get(Service, "Service", address[2], address[1]) if address else None
    servers = cluster.behind(service) if service else []
    return Fault(
        "admission webhook",
        "has an admission webhook that does not answer",
        f"webhook {webhook} cannot be called, so the pods of {app} are refused: {said(message)}",
        "Restore the webhook's Service and pods, or remove its webhook configuration if it is left over.",
        owner=servers[0].component if servers else app.namespace,
        suffering=f"the pods of {app} are refused, since admission webhook {webhook} fails",
    )


def _account_fault(cluster: Cluster, app: App, account: str, evidence: str, size: float = SURE) -> Fault:
    own = cluster.get(Object, "ServiceAccount", app.namespace, app.name)
    create = kubectl("-n", app.namespace, "create", "serviceaccount", account)
    return Fault(
        "service account",
        "names a missing service account",
        f"serviceAccountName is {account}, but that ServiceAccount does not exist in {app.namespace}, "
        f"so no pod of {app} is created{evidence}",
        (f"Set serviceAccountName to {own.name} ({edit_app(app)}), or create" if own else "Create") + f" it: {create}.",
        size,
    )


def _missing_account(cluster: Cluster, app: App) -> Fault | None:
    account = app.spec.service_account_name
    is_listed = cluster.get(Object, "ServiceAccount", app.namespace, "default")
    if account and is_listed and not cluster.get(Object, "ServiceAccount", app.namespace, account):
        return _account_fault(cluster, app, account, "", LIKELY)
    return None


def _full_quota(cluster: Cluster, app: App) -> Fault | None:
    """Events expire, but the sums can be done again."""
    needs = {"pods": 1.0, "count/pods": 1.0}
    for container in app.spec.containers:
        asked = {f"requests.{name}": amount for name, amount in container.requests.items()} | container.requests
        for name, amount in (asked | {f"limits.{name}": amount for name, amount in container.limits.items()}).items():
            needs[name] = needs.get(name, 0) + quantity(amount)
    for quota in cluster.all(Quota, "ResourceQuota", app.namespace):
        for name, hard in quota.hard.items():
            if name in needs and quantity(quota.used.get(name)) + needs[name] > quantity(hard) * (1 + 1e-9):
                text = f"{_usage(quota, name)}, which leaves no room for a pod of {app}"
                return _quota_fault(app, quota.name, f"another pod's {name}", text, LIKELY)
    return None


def quota_against(cluster: Cluster, app: App, kind: str, name: str) -> Fault | None:
    """The quota that would refuse a missing object. Nothing records that refusal but the command that met it."""
    wanted = cluster.manifests.get((kind, app.namespace, name))
    counts = rf"(count/|.*/)?{_COUNTED_AS[kind]}"
    if isinstance(wanted, Service) and wanted.type != "ClusterIP":
        counts += r"|services\.nodeports" + r"|services\.loadbalancers" * (wanted.type == "LoadBalancer")
    request = wanted.request if isinstance(wanted, Claim) else ""
    for quota in cluster.all(Quota, "ResourceQuota", app.namespace):
        for resource, hard in quota.hard.items():
            room = quantity(hard) - quantity(quota.used.get(resource))
            is_storage = kind == "PersistentVolumeClaim" and resource.endswith("requests.storage")
            if (re.fullmatch(counts, resource) and room < 1) or (is_storage and room < max(1, quantity(request))):
                asking = f", which requests {request} of storage," if is_storage and request else ""
                text = f"{_usage(quota, resource)}, so {kind} {name}{asking} cannot be created, and {app} needs it"
                return _quota_fault(app, quota.name, f"{kind} {name}, then apply that again", text)
    return None


def _usage(quota: Quota, resource: str) -> str:
    return f"{quota} limits {resource} to {quota.hard[resource]} and {quota.used.get(resource, '0')} is used"
