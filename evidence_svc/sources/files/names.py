"""Says which component a row belongs to, from its service, pod, container or host, or else its file's name."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from evidence_svc.sources.files.database import Database, json_pointer
from evidence_svc.sources.files.records import json_object
from evidence_svc.sources.files.table import Column, StagedTable, mostly
from evidence_svc.sources.files.vocabulary import Role, rank, squeeze
from rootward.workloads import DEPLOYMENT_POD, service_of_pod

_EXTENSIONS = re.compile(
    r"(\.(csv|tsv|txt|log|json|jsonl|ndjson|parquet|prom|xlsx|zip|tar|tgz))?(\.(gz|bz2|xz))?$", re.IGNORECASE
)
# What follows the subject in `nginx/access.log.1`, `apache/error_log`, `web-2024-03-05.log` and the kubelet's
# `POD_NAMESPACE_CONTAINER-ID.log`.
_LOG_ENDING = re.compile(
    r"((^|[/_.-])(access|error|stdout|stderr)|/\d+|_[^_/]+_[^_/]+-[0-9a-f]{64})?([/_.-]20\d\d-?\d\d-?\d\d[\d_.T-]*)?"
    r"(\.log|\.err|\.out|_log)([.-][\d-]+)?(\.(gz|bz2|xz))?$",
    re.IGNORECASE,
)
_GRAFANA_EXPORT = re.compile(r"([^/]+?)-data(-as-[a-z]+)?-\d{4}-\d\d-\d\d[ _][^/]*$")
_KIND_WORD = re.compile(
    r"^(metrics?|logs?|traces?|spans?|data)([_.-]((pod|node|host)[_-](?=\D|\d+\.))?|$)|[_.-](metrics?|logs?|traces?|spans?)$",
    re.IGNORECASE,
)
_LABELS = re.compile("labels|tags|resource|attributes|resourceattributes")
PLACE_IN_A_PROGRAM = re.compile(r".*\.\w+:\d+|.*\.(go|py|rb|rs|js|ts|java|cs|c|cc|cpp|php)|stdout|stderr")
_NAMING_ROLES = (Role.SERVICE, Role.POD, Role.INSTANCE, Role.CONTAINER, Role.HOST)
# The kubelet's two layouts: NAMESPACE_POD_UID/CONTAINER/0.log and POD_NAMESPACE_CONTAINER-ID.log.
_POD_IN_A_PATH = re.compile(
    r"(?:^|/)(?:[^/_]+_([^/_]+)_[0-9a-f-]{32,36}/[^/]+/\d+\.log|([^/_]+)_[^/_]+_[^/_]+-[0-9a-f]{64}\.log)"
)
# Words that say what a file holds, or where or when it was saved, but not whose it is.
_GENERIC = re.compile(
    r"logs?|logfile|metrics?|traces?|spans?|data|events?|entries|lines|hits|messages|syslog|journal(ctl|d)?|json|csv|txt"
    r"|all|combined|merged|full|raw|latest|current|old|new|before|after|baseline|during|copy|of|from|to|my|the|final"
    r"|out|output|err|errors?|stdout|stderr|console|debug|info|access|slow|general|default|file|sheet|book|table"
    r"|apps?|application|server|services?|main|system|program|python|java|node|ruby|dotnet|bash|sh|unknown|localhost"
    r"|prod|production|staging|stage|dev|development|test|incident|case|support|bundle|archive|backup|var|opt|srv|tmp"
    r"|docker|compose|containers?|pods?|kubectl|k8s|kubernetes|cluster|aws|gcp|azure|cloud|v|t|z|[0-9a-f]{8,}"
)
_DOWNLOAD = re.compile(
    r"(^|[\W_])(exports?|exported|results?|insights|downloads?|downloaded|extract|untitled|explore|discover|dump"
    r"|query[\W_]data|cloudwatch|datadog|splunk)([\W_]|$)(?!(service|svc|api|worker|server)$)|\s",
    re.IGNORECASE,
)


def is_generic(name: str) -> bool:
    """True of `app`, `logs (2)` and `insights-results`, which no component is known by."""
    parts = re.findall(r"\b[0-9a-f]{8,}\b|k8s|[^\W\d_]+", name.casefold())
    is_address = re.fullmatch(r"\d{1,3}(\.\d{1,3}){3}(:\d+)?", name)
    return (not is_address and all(map(_GENERIC.fullmatch, parts))) or bool(_DOWNLOAD.search(name))


def pod_of_file(file: str) -> str | None:
    found = _POD_IN_A_PATH.search(file)
    return found[1] or found[2] if found else None


def component_and_instance(name: str) -> tuple[str, str | None]:
    """For a name that may or may not be a pod's. `worker-1` could be a host, so it stays whole."""
    name = unicodedata.normalize("NFKC", name).rstrip(".") or name
    pod = DEPLOYMENT_POD.fullmatch(name)
    return (pod[1], name) if pod else (name, None)


