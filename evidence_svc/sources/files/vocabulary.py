"""The names that telemetry systems usually give their columns, and the words that metrics are made of."""

import re
from enum import Enum
from functools import cache, cached_property, lru_cache


class Role(Enum):
    """What a column can be for. Each lists its names, best first, in lower case and without punctuation."""

    TIME = (
        "timeunixnano timestamp time ts datetime unixtimestamp unixtime epoch eventtime logtime date t "
        "timegenerated realtimetimestamp createdat observedtimeunixnano observedtimestamp"
    )
    START = "starttimeunixnano starttime start starttimestamp startts startedat begin begintime starttimemillis"
    END = "endtimeunixnano endtime end endtimestamp endts endedat finishtime finishedat"
    DURATION = "duration elapsed elapsedtime latency dur took responsetime"
    SERVICE = (
        "servicename service component componentname microservice svc app appname application applicationname "
        "workload deployment deploymentname cmdbid entity syslogidentifier"
    )
    POD = "podname pod"
    INSTANCE = "instance serviceinstanceid instanceid instancename replica"
    CONTAINER = "containername container job"
    HOST = "nodename node hostname host machine hostip server"
    CALLER = "caller source src from parent client sourceworkload sourceservice callerservice parentservice consumer"
    CALLEE = (
        "callee target destination dst dest to child server destinationworkload destinationservice targetservice "
        "calleeservice childservice peerservice peer provider dependency dependson"
    )
    METRIC = "metricname metric name kpiname kpi measurement measure series field"
    VALUE = "value metricvalue val sample reading"
    MESSAGE = "message msg log body logmessage line logline text content textpayload raw event"
    LEVEL = "level"
    TRACE = "traceid trace"
    SPAN = "spanid span id"
    PARENT = "parentspanid parentid parentspan parent references pid"
    OPERATION = "operationname operation spanname name op endpoint methodname resource method"
    ERROR = "error iserror haserror failed"
    SUCCESS = "success ok succeeded"
    STATUS = "statuscode status otelstatuscode httpstatuscode httpresponsestatuscode httpstatus grpcstatuscode"

    @cached_property
    def names(self) -> list[str]:
        return self.value.split()


MILLISECONDS_PER_UNIT = {
    **dict.fromkeys(["ns", "nano", "nanos", "nanosecond", "nanoseconds"], 1e-6),
    **dict.fromkeys(["us", "μs", "micro", "micros", "microsecond", "microseconds"], 1e-3),
    **dict.fromkeys(["ms", "milli", "millis", "msec", "millisecond", "milliseconds"], 1.0),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1e3),
}
_UNIT_SUFFIX = re.compile(f"(?:in)?({'|'.join(MILLISECONDS_PER_UNIT)}|utc|local|iso)")
_HAS_UNIT = {Role.TIME, Role.START, Role.END, Role.DURATION}
# Exporters nest or prefix the same names: `resource.service.name`, `k8s_pod_name`, `labels.app`.
_PREFIX = re.compile(
    "^(resource|attributes|attribute|kubernetes|k8s|labels|label|tags|tag|process|localendpoint|fields|context"
    "|metric|span|log|rpc|jsonpayload|source(?=time|message|service|log|kube))"
)
_MEASURED = re.compile(
    r"cpu\w*|mem|memory\w*|rss|heap|gc|disk\w*|io|iops|fs|net|network\w*|tcp|udp|sockets?|load|workload|\w*latency"
    r"|lat|duration|delay|rt|errors?|err|failures?|faults?|success\w*|availability|requests?|req|rps|qps|tps"
    r"|throughput|connections?|threads?|restarts?|response|p\d\d+|[45]xx"
)
_QUALIFIER = re.compile(
    r"\d+|usage|used|use|util|utili[sz]ation|rate|ratio|percent|pct|total|count|sum|avg|average|mean|median|min|max"
    r"|bytes|[kmg]i?b|cores|m|in|out|rx|tx|read|write|receive|received|transmit|sent|free|limit|time|per|value"
    r"|http|grpc|container|process|jvm|active|open|working|set|size|depth|length|lag|waits?|waiting"
    r"|hits?|miss|misses|idle|pending|age|" + "|".join(MILLISECONDS_PER_UNIT)
)


def squeeze(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=4096)
def spellings(name: str) -> list[str]:
    """The name without punctuation, and then without each prefix in turn."""
    found = [squeeze(name)]
    while (shorter := _PREFIX.sub("", found[-1])) not in ("", found[-1]):
        found.append(shorter)
    return found


@cache
def _pattern(role: Role) -> re.Pattern[str]:
    unit = f"(?:{_UNIT_SUFFIX.pattern})?" if role in _HAS_UNIT else ""
    return re.compile(f"({'|'.join(role.names)}){unit}")


@lru_cache(maxsize=16384)
def rank(name: str, role: Role) -> tuple[int, int] | None:
    """How well a column's name fits a role (lower is better), or None when it does not."""
    for prefixes, spelling in enumerate(spellings(name)):
        if prefixes and spelling in ("name", "id"):
            break
        if (usual := _pattern(role).fullmatch(spelling)) is not None:
            return role.names.index(usual[1]), prefixes
    return None


def duration_unit(name: str) -> float | None:
    """Milliseconds per unit, when a duration column's name states its unit."""
    stated = re.search(f"(?:{'|'.join(Role.DURATION.names)}){_UNIT_SUFFIX.pattern}$", squeeze(name))
    return MILLISECONDS_PER_UNIT.get(stated[1]) if stated else None


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_measured(word: str) -> bool:
    return bool(_MEASURED.fullmatch(word.lower()))


def mentions_a_measure(name: str) -> bool:
    return any(map(is_measured, words(name)))


def is_only_a_qualifier(name: str) -> bool:
    return all(map(_QUALIFIER.fullmatch, words(name)))


def is_only_a_measure(name: str) -> bool:
    """True of `cpu_usage` and `p95`, which cannot be components; false of `load-balancer`."""
    return all(is_measured(word) or _QUALIFIER.fullmatch(word) for word in words(name))
