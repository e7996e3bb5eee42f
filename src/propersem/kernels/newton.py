"""Newton's method with a line search, inside an augmented Lagrangian when there are constraints.

Every test and safeguard is in each parameter's natural units, so a column in dollars behaves
like one in z-scores. Intercepts need no safeguards, since the means are linear in them.
"""

import numpy as np

from .arrays import INTERCEPT, Array, Scratch
from .constraints import tighten
from .jit import inner, lean
from .linalg import assign, cholesky, solve, solve_reversed
from .objective import Task, objective
from .start import retreat

DECREMENT = 1e-9  # of the objective; the last step, taken unchecked, about squares the error
LAST_STEP = 1e-4  # in units; a flat ridge that runs to infinity has small decrements too
RUNAWAY = 1e6  # in units
VIOLATION = 1e-9


@lean
def _factorise(s: Scratch, unit: Array, mix: float, damping: float, factor: Array) -> bool:
    """Factorise a blend of the exact and the expected Hessian, with Marquardt's damping.

    The order is reversed. Parameters that groups share then come last, and fill in no zeros.
    """
    k = len(unit)
    for i in range(k):
        row, exact, expected = factor[k - 1 - i], s.hessian[i, i:], s.fisher[i, i:]
        for j in range(k - i):
            back = np.uintp(k - 1 - i - j)
            row[j] = exact[back] + mix * (expected[back] - exact[back])
        # A covariate far from 0 inflates its slope's information, which must not slow the slope.
        natural = 1.0 / (unit[i] * unit[i])
        row[k - 1 - i] += damping * (min(s.fisher[i, i], 100.0 * natural) + 1e-4 * natural)
    return cholesky(factor, k, 1e-15)


@lean
def _direction(
    s: Scratch, unit: Array, damping: float, bold: bool, factor: Array, step: Array
) -> bool:
    """Write a step downhill; return whether the exact Hessian was positive definite.

    Where it is not, scoring is safest at first, but crawls near a saddle: `bold` keeps as much
    of the exact Hessian as it can.
    """
    mix = 0.0
    while not _factorise(s, unit, mix, damping, factor) and damping < 1e12:
        if damping < 1e-9 and bold:  # singular rather than indefinite, perhaps
            damping = 1e-9
        elif mix < 1.0:
            mix = min(1.0, max(4.0 * mix, 1.0 / 64.0)) if bold else 1.0
            damping = max(damping, 1e-9)
        else:
            damping *= 100.0
    for j in range(len(step)):
        step[j] = -s.gradient[j]
    solve_reversed(factor, step)
    return mix == 0.0


@lean
def _measure(theta: Array, step: Array, gradient: Array, unit: Array) -> tuple[float, float, float]:
    """Return the Newton decrement, the step's relative length, and theta's size in units."""
    decrement = length = size = 0.0
    for j in range(len(theta)):
        decrement -= gradient[j] * step[j]
        length = max(length, abs(step[j]) / (unit[j] + abs(theta[j])))
        size = max(size, abs(theta[j]) / unit[j])
    return decrement, length, size


@inner
def refit_intercepts(s: Scratch, slots: Array, theta: Array) -> None:
    """Move the intercepts alone to their best values, given the derivatives at theta.

    Where a mean is a product, such as loading * slope * a covariate's large mean, the valley
    curves sharply and a straight step leaves it. This returns to its floor.
    """
    count = len(slots)
    block, step = np.zeros((count, count)), np.zeros(count)
    for a in range(count):
        step[a] = s.gradient[slots[a]]
        for b in range(count):
            block[a, b] = s.fisher[slots[a], slots[b]]
    if cholesky(block, count, 1e-15):
        solve(block, step, count)
        for a in range(count):
            theta[slots[a]] -= step[a]


@inner
def minimise(task: Task, theta: Array, iterations: int) -> float:
    """Move theta to a minimum and return the objective there, or NaN if none was reached."""
    s, k = task.scratch, len(theta)
    step, trial = np.zeros(k), np.zeros(k)
    unit, intercepts, count = task.unit.copy(), np.zeros(k, np.int64), 0
    for c in range(len(task.ram.cells)):
        cell = task.ram.cells[c]
        if cell.kind == INTERCEPT and cell.slot >= 0 and unit[cell.slot] == task.unit[cell.slot]:
            unit[cell.slot] *= 1e7
            intercepts[count], count = cell.slot, count + 1
    constrained = task.pull.shape[1] > 0
    stiffness, damping = 10.0, 0.0
    for c in range(task.pull.shape[1]):
        task.pull[1, c] = 0.0
    tighten(task.constraints, task.pull, theta, task.unit, stiffness)
    for _ in range(60):
        value = objective(task, theta, 2)
        if value < np.inf:
            break
        retreat(task.ram, task.unit, theta)
    for iteration in range(iterations + 100 * constrained):
        exact = _direction(s, unit, damping, iteration > 5, task.factor, step)
        decrement, length, size = _measure(theta, step, s.gradient, unit)
        if not (value < np.inf and decrement >= 0.0 and size < RUNAWAY):
            break
        if exact and damping == 0.0 and decrement < DECREMENT and length < LAST_STEP:
            for j in range(k):
                theta[j] += step[j]
            stiffness = min(10.0 * stiffness, 1e7)
            if (
                not constrained
                or tighten(task.constraints, task.pull, theta, task.unit, stiffness) < VIOLATION
            ):
                return value - 0.5 * decrement
            value = objective(task, theta, 2)
            continue
        # The full step is nearly always taken, so its derivatives come with the first try.
        fraction, order = min(1.0, 2.0 / length), 2
        for _ in range(40):
            for j in range(k):
                trial[j] = theta[j] + fraction * step[j]
            reached = objective(task, trial, order)
            enough = value - 0.1 * fraction * decrement + 1e-12 * (1.0 + abs(value))
            if count and enough < reached < np.inf:
                refit_intercepts(s, intercepts[:count], trial)
                reached = objective(task, trial, order)
            if reached <= enough:
                break
            fraction, order = fraction * (0.5 if reached < np.inf else 0.3), 2 if count else 0
        else:
            break
        assign(trial, theta)
        value = reached if order == 2 else objective(task, theta, 2)
        if fraction < 0.1:
            damping = max(10.0 * damping, 1e-4)
        elif fraction == 1.0:
            damping = 0.1 * damping if damping > 2e-5 and decrement > DECREMENT else 0.0
    return np.nan
