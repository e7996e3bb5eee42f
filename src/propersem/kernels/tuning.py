"""The choice of hyper-parameters: by GBIC, or by climbing a ladder.

A search is a function of the path so far that proposes the next value to try. So the searches
know nothing of the solver, and all share the one loop in procedure.py.
"""

import math

import numpy as np

from .arrays import BY_AVERAGING, Array, Rule
from .constraints import restriction
from .jit import inner, lean
from .linalg import assign
from .objective import Task
from .shrinkage import BY_ITEM

STATE, GBIC, LOG_DET, HYPER = range(4)  # the columns of a path; theta follows the hypers
STRIDE = 0.45  # in log λ; wide enough to step over GBIC's false minima, which are narrow
PRECISION = 0.005
DIP = 1.0  # a fall of log|J| this far below its trend marks a false minimum


@lean
def _set_hypothesis(task: Task, rule: Rule, hyper: Array) -> None:
    """Take the prior of the hypothesis with most weight, raised to the power of that weight."""
    prior, chosen = task.prior, 0
    for h in range(len(hyper)):
        chosen = h if hyper[h] > hyper[chosen] else chosen
    power = hyper[chosen]
    for c in range(len(prior.standard)):
        prior.standard[c] = rule.hypotheses[chosen, c] * (power if c < BY_ITEM else 1.0 / power)
    assign(rule.shape, prior.guarded)
    prior.eta[0] = power * rule.eta


@lean
def set_prior(task: Task, rule: Rule, hyper: Array) -> None:
    """Make the task's prior the one that `rule` gives at these hyper-parameters."""
    if rule.search == BY_AVERAGING:
        _set_hypothesis(task, rule, hyper)
        return
    prior = task.prior
    for j in range(len(task.unit)):
        value = hyper[rule.family[j]]
        prior.shape[j], prior.centre[j] = rule.shape[j], rule.centre[j]
        prior.rate[j] = task.data.n * value * (task.unit[j] if rule.unit_free else 1.0)
        prior.precision[j] = rule.ridge[j] * value
    prior.eta[0] = rule.eta


@inner
def criterion(task: Task, theta: Array, value: float) -> tuple[float, float]:
    """Return GBIC (Hirose et al., equation 5) less the likelihood's constant, and log|J|.

    `value` is the objective at the mode theta, just found.
    """
    n = task.data.n
    binding, log_det = restriction(task.constraints, task.pull, theta, task.factor)
    for j in range(len(theta)):
        log_det += 2.0 * math.log(task.factor[j, j])
    k = len(theta) - binding
    log_det -= k * math.log(2.0)
    return n * value + k * math.log(n / (2.0 * math.pi)) + log_det, log_det


@lean
def first_guess(task: Task, rule: Rule, theta: Array, hyper: Array) -> None:
    """Set each missing λ to about twice its optimum, which is near a mean of the variances."""
    for h in range(len(hyper)):
        total = count = 0.0
        for j in range(len(theta)):
            if rule.family[j] == h and rule.shape[j] > 0.0:
                variance = max(theta[j], 0.1 * task.unit[j])
                total += math.log(variance / task.unit[j] if rule.unit_free else variance)
                count += 1.0
        if math.isnan(rule.hyper[h]):
            hyper[h] = 1.8 * math.exp(total / max(count, 1.0)) / task.data.n


@lean
def next_point(
    x: Array, gbic: Array, log_det: Array, count: int, stride: float
) -> tuple[int, float]:
    """Return the best of the points x[:count] on a line, and the next to try (NaN if done).

    Walk down from x[0], or up if that is downhill, to the first rise; then refine by parabolas.
    A point that falls into a false minimum has its GBIC set to infinity.
    """
    last = count - 1
    near = second = -1
    for i in range(last):  # the two nearest smooth points above the newest give its trend
        if x[i] > x[last] and gbic[i] < np.inf:
            if near < 0 or x[i] < x[near]:
                near, second = i, near
            elif second < 0 or x[i] < x[second]:
                second = i
    if second >= 0:
        slope = (log_det[second] - log_det[near]) / (x[second] - x[near])
        if log_det[last] < log_det[near] + min(0.0, slope * (x[last] - x[near])) - DIP:
            gbic[last] = np.inf
    best, below, above = 0, -1, -1
    for i in range(count):
        best = i if gbic[i] < gbic[best] else best
    for i in range(count):
        if x[i] < x[best] and (below < 0 or x[i] > x[below]):
            below = i
        if x[i] > x[best] and (above < 0 or x[i] < x[above]):
            above = i
    reach = stride * (1.0 + max(0, count - 6) // 2)  # hurry, if the first guess was far off
    if below < 0 or above < 0:
        return best, x[best] - reach if below < 0 else x[best] + reach
    down, up = x[best] - x[below], x[above] - x[best]
    rise_down, rise_up = gbic[below] - gbic[best], gbic[above] - gbic[best]
    if rise_down == np.inf or rise_up == np.inf:
        # Keep clear of a false minimum's slopes: look once, and only on the smooth side.
        return best, x[best] + 0.5 * up if rise_up < np.inf and up > 0.75 * stride else np.nan
    shift = 0.5 * (up * up * rise_down - down * down * rise_up) / (up * rise_down + down * rise_up)
    return best, x[best] + shift if abs(shift) > PRECISION else np.nan


@lean
def ladder_ends(task: Task, rule: Rule) -> tuple[int, int]:
    """Return the first and last rung, in half-decades: from no effect to overwhelming."""
    least, most = np.inf, 0.0
    for j in range(len(task.unit)):
        if rule.ridge[j] > 0.0:
            weight = rule.ridge[j] * task.unit[j] * task.unit[j]
            least, most = min(least, weight), max(most, weight)
    if most == 0.0:
        return 0, -1
    return math.floor(2.0 * math.log10(0.01 / most)), math.ceil(
        2.0 * math.log10(100.0 * task.data.n / least)
    )