def subject_of_file(file: str) -> str:
    """`cart` for `cart_metrics.csv` and for `cart/metrics.csv`."""
    if title := panel_title(file):
        return title
    stem = _LOG_ENDING.sub("", file) if _LOG_ENDING.search(file) else _EXTENSIONS.sub("", file, count=1)
    parts = PurePosixPath(stem).parts or PurePosixPath(_EXTENSIONS.sub("", file, count=1)).parts or (file,)
    subjects = (_KIND_WORD.sub("", part.rpartition("=")[2]) for part in reversed(parts))
    return next(filter(None, subjects), parts[-1])


def panel_title(file: str) -> str | None:
    """Grafana names an export after its panel."""
    export = _GRAFANA_EXPORT.search(file)
    return export[1].strip() if export else None


def says_nothing(subject: str) -> bool:
    """True of a file's name such as `metrics`."""
    return not _KIND_WORD.sub("", subject)


@dataclass(frozen=True)
class Owner:
    component: str | None
    instance: str | None
    host: str | None


def owner(*cells: str | None) -> Owner:
    """Take one cell for each of the naming roles."""
    service, pod, instance, container, host = cells
    if service:
        component, named_pod = component_and_instance(service)
        return Owner(component, pod or instance or named_pod, host)
    if pod:
        return Owner(service_of_pod(pod), pod, host)
    if name := container or instance:
        component, named_pod = component_and_instance(name)
        return Owner(component, named_pod or (instance if container else None), host)
    return Owner(*component_and_instance(host), None) if host else Owner(None, None, None)


def naming_columns(table: StagedTable) -> list[Column | None]:
    service, *others = (table.find_label(role) for role in _NAMING_ROLES)
    if not service and not any(others) and not table.find(Role.CALLEE):
        # With no target beside it, `source` says where a row is from, unless it is the line of code that logged it.
        service = next((c for c in [table.find_label(Role.CALLER)] if c and not _holds_places(c)), None)
    return [service, *others]


def _holds_places(column: Column) -> bool:
    return mostly(map(PLACE_IN_A_PROGRAM.fullmatch, column.samples))


def with_names_from_labels(database: Database, table: StagedTable) -> StagedTable:
    """Grafana and log stores put all of a row's labels in one cell of JSON. Those that name it become columns."""
    if any(naming_columns(table)):
        return table
    columns, added = list(table.columns), []
    for column in table.columns:
        if _LABELS.fullmatch(squeeze(column.name)):
            labels = [value for sample in column.samples if (value := json_object(sample))]
            for key in sorted({key for value in labels for key in value}):
                if any(rank(key, role) for role in _NAMING_ROLES):
                    samples = tuple(str(value[key]) for value in labels if key in value)
                    columns.append(Column(f"c{len(columns)}", (key,), samples))
                    added.append(f"try({column.sql} ->> {json_pointer([key])}) AS {columns[-1].sql}")
    if not added:
        return table
    database.run(f"CREATE OR REPLACE TEMP TABLE {table.sql} AS SELECT *, {', '.join(added)} FROM {table.sql}")
    return replace(table, columns=columns)


def placed_names(table: StagedTable) -> list[Column | None]:
    """The naming columns whose cells end up as the component, the instance or the host."""
    service, pod, instance, container, host = naming_columns(table)
    return [service, pod or instance, None if service or pod else container, host]


def join_owners(database: Database, table: StagedTable) -> str:
    """A join that adds `component`, `instance` and `host` to the table. Each distinct name is worked out once."""
    columns = naming_columns(table)
    keys = ["file", *(column.sql for column in columns if column)]
    owners = []
    for file, *cells in database.run(f"SELECT DISTINCT {', '.join(keys)} FROM {table.sql}"):
        given = iter(cells)
        found = owner(*((next(given) or "").strip() or None if column else None for column in columns))
        component, instance = found.component, found.instance
        if component is None:
            component, instance = ("unknown", None) if any(columns) else component_and_instance(subject_of_file(file))
            if is_generic(component):
                database.guesses[component][file] = "the file's name"
        owners.append((file, *cells, component, instance, found.host))
    if not any(columns):
        database.note(table.files, "no column names the component, so the file's name does")
    database.fill("owners", [*(f"key_{key}" for key in keys), "component", "instance", "host"], owners)
    database.run("INSERT INTO placement SELECT DISTINCT component, instance, host FROM owners WHERE host <> component")
    return f"JOIN owners ON {' AND '.join(f'{key} IS NOT DISTINCT FROM key_{key}' for key in keys)}"
