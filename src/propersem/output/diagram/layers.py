"""Columns for a directed graph, after Sugiyama: ranks, lanes for long arrows, few crossings."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from propersem.output.diagram.geometry import pack

Item = str | tuple[str, str, int]
"""A variable, or the lane that the arrow (tail, head) takes through a column on its way."""


class Layers(NamedTuple):
    """Columns from left to right, and each item's neighbours in the columns beside its own."""

    columns: list[list[Item]]
    neighbours: dict[Item, list[Item]]


def build_layers(
    names: list[str], edges: list[tuple[str, str]], anchored: set[str], ordered: set[str]
) -> Layers:
    """Put causes to the left of their effects.

    A first cause moves up to its effects unless it is `anchored`. The `ordered` keep their places
    within a column.
    """
    rank = _ranks(names, edges, anchored)
    columns: list[list[Item]] = [[] for _ in range(max(rank.values()) + 1)]
    neighbours: dict[Item, list[Item]] = defaultdict(list)
    for name in names:
        columns[rank[name]].append(name)
    for tail, head in edges:
        if rank[tail] == rank[head]:
            continue
        lanes = [(tail, head, column) for column in range(rank[tail] + 1, rank[head])]
        for lane in lanes:
            # In the middle, so that parallel mediators flank the direct path.
            columns[lane[2]].insert((len(columns[lane[2]]) + 1) // 2, lane)
        chain: list[Item] = [tail, *lanes, head]
        for left, right in pairwise(chain):
            neighbours[left].append(right)
            neighbours[right].append(left)
    return Layers(_untangle(Layers(columns, neighbours), ordered), neighbours)


def _ranks(names: list[str], edges: list[tuple[str, str]], anchored: set[str]) -> dict[str, int]:
    """Rank by the longest chain of causes. The members of a feedback loop share a rank."""
    index = {name: i for i, name in enumerate(names)}
    direct = np.zeros((len(names), len(names)), bool)
    for tail, head in edges:
        direct[index[tail], index[head]] = True
    reach = direct.copy()
    for i in range(len(names)):
        reach |= np.outer(reach[:, i], reach[i])
    before = reach & ~reach.T
    rank = np.zeros(len(names), int)
    for i in np.argsort(before.sum(axis=0), kind="stable"):
        rank[i] = rank[before[:, i]].max(initial=-1) + 1
    for name, i in index.items():
        if name not in anchored and direct[i].any() and not direct[:, i].any():
            rank[i] = rank[direct[i]].min() - 1
    return dict(zip(names, rank.tolist(), strict=True))


def _untangle(layers: Layers, ordered: set[str]) -> list[list[Item]]:
    """Sort columns by their neighbours' mean place; keep the model's order unless that helps."""
    columns, neighbours = layers
    best, fewest = columns, _count_crossings(columns, neighbours)
    for sweep in range(8):
        columns = [list(column) for column in (columns[::-1] if sweep % 2 else columns)]
        for settled, column in pairwise(columns):
            place = {item: i for i, item in enumerate(settled)}
            pulls = {item: [place[n] for n in neighbours[item] if n in place] for item in column}
            means = {
                i: sum(pull) / len(pull) for i, pull in pulls.items() if pull and i not in ordered
            }
            moved = iter(sorted(means, key=means.__getitem__))
            column[:] = [next(moved) if item in means else item for item in column]
        columns = columns[::-1] if sweep % 2 else columns
        if (count := _count_crossings(columns, neighbours)) < fewest:
            best, fewest = columns, count
    return best


def _count_crossings(columns: list[list[Item]], neighbours: dict[Item, list[Item]]) -> int:
    count = 0
    for left, right in pairwise(columns):
        place = {item: i for i, item in enumerate(right)}
        links = [
            (i, place[n]) for i, item in enumerate(left) for n in neighbours[item] if n in place
        ]
        start, end = np.array(links).reshape(-1, 2).T
        count += int(((start[:, None] < start) & (end[:, None] > end)).sum())
    return count


def heights(layers: Layers, gap: Callable[[Item, Item], float]) -> dict[Item, float]:
    """Draw each item level with its neighbours, at least `gap(above, below)` from the next."""
    gaps = [np.array([gap(*pair) for pair in pairwise(column)]) for column in layers.columns]
    y: dict[Item, float] = {}
    for column, least in zip(layers.columns, gaps, strict=True):
        y.update(zip(column, pack(np.zeros(len(column)), least), strict=True))

    def wanted(item: Item) -> float:
        near = layers.neighbours[item]
        # Lanes pull harder, so that a long arrow runs straight and a mediator steps aside.
        weights = [1 if isinstance(other, str) else 8 for other in near]
        total = sum(weight * y[other] for weight, other in zip(weights, near, strict=True))
        return total / sum(weights) if near else y[item]

    for _ in range(20):
        for column, least in zip(layers.columns, gaps, strict=True):
            y.update(zip(column, pack(np.array([wanted(i) for i in column]), least), strict=True))
    return y
