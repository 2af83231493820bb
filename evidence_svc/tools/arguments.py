"""The component argument that most tools take, and how a name is resolved."""

from difflib import get_close_matches

from evidence_svc.analysis import notation
from evidence_svc.analysis.topology import topology
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.tool import Arguments, QueryFailedError


class OneComponent(Arguments):
    component: str


class AnyComponent(Arguments):
    component: str | None = None


def resolve(telemetry: Telemetry, asked: str) -> str:
    """Return the component meant, whatever its letter case and whether or not it is written as results show it."""
    components = telemetry.memo(topology).components
    if asked in components:
        return asked
    by_key = {_key(component): component for component in components}
    key = _key(asked.strip().strip("`"))
    if key in by_key:
        return by_key[key]
    containing = [known for known in by_key if key and (key in known or known in key)]
    nearest = dict.fromkeys(containing + get_close_matches(key, by_key, n=3, cutoff=0))
    advice = f" Nearest: {notation.names(by_key[known] for known in list(nearest)[:4])}." if nearest else ""
    raise QueryFailedError(f"There is no component {notation.name(asked)}.{advice}")


def resolve_if_given(telemetry: Telemetry, asked: str | None) -> str | None:
    return resolve(telemetry, asked) if asked else None


def _key(component: str) -> str:
    return notation.plain(component, notation.NAME_LIMIT).casefold()
