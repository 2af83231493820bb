"""Follows one workload from admission to readiness, and stops at the first step that fails."""

import re
from dataclasses import dataclass

from evidence_svc.analysis.kubernetes.admission import refusal
from evidence_svc.analysis.kubernetes.calls import Calls
from evidence_svc.analysis.kubernetes.complaints import complaint_fault
from evidence_svc.analysis.kubernetes.crashes import crash_fault, crashing
from evidence_svc.analysis.kubernetes.failing_pod import FailingPod, edit, edit_app
from evidence_svc.analysis.kubernetes.fault import LIKELY, ODD, SURE, VAGUE, Fault, counted, kubectl, listed, said
from evidence_svc.analysis.kubernetes.nodes import idle_control_plane
from evidence_svc.analysis.kubernetes.probes import failure_of, probe_fault
from evidence_svc.analysis.kubernetes.scheduling import is_unscheduled, scheduling_fault
from evidence_svc.analysis.kubernetes.startup import startup_fault
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import Pod, Service

STARTING_SECONDS = 120  # until then, a pod that shows no error is only starting
PICKED_UP_SECONDS = 10  # controllers and the scheduler act within this
PODS_EXAMINED = 5
DNS_SERVERS = ("coredns", "kube-dns")


@dataclass(frozen=True)
class Diagnosis:
    app: App
    fault: Fault
    pods: tuple[Pod, ...] = ()  # those that suffer


def failing_pods(cluster: Cluster, app: App) -> list[Pod]:
    pods = [pod for pod in app.pods if not pod.has_succeeded and not pod.is_leaving]
    if app.kind in ("Job", "CronJob"):
        job = app.workload if app.kind == "Job" else next(iter(app.children), None)
        is_done = job and job.succeeded
        pods = [] if is_done else [pod for pod in pods if not job or pod.name.startswith(f"{job.name}-")]
    elif app.workload and sum(pod.is_ready for pod in pods) >= (app.workload.desired or 0):
        # Evicted pods stay on record long after they were replaced.
        pods = [pod for pod in pods if pod.phase != "Failed" and not re.search("Evicted|Unknown|Shutdown", pod.status)]
    return [pod for pod in pods if pod.status and (not pod.is_ready or crashing(cluster, pod))]


def diagnose(calls: Calls, app: App, sick_nodes: dict[str, Fault]) -> Diagnosis | None:
    cluster = calls.cluster
    pods = failing_pods(cluster, app)
    differing = list({(pod.status, pod.owner_name, pod.node in sick_nodes): pod for pod in pods}.values())
    faults = [_pod_fault(FailingPod(cluster, calls.logs, app, pod), sick_nodes) for pod in differing[:PODS_EXAMINED]]
    faults += filter(None, [_missing_pods(calls, app, has_failing_pods=bool(pods)) or _autoscaling(cluster, app)])
    return Diagnosis(app, max(faults, key=lambda fault: fault.size), tuple(pods)) if faults else None


def _pod_fault(failing: FailingPod, sick_nodes: dict[str, Fault]) -> Fault:
    pod = failing.pod
    if is_unscheduled(failing):
        return scheduling_fault(failing, sick_nodes) or _overlooked(failing)
    own = _eviction(failing) or startup_fault(failing) or crash_fault(failing) or _unreadiness(failing)
    sickness = sick_nodes.get(pod.node or "")
    if pod.node and pod.node not in failing.cluster.nodes and own.size < SURE and _was_lost(failing):
        text = f"the node controller reports NodeNotReady for pod {pod.name} on it"
        remedy = f"Check the machine, its kubelet and its runtime: {kubectl('describe', 'node', pod.node)}."
        return Fault("kubelet", "is not ready", text, remedy, LIKELY, pod.node, text)
    # A node that only misroutes Services or is short of something does not explain a wrong setting.
    is_down = sickness and sickness.size == SURE and sickness.name != "kube-proxy"
    if sickness and pod.node and (is_down or own.size < SURE or own.owner == pod.node):
        return Fault("", "", "", owner=pod.node, suffering=f"pod {pod.name} on {pod.node} is {_state(pod)}")
    return own


def _was_lost(failing: FailingPod) -> bool:
    """The role `view` may not read nodes, but the last word on a pod can be that its node is gone."""
    return any(event.reason == "NodeNotReady" for event in failing.events[:1])


