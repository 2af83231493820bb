"""Says whose a log line is, from its own fields or else from its file's name, and whether that is only a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from evidence_svc.sources.files.names import (
    PLACE_IN_A_PROGRAM,
    component_and_instance,
    is_generic,
    owner,
    pod_of_file,
    subject_of_file,
)

UNKNOWN = "unknown"
HOSTS_NAME = "a host's name"
# Syslog names a script after its interpreter.
_NO_PROGRAM = re.compile(r"unknown_service.*|python[\d.]*|java|node|ruby|dotnet|bash|sh")
_LOG_FILE = re.compile(r"/.*|.*\.log([.-].*)?")
# Docker writes `/web`, and systemd `(web)` and `web.service`.
_DECORATION = re.compile(r"^[/(]|\)$|(@.*)?\.service$")


class Author(NamedTuple):
    component: str
    instance: str | None = None
    host: str | None = None
    # What a guessed component was taken from.
    guess: str = ""


def subject_of_log(file: str) -> str:
    """`shop` for `shop.log`, and for `shop/log/production.log` too."""
    own = subject_of_file(file)
    return next((name for name in (own, *_folders(file)) if not is_generic(name)), own)


def subjects_of_logs(files: Iterable[str]) -> dict[str, str]:
    """`cinder/api.log` and `glance/api.log` are of two programs, but `host1/api.log` and `host2/api.log` of one."""
    folders: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for file in files:
        subject = subject_of_log(file)
        if folder := next((name for name in _folders(file) if not is_generic(name) and name != subject), None):
            folders[subject][file] = folder
    return {
        file: f"{folder}-{subject}"
        for subject, each in folders.items()
        for file, folder in each.items()
        if _LOG_FILE.fullmatch(file)
        and len({re.sub(r"\d+", "", name) for name in each.values()}) > 1
        and not component_and_instance(folder)[1]
    }


def _folders(file: str) -> list[str]:
    return [subject_of_file(folder) for folder in reversed(file.split("/")[:-1]) if folder]


def author(
    names: Mapping[str, str], file: str, subject: str | None, *, is_export: bool, trusts_component: bool
) -> Author:
    """An export holds many programs' lines, so its name says less than that of a log.

    Loggers use a field such as `component` both for the program and for a part of it. It is trusted where all lines
    have it, or where nothing else tells. `given` is the operator's word, or a live store's label, and always holds.
    """
    service, container = (_DECORATION.sub("", names.get(role, "")) or None for role in ("service", "container"))
    pod, instance, host = names.get("pod") or pod_of_file(file), names.get("instance"), names.get("host")
    service = names.get("given") or (None if _NO_PROGRAM.fullmatch(service or "") else service)
    if host and not pod and component_and_instance(host)[1]:
        pod, host = host, None
    subject = subject or subject_of_log(file)
    part = _program(names.get("component", ""))
    if service or pod or (container and not is_generic(container)):
        found = owner(service, pod, instance, container, host)
        return Author(found.component or UNKNOWN, found.instance, found.host)
    if part and not is_generic(part) and (trusts_component or is_generic(subject)):
        component, named_pod = component_and_instance(part)
        return Author(component, instance or named_pod, host)
    machine = instance or host
    if not is_generic(subject) and not (is_export and (machine or container)):
        component, named_pod = component_and_instance(subject)
        return Author(component, instance or named_pod, host)
    if container:
        return Author(container, instance, host, "a container's name that says nothing")
    if machine:
        component, named_pod = component_and_instance(machine)
        return Author(component, named_pod, None if machine == host else host, "" if named_pod else HOSTS_NAME)
    return Author(subject, guess="the file's name")


def _program(value: str) -> str:
    """The value may be the path of a log or of a log group, or the line of code that logged."""
    if PLACE_IN_A_PROGRAM.fullmatch(value):
        return ""
    path = value.partition(":")[2] if re.match(r"\d+:", value) else value
    return (
        pod_of_file(path) or subject_of_log(path.lstrip("/")) if _LOG_FILE.fullmatch(path) and path.strip("/") else path
    )
