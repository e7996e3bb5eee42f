"""The line that each arrow takes: the plainest one that passes through no box."""

from collections.abc import Iterator

import numpy as np

from propersem.output.diagram.geometry import (
    DOWN,
    LEFT,
    RIGHT,
    UP,
    Node,
    along,
    bezier,
    corners,
    crossings,
    length,
)
from propersem.output.diagram.graph import Arrow
from propersem.output.diagram.sheet import Sheet

_CLEARANCE = 2.5  # under half the least gap between shapes, so a way through always exists
_INK_COST = 20  # points of detour that are worth avoiding one point of another line
_BENDS = (0.08, 0.14, 0.22, 0.32, 0.45)

Controls = list[complex]


def route(sheet: Sheet, arrow: Arrow, *, paired: bool) -> np.ndarray:
    """Return points from tail to head. A `paired` arrow bends, as a path joins the same shapes."""
    tail, head = sheet.nodes[arrow.tail], sheet.nodes[arrow.head]
    others = (sheet.centres != tail.centre) & (sheet.centres != head.centre)
    centres, halves = sheet.centres[others], sheet.halves[others]
    at_left = tail.centre.real < sheet.centres.real.min() + 1
    for choices in _choices(tail, head, arrow.op, paired, at_left):
        lines = bezier(choices)
        outside = _stay_outside(lines, tail) & _stay_outside(lines, head)
        lines = lines[outside & _are_clear(lines, centres, halves)]
        if len(lines):
            return min(lines, key=lambda line: length(line) + _INK_COST * sheet.ink_along(line))
    return _detour(tail, head, centres, halves)


def _choices(
    tail: Node, head: Node, op: str, paired: bool, at_left: bool
) -> Iterator[list[Controls]]:
    """Yield sets of curves, the best-looking set first."""
    step = head.centre - tail.centre
    if op != "~~" and not paired:
        if head.outward or (op == "=~" and not head.oval):
            side = head.outward or RIGHT
            end = head.port(side if along(step, side) < 0 else -side)
            yield [_straight(tail.rim(end - tail.centre), end)]
        yield [_straight(tail.rim(step), head.rim(-step))]
        facing = RIGHT if step.real > 0 else LEFT
        yield [_straight(tail.port(facing), head.port(-facing))]
    bent = [_bent(tail, head, sign * bend) for bend in _BENDS for sign in (1, -1)]
    if op == "~~":
        if tail.outward and head.outward:
            yield _arcs(tail, head, tail.outward, head.outward)
        if abs(step.real) < 1:
            left, right = _arcs(tail, head, LEFT, LEFT), _arcs(tail, head, RIGHT, RIGHT)
            yield left if at_left else left + right + ([] if paired else bent)
    yield bent
    sides = (LEFT, RIGHT, UP, DOWN)
    yield [arc for side in sides for arc in _arcs(tail, head, side, side)]
    yield [arc for a in sides for b in sides if a != b for arc in _arcs(tail, head, a, b)[::2]]


def _straight(start: complex, end: complex) -> Controls:
    return [start, (2 * start + end) / 3, (start + 2 * end) / 3, end]


def _bent(tail: Node, head: Node, bend: float) -> Controls:
    """Return a parabola whose control point lies a share `bend` of its length to one side."""
    step = head.centre - tail.centre
    apex = tail.centre + step / 2 + 1j * bend * step * max(1, 200 / abs(step))
    start, end = tail.rim(apex - tail.centre), head.rim(apex - head.centre)
    return [start, (start + 2 * apex) / 3, (end + 2 * apex) / 3, end]


def _arcs(tail: Node, head: Node, leave: complex, enter: complex) -> list[Controls]:
    """Return ever deeper arcs between two sides. Longer arcs are deeper, so that they nest."""
    step = head.centre - tail.centre

    def port(node: Node, side: complex, towards: complex) -> complex:
        # Off the middle, which a residual may need, and further off for a nearer partner.
        share = 0.8 if node.outward else min(0.9, 70 / abs(step))
        return node.port(side, 1j * side * share * np.sign(along(towards, 1j * side)))

    start, end = port(tail, leave, step), port(head, enter, -step)
    depth = 22 + 0.34 * abs(step) if tail.outward else 12 + 0.27 * abs(step)
    return [
        [start, start + leave * depth * k, end + enter * depth * k, end]
        for k in (1, 1.3, 1.7, 2.2, 3)
    ]


