"""Lays out the calls around the suspect in columns, callers to the left of their callees."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean

from rootward.common.v1.figure_pb2 import Figures
from rootward.words import clipped

MOST_NODES, MOST_NODES_WITH_NEIGHBOURS = 14, 10
NAME_CHARACTERS = 30
CHARACTER_WIDTH, PADDING, NODE_HEIGHT = 7.3, 18, 28
ROW, LANE, GAP, MARGIN = 38, 10, 40, 3

Call = tuple[str, str]
CALLER, CALLEE = 0, 1
# A column holds components, and a lane for each call that passes through it.
Slot = str | Call


@dataclass(frozen=True)
class Node:
    name: str
    label: str
    x: float
    y: float
    width: float
    height: float = NODE_HEIGHT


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
    top = min(middles.values()) - NODE_HEIGHT / 2 - MARGIN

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
            Node(name, _label(name), lefts[at], round(middles[at, name] - top - NODE_HEIGHT / 2), widths[at])
            for name, at in depth.items()
        ],
        [Edge(path(route), suspect in call, depth[call[0]] > depth[call[1]]) for call, route in routes.items()],
        lefts[-1] - GAP + MARGIN,
        round(max(middles.values()) - top + NODE_HEIGHT / 2 + MARGIN),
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
        heights = [ROW if isinstance(slot, str) else LANE for _, slot in column]
        for place, height, end in zip(column, heights, accumulate(heights), strict=True):
            middles[place] = end - height / 2 - sum(heights) / 2
        columns.append([slot for _, slot in column])
    return columns, middles


def _label(name: str) -> str:
    return clipped(name, NAME_CHARACTERS)


def _width(slot: Slot) -> float:
    return round(len(_label(slot)) * CHARACTER_WIDTH + PADDING) if isinstance(slot, str) else 0
