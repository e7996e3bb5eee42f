"""A lasso's path from the base model downwards, and the choice of a point on it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from propersem.errors import ModelError, listing
from propersem.estimation.identification import check_identified
from propersem.estimation.lasso_candidates import Candidates, find_candidates
from propersem.estimation.lasso_descent import Descent, Kink, moved_prior
from propersem.estimation.penalties import Plan
from propersem.estimation.penalties.hirose import PMLE
from propersem.estimation.penalties.lasso import Lasso
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, Selection, likelihood_constant, solve_problem
from propersem.kernels import probes
from propersem.kernels.arrays import COVARIANCE, IMPROPER, NOT_CONVERGED, SOUND, Array
from propersem.kernels.tuning import HYPER, STATE

_OVERSHOOT = 50  # the path ends when it has this many candidates more than its best model


class Point(NamedTuple):
    """The mode at one strength."""

    lam: float
    theta: Array
    converged: bool
    criterion: float


@dataclass(frozen=True, eq=False)
class _Walk:
    """What all paths from one base fit share."""

    descent: Descent
    base: Array  # the base fit, in all slots
    unit: Array  # the size of a candidate whose standardised value is 1
    points: int

    def path(self, weight: Array, gamma: float, price: float, last: float | None) -> list[Point]:
        """Walk down to the strength `last`. `price` is what a parameter adds to the criterion.

        The penalty is 2λ Σ weight |theta / unit| near 0, and flattens out if gamma is finite.
        """
        descent, theta = self.descent, self.base
        penalised = descent.candidates.penalised
        slope, decay = 2.0 * weight / self.unit, 2.0 * penalised / (gamma * self.unit**2)
        criteria: dict[bytes, float] = {}
        points: list[Point] = []
        for lam in self._strengths(slope, weight, last):
            found = descent.mode(theta, Kink(lam * slope, decay))
            if found is None:
                points.append(Point(lam, theta, False, math.inf))
                if last is None and not any(point.converged for point in points[-3:]):
                    break
                continue
            theta, key = found, descent.support(found).tobytes()
            if key not in criteria:
                criteria[key] = self._criterion(theta, price)
            points.append(Point(lam, theta, True, criteria[key]))
            excess = np.count_nonzero(theta) - np.count_nonzero(points[best(points)].theta)
            if last is None and excess > _OVERSHOOT:
                break
        return points

    def _strengths(self, slope: Array, weight: Array, last: float | None) -> Array:
        """Fall from where the first candidate enters to where one of half an SE would."""
        usable = (weight > 0) & (weight < np.inf)
        pull = np.abs(self.descent.gradient(self.base)[usable]) / slope[usable]
        noise = 0.5 / math.sqrt(self.descent.candidates.full.data.n) / weight[usable].max(initial=1)
        first = 1.001 * np.nan_to_num(pull).max(initial=1e-3 * noise)
        if last is not None and last >= first:
            return np.array([last])
        return np.geomspace(first, last or min(first / 5, noise), self.points)

    def _criterion(self, theta: Array, price: float) -> float:
        """Judge the model that theta selects at its own best fit, free of the lasso's bias."""
        refit, support = self.descent.refit(theta), self.descent.support(theta)
        problem = self.descent.model(support).problem
        value = problem.evaluate((theta if refit is None else refit)[support], 0).value
        return problem.data.n * value + likelihood_constant(problem) + price * support.sum()


def best(points: list[Point]) -> int:
    """Return the best point: of those that select the same model, the least shrunken."""
    return min(range(len(points)), key=lambda i: (points[i].criterion, -i))


