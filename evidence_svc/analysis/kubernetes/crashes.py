"""Why a container that was started does not keep running."""

import re
from dataclasses import replace

from evidence_svc.analysis.kubernetes.complaints import complaint_fault
from evidence_svc.analysis.kubernetes.failing_pod import FailingPod
from evidence_svc.analysis.kubernetes.fault import CONVINCING, LIKELY, VAGUE, Fault, counted, kubectl, listed, said
from evidence_svc.analysis.kubernetes.logs import Line
from evidence_svc.analysis.kubernetes.probes import failure_of, probe_fault
from evidence_svc.store.kubernetes.cluster import Cluster
from evidence_svc.store.kubernetes.objects import Pod
from evidence_svc.store.kubernetes.parts import Container, ContainerStatus, Run

RECENT_SECONDS = 3600
SETTLED_SECONDS = 90  # a container that has run this long, and thrice as long as before, has got over its trouble
_CRASHED = re.compile(
    r"(Init:)?(CrashLoopBackOff|Error|OOMKilled|RunContainerError|StartError|ContainerCannotRun|\w+HookError)"
)
_CANNOT_RUN = (
    r"executable file not found|no such file or directory|exec format error|exec: .*permission denied|not found"
)
_FATAL = r"fatal|panic|emerg|exception|error"
_SIGNALLED = (0, 2, 137, 143)  # how programs end when the kubelet stops them


def crashing(cluster: Cluster, pod: Pod) -> ContainerStatus | None:
    """The container that is down, or that restarts and has not outlived its last run."""
    for status in (*pod.init_statuses, *pod.statuses):
        is_done = status.terminated and status.terminated.exit_code == 0
        is_done = is_done and (status in pod.init_statuses or not status.restart_count)
        if (status.waiting and _CRASHED.fullmatch(status.waiting.reason)) or (status.terminated and not is_done):
            return status
    restarted = [each for each in (*pod.init_statuses, *pod.statuses) if each.running and each.previous]
    if looping := next((each for each in restarted if _is_looping(cluster, pod, each)), None):
        return looping
    since = pod.seconds_since_restart
    is_fresh = pod.listed_restarts > 1 and since is not None and since < SETTLED_SECONDS
    if not pod.statuses and (_CRASHED.fullmatch(pod.listed_status) or is_fresh):
        reason = "OOMKilled" if "OOMKilled" in pod.listed_status else ""
        return ContainerStatus(name="", restart_count=pod.listed_restarts, previous=Run(reason=reason))
    return None


def _is_looping(cluster: Cluster, pod: Pod, status: ContainerStatus) -> bool:
    last, running = status.previous or Run(), status.running or Run()
    uptime = cluster.seconds_since(running.started_at)
    if pod.seconds_since_restart is not None:
        uptime = min(pod.seconds_since_restart, pod.seconds_since_restart if uptime is None else uptime)
    if uptime is None:
        return not status.ready
    lived = _lifetime(last) or 0
    is_repeated = status.restart_count > 1 or last.reason == "OOMKilled" or not status.ready
    return is_repeated and last.reason != "Unknown" and uptime < min(RECENT_SECONDS, max(SETTLED_SECONDS, 3 * lived))


def _lifetime(run: Run) -> float | None:
    return (run.finished_at - run.started_at).total_seconds() if run.started_at and run.finished_at else None


def crash_fault(failing: FailingPod) -> Fault | None:
    if not (status := crashing(failing.cluster, failing.pod)):
        return None
    container = failing.container(status.name) if status.name else failing.main_container
    run = status.terminated or status.previous or Run()
    role = "init container" if status in failing.pod.init_statuses else "container"
    ending = f"exit code {run.exit_code}, " if run.exit_code is not None else ""
    ending = f"{role} {container.name} keeps failing ({ending}{counted(status.restart_count, 'restart')})"
    if certain := _out_of_memory(failing, container, run, status) or _not_started(failing, container, run, status):
        return certain
    # A program that waits in vain for something is killed by a probe that is sound.
    killed, own = _killed_by_probe(failing, container, run, status), _own_exit(failing, container, run, status, ending)
    return killed if killed and (killed.size >= own.size or own.name == "crash") else own


def _out_of_memory(failing: FailingPod, container: Container, run: Run, status: ContainerStatus) -> Fault | None:
    at_start = "OOM-killed" in run.message or failing.event("Failed", "OOM-killed|memory limit too low")
    if "OOMKilled" not in (run.reason, status.previous and status.previous.reason) and not at_start:
        return None
    limit = container.limits.get("memory")
    text = f"container {container.name} is OOMKilled ({counted(status.restart_count, 'restart')})"
    text += f" at its memory limit: resources.limits.memory is {limit}, less than it needs" if limit else ""
    remedy = f"Raise the memory limit, or find what uses more than before: {failing.edit}."
    return Fault("memory limit", "runs out of memory", text, remedy)


