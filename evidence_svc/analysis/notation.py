"""How names, numbers and quoted text appear in results, so that data can never pass for a result line."""

import re
from collections.abc import Iterable

from rootward.units import SECONDS as SECONDS
from rootward.units import amount as amount
from rootward.units import number as number

_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_DELIMITERS = str.maketrans({"`": "'", '"': "'", "<": "("})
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


def change(before: float, during: float, unit: str = "") -> str:
    verb = "rose" if during > before else "fell" if during < before else "went"
    return f"{verb} from {amount(before, unit)} to {amount(during, unit)}"


def times(count: float) -> str:
    return "once" if count == 1 else f"{number(count)} times"
