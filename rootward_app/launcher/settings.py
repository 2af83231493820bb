"""The settings of servers and their callers, in groups. Each field is a flag and an environment variable."""

import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, CallbackParam, Option

from rootward.alerts import AlertRules
from rootward.errors import CallerError
from rootward.runtime.channels import Credentials
from rootward.runtime.security import Security, is_local
from rootward_app.inputs.text import read_text

DEFAULT_DATA_DIR = Path(".rootward")
TOKEN_VARIABLE = "ROOTWARD_TOKEN"
URL_PASSWORD = re.compile(r"://[^/@]*:[^/@]*@|[?&]password=")
# The names of the running command's settings that took their value from a variable.
FROM_ENVIRONMENT: ContextVar[frozenset[str]] = ContextVar("from_environment", default=frozenset())


class ServiceName(StrEnum):
    SCHEDULER = "scheduler"
    CONSOLIDATOR = "consolidator"
    GATEWAY = "gateway"
    EVIDENCE = "evidence"


DEPENDENCIES = (ServiceName.GATEWAY, ServiceName.CONSOLIDATOR, ServiceName.EVIDENCE)

DataDir = Annotated[
    Path, Option("--data-dir", metavar="DIR", envvar="ROOTWARD_DATA_DIR", help="Where cases are kept on this machine.")
]
ServiceArgument = Annotated[
    ServiceName | None, Argument(envvar="ROOTWARD_SERVICE", help="One service. Without it, all four.")
]


def setting(heading: str, name: str, metavar: str | None, meaning: str, **checks: Any) -> Any:
    """Return the option --NAME, which ROOTWARD_NAME can stand in for."""
    variable = f"ROOTWARD_{name.upper().replace('-', '_')}"
    checks |= {"callback": _without_password} if metavar == "URL" else {}
    return Option(f"--{name}", metavar=metavar, envvar=variable, help=meaning, rich_help_panel=heading, **checks)


def as_flags(group: Any) -> Iterator[str]:
    """Yield the flags that give a group these values again. What the environment gives is left to it."""
    for field in fields(group):
        value, (option,) = getattr(group, field.name), vars(field.type)["__metadata__"]
        # A flag that only repeats its variable is left out too: it may hold a password.
        is_from_environment = field.name in FROM_ENVIRONMENT.get() or os.environ.get(option.envvar) == str(value)
        if value != field.default and not is_from_environment:
            yield from (option.default,) if value is True else (option.default, str(value))


def checked_address(flag: str, address: str) -> str:
    if address.startswith(("http://", "https://")) or ":" not in address:
        raise CallerError(f"{flag} takes HOST:PORT, such as 127.0.0.1:50051, not {address!r}.")
    return address


def _without_password(option: CallbackParam, url: str | None) -> str | None:
    if url and URL_PASSWORD.search(url) and url != os.environ.get(str(option.envvar)):
        raise BadParameter(f"every user of this machine can read a password in a flag. Use {option.envvar}.")
    return url


_model = partial(setting, "Model")
_source = partial(setting, "Evidence")
_caller = partial(setting, "Calling a server")
_listener = partial(setting, "Listening")
_storage = partial(setting, "Storage")
_peer = partial(setting, "What runs elsewhere")
_alert = partial(setting, "Alerts in, results out")
_log = partial(setting, "Logs and traces")


@dataclass(frozen=True)
class ModelSettings:
    """What the gateway is told. None leaves the choice to it."""

    model: Annotated[
        str | None,
        _model("model", "PROVIDER:NAME", "The model for every profile. Without one, the built-in analyst."),
    ] = None
    base_url: Annotated[str | None, _model("base-url", "URL", "Where the model is served.")] = None
    low_thinking_model: Annotated[
        str | None, _model("low-thinking-model", "PROVIDER:NAME", "A cheaper model for short steps and early reviews.")
    ] = None
    low_thinking_base_url: Annotated[
        str | None, _model("low-thinking-base-url", "URL", "Where that is served, if not beside --model.")
    ] = None
    gateway_config: Annotated[
        Path | None, _model("gateway-config", "FILE", "The gateway's profiles, prices and budgets.")
    ] = None
    timeout_seconds: Annotated[
        float | None, _model("timeout-seconds", "SECONDS", "How long one attempt at a model call may take.", min=0.001)
    ] = None