def _state(pod: Pod) -> str:
    return "running but not Ready" if pod.status == "Running" else pod.status


def _overlooked(failing: FailingPod) -> Fault:
    cluster, pod = failing.cluster, failing.pod
    symptom = f"pod {pod.name} is Pending with no node and no word from the scheduler"
    fault = idle_control_plane(cluster, "kube-scheduler", symptom)
    is_shown = pod.phase and (age := cluster.age(pod)) is not None and age > PICKED_UP_SECONDS
    if fault.size == SURE or is_shown or (pod.phase and cluster.age(pod) is None):
        return fault
    return Fault("", "", f"pod {pod.name} is Pending", size=ODD if pod.phase else VAGUE)


def _eviction(failing: FailingPod) -> Fault | None:
    pod = failing.pod
    if not re.fullmatch(
        r"Evicted|OutOf\w+|UnexpectedAdmissionError|NodeAffinity|DeadlineExceeded", pod.reason or pod.listed_status
    ):
        return None
    message = pod.message or failing.event("Evicted|OutOf.*")
    text = f"pod {pod.name} is {pod.status}" + (f": {said(message)}" if message else "")
    if re.search("(?i)exceeds|exceeded its|emptyDir", message) and "node was low" not in message:
        remedy = f"Raise the ephemeral-storage limit or sizeLimit, or write less: {failing.edit}."
        return Fault("ephemeral storage", "is evicted for exceeding its storage limit", text, remedy)
    if pod.status == "Evicted" and pod.node:
        remedy = "Free or add what the node is short of."
        return Fault("resources", "evicts pods under resource pressure", text, remedy, LIKELY, pod.node, text)
    return Fault("pod template", "has pods that the kubelet ends", text, f"Correct it: {failing.edit}.", LIKELY)


def _unreadiness(failing: FailingPod) -> Fault:
    pod = failing.pod
    age = failing.cluster.age(pod)
    is_young = age is not None and age < STARTING_SECONDS
    if init := next((each for each in pod.init_statuses if each.running and not each.ready), None):
        container = failing.container(init.name)
        text = (
            f"init container {init.name} does not finish: it runs {said(' '.join(container.command + container.args))}"
        )
        remedy = f"Provide what it waits for, or correct it: {failing.edit}."
        return Fault("init container", "is stuck in an init container", text, remedy, VAGUE if is_young else LIKELY)
    unready = [failing.container(each.name) for each in pod.statuses if each.running and not each.ready]
    for container in unready or ([failing.main_container] if not pod.statuses and pod.status == "Running" else []):
        kind = "startup" if failure_of(failing, "startup") and not failure_of(failing, "readiness") else "readiness"
        fault = probe_fault(failing, container, kind)
        if fault and fault.size >= LIKELY and (kind == "readiness" or fault.size == SURE):
            return fault
        lines = failing.logs.recent(failing.app)
        found = complaint_fault(failing.app, failing.spec, container, lines, f"container {container.name} is not Ready")
        if found := found or (None if is_young else fault):
            return found
    warning = next((f": {said(event.message)}" for event in failing.events if event.type == "Warning"), "")
    return Fault("", "", f"pod {pod.name} is {_state(pod)}{warning}", size=ODD if is_young else VAGUE)


def _missing_pods(calls: Calls, app: App, *, has_failing_pods: bool) -> Fault | None:
    cluster, workload = calls.cluster, app.workload
    if not workload or workload.key not in cluster.live:
        return None
    if workload.kind in ("Job", "CronJob"):
        return _failed_job(cluster, app, has_failing_pods=has_failing_pods)
    if workload.desired == 0:
        return _scaled_to_zero(calls, app)
    present = [pod for pod in app.pods if not pod.is_leaving and pod.phase != "Failed"]
    newest = app.children[0] if app.children else workload
    is_short = len(present) < (workload.desired or 0) and (workload.ready or 0) < (workload.desired or 0)
    is_stalled = newest is not workload and (newest.desired or 0) > sum(p.name.startswith(newest.name) for p in present)
    are_pods_shown = cluster.has_seen("Pod", app.namespace)
    if not (is_short or (is_stalled and are_pods_shown and not newest.ready)):
        return None
    if fault := refusal(cluster, app):
        return fault
    if has_failing_pods or not is_short or (workload.ready is None and not are_pods_shown):
        return None
    return _unexplained_shortage(cluster, app, len(present))


