"""Where each variable goes.

The structural part is set in columns. Each factor carries its own indicators as a fan, on a side
that the structural arrows leave free. A factor that only shares others' indicators (a general
factor, a method factor, a random intercept) goes beyond those fans.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from propersem.output.diagram.geometry import DOWN, LEFT, RIGHT, UP, Node, along, extent, pack
from propersem.output.diagram.graph import Graph
from propersem.output.diagram.layers import Item, Layers, build_layers, heights

_RESIDUAL_ROOM = 24
_MOST_LAG = 60  # how much longer a fan may grow to join a row
_LONGEST_COLUMN = 30  # indicators; a page holds no more


@dataclass
class _Block:
    """A variable at the origin with its indicators, and the corners of the room that they need."""

    offsets: dict[str, complex]
    low: complex
    high: complex


def arrange(graph: Graph, halves: dict[str, complex], spread: float) -> dict[str, Node]:
    """Place shapes of the given half-sizes. A larger `spread` leaves more room between them."""
    nodes = {name: Node(halves[name], name in graph.latent) for name in graph.names}
    fans, outer = _find_fans(graph)
    hub = {name: name for name in graph.names if name not in outer or name in fans}
    hub.update({item: factor for factor, items in fans.items() for item in items})
    layers = _structure(graph, hub, outer)
    shared = {a.head for a in graph.paths if a.tail in outer}
    sides = _choose_sides(graph, layers, fans, hub, outer)
    blocks = _build_blocks(nodes, layers, fans, sides, shared, spread)

    outcomes = set(layers.columns[-1])

    def gap(above: Item, below: Item) -> float:
        room = blocks[above].high.imag - blocks[below].low.imag
        if not (isinstance(above, str) and isinstance(below, str)):
            return room + (36 if {above, below} & set(nodes) else 18) * spread
        between = 28 if above in outcomes and len(outcomes) > 3 else 50
        if (sides.get(above), sides.get(below)) == (UP, DOWN):
            between = 72  # both residuals go in this gap
        least = nodes[above].half.imag + nodes[below].half.imag + between * spread
        return max(room + (25 if outer else 14) * spread, least)

    y = heights(layers, gap)
    places = _column_places(nodes, layers, blocks, y, spread)
    for x, column in zip(places, layers.columns, strict=True):
        for item in column:
            for name, offset in blocks[item].offsets.items():
                nodes[name].centre = complex(x, y[item]) + offset
    _choose_spare_sides(nodes, layers, fans)
    _level_rows(nodes, layers, fans)
    _place_outer(graph, nodes, outer, spread)
    return nodes


def _choose_spare_sides(nodes: dict[str, Node], layers: Layers, fans: dict[str, list[str]]) -> None:
    """Point residuals away from the middle of the diagram."""
    for column in layers.columns:
        for i, name in enumerate(column):
            if not isinstance(name, str):
                continue
            if column is layers.columns[-1] and name not in fans:
                nodes[name].spare = RIGHT
            elif name in fans and nodes[fans[name][0]].outward.imag:
                nodes[name].spare = -nodes[fans[name][0]].outward
            elif name not in fans and 2 * i >= len(column):
                nodes[name].spare = DOWN


def _level_rows(nodes: dict[str, Node], layers: Layers, fans: dict[str, list[str]]) -> None:
    """Line up fans along the top and the bottom, so that arcs between their indicators nest."""
    for side, end in ((UP, 0), (DOWN, -1)):
        ends = [column[end] for column in layers.columns]
        row = [nodes[item] for f in fans if f in ends for item in fans[f]]
        row = [node for node in row if node.outward == side]
        edge = max((along(node.centre, side) for node in row), default=0)
        for node in row:
            if (lag := edge - along(node.centre, side)) < _MOST_LAG:
                node.centre += side * lag


def _find_fans(graph: Graph) -> tuple[dict[str, list[str]], list[str]]:
    """Return each factor's own indicators, and the factors that go beyond the fans."""
    causes = {a.tail for a in graph.paths}
    covary = {frozenset((a.tail, a.head)) for a in graph.covariances}
    measures: dict[str, set[str]] = defaultdict(set)
    factors: dict[str, list[str]] = defaultdict(list)
    for a in graph.paths:
        if a.op == "=~" and a.head not in graph.latent and a.head not in causes:
            measures[a.tail].add(a.head)
            factors[a.head].append(a.tail)
    # Growth factors measure the same variables, which then belong to none of them.
    common: set[str] = set()
    for f, g in combinations(sorted(measures, key=lambda f: len(measures[f])), 2):
        if measures[f] == measures[g] or (measures[f] < measures[g] and {f, g} in covary):
            common |= measures[g]
    # An indicator goes to a factor that has some to itself, and then to the most specific one.
    established = {among[0] for among in factors.values() if len(among) == 1}
    owner = {
        item: min(among, key=lambda f: (f not in established, len(measures[f])))
        for item, among in factors.items()
        if item not in common
    }
    fans: dict[str, list[str]] = defaultdict(list)
    for item, factor in owner.items():
        fans[factor].append(item)
    outer = [
        f
        for f, items in measures.items()
        if not items & common
        and 2 * len(fans.get(f, ())) < len(items)
        and not any({f, owner[item]} in covary for item in items)
    ]
    return dict(fans), outer


