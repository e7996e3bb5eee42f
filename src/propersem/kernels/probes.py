"""What Python asks of a model at given parameter values: derivatives and implied moments."""

import math
from typing import Any

import numpy as np

from .arrays import COVARIANCE, FROM_SAMPLE, INTERCEPT, REGRESSION, Array, Constraints, Prior, Ram
from .jit import kernel
from .linalg import assign, copy
from .objective import new_task, objective
from .ram import add_jacobian, fill_basis, imply, new_scratch
from .start import noise, retreat


@kernel
def evaluate(
    ram: Ram, data: Any, constraints: Constraints, prior: Prior, theta: Array, order: int
) -> tuple[float, Array, Array, Array]:
    """Return discrepancy plus prior, its gradient, and its exact and expected Hessians."""
    task = new_task(ram, data, constraints)
    for i in range(len(prior)):
        assign(prior[i], task.prior[i])
    value = objective(task, theta, order)
    return value, task.scratch.gradient, task.scratch.hessian, task.scratch.fisher


@kernel
def generic_information(
    ram: Ram, data: Any, constraints: Constraints, seed: int
) -> tuple[Array, Array]:
    """Return random admissible values and the expected Hessian there; no values if none is found."""
    task = new_task(ram, data, constraints)
    theta = np.zeros(ram.n_free)
    for c in range(len(ram.cells)):
        cell = task.ram.cells[c]
        draw = noise(seed, cell.slot if cell.slot >= 0 else -c)
        if cell.slot >= 0:
            size = 0.2 if cell.kind == REGRESSION or (cell.kind == COVARIANCE and cell.row != cell.col) else 0.7
            theta[cell.slot] = task.unit[cell.slot] * size * (1.0 + 0.6 * draw)
        elif cell.slot == FROM_SAMPLE and cell.kind == INTERCEPT:  # a large mean costs digits
            cell.value = (draw + 2.0) * math.sqrt(data.cov[0, cell.row, cell.row])
    for _ in range(60):
        if objective(task, theta, 2) < np.inf:
            return theta, task.scratch.fisher
        retreat(ram, task.unit, theta)
    return theta[:0], task.scratch.fisher


@kernel
def structure(ram: Ram, theta: Array) -> tuple[Array, Array]:
    """Return B' and C for each group, (G, q + 1, q + 1). The last row of B' holds the means."""
    s, q = new_scratch(ram), ram.n_variables + 1
    effects, total = np.zeros((len(ram.bounds), q, q)), np.zeros((len(ram.bounds), q, q))
    for g in range(len(ram.bounds)):
        imply(ram, g, theta, s.effects, s.total)
        copy(s.effects, effects[g], q, q)
        copy(s.total, total[g], q, q)
    return effects, total


@kernel
def moment_jacobian(ram: Ram, g: int, theta: Array, pairs: Array) -> Array:
    """Return the derivatives (m, k) of group g's moments `pairs`; a mean pairs with p."""
    s, out = new_scratch(ram), np.zeros((len(pairs), ram.n_free))
    imply(ram, g, theta, s.effects, s.total)
    fill_basis(ram, s.effects, s.total, s.basis)
    add_jacobian(ram, g, s.basis, pairs, out)
    return out
