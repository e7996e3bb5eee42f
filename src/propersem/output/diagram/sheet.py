"""What is already on the page, so that the next arrow or label can keep clear of it."""

import numpy as np

from propersem.output.diagram.geometry import Node, corners, length, points_at

_CELL = 2.0
_MOST_CELLS = 3000  # along a side


class Sheet:
    """The boxes that nothing may cover, and a coarse picture of the ink that is better avoided."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        self.nodes = nodes
        self.centres = np.array([node.centre for node in nodes.values()])
        self.halves = np.array([node.half for node in nodes.values()])
        self._taken = np.array([self.centres, self.halves])
        points = corners(self.centres, self.halves, 0)
        side = max(np.ptp(points.real), np.ptp(points.imag))
        margin = 100 + side / 2
        self._origin = complex(points.real.min() - margin, points.imag.min() - margin)
        self._cell = max(_CELL, (side + 2 * margin) / _MOST_CELLS)
        self._ink = np.zeros((int((side + 2 * margin) / self._cell),) * 2, np.float32)

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled, last = (points - self._origin) / self._cell, len(self._ink) - 1
        return scaled.real.astype(int).clip(0, last), scaled.imag.astype(int).clip(0, last)

    def _trace(self, line: np.ndarray) -> np.ndarray:
        return points_at(line, np.arange(0, length(line), self._cell))

    def draw(self, line: np.ndarray, weight: float) -> None:
        """Add a line's ink, or take it away with a negative weight."""
        nib = self._cell / 2 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        self._ink[self._cells(self._trace(line)[:, None] + nib)] += weight

    def ink_along(self, line: np.ndarray) -> float:
        """Return the length of ink that a line would run over."""
        return float(self._ink[self._cells(self._trace(line))].sum()) * self._cell

    def _windows(self, centres: np.ndarray, half: complex) -> list[np.ndarray]:
        bounds = zip(*self._cells(centres - half), *self._cells(centres + half), strict=True)
        return [self._ink[x0 : x1 + 1, y0 : y1 + 1] for x0, y0, x1, y1 in bounds]

    def ink_under(self, centres: np.ndarray, half: complex) -> np.ndarray:
        """Return about the length of line that a label would hide at each of several places."""
        return np.array([window.sum() for window in self._windows(centres, half)]) * self._cell / 2

    def is_free(self, centres: np.ndarray, half: complex) -> np.ndarray:
        """Return whether a label would miss every shape and label, at each of several places."""
        offset, reach = centres[:, None] - self._taken[0], self._taken[1] + half
        return ~((abs(offset.real) < reach.real) & (abs(offset.imag) < reach.imag)).any(axis=1)

    def take(self, centre: complex, half: complex, weight: float = 3) -> None:
        """Reserve a box: labels must keep off it, and later lines feel `weight` of ink."""
        self._taken = np.column_stack([self._taken, [centre, half]])
        self._windows(np.array([centre]), half)[0] += weight