def _structure(graph: Graph, hub: dict[str, str], outer: list[str]) -> Layers:
    """Set the variables that belong to no fan in columns."""
    names = [name for name in graph.names if hub.get(name) == name]
    edges = [
        (a.tail, hub[a.head])
        for a in graph.paths
        if a.tail not in outer and a.head not in outer and (a.op == "~" or hub[a.head] == a.head)
    ]
    anchored = {name for a in graph.covariances for name in (a.tail, a.head)}
    # Shared indicators are usually occasions, whose order matters more than crossings do.
    occasions = {a.head for a in graph.paths if a.op == "=~"} - graph.latent
    layers = build_layers(names, list(dict.fromkeys(edges)), anchored, occasions)
    if not edges and not outer and len(hub) - len(names) > _LONGEST_COLUMN and len(names) > 3:
        column, half = layers.columns[0], (len(names) + 1) // 2
        return Layers([column[:half], column[half:]], layers.neighbours)
    return layers


def _choose_sides(
    graph: Graph, layers: Layers, fans: dict[str, list[str]], hub: dict[str, str], outer: list[str]
) -> dict[str, complex]:
    """Face fans outwards at the two ends of the diagram, and up or down in between."""
    rank = {item: i for i, column in enumerate(layers.columns) for item in column}
    # Indicators that are linked across columns, as the waves of a panel are, read best in a row.
    links = [[a.tail, a.head] for a in graph.covariances]
    links += [[a.head for a in graph.paths if a.tail == factor] for factor in outer]
    in_row: set[str] = set()
    for link in links:
        hubs = {hub[name] for name in link if hub.get(name, name) != name}
        if len({rank[name] for name in hubs}) > 1:
            in_row |= hubs
    sides: dict[str, complex] = {}
    for i, column in enumerate(layers.columns):
        variables = [item for item in column if isinstance(item, str)]
        at_end = i in (0, len(layers.columns) - 1)
        for name in filter(fans.__contains__, variables):
            if at_end and (name not in in_row or len(variables) > 2):
                sides[name] = RIGHT if i == len(layers.columns) - 1 else LEFT
            else:
                order = variables if len(variables) > 1 else column
                sides[name] = UP if 2 * order.index(name) < len(order) else DOWN
    return sides


