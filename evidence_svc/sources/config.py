"""The live sources that the operator configured. Nothing else is ever contacted."""

import re
from base64 import b64encode
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, model_validator

from evidence_svc.sources.files.logs.formats import OperatorsFormat, Role
from evidence_svc.sources.kubernetes.settings import KubernetesConfig
from evidence_svc.sources.tenancy import PLACEHOLDER, is_plain_name
from rootward.runtime.config_files import CaFile, HeaderName, Section, Url, fits_a_header, read_toml, secret_in


def _without_fragment(url: str) -> str:
    if "#" in url:
        raise ValueError("give a URL such as http://localhost:9090, with no #")
    return url


def _checked_variable(name: str) -> str:
    secret_in(name)
    return name


def _secret(variable: str | None) -> str:
    return secret_in(variable) if variable else ""


BaseUrl = Annotated[Url, AfterValidator(_without_fragment)]
Variable = Annotated[str, AfterValidator(_checked_variable)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,23}$")]
Label = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
FieldName = Annotated[str, Field(pattern=r"^[\w@][\w@./-]*$")]
_MATCHER = r'\s*([\w@./-]+)\s*=\s*"([^"]*)"\s*,?'
# OpenSearch's own indices, and those in which it keeps traces.
_LOG_INDICES = "*,-.*,-security-auditlog-*,-top_queries-*,-*jaeger-*,-otel-v1-apm-*"
Selector = Annotated[str, Field(pattern=r"^(\{.*\})?$")]
Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=3600)]


class ServerConfig(Section):
    """What every kind of live source has."""

    name: Name
    url: BaseUrl | None = None
    tenants: list[str] | None = None
    token_env: Variable | None = None
    username: str | None = None
    password_env: Variable | None = None
    headers: dict[HeaderName, str] = {}
    headers_env: dict[HeaderName, Variable] = {}
    ca_file: CaFile | None = None
    timeout_seconds: Seconds = 15

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if self.token_env and self._login:
            raise ValueError("give token_env or a username, not both")
        if self.password_env and not self.username:
            raise ValueError("password_env needs a username")
        if not all(map(fits_a_header, self.headers_for("default").values())):
            raise ValueError("a token or a header's value must be one line of ASCII")
        return self

    def serves(self, tenant: str) -> bool:
        # `a|b` in a tenant header would read the data of both.
        names_tenant = any(PLACEHOLDER in value for value in self.headers.values())
        return (self.tenants is None or tenant in self.tenants) and (is_plain_name(tenant) or not names_tenant)

    @property
    def address(self) -> str:
        """The URL without a user and password."""
        parts = urlsplit(self.url or "")
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def headers_for(self, tenant: str) -> dict[str, str]:
        headers = {name: value.replace(PLACEHOLDER, tenant) for name, value in self.headers.items()}
        headers |= {name: _secret(variable) for name, variable in self.headers_env.items()}
        if self.token_env:
            headers["Authorization"] = f"Bearer {_secret(self.token_env)}"
        elif self._login:
            headers["Authorization"] = f"Basic {self._login}"
        return headers

    def secrets(self) -> list[str]:
        return [self._login, self._password, *map(_secret, (self.token_env, *self.headers_env.values()))]

    @property
    def _password(self) -> str:
        return _secret(self.password_env) or unquote(urlsplit(self.url or "").password or "")

    @property
    def _login(self) -> str:
        username = self.username or unquote(urlsplit(self.url or "").username or "")
        return b64encode(f"{username}:{self._password}".encode()).decode() if username else ""


class StoreConfig(ServerConfig):
    """A store of telemetry, from which the incident's period is pulled."""

    url: BaseUrl
    selector: Selector = ""
    component_labels: list[Label] = []
    pull_seconds: Seconds = 45
    settle_seconds: Annotated[float, Field(ge=0, le=86400)] = 60
    max_response_bytes: Count = 32_000_000