def _not_started(failing: FailingPod, container: Container, run: Run, status: ContainerStatus) -> Fault | None:
    if hook := failing.event("FailedPostStartHook"):
        text = f"the postStart hook of container {container.name} fails, so it is killed: {said(hook)}"
        return Fault("postStart hook", "has a failing lifecycle hook", text, f"Correct the hook: {failing.edit}.")
    message = run.message or (status.waiting.message if status.waiting else "")
    if run.reason not in ("StartError", "ContainerCannotRun"):
        message = failing.event("Failed", "OCI runtime|failed to (create|start) container") if not run.reason else ""
    if not message and run.exit_code in (126, 127):
        lines = failing.logs.matching(failing.app, _CANNOT_RUN)
        message = lines[-1].text if lines else f"exit code {run.exit_code}: the command is not found or not executable"
    if not message:
        return None
    if "mount" in message:
        text = f"a volumeMount of container {container.name} cannot be made: {said(message, 260)}"
        return Fault("volume mount", "cannot mount a volume", text, f"Correct mountPath or subPath: {failing.edit}.")
    text = f"container {container.name}{_command(container)} cannot be started: {said(message)}"
    return Fault("command", "has a command that cannot run", text, f"Correct command and args: {failing.edit}.")


def _killed_by_probe(failing: FailingPod, container: Container, run: Run, status: ContainerStatus) -> Fault | None:
    name = re.escape(status.name) if status.name else r"\S+"
    killing = re.search(r"failed (\w+) probe", failing.event("Killing", rf"Container {name} failed \w+ probe"))
    if killing:
        return probe_fault(failing, container, killing[1], status.restart_count)
    # The event may have expired or been throttled. A sound probe is then no suspect.
    lived = _lifetime(run)
    for kind, probe in container.probes.items():
        is_early = lived is not None and lived < probe.patience_seconds - probe.period_seconds
        if (
            kind != "readiness"
            and not is_early
            and (run.exit_code in (137, 143) or (failure_of(failing, kind) and run.exit_code in _SIGNALLED))
        ):
            fault = probe_fault(failing, container, kind, status.restart_count)
            if fault and fault.size > VAGUE:
                return fault
    return None


def _own_exit(failing: FailingPod, container: Container, run: Run, status: ContainerStatus, ending: str) -> Fault:
    lines = [*failing.logs.matching(failing.app), *([Line(run.message, None)] if run.message else [])]
    if found := complaint_fault(failing.app, failing.spec, container, lines[-30:], ending):
        return replace(found, size=VAGUE) if status.ready else found
    if shared := _shared_port(failing, container):
        remedy = f"Give each container a port of its own: {failing.edit}."
        return Fault(
            "ports", "has a port conflict", f"{shared}, so the address is in use; {ending}", remedy, CONVINCING
        )
    if run.exit_code == 137 and (limit := container.limits.get("memory")) and not failing.event("Killing"):
        text = f"{ending}: it gets SIGKILL from no probe, as from the OOM killer, and its memory limit is {limit}"
        return Fault("memory limit", "seems to run out of memory", text, f"Raise the limit: {failing.edit}.", LIKELY)
    if run.exit_code == 0:
        text = f"container {container.name}{_command(container)} ends with exit code 0 and is restarted each time"
        return Fault("command", "exits instead of serving", text, f"Run a command that stays: {failing.edit}.", LIKELY)
    fatal = [line for line in lines if line.is_error or re.search(_FATAL, line.text, re.IGNORECASE)] or lines
    words = f"; its last error is {fatal[-1].quoted(_last_cause(fatal[-1]), 200)}" if fatal else ""
    previous = kubectl("-n", failing.pod.namespace, "logs", failing.pod.name, "-c", container.name, "--previous")
    text = ending + (f", run{_command(container)}" if container.command or container.args else "") + words
    if overrides := _overrides(failing, container):
        text += f"; unlike the other workloads it sets env {listed(overrides)} itself, over what envFrom gives"
    # One that is ready again may only have been waiting for something else to start.
    size = VAGUE if status.ready or not (fatal or run.exit_code) else LIKELY
    return Fault("crash", "is in a crash loop", text, f"Mend what it fails on, as {previous} shows.", size)


def _shared_port(failing: FailingPod, container: Container) -> str:
    """The containers of a pod have one network between them."""
    own = {(each.container_port, each.protocol) for each in container.ports}
    for other in (each for each in failing.spec.containers if each.name != container.name):
        for port in (each for each in other.ports if (each.container_port, each.protocol) in own):
            return f"its containers {container.name} and {other.name} both bind port {port.container_port}"
    return ""


def _overrides(failing: FailingPod, container: Container) -> list[str]:
    if not container.env_from:
        return []
    others = (each for app in failing.cluster.apps if app is not failing.app for each in app.spec.containers)
    usual = {variable.name for each in others for variable in each.env}
    return [each.name for each in container.env if each.value and each.name not in usual]


def _last_cause(line: Line) -> str:
    """A stack trace names its root cause last."""
    causes = re.findall(r"^(?:Caused by: |[\w.]+(?:Error|Exception): ).{0,60}", line.text, re.MULTILINE)
    return re.escape(causes[-1]) if causes else _FATAL


def _command(container: Container) -> str:
    words = " ".join([*container.command, *container.args])
    return f" with the command {said(words, 100)}" if words else ""
