"""Errors in a program's log that point at a setting of its pod, and which setting that is."""

import re
from collections.abc import Callable, Sequence

from evidence_svc.analysis.kubernetes.failing_pod import edit_app
from evidence_svc.analysis.kubernetes.fault import CONVINCING, Fault, kubectl, listed
from evidence_svc.analysis.kubernetes.logs import Line
from evidence_svc.store.kubernetes.cluster import App
from evidence_svc.store.kubernetes.parts import Container, PodSpec, SecurityContext, Variable

CREDENTIALS = (
    r"Access denied for user|authentication failed|auth\w* (?:error|failure)|NOAUTH|WRONGPASS|invalid password"
    r"|ACCESS_REFUSED|Login failed for user|bad credentials|invalid username|MongoSecurityException"
)
FORBIDDEN = r"system:serviceaccount:\S+ cannot \w+ resource"
FILE_ACCESS = r"permission denied|read-only file system|EACCES|EROFS|operation not permitted|AccessDeniedException"
DATABASE_NAME = r"Unknown database|database \S+ does not exist"
Explain = Callable[[App, PodSpec, Container, str], tuple[str, str, str, str]]  # name, claim, setting, remedy


def complaint_fault(app: App, spec: PodSpec, container: Container, lines: Sequence[Line], state: str) -> Fault | None:
    for pattern, explain in _COMPLAINTS:
        if line := next((each for each in reversed(lines) if re.search(pattern, each.text, re.IGNORECASE)), None):
            name, claim, setting, remedy = explain(app, spec, container, line.text)
            text = "; ".join(filter(None, [setting, f"{state} and logs {line.quoted(pattern)}"]))
            return Fault(name, claim, text, remedy, CONVINCING)
    return None


def _settings(container: Container, pattern: str, *, with_values: bool = False) -> str:
    def shown(variable: Variable) -> str:
        value = f"={variable.value}" if with_values and variable.value else ""
        return f"env {variable.name}{value}" + (f" ({variable.origin})" if variable.origin else "")

    named = [shown(each) for each in container.env if re.search(pattern, each.name, re.IGNORECASE)]
    return listed(named or [f"envFrom {each.origin}" for each in container.env_from], 2)


def _credentials(app: App, _: PodSpec, container: Container, __: str) -> tuple[str, str, str, str]:
    source = _settings(container, "pass|pwd|user|token|credential")
    setting = f"authentication fails with the user and password{f' from {source}' if source else ''}"
    remedy = f"Correct the user or password where it is set, and restart the pods: {edit_app(app)}."
    return "credentials", "has wrong credentials for a dependency", setting, remedy


def _database_name(app: App, _: PodSpec, container: Container, __: str) -> tuple[str, str, str, str]:
    source = _settings(container, "database|db_?name|schema", with_values=True)
    return "database name", "names a database that does not exist", source, f"Correct the name: {edit_app(app)}."


def _rights(app: App, spec: PodSpec, _: Container, text: str) -> tuple[str, str, str, str]:
    found = re.search(r"cannot (\w+) resource \W*([\w/]+)", text)
    verb, resource = found.groups() if found else ("VERB", "RESOURCE")
    account = spec.service_account_name or "default"
    setting = f"no Role or RoleBinding lets ServiceAccount {account} {verb} {resource}, so the API answers Forbidden"
    role = kubectl("-n", app.namespace, "create", "role", app.name, f"--verb={verb}", f"--resource={resource}")
    return "RBAC rights", "lacks an RBAC permission", setting, f"Grant it ({role}), and bind the role to the account."


def _port_conflict(app: App, spec: PodSpec, container: Container, text: str) -> tuple[str, str, str, str]:
    named = set(re.findall(r"(?::|[Pp]ort )(\d{2,5})\b", text)) | {str(each.container_port) for each in container.ports}
    others = [each for each in spec.containers if each.name != container.name]
    sharing = [(o.name, str(p.container_port)) for o in others for p in o.ports if str(p.container_port) in named]
    if sharing:
        setting = f"containers {container.name} and {sharing[0][0]} of one pod both bind port {sharing[0][1]}"
    elif others:
        setting = (
            f"its port is already in use in the pod, which it shares with sidecar {listed(o.name for o in others)}"
        )
    else:
        setting = "its port is already in use" + " on the node, as hostNetwork is true" * spec.host_network
    return "ports", "has a port conflict", setting, f"Give each container a port of its own: {edit_app(app)}."


def _file_access(app: App, spec: PodSpec, container: Container, text: str) -> tuple[str, str, str, str]:
    own, shared = container.security_context or SecurityContext(), spec.security_context or SecurityContext()
    mounts = [each for each in container.volume_mounts if "serviceaccount" not in each.mount_path]
    mounts = [each for each in mounts if each.mount_path in text] or mounts
    user = shared.run_as_user if own.run_as_user is None else own.run_as_user
    facts = [f"volume {m.name} is mounted {'readOnly ' * m.read_only}at {m.mount_path}" for m in mounts[:2]]
    if re.search("(?i)read-only|EROFS", text):
        facts += ["readOnlyRootFilesystem is true"] * bool(own.read_only_root_filesystem)
        remedy = f"Mount a writable volume there, or clear readOnly: {edit_app(app)}."
        return "volume mount", "has no permission to write to a read-only mount", ", ".join(facts), remedy
    if user is not None:
        facts.append(f"it runs as user {user} with {f'fsGroup {shared.fs_group}' if shared.fs_group else 'no fsGroup'}")
    remedy = f"Make runAsUser or fsGroup fit the owner and mode of the files: {edit_app(app)}."
    return (
        "file permissions",
        f"is denied permission on {'its volume' if mounts else 'a file or port'}",
        ", ".join(facts),
        remedy,
    )


def _full_disk(_: App, spec: PodSpec, __: Container, ___: str) -> tuple[str, str, str, str]:
    claims = listed(volume.claim for volume in spec.volumes if volume.claim)
    return (
        "volume size",
        "has a full disk",
        claims and f"it writes to claim {claims}",
        "Enlarge the volume, or free space.",
    )


def _heap(app: App, _: PodSpec, container: Container, __: str) -> tuple[str, str, str, str]:
    heap = _settings(container, "java|jvm|node_options|heap", with_values=True)
    return "memory", "runs out of memory", heap, f"Raise the heap size and the memory limit: {edit_app(app)}."


def _unset(app: App, *_: object) -> tuple[str, str, str, str]:
    return "environment", "lacks a required environment variable", "", f"Set it in env: {edit_app(app)}."


_COMPLAINTS: list[tuple[str, Explain]] = [
    (FORBIDDEN, _rights),
    (CREDENTIALS, _credentials),
    (DATABASE_NAME, _database_name),
    (r"already in use|EADDRINUSE|Address in use", _port_conflict),
    (r"no space left|ENOSPC", _full_disk),
    (r"OutOfMemoryError|heap out of memory", _heap),
    (FILE_ACCESS, _file_access),
    (
        r"env\w*(?: var\w*)? \S+ (?:is )?(?:not set|missing|required)|missing (?:required )?env|resolve placeholder",
        _unset,
    ),
]
