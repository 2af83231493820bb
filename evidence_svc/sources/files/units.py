"""The units that Grafana writes beside formatted values. It picks a scale for each value: `950 ms`, then `1.2 s`."""

import re

_SECONDS = {
    "ns": 1e-9,
    "µs": 1e-6,
    "μs": 1e-6,
    "us": 1e-6,
    "ms": 1e-3,
    "s": 1,
    "min": 60,
    "mins": 60,
    "hour": 3600,
    "hours": 3600,
}
_DECIMAL = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_COUNTED = ("B", "B/s", "b/s", "req/s", "ops/s", "io/s", "p/s", "c/s", "rd/s", "wr/s")

# By how much to multiply a value to have it in seconds, bytes or ones.
FACTORS: dict[str, float] = {
    **_SECONDS,
    **{prefix + unit: factor for prefix, factor in (_DECIMAL | _BINARY).items() for unit in _COUNTED},
    "K": 1e3,
    "Mil": 1e6,
    "Bil": 1e9,
}
WITH_UNIT = r"^\s*(.*\d)\s?([A-Za-zµμ][A-Za-z/ ]*?)\s*$"
_WITH_UNIT = re.compile(WITH_UNIT)


def split_unit(cell: str) -> tuple[str, str]:
    """The number and the unit, which is empty when the cell ends in none that is known."""
    parts = _WITH_UNIT.match(cell[:60])
    unit = parts[2].replace(" ", "") if parts else ""
    return (parts[1], unit) if parts and unit in FACTORS else (cell, "")
