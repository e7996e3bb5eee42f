"""Fitting every arrow and its label onto the page."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from propersem.output.diagram.geometry import Node, bezier, crossings, length, points_at
from propersem.output.diagram.graph import Arrow, Graph
from propersem.output.diagram.layout import arrange
from propersem.output.diagram.routing import route
from propersem.output.diagram.sheet import Sheet

_SPREADS = (1, 1.25, 1.6, 2)
_COMPASS = np.exp(2j * np.pi * np.arange(16) / 16).round(9)
_STUB = 11
_TIP = 3 + 3j


class Mark(NamedTuple):
    """An arrow as it is drawn."""

    arrow: Arrow
    line: np.ndarray
    two_headed: bool
    label: complex  # the centre
    half: complex  # of the label
    strain: float  # 0 for a label in the clear, up to 1 if it hides a line, more if it is adrift


def compose(
    graph: Graph, halves: dict[str, complex], label_half: Callable[[Arrow], complex]
) -> tuple[dict[str, Node], list[Mark]]:
    """Lay the diagram out, and again with more room while that clearly helps its labels."""
    best: tuple[dict[str, Node], list[Mark]] = ({}, [])
    least = np.inf
    for spread in _SPREADS:
        nodes = arrange(graph, halves, spread)
        marks = _mark_up(graph, Sheet(nodes), label_half)
        strain = sum(mark.strain for mark in marks)
        if strain > 0.7 * least:
            break
        best, least = (nodes, marks), strain
        if strain <= 0.08 * len(marks):
            break
    return best


def _mark_up(graph: Graph, sheet: Sheet, label_half: Callable[[Arrow], complex]) -> list[Mark]:
    """Draw what has least freedom first: paths, indicators' residuals, arcs, and then the rest."""
    pairs = Counter(frozenset((a.tail, a.head)) for a in graph.paths)
    endogenous = {a.head for a in graph.paths}
    lines: list[tuple[Arrow, np.ndarray, float]] = []

    def add_lines(arrows: list[Arrow]) -> None:
        for a in arrows:
            line = route(sheet, a, paired=pairs[frozenset((a.tail, a.head))] > (a.op != "~~"))
            # Arcs between factors are bound to cross, and should not leave their side for it.
            weight = 0.1 if a.op == "~~" and not sheet.nodes[a.tail].outward else 1
            sheet.draw(line, weight)
            lines.append((a, line, weight))
            for tip in points_at(line, np.array([length(line) - 3, 3]))[: 1 + (a.op == "~~")]:
                sheet.take(tip, _TIP, weight=0)

    def add_variances(in_fan: bool) -> list[Mark]:
        return [
            _variance(sheet, a, label_half(a), a.op == "~~" and a.head not in endogenous)
            for a in graph.variances
            if bool(sheet.nodes[a.head].outward) == in_fan
        ]

    add_lines(graph.paths)
    marks = add_variances(in_fan=True)
    add_lines(graph.covariances)
    for _, line, weight in lines:
        sheet.draw(line, 1 - weight)
    marks += add_variances(in_fan=False)
    for arrow, line, _ in sorted(lines, key=lambda entry: length(entry[1])):
        marks.append(_label(sheet, arrow, line, label_half(arrow)))
    return marks


def _label(sheet: Sheet, arrow: Arrow, line: np.ndarray, half: complex) -> Mark:
    """Put a label on its line, near the middle, where it hides the least."""
    shares = np.linspace(0.1, 0.9, 41)
    spots = points_at(line, shares * length(line))
    # The lines of a fan are furthest apart near their heads.
    usual = np.clip(1 - 34 / length(line), 0.52, 0.72) if arrow.op == "=~" else 0.5
    cost = 16 * abs(shares - usual)
    sheet.draw(line, -1)
    if arrow.op != "=~":
        # Beside a crossing, a label could belong to either line.
        cost += 0.25 * sheet.ink_under(spots, half + 4 + 4j)
    _, label, strain = _best_spot(sheet, spots, cost, half)
    sheet.draw(line, 1)
    sheet.take(label, half)
    return Mark(arrow, line, arrow.op == "~~", label, half, strain)


def _variance(sheet: Sheet, arrow: Arrow, half: complex, loop: bool) -> Mark:
    """Give a shape a short arrow for its residual, or a loop for its variance, on a free side."""
    node = sheet.nodes[arrow.head]
    rims = np.array([node.port(direction) for direction in _COMPASS])
    ends = rims + _STUB * _COMPASS
    spots = ends + _COMPASS / Node(half + 0.2 + 0.5j, oval=False).radius(_COMPASS)
    cost = 2 * abs(np.angle(_COMPASS / node.spare)) + (np.arange(16) % 4 > 0)
    middles = (rims + 2 * ends) / 3
    cost += sheet.ink_under(middles, _TIP) + 30 * ~sheet.is_free(rims + 4 * _COMPASS, 1 + 1j)
    sides = np.flatnonzero(~_blocked(sheet, node, rims, ends))
    if not len(sides):
        sides = np.array([np.argmin(cost)])
    best, label, strain = _best_spot(sheet, spots[sides], cost[sides], half)
    side = _COMPASS[sides[best]]
    line = np.array([ends[sides[best]], rims[sides[best]]])
    if loop:
        feet = [node.rim(line[1] - node.centre + shift * side) for shift in (4j, -4j)]
        line = bezier([feet[0], feet[0] + side * (16 + 7j), feet[1] + side * (16 - 7j), feet[1]])
    sheet.draw(line, 1)
    sheet.take(label, half)
    sheet.take(middles[sides[best]], _TIP)
    return Mark(arrow, line, loop, label, half, strain)


def _blocked(sheet: Sheet, node: Node, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return whether each short line from a shape would touch another shape."""
    others = sheet.centres != node.centre
    return np.any(
        crossings(starts, ends, sheet.centres[others], sheet.halves[others] + _TIP), axis=1
    )


def _best_spot(
    sheet: Sheet, spots: np.ndarray, cost: np.ndarray, half: complex
) -> tuple[int, complex, float]:
    """Return the cheapest free spot's index, place and strain; if none is free, look nearby."""
    tried, drift = spots, 0
    while not len(free := np.flatnonzero(sheet.is_free(tried, half))):
        drift += 1
        tried = (spots + 3 * drift**1.5 * _COMPASS[::2, None]).ravel()
    hidden = sheet.ink_under(tried[free], half)
    best = np.argmin(cost[free % len(spots)] + hidden)
    return free[best] % len(spots), tried[free[best]], min(1, hidden[best] / 12) + 2 * drift
