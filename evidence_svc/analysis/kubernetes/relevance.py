"""Every large cluster has something wrong. This lowers the faults that are unlikely to be the incident's."""

import re
from dataclasses import replace
from datetime import UTC

from evidence_svc.analysis.kubernetes.calls import Calls
from evidence_svc.analysis.kubernetes.diagnosis import Findings
from evidence_svc.analysis.kubernetes.fault import ODD, SURE, VAGUE
from evidence_svc.analysis.kubernetes.lifecycle import Diagnosis
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.telemetry import Telemetry

CHRONIC_SECONDS = 6 * 3600  # what has been broken this long did not set off a fresh incident
ASIDE = 0.15  # harm that is shown, and adds up to no rival


def weighed(telemetry: Telemetry, findings: Findings) -> list[Diagnosis]:
    cluster = findings.calls.cluster
    found = [each for each in findings.workloads if each.fault.size > ODD or each.pods]
    words = set(re.findall(r"[a-z0-9]+(?:-[a-z0-9]+)*", telemetry.window.complaint.lower()))
    named = {app for app in cluster.apps if app.name in words}
    is_measured = bool(telemetry.rows("(SELECT 1 FROM metrics LIMIT 1) UNION ALL (SELECT 1 FROM spans LIMIT 1)"))
    limit = CHRONIC_SECONDS + is_measured * (cluster.seconds_since(telemetry.window.start.replace(tzinfo=UTC)) or 0)
    old = {each.app for each in found if _seconds_failing(cluster, each) > limit} - named
    if is_measured or findings.machines or any(each.fault.size > VAGUE and each.app not in old for each in found):
        found = [_at_most(ODD, each) if each.app in old else each for each in found]
    needed = _with_dependencies(findings.calls, named)
    if roots := {_root(each) for each in found if each.app in needed and each.fault.size > VAGUE}:
        kept = {each.app for each in found if each.app in needed or roots & {_root(each), each.app.component}}
        found = [each if each.app in kept else _at_most(ASIDE, each) for each in found]
    if is_measured or any(each.size >= SURE for each in (*findings.machines, *(one.fault for one in found))):
        found = [_at_most(ASIDE, each) if each.fault.size == VAGUE and not each.fault.owner else each for each in found]
    return found


def _at_most(size: float, diagnosis: Diagnosis) -> Diagnosis:
    return replace(diagnosis, fault=replace(diagnosis.fault, size=min(size, diagnosis.fault.size)))


def _root(diagnosis: Diagnosis) -> str:
    return diagnosis.fault.owner or diagnosis.app.component


def _with_dependencies(calls: Calls, apps: set[App]) -> set[App]:
    reached, waiting = set(apps), list(apps)
    while waiting:
        callees = {callee for callee, _ in calls.callees_of(waiting.pop())} - reached
        reached |= callees
        waiting += callees
    return reached


def _seconds_failing(cluster: Cluster, diagnosis: Diagnosis) -> float:
    spans = []
    for pod in diagnosis.pods:
        ready = pod.condition("Ready")
        has_never_run = (
            not pod.listed_restarts and pod.status != "Running" and not any(s.previous for s in pod.statuses)
        )
        since = cluster.seconds_since(ready.last_transition_time) if ready and ready.status != "True" else None
        # A crash loop restarts about every five minutes.
        looping = 300 * max([pod.listed_restarts, *(each.restart_count for each in pod.statuses)])
        spans.append(since or (cluster.age(pod) if has_never_run else min(looping, cluster.age(pod) or 0)) or 0)
    return min(spans, default=0)
