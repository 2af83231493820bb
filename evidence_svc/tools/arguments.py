"""The component argument that most tools take, and how a name is resolved."""

from collections.abc import Iterable
from difflib import get_close_matches

from evidence_svc.analysis import notation
from evidence_svc.analysis.constants import FAINT
from evidence_svc.analysis.observation import Observation
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.tool import Arguments, QueryFailedError


class OneComponent(Arguments):
    component: str


class AnyComponent(Arguments):
    component: str | None = None


def resolve(telemetry: Telemetry, asked: str) -> str:
    """Return the component meant, whatever its letter case and whether or not it is written as results show it."""
    places = telemetry.memo(system_map)
    if asked in places.kinds:
        return asked
    spellings = places.directory.listeners | places.directory.spellings | {name: name for name in places.kinds}
    by_key = {_key(spelling): name for spelling, name in spellings.items()}
    key = _key(asked.strip().strip("`"))
    if key in by_key:
        return by_key[key]
    containing = [known for known in by_key if key and (key in known or known in key)]
    nearest = dict.fromkeys(containing + get_close_matches(key, by_key, n=3, cutoff=0))
    advice = f" Nearest: {notation.names(by_key[known] for known in list(nearest)[:4])}." if nearest else ""
    raise QueryFailedError(f"There is no component {notation.name(asked)}.{advice}")


def resolve_if_given(telemetry: Telemetry, asked: str | None) -> str | None:
    return resolve(telemetry, asked) if asked else None


def about(component: str | None, observations: Iterable[Observation]) -> list[Observation]:
    """Keep those that are seen at the component or point at it, the largest first."""
    kept = (
        one for one in observations if one.size >= FAINT and component in (None, one.component, one.points_at or "")
    )
    return sorted(kept, key=lambda one: -one.size)


def _key(component: str) -> str:
    return notation.plain(component, notation.NAME_LIMIT).casefold()
