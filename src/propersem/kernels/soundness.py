"""The verdict on a solution: sound, proper only on paper, or improper."""

import numpy as np

from .arrays import COVARIANCE, FRAGILE, IMPROPER, SOUND, Array
from .expressions import run_program
from .jit import inner
from .linalg import cholesky
from .objective import Task
from .priors import fill_linked

ZERO = 1e-7  # in units: a variance that a constraint holds this near to 0 is the user's choice
THIN = 1e-3  # an eigenvalue of Ω's correlation matrix below this is singular in all but name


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