class PrometheusConfig(StoreConfig):
    name: Name = "prometheus"
    max_metrics: Count = 200
    max_series: Count = 5000


class LokiConfig(StoreConfig):
    name: Name = "loki"
    max_lines: Count = 100_000
    page_lines: Count = 5000


class DocumentStoreConfig(StoreConfig):
    """A store whose fields may have dots, and which is narrowed only by equal values."""

    component_labels: list[FieldName] = []

    @property
    def matchers(self) -> dict[str, str]:
        return dict(re.findall(_MATCHER, self.selector))

    @model_validator(mode="after")
    def _has_only_equalities(self) -> Self:
        if re.sub(_MATCHER, "", self.selector).strip("{ }"):
            raise ValueError('its selector can only have equal values, as in {namespace="shop"}')
        return self


class JaegerConfig(DocumentStoreConfig):
    name: Name = "jaeger"
    services: list[str] = []
    max_traces: Count = 20_000
    page_traces: Count = 500


class OpenSearchConfig(DocumentStoreConfig):
    name: Name = "opensearch"
    index: Annotated[str, Field(pattern=r"^[\w*.][\w*.,:+-]*$")] = _LOG_INDICES
    time_field: FieldName | None = None
    max_lines: Count = 100_000
    page_lines: Count = 5000

    @model_validator(mode="before")
    @classmethod
    def _takes_an_index_from_the_url(cls, given: Any) -> Any:
        """`http://localhost:9200/logs-*`, for a flag. Without a star it may be the path of a proxy."""
        base, _, last = str(given.get("url", "") if isinstance(given, dict) else "").rstrip("/").rpartition("/")
        return {"index": last} | given | {"url": base} if "*" in last and "@" not in last else given


class McpConfig(ServerConfig):
    command: list[str] = []
    environment: dict[str, str] = {}
    secrets_env: list[Variable] = []
    allow: Annotated[list[Annotated[str, Field(pattern=r"^[\w./-]+$")]], Field(min_length=1)]
    ignore_hints: bool = False
    timeout_seconds: Seconds = 30

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self

    def process_environment(self) -> dict[str, str]:
        return self.environment | {name: _secret(name) for name in self.secrets_env}

    def secrets(self) -> list[str]:
        return [*super().secrets(), *map(_secret, self.secrets_env)]


class SourcesConfig(Section):
    prometheus: list[PrometheusConfig] = []
    loki: list[LokiConfig] = []
    jaeger: list[JaegerConfig] = []
    opensearch: list[OpenSearchConfig] = []
    mcp: list[McpConfig] = []
    kubernetes: list[KubernetesConfig] = []
    log_formats: list[OperatorsFormat] = []
    log_fields: dict[Role, list[str]] = {}

    @property
    def stores(self) -> list[StoreConfig]:
        return [each for _, of_a_kind in self for each in of_a_kind if isinstance(each, StoreConfig)]

    @property
    def servers(self) -> list[ServerConfig]:
        return [*self.stores, *self.mcp]

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        name, uses = Counter(["files", "git", *(server.name for server in self.servers)]).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"two sources are called {name}; give each a name of its own")
        return self


def load_config(
    path: Path | None,
    prometheus: str | None,
    loki: str | None,
    jaeger: str | None = None,
    opensearch: str | None = None,
    kubeconfig: Path | None = None,
) -> SourcesConfig:
    """Each URL adds a source with default settings to those of the file."""
    tables = read_toml(path, "the sources file") if path else {}
    urls = {"prometheus": prometheus, "loki": loki, "jaeger": jaeger, "opensearch": opensearch}
    for kind, place in (urls | {"kubernetes": kubeconfig}).items():
        if isinstance(tables.get(kind), dict):
            tables[kind] = [tables[kind]]
        if place and isinstance(tables.setdefault(kind, []), list):
            tables[kind].append({"url" if kind in urls else "kubeconfig": place})
    where = f" in {path}" if path else ""
    return SourcesConfig.checked(tables, f"The live sources{where} are wrongly set.")
