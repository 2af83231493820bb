"""What a metric means, settled once for files and live sources: by a hint, else by metric_meanings.toml."""

import re
import tomllib
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatch
from functools import lru_cache
from importlib.resources import files

from evidence_svc.store.metric_hints import MetricHint


class Quantity(StrEnum):
    UP = "up"
    SUCCESS = "success"
    ERRORS = "errors"
    LATENCY = "latency"
    CPU = "cpu"
    MEMORY = "memory"
    DISK = "disk"
    SATURATION = "saturation"
    PACKET_LOSS = "packet loss"
    TRAFFIC = "traffic"
    SETTING = "setting"
    START_TIME = "start time"
    OTHER = "other"
    IGNORE = "ignore"


RESOURCES = (Quantity.CPU, Quantity.MEMORY, Quantity.DISK, Quantity.SATURATION)


@dataclass(frozen=True)
class Meaning:
    quantity: Quantity
    bad: str = "up"
    mechanism: str = ""  # where it says more than the quantity does
    unit: str = ""
    type: str = ""  # "counter" or "gauge"; if empty, the values decide


_TABLE = tomllib.loads(files(__package__).joinpath("metric_meanings.toml").read_text("utf-8"))
_MEANINGS = [
    (re.compile(entry.pop("words")), Meaning(**entry | {"quantity": Quantity(entry["quantity"])}))
    for entry in _TABLE["meaning"]
]
LIMITS: dict[str, list[str]] = _TABLE["limits"]
_UNITS = {
    "percent": "%|percent|pct|percentage",
    "ratio": "ratio|utilization",
    "bytes": "bytes",
    "ns": "ns|nanoseconds",
    "us": "us|usec|microseconds",
    "ms": "ms|msec|millis|milliseconds",
    "s": r"seconds|(?<!per )(s|sec)$",
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%")
_LABEL = re.compile(r"([\w.]+)=(.*?)(?=,[\w.]+=|$)")


@lru_cache(maxsize=16384)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(text))


@lru_cache(maxsize=16384)
def meaning_of(name: str, hints: tuple[MetricHint, ...] = ()) -> Meaning:
    """`name` is without labels."""
    phrase = " ".join(words_of(name))
    meaning = next((meaning for words, meaning in _MEANINGS if words.search(phrase)), Meaning(Quantity.OTHER))
    unit = next((unit for unit, words in _UNITS.items() if re.search(rf"(?:^| )(?:{words})(?: |$)", phrase)), "")
    if meaning.quantity is Quantity.CPU:  # Seconds of CPU, each second, are cores; so is a load average.
        unit = "cores" if unit == "s" or "cores" in phrase else "tasks" if "load" in phrase and not unit else unit
    hint = next((hint for hint in hints if fnmatch(name.lower(), hint.match)), MetricHint(match="*"))
    if hint.quantity:
        meaning = Meaning(Quantity(hint.quantity), "down" if hint.quantity in ("success", "up") else "up")
    return replace(meaning, bad=hint.bad or meaning.bad, unit=hint.unit or unit, type=hint.type)


def name_and_labels(metric: str) -> tuple[str, dict[str, str]]:
    """The tables write a series as Prometheus does: `name{label=value}`."""
    name, _, labels = metric.partition("{")
    return name, dict(_LABEL.findall(labels.removesuffix("}")))


def describes_host(name: str) -> bool:
    return words_of(name)[:1] in (("node",), ("host",))


def describes_outgoing_calls(name: str) -> bool:
    outgoing = {"client", "upstream", "outbound", "outgoing", "egress", "backend", "dependency", "external"}
    return not outgoing.isdisjoint(words_of(name))