def solve_lasso(problem: Problem, lasso: Lasso) -> Estimate:
    """Return the estimate at the chosen strength, as a fit of the model that it selects."""
    candidates, base = _base_fit(problem, lasso)
    assert base.prior is not None and base.path is not None
    penalised, full = candidates.penalised, candidates.full
    theta = np.zeros(len(penalised))
    theta[~penalised] = base.theta
    descent = Descent(candidates, moved_prior(base.prior, ~penalised, np.ones(len(theta), bool)))
    walk = _Walk(descent, theta, _standard_units(full, theta, penalised), int(lasso.points))
    weight = penalised * 1.0
    if lasso.kind == "adaptive":  # the full model may have no fit, so a liberal lasso stands in
        first = walk.path(weight, math.inf, 2.0, None)
        with np.errstate(divide="ignore"):
            weight[penalised] = 1 / np.abs(first[best(first)].theta / walk.unit)[penalised]
    bic = math.log(problem.sample.n)
    price = {"aic": 2.0, "bic": bic, "ebic": bic + math.log(penalised.sum())}[lasso.criterion]
    points = walk.path(weight, lasso.gamma if lasso.kind == "mcp" else math.inf, price, lasso.lam)
    chosen = best(points) if lasso.lam is None else len(points) - 1
    path = np.full((len(points), HYPER + 2 + len(theta)), np.nan)
    state = IMPROPER if base.state == IMPROPER else SOUND  # the guard is infinite elsewhere
    path[:, STATE] = [state if p.converged else NOT_CONVERGED for p in points]
    path[:, HYPER:] = [(p.lam, base.path[base.chosen, HYPER], *p.theta) for p in points]
    keep, selected, prior = descent.model(descent.support(points[chosen].theta))
    names = list(map(full.table.row_name, full.slot_rows))
    selection = Selection(
        full,
        {names[j]: float(walk.unit[j]) for j in np.flatnonzero(penalised)},
        tuple(names[j] for j in np.flatnonzero(keep & penalised)),
        np.array([point.criterion for point in points]),
    )
    table = replace(selected.table, notes=(*selected.table.notes, _note(selection)))
    theta, state = points[chosen].theta[keep], int(path[chosen, STATE])
    return Estimate(
        replace(selected, table=table),
        theta,
        state,
        lasso,
        prior,
        path,
        chosen,
        selection=selection,
    )


def _base_fit(problem: Problem, lasso: Lasso) -> tuple[Candidates, Estimate]:
    """Return the candidates, and the guarded fit in which all of them are 0."""
    if problem.options.kind == "panel":
        raise ModelError("The lasso does not apply to panels. Use penalty='auto'.")
    if constraints := problem.table.constraints:
        raise ModelError(
            f"The lasso cannot keep the constraint {constraints[0].text!r}. It takes equalities "
            "by shared labels, and keeps variances positive by itself."
        )
    candidates = find_candidates(problem, lasso.on)
    base = candidates.restricted(~candidates.penalised)
    try:
        check_identified(base)
    except ModelError as error:
        raise ModelError(f"The lasso starts with all its candidates at 0. {error}") from None
    return candidates, solve_problem(base, Plan(PMLE(lasso.guard)))


def _standard_units(full: Problem, theta: Array, penalised: Array) -> Array:
    """Return what makes each candidate's value standardised, by the base fit's variances."""
    ram = full.ram
    total = np.diagonal(probes.structure(ram, theta)[1], axis1=1, axis2=2)
    cells, error = ram.cells, total.copy()
    group = np.searchsorted(ram.bounds[:, 2], np.arange(len(cells)), "right")
    own = (cells["kind"] == COVARIANCE) & (cells["row"] == cells["col"])
    values = np.where(cells["slot"] >= 0, theta[cells["slot"].clip(0)], cells["value"])
    error[group[own], cells["row"][own]] = values[own]
    chosen = (cells["slot"] >= 0) & penalised[cells["slot"].clip(0)]
    g, (kind, i, j, slot) = (
        group[chosen],
        (cells[f][chosen] for f in ("kind", "row", "col", "slot")),
    )
    with np.errstate(all="ignore"):
        size = np.sqrt(
            np.where(kind == COVARIANCE, error[g, i] * error[g, j], total[g, i] / total[g, j])
        )
        unit = np.bincount(slot, size, len(theta)) / np.bincount(slot, None, len(theta))
    # A phantom has no variance until a candidate gives it some.
    return np.where((unit > 0) & (unit < np.inf), unit, full.unit)


def _note(selection: Selection) -> str:
    kept = f": {listing(selection.kept, 24)}" if selection.kept else ""
    return (
        f"The lasso kept {len(selection.kept)} of {len(selection.units):,} candidates{kept}. "
        "Standard errors and tests treat this model as if it had been fixed in advance, so they "
        "overstate the evidence for it. fit.penalty.model is its syntax, to refit on new data."
    )
