"""Numbers and their units, written alike in results and on charts."""

from decimal import Decimal

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_BYTES = ("B", "kB", "MB", "GB", "TB")


def number(value: float, digits: int = 3) -> str:
    if 999.5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{Decimal(f'{value:.{digits}g}'):f}" if 1e-9 <= abs(value) < 1 else f"{value:.{digits}g}"


def amount(value: float, unit: str = "", digits: int = 3) -> str:
    """Write a value as people say it: 41 MB, 65%, 120 ms."""
    if unit in SECONDS:
        seconds = value * SECONDS[unit]
        return f"{number(seconds, digits)} s" if abs(seconds) >= 1 else f"{number(seconds * 1e3, digits)} ms"
    if unit == "bytes":
        power = max((power for power in range(len(_BYTES)) if abs(value) >= 1000**power), default=0)
        return f"{number(value / 1000**power, digits)} {_BYTES[power]}"
    if unit in ("percent", "ratio"):
        return f"{number(value * (100 if unit == 'ratio' else 1), digits)}%"
    return f"{number(value, digits)} {unit}".rstrip()