@dataclass(frozen=True)
class SourceSettings:
    prometheus: Annotated[str | None, _source("prometheus", "URL", "A Prometheus to read metrics from.")] = None
    loki: Annotated[str | None, _source("loki", "URL", "A Loki to read logs from.")] = None
    jaeger: Annotated[str | None, _source("jaeger", "URL", "A Jaeger to read traces from.")] = None
    opensearch: Annotated[
        str | None, _source("opensearch", "URL", "An OpenSearch or Elasticsearch to read logs from.")
    ] = None
    kubeconfig: Annotated[
        Path | None, _source("kubeconfig", "FILE", "A Kubernetes cluster to read, by its current context.")
    ] = None
    sources_config: Annotated[
        Path | None, _source("sources-config", "FILE", "Live sources with their settings, and log formats.")
    ] = None
    redact_personal_data: Annotated[
        bool, _source("redact-personal-data", None, "Mask personal data too. Secrets are always masked.")
    ] = False

    def are_live(self) -> bool:
        return any((self.prometheus, self.loki, self.jaeger, self.opensearch, self.kubeconfig, self.sources_config))


@dataclass(frozen=True)
class CallerSettings:
    token_file: Annotated[
        Path | None, _caller("token-file", "FILE", f"Holds the bearer token. Otherwise {TOKEN_VARIABLE} does.")
    ] = None
    tls: Annotated[bool, _caller("tls", None, "Use TLS, and trust the usual public authorities.")] = False
    ca: Annotated[Path | None, _caller("ca", "FILE", "Use TLS, and trust this authority.")] = None
    client_cert: Annotated[Path | None, _caller("client-cert", "FILE", "A certificate, for mutual TLS.")] = None
    client_key: Annotated[Path | None, _caller("client-key", "FILE", "Its key.")] = None

    def credentials(self) -> Credentials:
        token = read_text(self.token_file) if self.token_file else os.environ.get(TOKEN_VARIABLE, "")
        return Credentials(token.strip() or None, self.ca, self.client_cert, self.client_key, self.tls)


@dataclass(frozen=True)
class ListenerSettings:
    host: Annotated[str, _listener("host", "HOST", "Any but loopback needs authentication.")] = "127.0.0.1"
    port: Annotated[int, _listener("port", "N", "The gRPC port. 0 takes a free one.", min=0, max=65535)] = 50051
    http_port: Annotated[int, _listener("http-port", "N", "The HTTP port. 0 takes a free one.", min=0, max=65535)] = 0
    public_url: Annotated[
        str | None, _listener("public-url", "URL", "The address under which people reach the web page.")
    ] = None
    drain_seconds: Annotated[
        float, _listener("drain-seconds", "SECONDS", "How long calls in flight get to end on a stop.", min=0)
    ] = 30
    access_file: Annotated[
        Path | None, _listener("access-file", "FILE", "The tokens that callers need, and each tenant's limits.")
    ] = None
    tls_cert: Annotated[Path | None, _listener("tls-cert", "FILE", "The certificate for both ports.")] = None
    tls_key: Annotated[Path | None, _listener("tls-key", "FILE", "Its key.")] = None
    tls_client_ca: Annotated[
        Path | None, _listener("tls-client-ca", "FILE", "Callers need a certificate from this authority.")
    ] = None
    allow_unauthenticated: Annotated[
        bool, _listener("allow-unauthenticated", None, "Let anyone who reaches --host do anything.")
    ] = False

    def security(self) -> Security:
        return Security(self.access_file, self.tls_cert, self.tls_key, self.tls_client_ca, self.allow_unauthenticated)

    def checked_public_url(self) -> str | None:
        if self.public_url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", self.public_url):
            raise CallerError(f"--public-url takes http://HOST or https://HOST with no path, not {self.public_url!r}.")
        return self.public_url

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


@dataclass(frozen=True)
class StorageSettings:
    data_dir: DataDir = DEFAULT_DATA_DIR
    database_url: Annotated[
        str | None, _storage("database-url", "URL", "PostgreSQL, in place of SQLite in the data folder.")
    ] = None
    database_url_file: Annotated[Path | None, _storage("database-url-file", "FILE", "Holds that URL.")] = None
    retention_days: Annotated[
        float | None, _storage("retention-days", "DAYS", "Delete a finished case after this long.", min=0.00001)
    ] = None

    def url(self) -> str | None:
        if self.database_url_file is None:
            return self.database_url
        if self.database_url:
            raise CallerError("Give --database-url or --database-url-file, not both.")
        if url := read_text(self.database_url_file).strip():
            return url
        raise CallerError(f"{self.database_url_file} is empty. It should hold the database's URL.")


