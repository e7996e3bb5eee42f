"""A prior for every parameter, and the log density of them all."""

import math
from collections import Counter

import numpy as np

from propersem.bayes.chosen import Chosen
from propersem.bayes.coordinates import Coordinates
from propersem.bayes.families import Distribution
from propersem.bayes.graph import VARIANCE, Cell
from propersem.bayes.start import Start
from propersem.bayes.tape import Term
from propersem.inference.signs import constrained_slots
from propersem.kernels.arrays import COVARIANCE, INTERCEPT

_UNIFORM = Distribution("beta", (1.0, 1.0), "cor")
_FLOOR = 0.03  # of a source's scale, added to its variance so that a path's prior keeps light tails


def all_priors(at: Coordinates, chosen: Chosen, first: Start) -> list[Distribution]:
    """Return each slot's prior."""
    priors = []
    for cell in at.owners:
        if cell.slot in chosen.slots:
            priors.append(chosen.slots[cell.slot])
        elif first.rate[cell.slot] > 0:
            priors.append(
                Distribution("inv_gamma", (1.0, _rounded(first.rate[cell.slot], 6)), "var")
            )
        elif cell.kind == COVARIANCE:
            wide = Distribution("normal", (0.0, _rounded(at.problem.unit[cell.slot])))
            priors.append(_UNIFORM if all(_error_sds(at, cell)) else wide)
        else:
            priors.append(
                _blavaan(at, cell)
                if chosen.rest == "blavaan"
                else _default(at, cell, first.se[cell.slot])
            )
    return priors


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _blavaan(at: Coordinates, cell: Cell) -> Distribution:
    if cell.kind == VARIANCE:
        return Distribution("gamma", (1.0, 0.5), "sd")
    observed = cell.kind == INTERCEPT and cell.row < at.problem.ram.n_observed
    return Distribution("normal", (0.0, 32.0 if observed else 10.0))


def _default(at: Coordinates, cell: Cell, se: float) -> Distribution:
    """Return a weak prior in the parameter's natural units, widened to cover what is sure."""
    problem, p = at.problem, at.problem.ram.n_observed
    unit, start = problem.unit[cell.slot], at.start[cell.slot]
    sure = max(abs(start) - 2 * se, 0.0)
    if cell.kind == VARIANCE:
        return Distribution("gamma", (2.0, _rounded(2 / math.sqrt(max(unit, sure)))), "sd")
    if cell.kind == INTERCEPT:
        sd = _rounded(10 * max(unit * _reach(at, cell.group), se * math.sqrt(problem.data.n)))
        return Distribution("normal", (round(start, 2 - math.floor(math.log10(sd))), sd))
    anchored = problem.ram.anchors[cell.group, cell.row] > 0
    if cell.col < p:
        width, scale = max((2.5 if anchored else 10) * unit * _inflation(at, cell), 3 * sure), ""
    else:
        size = np.nan_to_num(sure * _standardiser(at, cell).value)
        width, scale = (2.5 if anchored else 1.5) * max(1.0, size), "std"
    if anchored:  # on the scale of its target's error, a path grows without bound as R² nears 1
        return Distribution("student_t", (4.0, 0.0, _rounded(width)), scale)
    return Distribution("normal", (0.0, _rounded(width)), scale)


def _reach(at: Coordinates, g: int) -> float:
    """Return how many natural units an intercept can move, as it makes up for distant means."""
    sources = [i for i, paths in at.graphs[g].out_of.items() if paths]
    distances = np.abs(at.implied.effects[g, -1, sources]) / np.sqrt(at.scales[g, sources])
    return distances.max(initial=1.0)


def _inflation(at: Coordinates, cell: Cell) -> float:
    """Return an observed source's SD over the part of it that its target's others leave."""
    paths = at.graphs[cell.group].into[cell.row]
    others = {c.col for c in paths if c.slot >= 0 and c.col < at.problem.ram.n_observed}
    order = [*(others - {cell.col}), cell.col]
    cov = at.problem.data.cov[cell.group][np.ix_(order, order)]
    return math.sqrt(cov[-1, -1]) / np.linalg.cholesky(cov)[-1, -1]


def standardise_paths(at: Coordinates, priors: list[Distribution]) -> None:
    """Put paths' plain coordinates on the scale of [std] priors, where they are independent."""
    paths = [cell for graph in at.graphs for i in graph.order for cell in graph.into[i]]
    uses, bound = Counter(cell.slot for cell in paths), constrained_slots(at.problem)
    for cell in paths:
        alone = cell.slot >= 0 and uses[cell.slot] == 1 and cell.slot not in bound
        if alone and priors[cell.slot].scale == "std":
            times = _standardiser(at, cell) * at.problem.unit[cell.slot]
            at.theta[cell.slot] = at.theta[cell.slot] / times
            at.recorder.score(-times.log())


def _standardiser(at: Coordinates, cell: Cell) -> Term:
    """Return what turns a path into a change in its target's scale per SD of its source."""
    variance = at.recorder.term(at.graphs[cell.group].total_variance(cell.col, at.theta))
    floor = _FLOOR * (cell.col >= at.problem.ram.n_observed)
    return (variance / at.scales[cell.group, cell.col] + floor).sqrt() / at.problem.unit[cell.slot]


def _error_sds(at: Coordinates, cell: Cell) -> list[Term | None]:
    """Return the SDs of the two errors that a covariance joins, or None for one that is 0."""
    cells = (at.graphs[cell.group].variance.get(i) for i in (cell.row, cell.col))
    variances = (at.recorder.term(0.0 if c is None else c.of(at.theta)) for c in cells)
    return [v.sqrt() if v.parts or v.shift > 0 else None for v in variances]


def add_prior(at: Coordinates, cell: Cell, prior: Distribution) -> None:
    """Add a slot's log prior, as a density of the parameter itself."""
    recorder, x = at.recorder, at.theta[cell.slot]
    if not x.parts:  # constraints have fixed it
        return
    if prior.scale == "sd":
        x = x.sqrt()
        recorder.score(-x.log())
    elif prior.scale == "prec":
        x = 1 / x
        recorder.score(2 * x.log())
    elif prior.scale == "std":
        recorder.score((times := _standardiser(at, cell)).log())
        x = x * times
    elif prior.scale == "cor":
        sds = [sd for sd in _error_sds(at, cell) if sd]
        for sd in sds:
            recorder.score(-sd.log())
        if prior == _UNIFORM:
            return
        x = x / math.prod(sds)
    if prior.scale in ("std", "cor"):
        lower, upper = prior.support
        for gap in (x - lower, upper - x):
            if math.isfinite(gap.shift):
                recorder.demand(gap)
    recorder.score(prior.log_density(x))
