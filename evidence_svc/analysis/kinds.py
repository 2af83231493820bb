"""What a metric measures, judged by the ordinary words in its name."""

import re
from enum import StrEnum
from functools import lru_cache


class Measure(StrEnum):
    SUCCESS = "success"
    ERRORS = "errors"
    PACKET_LOSS = "packet loss"
    LATENCY = "latency"
    CPU = "cpu"
    MEMORY = "memory"
    SATURATION = "saturation"
    TRAFFIC = "traffic"
    OTHER = "other"


# The first match wins: "request errors" are errors and "pool wait seconds" are saturation.
_WORDS = {
    Measure.PACKET_LOSS: r"retr?ans\w*|packets? (loss|lost|drop\w*)",
    Measure.SUCCESS: r"success\w*|availability|healthy|^up$",
    Measure.ERRORS: r"err|errors?|fail\w*|faults?|5 ?xx|timeouts?|exceptions?|rejected|refused|dropped",
    Measure.CPU: r"cpu|throttl\w*|load ?(1|5|15|avg|average)",
    Measure.MEMORY: r"mem|memory|heap|rss|swap|gc|oom",
    Measure.SATURATION: r"pool|queued?|backlog|lag|conn(ection)?s?|threads?|goroutines|wait\w*|disk|restarts?|locks?",
    Measure.LATENCY: r"latenc\w*|duration|delay|elapsed|resp(onse)? time|rtt?|p ?(50|75|90|95|99)",
    Measure.TRAFFIC: r"req|requests?|[rqt]ps|ops|workload|throughput|calls|invocations|hits",
}
_PATTERNS = {measure: re.compile(rf"\b({words})\b") for measure, words in _WORDS.items()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%")


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(text))


@lru_cache(maxsize=4096)
def measure_of(metric: str) -> Measure:
    phrase = " ".join(words_of(metric))
    return next((measure for measure, words in _PATTERNS.items() if words.search(phrase)), Measure.OTHER)


def is_percentage(metric: str) -> bool:
    return not {"%", "percent", "pct"}.isdisjoint(words_of(metric))


def is_counter(metric: str) -> bool:
    return words_of(metric)[-1:] in (("total",), ("count",), ("sum",))


def is_rate(metric: str) -> bool:
    rates = {"rate", "per", "s", "sec", "second", "rps", "qps", "tps", "ops", "throughput"}
    return not rates.isdisjoint(words_of(metric))


def describes_host(metric: str) -> bool:
    return words_of(metric)[:1] in (("node",), ("host",))


def describes_outgoing_calls(metric: str) -> bool:
    return not {"client", "upstream", "outbound", "outgoing", "egress"}.isdisjoint(words_of(metric))


def is_vantage_point(component: str) -> bool:
    """A node such as `billing_client` is somebody's view of calls to a service, not a thing that can break."""
    words = words_of(component)
    return len(words) > 1 and words[-1] in ("client", "remote")