@dataclass(frozen=True)
class PeerSettings:
    gateway: Annotated[str | None, _peer("gateway", "HOST:PORT", "The gateway.")] = None
    consolidator: Annotated[str | None, _peer("consolidator", "HOST:PORT", "The consolidator.")] = None
    evidence: Annotated[str | None, _peer("evidence", "HOST:PORT", "The evidence service.")] = None
    temporal: Annotated[str | None, _peer("temporal", "HOST:PORT", "A Temporal server, to drive the cases.")] = None

    def targets(self) -> dict[ServiceName, str]:
        """Return the addresses of the dependencies that run elsewhere."""
        return {name: checked_address(f"--{name}", at) for name in DEPENDENCIES if (at := getattr(self, name))}


@dataclass(frozen=True)
class AlertSettings:
    alert_service_labels: Annotated[
        str, _alert("alert-service-labels", "A,B", "The first of these labels that an alert has names its service.")
    ] = ",".join(AlertRules.service_labels)
    alert_scope_labels: Annotated[
        str, _alert("alert-scope-labels", "A,B", "Labels that tell services of one name apart.")
    ] = ",".join(AlertRules.scope_labels)
    alert_join_seconds: Annotated[
        int, _alert("alert-join-seconds", "SECONDS", "How long a case takes its service's further alerts.", min=1)
    ] = AlertRules.join_seconds
    alert_lead_seconds: Annotated[
        int, _alert("alert-lead-seconds", "SECONDS", "How long before an alert its window starts.", min=1, max=86_400)
    ] = AlertRules.lead_seconds
    alert_cases_per_hour: Annotated[
        int, _alert("alert-cases-per-hour", "N", "How many cases one tenant's alerts may start.", min=1)
    ] = AlertRules.cases_per_hour
    alert_policy: Annotated[Path | None, _alert("alert-policy", "FILE", "The policy of those cases.")] = None
    destinations_config: Annotated[
        Path | None,
        _alert("destinations-config", "FILE", "The webhooks, Slack channels and trackers that get outcomes."),
    ] = None

    def rules(self) -> AlertRules:
        from rootward_app.inputs.policy import read_policy  # Most commands start without pydantic.

        return AlertRules(
            service_labels=tuple(self.alert_service_labels.replace(",", " ").split()),
            scope_labels=tuple(self.alert_scope_labels.replace(",", " ").split()),
            join_seconds=self.alert_join_seconds,
            lead_seconds=self.alert_lead_seconds,
            cases_per_hour=self.alert_cases_per_hour,
            policy=read_policy(self.alert_policy),
        )


@dataclass(frozen=True)
class LogSettings:
    log_format: Annotated[
        Literal["text", "json"], _log("log-format", None, "The form of each line.", case_sensitive=False)
    ] = "text"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        _log("log-level", None, "At info, a line for each call.", case_sensitive=False),
    ] = "info"
    otlp_endpoint: Annotated[str | None, _log("otlp-endpoint", "URL", "An OTLP/gRPC collector, for traces.")] = None


@dataclass(frozen=True)
class Settings:
    """All that the services in one process are told."""

    storage: StorageSettings
    roots: Annotated[
        list[Path] | None,
        _source("evidence-root", "DIR", "A folder that cases may read in place. Can be repeated."),
    ] = None
    models: ModelSettings = ModelSettings()
    sources: SourceSettings = SourceSettings()
    listener: ListenerSettings = ListenerSettings()
    peers: PeerSettings = PeerSettings()
    caller: CallerSettings = CallerSettings()
    alerts: AlertSettings = AlertSettings()

    def served_here(self, service: ServiceName | None) -> list[ServiceName]:
        elsewhere = self.peers.targets()
        missing = [f"--{name}" for name in DEPENDENCIES if name not in elsewhere]
        if service is ServiceName.SCHEDULER and missing:
            raise CallerError(f"A lone scheduler must be told where the other services are: give {', '.join(missing)}.")
        return [service] if service else [name for name in ServiceName if name not in elsewhere]

    def evidence_roots(self) -> list[Path]:
        """A server that others can call shares no folder unless it is told to."""
        for root in self.roots or ():
            if "{tenant}" not in str(root) and not root.is_dir():
                raise CallerError(f"The evidence root {root} is not a folder.")
        is_shared = self.listener.access_file or not is_local(self.listener.host)
        return self.roots or ([] if is_shared else [Path.cwd()])
