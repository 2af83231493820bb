"""The line forms that results share."""

from collections.abc import Iterable

from evidence_svc.analysis import notation
from evidence_svc.analysis.observation import Observation


def within(limit: int, lines: Iterable[str], what: str = "more") -> list[str]:
    """Keep the leading lines that fit into `limit` characters, and say how many did not."""
    offered = list(lines)
    kept: list[str] = []
    for line in offered:
        limit -= len(line) + 1
        if limit < 0 and kept:
            return [*kept, f"({len(offered) - len(kept)} {what} not shown)"]
        kept.append(line)
    return kept


def section(title: str, entries: Iterable[object], limit: int) -> list[str]:
    lines = within(limit, dict.fromkeys(f"- {entry}" for entry in entries))
    return [f"{title}:", *lines] if lines else [f"{title}: none."]


def with_component(observation: Observation) -> str:
    name = notation.name(observation.component)
    return observation.text if name in observation.text else f"{name}: {observation.text}"


def distinct(observations: Iterable[Observation]) -> list[Observation]:
    """One failure shows in a log, in a call's span and in a request's. Keep the first of those that say the same."""
    kept: dict[object, Observation] = {}
    for one in observations:
        kept.setdefault((one.component, one.kind, one.harm, one.mechanism), one)
    return list(kept.values())