def _are_clear(lines: np.ndarray, centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Return whether each of (lines, points) misses every box."""
    halves = halves + _CLEARANCE * (1 + 1j)
    low = np.array(complex(lines.real.min(), lines.imag.min()))
    high = np.array(complex(lines.real.max(), lines.imag.max()))
    middle = (low + high) / 2
    near = crossings(middle, middle, centres, halves + (high - low) / 2)
    return ~np.any(crossings(lines[:, :-1], lines[:, 1:], centres[near], halves[near]), axis=(1, 2))


def _stay_outside(lines: np.ndarray, node: Node) -> np.ndarray:
    """Return whether each line keeps out of a shape that it starts or ends on."""
    if node.oval:
        # Scaled so that the ellipse is the unit circle, each segment's nearest point tells.
        offsets = lines - node.centre
        unit = offsets.real / node.half.real + 1j * offsets.imag / node.half.imag
        starts, steps = unit[:, :-1], np.diff(unit)
        return abs(starts + (-starts / steps).real.clip(0, 1) * steps).min(axis=1) > 0.999
    inside = np.array(node.centre), np.array(0.999 * node.half)
    return ~np.any(crossings(lines[:, :-1], lines[:, 1:], *inside), axis=(1, 2))


def _detour(tail: Node, head: Node, centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Return the shortest way round the boxes, with its corners as round as there is room for."""
    grown = halves + _CLEARANCE * (1 + 1j)
    in_way = np.zeros(len(centres), bool)
    way = np.array([tail.centre, head.centre])
    # Only the boxes that have been bumped into are searched round.
    while (hit := crossings(way[:-1], way[1:], centres, grown).any(axis=0) & ~in_way).any():
        in_way |= hit
        way = _shortest_way(tail, head, centres[in_way], halves[in_way])
    way[0], way[-1] = tail.rim(way[1] - way[0]), head.rim(way[-2] - way[-1])
    pieces = [way[:1]]
    for before, corner, after in zip(way, way[1:], way[2:], strict=False):
        back, on = before - corner, after - corner
        radii = np.array([120, 60, 30, 15, 6, 0])
        starts = corner + back * np.minimum(0.5, radii / abs(back))
        ends = corner + on * np.minimum(0.5, radii / abs(on))
        turns = bezier(
            [
                [a, (a + 2 * corner) / 3, (b + 2 * corner) / 3, b]
                for a, b in zip(starts, ends, strict=True)
            ]
        )
        pieces.append(turns[np.argmax(_are_clear(turns, centres, halves))])
    return np.concatenate([*pieces, way[-1:]])


def _shortest_way(tail: Node, head: Node, centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Search the lines of sight between the boxes' corners, and prefer a wide berth."""
    from scipy.sparse.csgraph import dijkstra

    wide, tight = (corners(centres, halves, pad).ravel() for pad in (12, _CLEARANCE + 0.5))
    points = np.concatenate([[tail.centre, head.centre], wide, tight])
    toll = np.repeat([0, 5, 40], [2, len(wide), len(tight)])
    starts, ends = points[:, None], points[None, :]
    blocked = np.zeros((len(points), len(points)), bool)
    for centre, half in zip(centres, halves + _CLEARANCE * (1 + 1j), strict=True):
        blocked |= crossings(starts, ends, centre, half)[..., 0]
    for i, node in enumerate((tail, head)):
        own = crossings(starts, ends, np.array(node.centre), np.array(node.half))[..., 0]
        own[i] = own[:, i] = own.diagonal() & (np.arange(len(points)) > 1)
        blocked |= own
    cost = np.where(blocked, 1e6, 0) + abs(starts - ends) + toll
    previous = dijkstra(cost, indices=0, return_predecessors=True)[1]
    way = [1]
    while way[-1]:
        way.append(previous[way[-1]])
    return points[way[::-1]]
