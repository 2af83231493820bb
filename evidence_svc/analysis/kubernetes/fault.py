"""A fault as the checks report it, and the words that they share."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from evidence_svc.analysis import notation

SURE = 0.95  # the system says so itself, or two settings contradict each other and something fails for it
CONVINCING = 0.85  # short of sure, so that a dependency which is down and named in the log goes first
LIKELY = 0.7  # the step that fails is known, but something else may be behind it
VAGUE = 0.4  # something is wrong, with nothing to say why or that anybody suffers
ODD = 0.1  # worth a look, and hurts nobody now


@dataclass(frozen=True)
class Fault:
    name: str  # of the mechanism; empty if it is not known
    claim: str
    text: str
    remedy: str = ""
    size: float = SURE
    owner: str = ""  # the node, namespace or other workload whose fault it is, if not the one that suffers
    suffering: str = ""  # then, what becomes of that one
    comparison: str = ""


def kubectl(*words: str) -> str:
    return f"`{shlex.join(['kubectl', *words])}`"


def said(message: str, limit: int = 200) -> str:
    """Quote a message. Errors are wrapped from the outside in, so a long one keeps its end."""
    line = notation.plain(message, 10_000)
    return f'"{line}"' if len(line) <= limit else f'"{line[: limit // 4]}…{line[-3 * limit // 4 :]}"'


def listed(items: Iterable[object], limit: int = 3) -> str:
    return notation.some(list(dict.fromkeys(map(str, items))), limit)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
