"""The fits along a penalty's path, as the plots need them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, solve_problem
from propersem.inference.averaged import is_average
from propersem.inference.panel import standardised_panel
from propersem.inference.rows import standardised_values
from propersem.kernels.arrays import NOT_CONVERGED, Array
from propersem.kernels.averaging import FIRST
from propersem.kernels.tuning import HYPER, STATE
from propersem.results.penalty_record import PenaltyRecord

_AROUND = np.logspace(-1, 1, 21)
HYPOTHESES = {"differ": "Differ", "alike_by_factor": "Alike by\nfactor", "all_alike": "All\nalike"}


class Curve(NamedTuple):
    """The fits along one hyper-parameter, with the others as in the result."""

    name: str
    x: Array
    chosen: float
    criterion: Array
    problem: Problem
    slots: Array  # the parameters worth drawing
    estimates: Array  # (points, k), standardised; NaN where the fit did not converge
    ticks: tuple[str, ...] = ()  # the points' names, if they are not values


def standardised(problem: Problem, thetas: Array) -> Array:
    """Return every row's standardised value (points, rows)."""
    if isinstance(problem, PanelProblem):
        return standardised_panel(problem, thetas)
    return standardised_values(problem, thetas)


def curves_of(estimate: Estimate) -> list[Curve]:
    """Return the curves of a penalised estimate."""
    if estimate.selection is not None:
        return [_lasso_curve(estimate)]
    return [_hypotheses(estimate)] if is_average(estimate) else list(_refits(estimate))


def _along(problem: Problem, thetas: Array, states: Array) -> tuple[Problem, Array, Array]:
    values = standardised(problem, np.ascontiguousarray(thetas))[:, problem.first_rows]
    values[states == NOT_CONVERGED] = np.nan
    return problem, np.arange(problem.table.n_free), values


def _refits(estimate: Estimate) -> Iterator[Curve]:
    """Refit a decade either side of each hyper-parameter; a search stays too near to show much."""
    problem, penalty, hyper = estimate.problem, estimate.penalty, PenaltyRecord(estimate).hyper
    assert penalty is not None
    held = {name: value for name, value in hyper.items() if np.isfinite(value)}
    for name, chosen in held.items():
        values = (chosen or 1.0) * _AROUND
        plans = (Plan(replace(penalty, **held | {name: float(value)})) for value in values)
        fits = [solve_problem(problem, plan) for plan in plans]
        gbic = np.array([PenaltyRecord(each).gbic for each in fits])
        thetas, states = np.array([f.theta for f in fits]), np.array([f.state for f in fits])
        yield Curve(name, values, chosen, gbic, *_along(problem, thetas, states))


def _hypotheses(estimate: Estimate) -> Curve:
    assert estimate.path is not None
    rows, names = estimate.path[FIRST:], PenaltyRecord(estimate).hyper
    ticks = (*(HYPOTHESES.get(name, name) for name in names), "Average")
    along = _along(estimate.problem, rows[:, HYPER + len(names) :], rows[:, STATE])
    x = np.arange(len(rows))
    return Curve("The indicators' R²", x, x[-1], x * np.nan, *along, ticks)


def _lasso_curve(estimate: Estimate) -> Curve:
    assert estimate.selection is not None
    record, full = PenaltyRecord(estimate), estimate.selection.full
    path, units = record.path, estimate.selection.units
    names = list(map(full.table.row_name, full.slot_rows))
    sizes = np.array([units.get(name, np.nan) for name in names])
    criterion = path["criterion"].where(path["converged"]).to_numpy()
    slots, values = np.flatnonzero(~np.isnan(sizes)), path[names].to_numpy() / sizes
    return Curve("lam", path["lam"].to_numpy(), record.hyper["lam"], criterion, full, slots, values)
