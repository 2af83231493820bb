"""The line forms that results share. docs/tools.md describes them, and the built-in analyst reads them."""

from collections.abc import Iterable

from evidence_svc.analysis import notation
from evidence_svc.analysis.signs import Sign


def sign_line(sign: Sign) -> str:
    origin = f"inherited from {notation.name(sign.source)}" if sign.source else "own"
    doubt = f"\n  Unproven: {sign.doubt}." if sign.doubt else ""
    return f"- {origin}, {sign.grade}, {sign.kind}: {sign.text}{doubt}"


def within(limit: int, lines: Iterable[str], what: str = "more") -> list[str]:
    """Keep the leading lines that fit into `limit` characters, and say how many did not."""
    offered = list(lines)
    kept: list[str] = []
    for line in offered:
        limit -= len(line) + 1
        if limit < 0:
            return [*kept, f"({len(offered) - len(kept)} {what} not shown)"]
        kept.append(line)
    return kept


def section(title: str, entries: Iterable[object], limit: int) -> list[str]:
    lines = within(limit, (f"- {entry}" for entry in entries))
    return [f"{title}:", *lines] if lines else [f"{title}: none."]
