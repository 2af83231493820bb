"""Faults that may leave every pod ready, and show only in what a program keeps logging."""

import re
from collections.abc import Iterator
from dataclasses import replace

from evidence_svc.analysis.kubernetes.calls import Calls
from evidence_svc.analysis.kubernetes.complaints import (
    CREDENTIALS,
    DATABASE_NAME,
    FILE_ACCESS,
    FORBIDDEN,
    complaint_fault,
)
from evidence_svc.analysis.kubernetes.fault import CONVINCING, LIKELY, ODD, VAGUE, Fault
from evidence_svc.analysis.kubernetes.logs import naming
from evidence_svc.store.kubernetes.cluster import App

# The ports of databases and brokers, each with words by which its clients' errors give it away.
_STORES = {
    3306: "mysql|maria|SQL\\w*Exception|too many connections|read-only option",
    5432: "postgres|psql|pq:|too many clients|connection slots",
    6379: "redis|number of clients|READONLY You",
    27017: "mongo",
    1433: "sqlserver",
    5672: "amqp|rabbit",
}
# What a server says when it turns clients away, with the mechanism, the claim and the remedy.
_REFUSALS = [
    (
        r"too many (?:connections|clients)|max number of clients|max_(?:user_)?connections|connection slots",
        ("connection limit", "has reached its connection limit", "Raise the limit, or close idle connections."),
    ),
    (
        r"--(?:super-)?read-only option|read.only (?:transaction|replica|mode)|READONLY You",
        ("read-only mode", "is read-only and refuses writes", "Make it writable, or send writes to the primary."),
    ),
]


def logged_faults(calls: Calls, app: App) -> Iterator[tuple[App, Fault]]:
    if not calls.logs.matching(app):
        return
    if fault := _own_setting(calls, app):
        yield app, fault
    read = calls.logs.lasting if any(pod.is_ready for pod in app.pods) else calls.logs.recent
    for pattern, (name, claim, remedy) in _REFUSALS:
        if lines := read(app, pattern):
            text = f"{app.name} logs {lines[-1].quoted(pattern)}"
            server = _refusing_server(calls, app, pattern, lines[-1].text)
            if server is app:
                yield app, Fault(name, claim, text, remedy, CONVINCING if _store_words(app) else VAGUE)
            else:
                yield app, Fault(name, claim, text, remedy, CONVINCING, server.component, text)


def _store_words(app: App) -> str:
    return "|".join(_STORES[each.container_port] for each in app.spec.ports if each.container_port in _STORES)


def _own_setting(calls: Calls, app: App) -> Fault | None:
    # A store logs its clients' wrong passwords too.
    patterns = [FORBIDDEN] if _store_words(app) else [FORBIDDEN, CREDENTIALS, DATABASE_NAME]
    for container in app.spec.containers[:1]:
        mounts = [each.mount_path for each in container.volume_mounts if "serviceaccount" not in each.mount_path]
        lines = calls.logs.lasting(app, "|".join(patterns))
        lines = lines or (calls.logs.lasting(app, FILE_ACCESS, "|".join(map(re.escape, mounts))) if mounts else [])
        if fault := complaint_fault(app, app.spec, container, lines, "it keeps failing"):
            has_secrets = container.env_from or any(e.secret or "PASS" in e.name.upper() for e in container.env)
            # Without a baseline, failed logins may as well be those of its own users.
            is_doubtful = fault.name == "credentials" and not has_secrets
            return replace(fault, size=ODD if is_doubtful else LIKELY)
    return None


def _refusing_server(calls: Calls, app: App, pattern: str, line: str) -> App:
    """The client's own address for it may be in a Secret, and then the kind of error has to tell."""
    if _store_words(app):
        return app
    stores = [callee for callee, _ in calls.callees_of(app) if _store_words(callee)]
    stores = stores or [each for each in calls.cluster.apps if each.namespace == app.namespace and _store_words(each)]
    fitting = [each for each in stores if re.search(_store_words(each), line, re.IGNORECASE)] or stores
    named = [each for each in fitting if calls.logs.recent(app, naming(each.name)) or calls.logs.recent(each, pattern)]
    return next(iter(named or (fitting if len(fitting) == 1 else [])), app)
