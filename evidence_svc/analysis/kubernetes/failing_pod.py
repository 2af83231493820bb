"""One pod under examination, with what is known around it."""

import re
from dataclasses import dataclass
from functools import cached_property

from evidence_svc.analysis.kubernetes.fault import kubectl
from evidence_svc.analysis.kubernetes.logs import Logs
from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import Event, Pod
from evidence_svc.store.kubernetes.parts import Container, ContainerStatus, PodSpec


def edit(kind: str, namespace: str, name: str) -> str:
    return kubectl(*(["-n", namespace] if namespace else []), "edit", f"{kind.lower()}/{name}")


def edit_app(app: App) -> str:
    return edit(app.kind, app.namespace, app.name)


@dataclass(frozen=True)
class FailingPod:
    cluster: Cluster
    logs: Logs
    app: App
    pod: Pod

    @cached_property
    def spec(self) -> PodSpec:
        """The pod's own, with its template for whatever a table or a description does not show."""
        own = self.pod.spec
        return self.app.spec.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})

    @cached_property
    def events(self) -> list[Event]:
        return self.cluster.events(self.pod)

    @property
    def statuses(self) -> list[ContainerStatus]:
        return [*self.pod.init_statuses, *self.pod.statuses]

    @property
    def edit(self) -> str:
        return edit_app(self.app)

    def event(self, reasons: str, pattern: str = "") -> str:
        """The message of the latest event whose reason and message match."""
        fitting = (e for e in self.events if re.fullmatch(reasons, e.reason) and re.search(pattern, e.message))
        return next((event.message for event in fitting), "")

    def container(self, name: str) -> Container:
        own = next((each for each in self.spec.all_containers if each.name == name), Container(name=name or "?"))
        declared = next((each for each in self.app.spec.all_containers if each.name == name), own)
        return own.model_copy(update={"security_context": own.security_context or declared.security_context})

    def waiting(self, reasons: str) -> tuple[Container, str] | None:
        """The container that waits for one of these reasons, and its message. A table names only the reason."""
        for status in self.statuses:
            if status.waiting and re.fullmatch(reasons, status.waiting.reason):
                return self.container(status.name), status.waiting.message
        if not self.statuses and re.fullmatch(f"(Init:)?({reasons})", self.pod.listed_status):
            return self.main_container, ""
        return None

    @property
    def main_container(self) -> Container:
        return self.container(self.spec.containers[0].name if self.spec.containers else self.app.name)
