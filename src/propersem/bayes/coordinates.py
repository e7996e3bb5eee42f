"""The coordinates in which the sampler moves, chosen so that the posterior is near normal.

Data determine a variable's total SD and the shares of it that come from its sources far better
than they do a loading relative to a marker. So those are the coordinates: log SDs, shares and
partial correlations on Fisher's scale, and implied means. Every step is one-to-one and adds its
log Jacobian to the density, so the choice affects speed alone, never the posterior.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from propersem.bayes.bounds import constrained_values, plain_value
from propersem.bayes.graph import VARIANCE, Cell, Graph, graphs, list_cells, owners
from propersem.bayes.tape import Recorder, Term
from propersem.estimation.problem import Problem
from propersem.inference.signs import reflections
from propersem.inference.structure import Structure
from propersem.kernels.arrays import LOADING, REGRESSION, Array
from propersem.kernels.deviance import scales_of

_COLLINEAR = 0.25  # the least eigenvalue of sources' correlations at which shares are of use
_BEND, _MARKER_BEND = 0.4, 0.15  # of the cubics that shorten the long tails of shares
_NECK = 0.05  # the SD of a factor, in natural units, below which priors pinch its paths


class Coordinates:
    """Theta as a function of free coordinates, which at first give `start`.

    The slots in `plain` get coordinates of their own, as suits a prior that outweighs the data.
    """

    def __init__(self, problem: Problem, start: Array, plain: Collection[int]) -> None:
        self.problem, self.recorder, cells = problem, Recorder(), list_cells(problem)
        self.owners, self.graphs = owners(cells), graphs(problem, cells)
        self.scales = scales_of(problem.ram, problem.data.cov)
        unit, variances = problem.unit, {c.slot for c in self.owners if c.kind == VARIANCE}
        self.start = start = start.copy()
        for slot in variances:
            start[slot] = start[slot] if start[slot] > 0 else 0.05 * unit[slot]
        self.implied = Structure.at(problem.ram, start)
        known = constrained_values(self.recorder, problem, start, variances)
        mixed = {c.slot for c in cells if c.slot >= 0 and c.kind != self.owners[c.slot].kind}
        for slot in sorted({*plain, *mixed} - known.keys()):
            known[slot] = plain_value(self.recorder, start[slot], unit[slot], slot in variances)
        self.signs: dict[int, Term] = {}  # those of the intercepts
        self.theta: list[Any] = [known.get(slot) for slot in range(len(start))]
        for g, graph in enumerate(self.graphs):
            self._variances_and_paths(g, graph)
            self._covariances(g, graph)

    def _mine(self, cell: Cell | None) -> bool:
        """Whether this cell is to define its slot."""
        return (
            cell is not None
            and cell.slot >= 0
            and self.theta[cell.slot] is None
            and self.owners[cell.slot] == cell
        )

    def _is_marker(self, graph: Graph, cell: Cell) -> bool:
        """Whether this is the one fixed path out of a latent variable."""
        latent = cell.col >= self.problem.ram.n_observed
        return latent and [other for other in graph.out_of[cell.col] if other.slot < 0] == [cell]

    def _shares(self, g: int, graph: Graph, i: int, with_markers: bool) -> list[Cell]:
        """Return the paths into i that take a share of its SD, with markers first."""
        p, paths = self.problem.ram.n_observed, graph.forwards(i)
        markers = [
            c for c in paths if self._is_marker(graph, c) and self._mine(graph.variance.get(c.col))
        ]
        markers = markers if with_markers else []
        free = [c for c in paths if self._mine(c) and max(i, c.col) >= p]
        if len(sources := [cell.col for cell in markers + free]) > 1:
            cov = self.implied.total[g][np.ix_(sources, sources)]
            if not np.linalg.eigvalsh(cov - _COLLINEAR * np.diag(np.diagonal(cov)))[0] > 0:
                return markers
        return markers + free

    def _variances_and_paths(self, g: int, graph: Graph) -> None:
        """Split each variable's SD among its sources and its error, from the indicators up."""
        recorder, p, units = self.recorder, self.problem.ram.n_observed, np.sqrt(self.scales[g])
        own = [i for i in graph.order if self._mine(graph.variance.get(i))]
        errors = {i: c.value for i, c in graph.variance.items() if i >= p and c.slot < 0 < c.value}
        errors |= {i: self.start[graph.variance[i].slot] for i in own}
        shares = {i: self._shares(g, graph, i, i in own) for i in graph.order if i in errors}
        start_sd, parts = units.copy(), {}
        for i, cells in shares.items():
            paths = [self.start[c.slot] if c.slot >= 0 else abs(c.value) for c in cells]
            parts[i] = [*(paths * start_sd[[cell.col for cell in cells]]), math.sqrt(errors[i])]
            start_sd[i] = math.hypot(*parts[i]) if i >= p else units[i]
        sd: dict[int, Term] = {}  # of the latent variables
        taken: dict[int, Term] = {}  # each path times its source's SD
        for i in (i for i in shares if i not in own):  # a fixed error, on which the shares build
            sd[i] = recorder.term(parts[i][-1])
            for cell, part in zip(shares[i], parts[i], strict=False):
                taken[cell.slot], sd[i] = self._grow(sd[i], part / sd[i].value)
        for i in reversed(own):
            left = sd[i] if i in sd else self._positive(math.hypot(*parts[i]), units[i])
            if i >= p:
                sd[i] = left
            for at, cell in enumerate(shares[i]):
                ratio, j = parts[i][at] / math.hypot(*parts[i][at + 1 :]), cell.col
                if cell.slot < 0:
                    share, left = self._split_positive(left, ratio)
                    sd[j] = share / abs(cell.value)
                else:
                    pinch = _NECK * units[j] / sd[j] if j in sd else recorder.term(0.0)
                    taken[cell.slot], left = self._split(left, ratio, (1 + pinch * pinch).sqrt())
            recorder.score(left.log())
            self.theta[graph.variance[i].slot] = left * left
        for cell in (cell for i in graph.order for cell in graph.into[i] if self._mine(cell)):
            source = sd.get(cell.col) or recorder.term(start_sd[cell.col])
            if cell.slot not in taken:
                start = self.start[cell.slot] * source.value
                taken[cell.slot] = plain_value(recorder, start, units[cell.row], False)
            recorder.score(-source.log())
            self.theta[cell.slot] = taken[cell.slot] / source

    def _positive(self, start: float, unit: float) -> Term:
        log = self.recorder.free(math.log(start / unit))
        self.recorder.score(log)
        return unit * log.exp()

    def _bent(self, start: float, bend: float) -> Term:
        """Return u + bend * u³ for a new coordinate u."""
        a = math.sqrt(3 * bend)
        u = self.recorder.free(2 / a * math.sinh(math.asinh(1.5 * a * start) / 3))
        square = u * u
        self.recorder.score((1 + 3 * bend * square).log())
        return (1 + bend * square) * u

    def _split(self, whole: Term, ratio: float, stretch: Term) -> tuple[Term, Term]:
        """Return `whole` times tanh z and sech z, at first in this ratio.

        The coordinate follows z * stretch. The Jacobian is that of both terms, by it and `whole`.
        """
        up = (self._bent(math.asinh(ratio) * stretch.value, _BEND) / stretch).exp()
        rest = whole / ((up + 1 / up) / 2)
        self.recorder.score(rest.log() - stretch.log())
        return rest * ((up - 1 / up) / 2), rest

    def _grow(self, rest: Term, ratio: float) -> tuple[Term, Term]:
        """Return `rest` times sinh z and cosh z: the reverse of `_split`, for a given `rest`."""
        up = self._bent(math.asinh(ratio), _BEND).exp()
        whole = rest * ((up + 1 / up) / 2)
        self.recorder.score(whole.log())
        return rest * ((up - 1 / up) / 2), whole

    def _split_positive(self, whole: Term, ratio: float) -> tuple[Term, Term]:
        """Do the same for a first term that must be positive, by the logarithm of the ratio."""
        tangent = self._bent(math.log(ratio), _MARKER_BEND).exp()
        secant = (1 + tangent * tangent).sqrt()
        rest = whole / secant
        self.recorder.score(rest.log() + tangent.log() - secant.log())
        return rest * tangent, rest

    def _covariances(self, g: int, graph: Graph) -> None:
        """Build the Cholesky factor of the errors' correlations, a row at a time.

        A free correlation takes a share of what is left of its row. Any other determines its
        entry, and is a wall where too little is left; the order keeps most such entries at 0.
        """
        recorder, theta, sd = self.recorder, self.theta, {}
        for i in _linked_order(self.problem, g, graph):
            variance = recorder.term(graph.variance[i].of(theta))
            if variance.parts or variance.shift > 0:
                sd[i] = variance.sqrt()
        factor: dict[int, dict[int, Term]] = {}
        for i in sd:
            row: dict[int, Term] = {}
            left = recorder.term(1.0)
            for j, other in factor.items():
                cell = graph.covariances[i].get(j)
                through = sum((row[t] * other[t] for t in row if t in other), recorder.term(0.0))
                if cell is not None and self._mine(cell):
                    row[j], left = self._correlate(cell, sd[i] * sd[j], through, other[j], left)
                elif cell is not None or through.parts or through.shift:
                    given = 0.0 if cell is None else cell.of(theta) / (sd[i] * sd[j])
                    row[j] = (given - through) / other[j]
                    left = (left * left - row[j] * row[j]).sqrt()
            factor[i] = row | {i: left}
        for cell in (cell for cells in graph.covariances.values() for cell in cells.values()):
            if self._mine(cell):
                theta[cell.slot] = plain_value(
                    recorder, self.start[cell.slot], self.problem.unit[cell.slot], False
                )

    def _correlate(
        self, cell: Cell, sds: Term, through: Term, pivot: Term, left: Term
    ) -> tuple[Term, Term]:
        """Define a covariance by a partial correlation; return its entry, and what is then left."""
        partial = (self.start[cell.slot] / sds.value - through.value) / (pivot.value * left.value)
        partial = np.clip(np.nan_to_num(partial), -0.999, 0.999)
        entry, rest = self._split(left, partial / math.sqrt(1 - partial**2), self.recorder.term(1))
        # The row's length is no coordinate, which makes for a further rest / left.
        self.recorder.score(rest.log() - left.log() + pivot.log() + sds.log())
        self.theta[cell.slot] = (through + entry * pivot) * sds
        return entry, rest

    def orient(self, pinned: Collection[int]) -> None:
        """Keep each factor pointing the way it starts, unless priors on the `pinned` slots do.

        A weak marker can also load against the other indicators, in a second mode that no
        trajectory reaches. The sign of that marker is a coordinate, which the sampler flips.
        """
        problem, recorder, cells = self.problem, self.recorder, self.problem.ram.cells
        markers = frozenset(
            cell.place
            for graph in self.graphs
            for i in range(problem.ram.n_observed)
            for cell in graph.into[i]
            if cell.kind in (LOADING, REGRESSION) and self._is_marker(graph, cell)
        )
        weights, guards = self.start / problem.unit**2, []
        for reflection in reflections(problem, markers, pinned):
            slots = cells["slot"][reflection.paths]
            if (slots >= 0).any():
                sign = recorder.sign() if (slots < 0).any() else recorder.term(1.0)
                guards.append((sign, slots))
                for slot in np.flatnonzero(reflection.slots).tolist():
                    if self.theta[slot] is None:
                        self.signs[slot] = sign * self.signs.get(slot, 1.0)
                    else:
                        self.theta[slot] = sign * self.theta[slot]
        for sign, slots in guards:
            agreement = sum((self.theta[j] * weights[j] if j >= 0 else 1.0) for j in slots.tolist())
            recorder.demand(sign * agreement)

    def add_intercepts(self) -> None:
        """Define each intercept by its variable's implied mean."""
        for g, graph in enumerate(self.graphs):
            means: dict[int, Term | float] = {}
            start = self.implied.effects[g, -1]
            for i in graph.order if self.problem.ram.has_means else ():
                cell = graph.intercept.get(i)
                if not (self._mine(cell) or graph.out_of[i]):
                    continue
                carried = sum(
                    c.of(self.theta) * means.get(c.col, start[c.col]) for c in graph.into[i]
                )
                if cell is not None and self._mine(cell):
                    unit = self.problem.unit[cell.slot]
                    means[i] = (start[i] + unit * self.recorder.free(0.0)) * self.signs.get(
                        cell.slot, 1.0
                    )
                    self.theta[cell.slot] = means[i] - carried
                else:
                    means[i] = carried + (0.0 if cell is None else cell.of(self.theta))


def _linked_order(problem: Problem, g: int, graph: Graph) -> list[int]:
    """Return the variables whose errors must be kept positive definite, the least linked first."""
    near = {
        i: set(cells)
        for i, cells in graph.covariances.items()
        if cells
        and i in graph.variance
        and (problem.ram.linked[g, i] >= 0 or graph.variance[i].slot >= 0)
    }
    order = []
    while near:
        order.append(i := min(near, key=lambda i: (len(near[i]), i)))
        neighbours = near.pop(i) & near.keys()
        for j in neighbours:
            near[j] = (near[j] | neighbours) - {i, j}
    return order
