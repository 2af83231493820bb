"""Lays out the calls around the suspect in columns, callers to the left of their callees."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean

from rootward.common.v1.figure_pb2 import Figures

MOST_NODES, MOST_NODES_WITH_NEIGHBOURS = 14, 10
LINE_CHARACTERS, WORD_CHARACTERS, MOST_LINES = 20, 26, 4
CHARACTER_WIDTH, LINE_HEIGHT, PADDING = 7.3, 14, 14
LANE, GAP, MARGIN = 10, 36, 3

Call = tuple[str, str]
CALLER, CALLEE = 0, 1
# A column holds components, and a lane for each call that passes through it.
Slot = str | Call


@dataclass(frozen=True)
class Node:
    name: str
    lines: list[str]
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Edge:
    path: str
    is_lit: bool
    # A call that closes a cycle runs from right to left.
    is_backward: bool


@dataclass(frozen=True)
class Graph:
    suspect: str
    callers: list[str]
    callees: list[str]
    nodes: list[Node]
    edges: list[Edge]
    width: float
    height: float
    calls_left_out: int


def call_graph(figures: Figures, suspect: str) -> Graph | None:
    """Return None if no calls are known. The graph's suspect is empty if it is in none of them."""
    known = list(dict.fromkeys((call.caller, call.callee) for call in figures.calls if call.caller != call.callee))
    if not known:
        return None
    suspect = next((name for call in known for name in call if name.casefold() == suspect.casefold()), "")
    calls = known if len(_names(known)) <= MOST_NODES else _around(known, suspect or known[0][0])
    names = _names(calls)
    depth = _depths(names, calls)
    routes = {call: _route(call, depth) for call in calls}
    columns, middles = _arranged(depth, list(routes.values()))
    widths = [max(_width(slot) for slot in column) for column in columns]
    lefts = list(accumulate((width + GAP for width in widths), initial=float(MARGIN)))
    top = min(middle - _height(slot) / 2 for (_, slot), middle in middles.items()) - MARGIN

    def path(route: list[tuple[int, Slot]]) -> str:
        steps = [f"M{lefts[route[0][0]] + widths[route[0][0]]:.0f} {middles[route[0]] - top:.0f}"]
        for before, after in pairwise(route):
            left, y0, y1 = lefts[after[0]], middles[before] - top, middles[after] - top
            bend = left - GAP * 0.6
            steps.append(
                f"H{left - GAP:.0f}C{bend:.0f} {y0:.0f} {bend:.0f} {y1:.0f} {left - 8:.0f} {y1:.0f}H{left:.0f}"
            )
        return "".join(steps)

    return Graph(
        suspect,
        [caller for caller, callee in known if callee == suspect],
        [callee for caller, callee in known if caller == suspect],
        [
            Node(
                name,
                _lines(name),
                lefts[at],
                round(middles[at, name] - top - _height(name) / 2),
                widths[at],
                _height(name),
            )
            for name, at in depth.items()
        ],
        [Edge(path(route), suspect in call, depth[call[0]] > depth[call[1]]) for call, route in routes.items()],
        lefts[-1] - GAP + MARGIN,
        round(max(middle + _height(slot) / 2 for (_, slot), middle in middles.items()) - top + MARGIN),
        len(known) - len(calls) + figures.calls_left_out,
    )


def _names(calls: list[Call]) -> list[str]:
    return list(dict.fromkeys(name for call in calls for name in call))


def _around(calls: list[Call], suspect: str) -> list[Call]:
    """Keep the calls that lead to the suspect or from it, nearest first. In the room left, each neighbour gets one."""
    shown = {suspect}
    chain = [(suspect, CALLER), (suspect, CALLEE)]
    for name, side in chain:
        for call in calls:
            if call[1 - side] == name and call[side] not in shown and len(shown) < MOST_NODES:
                shown.add(call[side])
                chain.append((call[side], side))
    kept = [call for call in calls if shown.issuperset(call)]
    for name, _ in chain:
        for call in calls:
            if name in call and not shown.issuperset(call) and len(shown) < MOST_NODES_WITH_NEIGHBOURS:
                shown.update(call)
                kept.append(call)
    return kept


def _depths(names: list[str], calls: list[Call]) -> dict[str, int]:
    """Put each component one column past its deepest caller. A cycle is entered where the fewest callers wait."""
    depth: dict[str, int] = {}
    callers = {name: {caller for caller, callee in calls if callee == name} for name in names}
    while waiting := [name for name in names if name not in depth]:
        name = min(waiting, key=lambda each: (len(callers[each] - depth.keys()), callers[each].isdisjoint(depth)))
        depth[name] = max((depth[caller] + 1 for caller in callers[name] if caller in depth), default=0)
        # A callee that was placed first, to enter a cycle, must not share its column.
        while any(name in callers[callee] and at == depth[name] for callee, at in depth.items()):
            depth[name] += 1
    return depth


def _route(call: Call, depth: dict[str, int]) -> list[tuple[int, Slot]]:
    left, right = sorted(call, key=depth.__getitem__)
    lanes: list[tuple[int, Slot]] = [(at, call) for at in range(depth[left] + 1, depth[right])]
    return [(depth[left], left), *lanes, (depth[right], right)]


def _arranged(
    depth: dict[str, int], routes: list[list[tuple[int, Slot]]]
) -> tuple[list[list[Slot]], dict[tuple[int, Slot], float]]:
    """Order each column by the height of what leads into it, which undoes most crossings."""
    leading: dict[tuple[int, Slot], list[tuple[int, Slot]]] = defaultdict(list)
    for route in routes:
        for before, after in pairwise(route):
            leading[after].append(before)
    places = sorted(dict.fromkeys([*((at, name) for name, at in depth.items()), *leading]), key=lambda place: place[0])
    columns, middles = [], dict[tuple[int, Slot], float]()
    for at in range(places[-1][0] + 1):
        column = [place for place in places if place[0] == at]
        wish = {place: fmean([middles[before] for before in leading[place]] or [0]) for place in column}
        column.sort(key=wish.__getitem__)
        heights = [_height(slot) + LANE for _, slot in column]
        for place, height, end in zip(column, heights, accumulate(heights), strict=True):
            middles[place] = end - height / 2 - sum(heights) / 2
        columns.append([slot for _, slot in column])
    return columns, middles


def _lines(name: str) -> list[str]:
    """Wrap a name between its words. Long names differ at either end, so only the middle is ever left out."""
    lines = [""]
    for word in re.findall(rf"[A-Z]{{0,6}}[^\W_A-Z]{{0,{WORD_CHARACTERS}}}[\W_]{{0,2}}", name):
        if lines[-1] and word and len(lines[-1] + word) > LINE_CHARACTERS:
            lines.append("")
        lines[-1] += word
    return lines if len(lines) <= MOST_LINES + 1 else [*lines[: MOST_LINES // 2], "…", *lines[-MOST_LINES // 2 :]]


def _width(slot: Slot) -> float:
    return round(max(map(len, _lines(slot))) * CHARACTER_WIDTH + PADDING) if isinstance(slot, str) else 0


def _height(slot: Slot) -> float:
    return len(_lines(slot)) * LINE_HEIGHT + PADDING if isinstance(slot, str) else 0
