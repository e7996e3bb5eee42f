"""The objective: a discrepancy, plus a prior, plus the constraints."""

from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Constraints, Prior, Ram, Scratch
from .constraints import add_constraints
from .discrepancy import discrepancy, settle
from .held import hold
from .jit import inner, lean
from .linalg import clear, fold
from .priors import add_prior, flat_prior
from .ram import bind_covariates, new_scratch
from .scales import parameter_units


class Task(NamedTuple):
    """One model and one sample, with the working memory to fit them. Not shared by threads."""

    ram: Ram
    data: Any
    constraints: Constraints
    prior: Prior
    scratch: Scratch
    unit: Array  # (k,): the natural size of each parameter
    pull: Array  # (2, c): each constraint's multiplier and stiffness
    factor: Array  # (k, k): after a converged solve, the Cholesky factor of the reversed Hessian


@inner
def new_task(ram: Ram, data: Any, constraints: Constraints, order: int) -> Task:
    """Set up a task with a flat prior and slack constraints. It owns a copy of the cells.

    It has room for derivatives up to `order`, and no higher.
    """
    k = ram.n_free
    own = Ram(
        ram.n_observed,
        ram.n_variables,
        k,
        ram.has_means,
        ram.cells.copy(),
        ram.bounds,
        ram.sources,
        ram.upwards,
        ram.anchors,
        ram.linked,
    )
    bind_covariates(own, data.cov, data.mean)
    unit, pull = parameter_units(own, data.cov), np.zeros((2, len(constraints.equality)))
    side = k if order > 1 else 0
    prior, scratch, factor = flat_prior(k), new_scratch(own, side), np.zeros((side, side))
    return hold(Task(hold(own), data, constraints, prior, scratch, unit, pull, factor))


@lean
def objective(task: Task, theta: Array, order: int) -> float:
    """Return the objective, infinite where undefined, with derivatives up to `order` in scratch."""
    s, k = task.scratch, len(theta)
    for j in range(k):
        s.gradient[j] = 0.0
    if order > 1:
        clear(s.hessian, k, k)
        clear(s.fisher, k, k)
    settle(task.ram, task.data, task.prior, theta, order, s)
    value = add_prior(task.ram, task.prior, task.data, theta, order, s)
    if value < np.inf:
        value += discrepancy(task.ram, task.data, theta, order, s)
    if task.pull.shape[1] and task.pull[1, 0] > 0.0:
        value += add_constraints(task.constraints, task.pull, theta, task.unit, order, s)
    if order > 1:
        fold(s.hessian)
        fold(s.fisher)
    return value if -np.inf < value < np.inf else np.inf
