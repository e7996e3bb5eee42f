"""What Python asks of a model at given parameter values: derivatives and implied moments."""

from typing import Any

import numpy as np

from .arrays import COVARIANCE, REGRESSION, Array, Constraints, Prior, Ram
from .jit import kernel
from .linalg import assign, copy
from .objective import new_task, objective
from .ram import imply, new_scratch
from .start import noise, retreat


@kernel
def evaluate(
    ram: Ram, data: Any, constraints: Constraints, prior: Prior, theta: Array, order: int
) -> tuple[float, Array, Array, Array]:
    """Return discrepancy plus prior, its gradient, and its exact and expected Hessians.

    The Hessians are empty unless `order` is 2.
    """
    task = new_task(ram, data, constraints, order)
    for i in range(len(prior)):
        assign(prior[i], task.prior[i])
    value = objective(task, theta.copy(), order)
    return value, task.scratch.gradient, task.scratch.hessian, task.scratch.fisher


@kernel
def generic_values(ram: Ram, unit: Array, seed: int, retreats: int) -> Array:
    """Return random parameter values, moved `retreats` steps towards uncorrelated variables."""
    theta = np.zeros(ram.n_free)
    for c in range(len(ram.cells)):
        cell = ram.cells[c]
        if cell.slot >= 0:
            weak = cell.kind == REGRESSION or (cell.kind == COVARIANCE and cell.row != cell.col)
            size = (0.2 if weak else 0.7) * (1.0 + 0.6 * noise(seed, cell.slot))
            theta[cell.slot] = unit[cell.slot] * size
    for _ in range(retreats):
        retreat(ram, unit, theta)
    return theta


@kernel
def structure(ram: Ram, theta: Array) -> tuple[Array, Array]:
    """Return B' and C for each group, (G, q + 1, q + 1). The last row of B' holds the means."""
    s, q = new_scratch(ram, 0), ram.n_variables + 1
    effects, total = np.zeros((len(ram.bounds), q, q)), np.zeros((len(ram.bounds), q, q))
    for g in range(len(ram.bounds)):
        imply(ram, g, theta, s.effects, s.total)
        copy(s.effects, effects[g], q, q)
        copy(s.total, total[g], q, q)
    return effects, total