def _unexplained_shortage(cluster: Cluster, app: App, present: int) -> Fault | None:
    workload = app.workload
    if not workload:
        return None
    text = f"{app} has {workload.ready or present} of {counted(workload.desired or 0, 'pod')} ready"
    if workload.paused:
        resume = kubectl("-n", app.namespace, "rollout", "resume", f"deployment/{app.name}")
        return Fault("paused rollout", "is paused", f"spec.paused is true, and {text}", f"Resume it: {resume}.")
    if leaving := [pod.name for pod in app.pods if pod.is_leaving]:
        return Fault("", "", f"{text}, while {listed(leaving)} is Terminating", size=VAGUE)
    fault = idle_control_plane(cluster, "kube-controller-manager", f"{text}, and nothing tries to create the rest")
    is_young = (age := cluster.age(workload)) is not None and age < PICKED_UP_SECONDS
    return fault if fault.size == SURE else Fault("", "", text, size=ODD if is_young else VAGUE)


def _scaled_to_zero(calls: Calls, app: App) -> Fault | None:
    """Many are at zero on purpose, so it counts only if a Service is left with nothing and somebody needs it."""
    cluster = calls.cluster
    own = app.services or list(filter(None, [cluster.get(Service, "Service", app.namespace, app.name)]))
    empty = [s for s in own if not any(pod.is_ready for other in cluster.selected_by(s) for pod in other.pods)]
    failure = next(filter(None, map(calls.failure_at, empty)), "")
    callers = [caller.name for service in empty for caller, _ in calls.callers_of(service) if caller.pods]
    size = SURE if failure or (app.name in DNS_SERVERS and not app.pods) else VAGUE if callers else ODD
    if size == ODD and not empty:
        return None
    text = f", so Service {listed(each.name for each in empty)} has no endpoints" if empty else ""
    text += f"; {failure}" if failure else f"; {listed(callers)} addresses it" if callers else ""
    if app.kind == "DaemonSet":
        text = f"no node matches its nodeSelector or affinity{text}"
        return Fault("nodeSelector", "runs on no node", text, f"Correct the selector: {edit_app(app)}.", size)
    scale = kubectl("-n", app.namespace, "scale", f"{app.kind.lower()}/{app.name}", "--replicas=1")
    return Fault("replicas", "is scaled to zero", f"spec.replicas of {app} is 0{text}", f"Scale it up: {scale}.", size)


def _failed_job(cluster: Cluster, app: App, *, has_failing_pods: bool) -> Fault | None:
    job = app.workload if app.kind == "Job" else next(iter(app.children), None)
    if not job or job.succeeded or has_failing_pods:
        return None
    ended = next((e.message for e in cluster.events(job) if e.reason.endswith("Exceeded")), "")
    if ((failed := job.condition("Failed")) and failed.status == "True") or ended:
        text = f"{job} has failed" + (f": {said(words)}" if (words := ended or (failed and failed.message)) else "")
        return Fault("Job", "has a failed Job", text, f"Mend its task or its deadline: {edit_app(app)}.", VAGUE)
    found = None if app.pods else refusal(cluster, app)
    return found if found and found.size == SURE else None


def _autoscaling(cluster: Cluster, app: App) -> Fault | None:
    for scaler in cluster.autoscalers.get((app.namespace, app.name), ()):
        remedy = f"Correct it, or the requests that it measures against: {edit('hpa', app.namespace, scaler.name)}."
        active, limited = scaler.condition("ScalingActive"), scaler.condition("ScalingLimited")
        if active and active.status == "False" and active.reason != "ScalingDisabled":
            text = f"{scaler} cannot compute a replica count: {said(active.message or active.reason)}"
            return Fault("autoscaler", "has an autoscaler that does not work", text, remedy, VAGUE)
        if limited and limited.status == "True" and limited.reason == "TooManyReplicas":
            text = f"{scaler} wants more than its maxReplicas of {scaler.max_replicas}"
            return Fault("autoscaler", "is held at its autoscaler's maximum", text, remedy, VAGUE)
    return None
