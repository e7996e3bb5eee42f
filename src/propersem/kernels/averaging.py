"""The average of the modes under several hypotheses, each weighed by its evidence.

The hyper-parameters are the hypotheses' weights. A path has a row for the first hypothesis with
its prior weakened, on which standard errors rest; a row for each hypothesis; and the average.
"""

import math

import numpy as np

from .arrays import IMPROPER, INTERCEPT, Array, Rule
from .constraints import tighten
from .expressions import SLOT
from .jit import inner, kernel, lean
from .linalg import assign
from .newton import refit_intercepts
from .objective import Task, objective
from .soundness import judge
from .tuning import GBIC, HYPER, LOG_DET, STATE

WEAKENED, FIRST = range(2)  # rows of the path
SLACK = 1e-7  # in units: how far the average may miss a constraint


@lean
def _weigh(task: Task, rule: Rule, modes: Array, out: Array) -> int:
    """Write the weights and the joint GBIC in the row `out`; return the likeliest hypothesis."""
    size, best = len(rule.hyper), 0
    weight = out[HYPER : HYPER + size]
    for h in range(size):
        weight[h] = math.inf
        if modes[h, STATE] < IMPROPER:
            # The modes are those in the logarithms of the variances, so Laplace's method is too.
            for j in range(len(task.unit)):
                if rule.shape[j] > 0.0:
                    modes[h, GBIC] += 2.0 * math.log(modes[h, HYPER + size + j])
            weight[h] = modes[h, GBIC] - 2.0 * math.log(rule.hyper[h])
        best = h if weight[h] < weight[best] else best
    least, total = weight[best], 0.0
    for h in range(size):
        weight[h] = math.exp(0.5 * (least - weight[h]))
        total += weight[h]
    for h in range(size):
        weight[h] /= total
    out[GBIC], out[LOG_DET] = least - 2.0 * math.log(total), math.nan
    return best


@inner
def _restore_means(task: Task, theta: Array) -> None:
    """Move the unconstrained intercepts to their best, given the rest; one Newton step does it.

    An intercept offsets products of paths and means, and their average is not the averages'
    product. With a covariate far from 0, averaged intercepts would miss the means badly.
    """
    cells, constraints = task.ram.cells, task.constraints
    moves, slots, count = np.zeros(len(theta)), np.zeros(len(theta), np.int64), 0
    for c in range(len(cells)):
        if cells[c].kind == INTERCEPT and cells[c].slot >= 0:
            moves[cells[c].slot] = 1.0
    for at in range(len(constraints.operations)):
        if constraints.operations[at] == SLOT:
            moves[int(constraints.operands[at])] = 0.0
    for j in range(len(theta)):
        if moves[j]:
            slots[count], count = j, count + 1
    objective(task, theta, 2)
    refit_intercepts(task.scratch, slots[:count], theta)


@inner
def average(task: Task, rule: Rule, modes: Array, out: Array) -> None:
    """Write in `out` the average of the hypotheses' rows, the first of which is proper.

    An average can break a curved constraint. Then the likeliest mode stands in for it.
    """
    size, best = len(rule.hyper), _weigh(task, rule, modes, out)
    theta = out[HYPER + size :]
    for j in range(HYPER + size, len(out)):
        out[j] = modes[best, j]
        for h in range(size):
            if out[HYPER + h] > 0.0:
                out[j] += out[HYPER + h] * (modes[h, j] - modes[best, j])
    if task.ram.has_means and objective(task, theta, 0) < math.inf:
        _restore_means(task, theta)
    out[STATE] = judge(task, theta) if objective(task, theta, 0) < math.inf else IMPROPER
    for c in range(task.pull.shape[1]):
        task.pull[0, c] = 0.0
    if (
        out[STATE] == IMPROPER
        or tighten(task.constraints, task.pull, theta, task.unit, 1.0) > SLACK
    ):
        assign(modes[best], out)


@kernel
def about_average(covariance: Array, mode: Array, theta: Array, n: float) -> None:
    """Turn the covariance at the weakened mode into the mean squared error about the average.

    The factor is the variance of Student's t, since the scale is estimated too.
    """
    factor = (n - 1.0) / (n - 3.0) if n > 4.0 else 3.0
    for a in range(len(theta)):
        for b in range(len(theta)):
            bias = (theta[a] - mode[a]) * (theta[b] - mode[b])
            covariance[a, b] = factor * covariance[a, b] + bias
