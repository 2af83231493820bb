"""How names, numbers and quoted text appear in results, so that data can never pass for a result line."""

import re
from collections.abc import Iterable

_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_DELIMITERS = str.maketrans({"`": "'", '"': "'", "<": "("})
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_BYTES = ("B", "kB", "MB", "GB", "TB")
NAME_LIMIT = 200


def plain(text: str, limit: int = 80) -> str:
    """Return text on one line, without the delimiters that results use, cut to `limit` characters."""
    line = _UNSAFE.sub(" ", text).strip().translate(_DELIMITERS)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def name(component: str) -> str:
    return f"`{plain(component, NAME_LIMIT)}`"


def names(components: Iterable[str], limit: int = 6) -> str:
    return some([name(component) for component in components], limit)


def some(items: list[str], limit: int) -> str:
    """Saying that one item is left out takes about as much room as naming it."""
    if len(items) <= limit + 1:
        return ", ".join(items)
    return f"{', '.join(items[:limit])} and {len(items) - limit} more"


def quoted(text: str, limit: int = 110) -> str:
    return f'"{plain(text, limit)}"'


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"


def amount(value: float, unit: str = "") -> str:
    """Write a value as people say it: 41 MB, 65%, 120 ms."""
    if unit in SECONDS:
        seconds = value * SECONDS[unit]
        return f"{number(seconds)} s" if abs(seconds) >= 1 else f"{number(seconds * 1e3)} ms"
    if unit == "bytes":
        power = max((power for power in range(len(_BYTES)) if abs(value) >= 1000**power), default=0)
        return f"{number(value / 1000**power)} {_BYTES[power]}"
    if unit in ("percent", "ratio"):
        return f"{number(value * (100 if unit == 'ratio' else 1))}%"
    return f"{number(value)} {unit}".rstrip()


def change(before: float, during: float, unit: str = "") -> str:
    verb = "rose" if during > before else "fell" if during < before else "went"
    return f"{verb} from {amount(before, unit)} to {amount(during, unit)}"


def times(count: float) -> str:
    return "once" if count == 1 else f"{number(count)} times"
