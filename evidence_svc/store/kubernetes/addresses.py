"""The addresses that a workload's settings hold, and the Services that they name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evidence_svc.store.kubernetes.cluster import App, Cluster
from evidence_svc.store.kubernetes.objects import ConfigMap, Service
from evidence_svc.store.kubernetes.parts import Container

_HOST = r"[A-Za-z0-9][\w.-]{0,252}"
_URL = re.compile(rf"://(?:[^\s/@]{{1,400}}@)?({_HOST})(?::(\d{{1,5}}))?(?![\w$-])")
_HOST_AND_PORT = re.compile(rf"(?:^|[\s,=@(\"'/])(?!\d+:)({_HOST}):(\d{{2,5}})(?=$|[\s,;/)?\"'])")
_HOST_SETTING = re.compile(r"(.*?)[_.-]?(HOST(NAME)?|ADDR(ESS)?|SERVER|ENDPOINT)S?", re.IGNORECASE)
TELEMETRY = re.compile(
    r"otel|otlp|jaeger|zipkin|trac(e|ing)|metric|statsd|collector|skywalking|sw_agent|sentry|dd_agent", re.IGNORECASE
)
_OWN_ADDRESS = re.compile(r"listen|bind|advertis|no_proxy|allowed|origin|image|^host(name)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    container: str
    setting: str  # a variable's name, or what else holds it
    origin: str  # the ConfigMap that it comes from, if any
    host: str
    port: int | None
    service: Service | None
    port_setting: str = ""  # if another variable holds the port
    is_variable: bool = True

    @property
    def is_for_telemetry(self) -> bool:
        """Requests do not wait for it, and it is often left pointing at nothing."""
        return bool(TELEMETRY.search(f"{self.setting} {self.host}"))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host


def service_at(cluster: Cluster, namespace: str, host: str) -> Service | None:
    """Resolve a name as cluster DNS does: `service`, `service.namespace`, or `pod.service` for a StatefulSet."""
    labels = host.lower().rstrip(".").partition(".svc")[0].split(".")
    readings = [(namespace, labels[-1])] if len(labels) == 1 or re.search(r"-\d+$", labels[0]) else []
    readings += [(labels[-1], labels[-2])] if len(labels) in (2, 3) else []
    return next(filter(None, (cluster.get(Service, "Service", *reading) for reading in readings)), None)


def variables(cluster: Cluster, namespace: str, container: Container) -> dict[str, tuple[str, str]]:
    """Each variable's value, and the ConfigMap that gives it."""
    found = {}
    for variable in (*container.env_from, *container.env):
        source = cluster.get(ConfigMap, "ConfigMap", namespace, variable.config_map)
        data = (source.data if source else None) or {}
        if variable.name:
            found[variable.name] = (data.get(variable.key, variable.value), variable.config_map)
        else:
            found |= {name: (value, variable.config_map) for name, value in data.items()}
    return found


def addresses(cluster: Cluster, app: App) -> list[Address]:
    return list({(each.setting, each.host, each.port): each for each in _addresses(cluster, app)}.values())


def _addresses(cluster: Cluster, app: App) -> Iterator[Address]:
    for container in app.spec.all_containers:
        values = variables(cluster, app.namespace, container)
        for name, (value, origin) in values.items():
            if _OWN_ADDRESS.search(name):
                continue
            found = _in_text(value)
            port_setting = ""
            if not found and (stem := _HOST_SETTING.fullmatch(name)) and re.fullmatch(f"{_HOST}(,{_HOST})*", value):
                port_setting = next((each for each in (f"{stem[1]}_PORT", f"{name}_PORT") if each in values), "")
                port = values[port_setting][0] if port_setting else ""
                number = int(port) if port.isdecimal() and len(port) < 6 else None
                found = [(host, number) for host in value.split(",")]
            for host, number in found:
                service = service_at(cluster, app.namespace, host)
                yield Address(container.name, name, origin, host, number, service, port_setting)
        for setting, origin, text in _other_settings(cluster, app, container):
            for host, number in _in_text(text):
                service = service_at(cluster, app.namespace, host)
                yield Address(container.name, setting, origin, host, number, service, is_variable=False)


def _other_settings(cluster: Cluster, app: App, container: Container) -> Iterator[tuple[str, str, str]]:
    yield "args", "", " ".join([*container.command, *container.args])
    mounted = {mount.name for mount in container.volume_mounts}
    for volume in app.spec.volumes:
        source = cluster.get(ConfigMap, "ConfigMap", app.namespace, volume.config_map_name)
        if source and volume.name in mounted:
            yield from ((key, source.name, text) for key, text in (source.data or {}).items())


def _in_text(text: str) -> list[tuple[str, int | None]]:
    found = dict.fromkeys([*_URL.findall(text), *_HOST_AND_PORT.findall(text)])
    return [(host, int(port) if port else None) for host, port in found]