def _build_blocks(
    nodes: dict[str, Node],
    layers: Layers,
    fans: dict[str, list[str]],
    sides: dict[str, complex],
    shared: set[str],
    spread: float,
) -> dict[Item, _Block]:
    """Spread each fan out. Fans that face one way are equally deep, so that they line up."""
    across: dict[str, np.ndarray] = {}
    depth: dict[complex, float] = defaultdict(float)
    for factor, items in fans.items():
        side, half = sides[factor], max((nodes[item].half for item in items), key=abs)
        pitch = 2 * extent(half, side * 1j) + (25 if shared & set(items) else 7) * spread
        across[factor] = pitch * (np.arange(len(items)) - (len(items) - 1) / 2)
        reach = max((62 if side.real else 44) * spread, 0.85 * across[factor][-1])
        axis = side * side
        depth[axis] = max(depth[axis], extent(nodes[factor].half, side) + reach)
        for item in items:
            nodes[item].half, nodes[item].outward, nodes[item].spare = half, side, side

    blocks: dict[Item, _Block] = defaultdict(lambda: _Block({}, 0j, 0j))
    for name in (item for column in layers.columns for item in column if isinstance(item, str)):
        offsets, edges = {name: 0j}, [nodes[name].half, -nodes[name].half]
        for item, shift in zip(fans.get(name, ()), across.get(name, ()), strict=True):
            side, half = sides[name], nodes[item].half
            centre = side * (depth[side * side] + extent(half, side))
            offsets[item] = centre + shift * (DOWN if side.real else RIGHT)
            edges += [offsets[item] + side * _RESIDUAL_ROOM + corner for corner in (half, -half)]
        x, y = np.real(edges), np.imag(edges)
        blocks[name] = _Block(offsets, complex(x.min(), y.min()), complex(x.max(), y.max()))
    return blocks


def _column_places(
    nodes: dict[str, Node],
    layers: Layers,
    blocks: dict[Item, _Block],
    y: dict[Item, float],
    spread: float,
) -> list[float]:
    """Leave more room between two columns where the arrows are many or steep."""
    places = [0.0]
    for left, right in pairwise(layers.columns):
        ahead = set(right)
        rises = [abs(y[a] - y[b]) for a in left for b in layers.neighbours[a] if b in ahead]
        room = max(70, 46 + 14 * len(rises) ** 0.75, 0.5 * max(rises, default=0))
        if not rises:  # a folded column, with its covariances in the middle
            room = 70 + 50 * len(left)
        widths = [
            max((nodes[item].half.real for item in column if isinstance(item, str)), default=0)
            for column in (left, right)
        ]
        fans = max(blocks[a].high.real for a in left) - min(blocks[b].low.real for b in right)
        places.append(places[-1] + max(sum(widths) + room * spread, fans + 24 * spread))
    return places


def _place_outer(graph: Graph, nodes: dict[str, Node], outer: list[str], spread: float) -> None:
    """Put each outer factor beyond all else, on the side that most of its indicators face."""
    by_side: dict[complex, dict[str, list[Node]]] = defaultdict(dict)
    for factor in outer:
        items = [nodes[a.head] for a in graph.paths if a.tail == factor and nodes[a.head].outward]
        side = Counter(item.outward for item in items).most_common(1)[0][0]
        for item in items:
            item.spare = UP if item.outward.real else LEFT
        by_side[side][factor] = items
    placed = [node for name, node in nodes.items() if name not in outer]
    for side, factors in by_side.items():
        axis = DOWN if side.real else RIGHT
        spots = {f: [along(item.centre, axis) for item in items] for f, items in factors.items()}
        order = sorted(factors, key=lambda f: np.mean(spots[f]))
        sizes = np.array([extent(nodes[f].half, axis) for f in order])
        middles = np.array([np.mean(spots[f]) for f in order])
        edge = max(along(node.centre, side) + extent(node.half, side) for node in placed)
        span = max(np.ptp(spot) for spot in spots.values())
        reach = max((90 if side.real else 56) * spread, (0.36 if side.real else 0.2) * span)
        for f, middle in zip(order, pack(middles, sizes[1:] + sizes[:-1] + 50), strict=True):
            nodes[f].centre = side * (edge + reach + extent(nodes[f].half, side)) + axis * middle
            placed.append(nodes[f])
