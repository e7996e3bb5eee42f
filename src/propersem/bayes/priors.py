"""A prior for every parameter, and the log density of them all."""

import math

import numpy as np

from propersem.bayes.chosen import Chosen
from propersem.bayes.coordinates import Coordinates
from propersem.bayes.families import Distribution
from propersem.bayes.graph import VARIANCE, Cell
from propersem.bayes.tape import Term
from propersem.estimation.panel import PanelProblem
from propersem.kernels.arrays import COVARIANCE, INTERCEPT, Array

_UNIFORM = Distribution("beta", (1.0, 1.0), "cor")
_FLOOR = 0.03  # of a source's scale, added to its variance so that a path's prior keeps light tails


def all_priors(at: Coordinates, chosen: Chosen, rate: Array) -> list[Distribution]:
    """Return each slot's prior. `rate` holds the scales of Hirose's prior."""
    priors = []
    for cell in at.owners:
        if cell.slot in chosen.slots:
            priors.append(chosen.slots[cell.slot])
        elif rate[cell.slot] > 0:
            priors.append(Distribution("inv_gamma", (1.0, _rounded(rate[cell.slot], 6)), "var"))
        elif cell.kind == COVARIANCE:
            wide = Distribution("normal", (0.0, _rounded(at.problem.unit[cell.slot])))
            priors.append(_UNIFORM if all(_error_sds(at, cell)) else wide)
        else:
            priors.append(_blavaan(at, cell) if chosen.rest == "blavaan" else _default(at, cell))
    return priors


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _blavaan(at: Coordinates, cell: Cell) -> Distribution:
    if cell.kind == VARIANCE:
        return Distribution("gamma", (1.0, 0.5), "sd")
    observed = cell.kind == INTERCEPT and cell.row < at.problem.ram.n_observed
    return Distribution("normal", (0.0, 32.0 if observed else 10.0))


def _default(at: Coordinates, cell: Cell) -> Distribution:
    """Return a weak prior in the parameter's natural units, widened to cover the first fit."""
    problem = at.problem
    unit, start = problem.unit[cell.slot], at.start[cell.slot]
    if cell.kind == VARIANCE:
        return Distribution("gamma", (2.0, _rounded(2 / math.sqrt(max(unit, start)))), "sd")
    if cell.kind == INTERCEPT:
        sd = _rounded(10 * unit * _reach(at, cell))
        return Distribution("normal", (round(start, 2 - math.floor(math.log10(sd))), sd))
    if cell.col < problem.ram.n_observed:
        return Distribution("normal", (0.0, _rounded(max(10 * unit, 3 * abs(start)))))
    size = abs(start * _standardiser(at, cell).value)
    return Distribution("normal", (0.0, _rounded(max(1.5, 1.5 * np.nan_to_num(size)), 2)), "std")


def _reach(at: Coordinates, cell: Cell) -> float:
    """Return how many natural units an intercept can move, as it makes up for distant means."""
    problem, g = at.problem, cell.group
    if isinstance(problem, PanelProblem):
        slope = problem.sd[-1] / (problem.sd[cell.slot - 1] if cell.slot else 1.0)
        return max(1.0, slope / problem.unit[cell.slot])
    sources = [i for i, paths in at.graphs[g].out_of.items() if paths]
    distances = np.abs(at.implied.effects[g, -1, sources]) / np.sqrt(at.scales[g, sources])
    return distances.max(initial=1.0)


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
