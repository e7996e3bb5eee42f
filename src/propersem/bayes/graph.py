"""A model's cells as a graph for each group, which priors and coordinates both walk."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from propersem.bayes.tape import Term
from propersem.estimation.problem import Problem
from propersem.inference.signs import cell_groups
from propersem.kernels.arrays import COVARIANCE, INTERCEPT

VARIANCE = COVARIANCE + 1  # a kind of its own here


class Cell(NamedTuple):
    """A cell of A or Ω. A path runs from `col` to `row`."""

    place: int  # in the RAM arrays
    group: int
    kind: int
    row: int
    col: int
    slot: int
    value: float

    def of(self, theta: Sequence[Term]) -> Term | float:
        """Return the cell's value."""
        return theta[self.slot] if self.slot >= 0 else self.value


def list_cells(problem: Problem) -> list[Cell]:
    """Return the cells, but for paths and covariances that are fixed to 0."""
    cells = []
    for place, (g, (kind, i, j, slot, _, _, value)) in enumerate(
        zip(cell_groups(problem).tolist(), problem.ram.cells.tolist(), strict=True)
    ):
        if slot >= 0 or value != 0:
            kind = VARIANCE if kind == COVARIANCE and i == j else kind
            cells.append(Cell(place, g, kind, i, j, slot, value))
    return cells


def owners(cells: Sequence[Cell]) -> list[Cell]:
    """Return the cell that stands for each slot: its first variance, or else its first cell."""
    first: dict[int, Cell] = {}
    for cell in sorted(cells, key=lambda cell: cell.kind != VARIANCE):
        first.setdefault(cell.slot, cell)
    return [first[slot] for slot in sorted(first) if slot >= 0]


class Graph:
    """One group's cells by variable."""

    def __init__(self, cells: Sequence[Cell], n_variables: int) -> None:
        self.into: dict[int, list[Cell]] = defaultdict(list)
        self.out_of: dict[int, list[Cell]] = defaultdict(list)
        self.covariances: dict[int, dict[int, Cell]] = defaultdict(dict)
        self.variance: dict[int, Cell] = {}
        self.intercept: dict[int, Cell] = {}
        for cell in cells:
            if cell.kind == VARIANCE:
                self.variance[cell.row] = cell
            elif cell.kind == INTERCEPT:
                self.intercept[cell.row] = cell
            elif cell.kind == COVARIANCE:
                self.covariances[cell.row][cell.col] = self.covariances[cell.col][cell.row] = cell
            else:
                self.into[cell.row].append(cell)
                self.out_of[cell.col].append(cell)
        self.order = self._sorted(n_variables)
        self.rank = {i: at for at, i in enumerate(self.order)}

    def _sorted(self, n_variables: int) -> list[int]:
        """Put each variable after those that lead to it, as far as loops allow; markers last."""
        waiting = {i: {cell.col for cell in self.into[i]} for i in range(n_variables)}
        order: list[int] = []
        while waiting:
            ready = [i for i, sources in waiting.items() if waiting.keys().isdisjoint(sources)]
            ready.sort(key=lambda i: any(cell.slot < 0 for cell in self.into[i]))
            for i in ready or [max(waiting)]:
                order.append(i)
                del waiting[i]
        return order

    def forwards(self, i: int) -> list[Cell]:
        """Return the paths into a variable, less any that close a loop."""
        return [cell for cell in self.into[i] if self.rank[cell.col] < self.rank[i]]

    def total_variance(self, i: int, theta: Sequence[Term]) -> Term | float:
        """Return a variable's implied variance, as if no path closed a loop."""
        effects: dict[int, Term | float] = {i: 1.0}
        for j in self.order[self.rank[i] :: -1]:
            for cell in self.forwards(j) if j in effects else ():
                effects[cell.col] = effects.get(cell.col, 0.0) + effects[j] * cell.of(theta)
        total: Term | float = 0.0
        for j, effect in effects.items():
            row = effect * self.variance[j].of(theta) if j in self.variance else 0.0
            for other, cell in self.covariances[j].items():
                if other < j and other in effects:
                    row = row + 2 * effects[other] * cell.of(theta)
            total = total + effect * row
        return total


def graphs(problem: Problem, cells: Sequence[Cell]) -> list[Graph]:
    """Return each group's graph."""
    groups: list[list[Cell]] = [[] for _ in problem.ram.bounds]
    for cell in cells:
        groups[cell.group].append(cell)
    return [Graph(group, problem.ram.n_variables) for group in groups]
