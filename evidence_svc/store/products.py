"""The table of well-known software in products.toml."""

import re
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

_NOTHING = r"(?!)"
# What packages and people add to a name without meaning another thing: `postgresql-15-main`, `mysql-slow`.
_FILLER = r"v?\d[\d.]*|server|main|exporter|metrics|logs?|access|error|slow|general|audit|query|db"


@dataclass(frozen=True)
class Product:
    name: str
    kind: str
    names: str = _NOTHING
    metrics: str = _NOTHING
    drivers: str = _NOTHING
    ports: tuple[int, ...] = ()


PRODUCTS = [
    Product(name, **entry | {"ports": tuple(entry.get("ports", ()))})
    for name, entry in tomllib.loads(files(__package__).joinpath("products.toml").read_text("utf-8")).items()
]


@lru_cache(maxsize=4096)
def product_called(name: str) -> Product | None:
    """Return the product of which this is only a spelling. `redis-cart` says more, and so is none."""
    return next(
        (one for one in PRODUCTS if re.fullmatch(rf"(?i)(?:{one.names})(?:[-_.@](?:{_FILLER}))*(?:@\S+)?", name)), None
    )


@lru_cache(maxsize=4096)
def product_measured_by(metric: str) -> Product | None:
    return next((one for one in PRODUCTS if re.match(rf"(?i)(?:{one.metrics})[_.]", metric)), None)
