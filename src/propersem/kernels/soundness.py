"""The verdict on a solution: sound, proper only on paper, or improper."""

import math

import numpy as np

from .arrays import COVARIANCE, FRAGILE, IMPROPER, LOADING, REGRESSION, SOUND, Array, Ram
from .expressions import run_program
from .jit import inner, kernel
from .linalg import cholesky
from .objective import Task
from .priors import fill_linked
from .ram import imply

ZERO = 1e-7  # in units: a variance that a constraint holds this near to 0 is the user's choice
THIN = 1e-3  # an eigenvalue of Ω's correlation matrix below this is singular in all but name
CLEAR = 3.0  # a path that is this many standard errors from 0 is determined, however large


@inner
def _held_at_zero(task: Task, theta: Array) -> Array:
    """Mark the parameters that a binding constraint involves and that are 0."""
    held, slope = np.zeros(len(theta)), np.zeros(len(theta))
    for c in range(task.pull.shape[1]):
        if task.constraints.equality[c] or task.pull[0, c] > 0.0:
            run_program(task.constraints, c, theta, slope)
            for j in range(len(theta)):
                if slope[j] != 0.0 and abs(theta[j]) < ZERO * task.unit[j]:
                    held[j] = 1.0
    return held


@inner
def judge(task: Task, theta: Array) -> int:
    """Return SOUND, FRAGILE or IMPROPER for a solution that has just converged."""
    ram, omega = task.ram, task.scratch.wide[0]
    held = _held_at_zero(task, theta)
    state = SOUND
    for g in range(len(ram.bounds)):
        for margin in (THIN, 0.0):
            size = fill_linked(ram, g, theta, omega)
            for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
                cell = ram.cells[c]
                if cell.kind == COVARIANCE and cell.row == cell.col:
                    place = ram.linked[g, cell.row]
                    if not (held[cell.slot] or theta[cell.slot] > 0.0):
                        return IMPROPER
                    if held[cell.slot] and place >= 0:
                        omega[place, place] = ZERO * task.unit[cell.slot]
            for i in range(size):
                omega[i, i] *= 1.0 - margin
            if cholesky(omega, size, 0.0):
                break
            if margin == 0.0:
                return IMPROPER
            state = FRAGILE
    return state


@kernel
def yardsticks(ram: Ram, unit: Array, theta: Array) -> Array:
    """Return the size (k,) of a perfect path, for each free path out of a factor; else infinity.

    A loading is measured as if its factor's marker had no error, and a regression weight in
    implied standard deviations. A path into a factor whose residual variance sets its scale has no
    such size: it grows without limit as R² nears 1.
    """
    p, q = ram.n_observed, ram.n_variables
    size, room = np.zeros(len(theta)), np.zeros((2, q + 1, q + 1))
    for g in range(len(ram.bounds)):
        C, implied = room[1], False
        for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
            cell = ram.cells[c]
            i, j, own = cell.row, cell.col, math.inf
            if cell.kind <= REGRESSION and j >= p and ram.anchors[g, i] == 0.0:
                if cell.kind == REGRESSION and not implied:
                    imply(ram, g, theta, room[0], C)
                    implied = True
                own = unit[cell.slot] if cell.kind == LOADING else math.sqrt(C[i, i] / C[j, j])
            size[cell.slot] = max(size[cell.slot], own if own > 0.0 else math.inf)
    for j in range(len(theta)):
        size[j] = size[j] if size[j] > 0.0 else math.inf
    return size


@inner
def is_loose(task: Task, theta: Array, loosest: float) -> bool:
    """Return whether the data leave a path undetermined, in a solution that has just converged.

    Its standard error then exceeds `loosest` times its yardstick, and a third of its own size.
    """
    k, factor = len(theta), task.factor
    size, x = yardsticks(task.ram, task.unit, theta), np.zeros(k)
    for j in range(k):
        variance, most = 0.0, max(loosest * size[k - 1 - j], abs(theta[k - 1 - j]) / CLEAR)
        end = j  # of the entries that are not 0
        for i in range(j, k if most < math.inf else 0):  # column j of the factor's inverse
            total, row, known = 1.0 if i == j else 0.0, factor[i, j:end], x[j:end]
            for t in range(end - j):
                total -= row[t] * known[t]
            x[i], end = total / factor[i, i], i + 1 if total != 0.0 else end
            variance += x[i] * x[i]
        if 2.0 * variance / task.data.n > most * most:
            return True
    return False
