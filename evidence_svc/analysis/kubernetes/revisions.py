"""How a workload's pod template differs from its previous revision, or from its manifest."""

from collections.abc import Iterator
from dataclasses import dataclass

from evidence_svc.analysis import notation
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import Workload
from evidence_svc.store.kubernetes.parts import Container, PodSpec, SecurityContext, quantity, written


@dataclass(frozen=True)
class Revision:
    previous: Workload
    changes: list[str]
    age_seconds: float | None
    previous_is_ready: bool


def last_rollout(cluster: Cluster, app: App) -> Revision | None:
    sets = [each for each in app.children if each.kind == "ReplicaSet" and each.template.containers]
    if len(sets) < 2:
        return None
    current = sets[0]
    serving = {pod.owner_name for pod in app.pods if pod.is_ready and not pod.is_leaving}
    previous = next((each for each in sets[1:] if each.name in serving), sets[1])
    changes = differences(previous.template, current.template)
    return Revision(previous, changes, cluster.age(current), previous.name in serving)


def drift(cluster: Cluster, app: App) -> list[str]:
    manifest = cluster.manifests.get((app.kind, app.namespace, app.name))
    return differences(manifest.template, app.spec) if isinstance(manifest, Workload) else []


def differences(before: PodSpec, after: PodSpec) -> list[str]:
    old, new = dict(settings(before)), dict(settings(after))
    return [
        f"{name} {notation.plain(old.get(name, 'unset'), 90)} -> {notation.plain(new.get(name, 'unset'), 90)}"
        for name in {**old, **new}
        if not _are_equal(old.get(name), new.get(name))
    ]


def _are_equal(old: str | None, new: str | None) -> bool:
    """The API rewrites `0.5` as `500m`, and a description re-indents a value of several lines."""
    return (old or "").split() == (new or "").split() or 0 < quantity(old) == quantity(new)


def settings(spec: PodSpec) -> Iterator[tuple[str, str]]:
    """Each setting that is made, by a short name."""
    several = len(spec.all_containers) > 1
    found = [
        (f"{container.name}: {name}" if several else name, value)
        for container in spec.all_containers
        for name, value in _container_settings(container)
    ]
    found += [
        ("serviceAccountName", spec.service_account_name if spec.service_account_name != "default" else ""),
        ("nodeSelector", written(spec.node_selector)),
        ("nodeAffinity", " or ".join(map(str, spec.node_affinity))),
        ("podAntiAffinity", ", ".join(str(term.label_selector) for term in spec.pod_anti_affinity)),
        ("tolerations", ", ".join(str(t) for t in spec.tolerations if not t.key.startswith("node.kubernetes.io/"))),
        ("imagePullSecrets", ", ".join(each.name for each in spec.image_pull_secrets or ())),
        ("dnsPolicy", spec.dns_policy if spec.dns_policy != "ClusterFirst" else ""),
        ("securityContext", _plain_fields(spec.security_context)),
        *((f"volume {v.name}", v.claim or v.secret_name or v.config_map_name or v.path) for v in spec.volumes),
    ]
    return ((name, value) for name, value in found if value and "kube-api-access" not in name)


def _container_settings(container: Container) -> Iterator[tuple[str, str]]:
    yield "image", container.image
    yield "command", " ".join([*container.command, *container.args])
    yield "ports", ", ".join(f"{each.container_port}/{each.protocol}" for each in container.ports)
    yield from ((f"requests.{name}", amount) for name, amount in container.requests.items())
    yield from ((f"limits.{name}", amount) for name, amount in container.limits.items())
    for kind, probe in container.probes.items():
        timing = f"delay {probe.initial_delay_seconds} s, timeout {probe.timeout_seconds} s"
        yield f"{kind}Probe", f"{probe}, {timing}, {probe.failure_threshold} x {probe.period_seconds} s"
    yield from ((f"env {each.name}", each.value or each.origin) for each in container.env)
    yield "envFrom", ", ".join(each.origin for each in container.env_from)
    yield from ((f"mount {m.name}", m.mount_path + " readOnly" * m.read_only) for m in container.volume_mounts)
    yield "container securityContext", _plain_fields(container.security_context)


def _plain_fields(part: SecurityContext | None) -> str:
    return written(part.model_dump(exclude_none=True)) if part else ""
