"""The whole estimation procedure: the plain fit, the verdict on it, and the tuned penalty.

A single fit, a bootstrap draw and a simulated replication all run this one function.
"""

import math
from typing import Any

import numpy as np

from .arrays import (
    BY_AVERAGING,
    BY_GBIC,
    FRAGILE,
    IMPROPER,
    NO_SEARCH,
    NOT_CONVERGED,
    NOT_TRIED,
    SOUND,
    Array,
    Constraints,
    Ram,
    Rule,
    Solution,
)
from .averaging import FIRST, WEAKENED, average
from .held import hold
from .jit import inner, kernel
from .linalg import assign
from .modes import WARM, find_mode
from .objective import Task, new_task
from .soundness import is_loose
from .start import starting_values
from .tuning import (
    GBIC,
    HYPER,
    LOG_DET,
    STATE,
    STRIDE,
    criterion,
    first_guess,
    ladder_ends,
    next_point,
    set_prior,
)

ATTEMPTS = 5
LINE_POINTS = 30
PATH_ROWS = 120


@inner
def _visit(task: Task, rule: Rule, hyper: Array, origin: Array, warm: bool, row: Array) -> None:
    """Find the mode at these hyper-parameters, starting from the row `origin`, and record it."""
    theta = row[HYPER + len(hyper) :]
    assign(origin, row)
    assign(hyper, row[HYPER:])
    set_prior(task, rule, hyper)
    state, value = find_mode(task, theta, WARM if warm else 0, 1 if warm else ATTEMPTS, IMPROPER)
    if task.ram.has_means and state != NOT_CONVERGED:
        # The last Hessian is from one step short, an error that a mean far from 0 magnifies.
        state, value = find_mode(task, theta, WARM, 0, IMPROPER)
    row[STATE], row[GBIC], row[LOG_DET] = state, np.inf, np.nan
    if state != NOT_CONVERGED:
        row[GBIC], row[LOG_DET] = criterion(task, theta, value)


@inner
def _by_gbic(task: Task, rule: Rule, path: Array) -> tuple[int, int]:
    """Minimise GBIC along all missing hypers at once, then along each in turn."""
    data, size = task.data, len(rule.hyper)
    hyper, base = rule.hyper.copy(), np.zeros(size)
    first_guess(task, rule, starting_values(task.ram, data.cov, data.mean, 0, task.scratch), hyper)
    missing = 0
    for h in range(size):
        missing += math.isnan(rule.hyper[h])
    x, gbic, log_det = np.zeros(LINE_POINTS), np.zeros(LINE_POINTS), np.zeros(LINE_POINTS)
    rows = np.zeros(LINE_POINTS, np.int64)
    best = count = 0
    for line in range(1 if missing < 2 else 1 + 4 * size):
        assign(path[best, HYPER : HYPER + size] if line else hyper, base)
        points, proposal = (1, -STRIDE / (1 + line)) if line else (0, 0.0)
        x[0], gbic[0], log_det[0], rows[0] = 0.0, path[best, GBIC], path[best, LOG_DET], best
        while not math.isnan(proposal) and points < LINE_POINTS and count < len(path):
            for h in range(size):
                moves = math.isnan(rule.hyper[h]) and (line == 0 or h == line % size)
                hyper[h] = base[h] * math.exp(proposal) if moves else base[h]
            _visit(task, rule, hyper, path[best], points > 0, path[count])
            x[points], rows[points] = proposal, count
            gbic[points], log_det[points] = path[count, GBIC], path[count, LOG_DET]
            count += 1
            if points == 0 and gbic[0] == np.inf:  # no mode: try a stronger prior
                proposal = proposal + 1.0 if missing and count < 3 else np.nan
                continue
            points += 1
            lowest, proposal = next_point(x, gbic, log_det, points, STRIDE / (1 + line))
            best, proposal = rows[lowest], proposal if missing else np.nan
        if points == 0 or (line > size and x[lowest] == 0.0):
            break
    return best, count


@inner
def _by_ladder(task: Task, rule: Rule, path: Array) -> tuple[int, int]:
    """Take 0, or else the lowest half-decade, that gives a proper fit."""
    hyper = rule.hyper.copy()
    given = not math.isnan(hyper[0])
    low, high = ladder_ends(task, rule)
    best = count = 0
    for rung in range(low - 1, min(high + 1, low - 1 + len(path))):
        if not given:
            hyper[0] = 0.0 if rung < low else 10.0 ** (0.5 * rung)
        _visit(task, rule, hyper, path[best], False, path[count])
        best = count if path[count, STATE] < path[best, STATE] else best
        count += 1
        if given or path[best, STATE] <= FRAGILE:
            break
    return best, count


@inner
def _by_averaging(task: Task, rule: Rule, path: Array) -> tuple[int, int]:
    """Find the mode under each hypothesis, and under the first one weakened, and average."""
    size = len(rule.hyper)
    for h in range(size + 1):
        hyper, row = np.zeros(size), FIRST + h if h < size else WEAKENED
        hyper[h % size] = 1.0 if h < size else rule.weakening
        _visit(task, rule, hyper, path[FIRST], h > 0, path[row])
        if path[FIRST, STATE] > FRAGILE:
            assign(path[FIRST], path[WEAKENED])
            return WEAKENED, 1
    if path[WEAKENED, STATE] > FRAGILE:
        assign(path[FIRST], path[WEAKENED])
    path[WEAKENED, GBIC] = np.inf  # not comparable with the others
    average(task, rule, path[FIRST:], path[FIRST + size])
    return FIRST + size, FIRST + size + 1


@kernel
def estimate(ram: Ram, data: Any, constraints: Constraints, given: Rule) -> Solution:
    """Fit one sample as the given rule says."""
    task, rule = new_task(ram, data, constraints, 2), hold(given)
    k, start = ram.n_free, HYPER + len(rule.hyper)
    plain, plain_state = np.zeros(k), NOT_TRIED
    if rule.search == NO_SEARCH or rule.only_if_needed:
        plain_state, _ = find_mode(task, plain, 0, ATTEMPTS, SOUND)
        if plain_state == SOUND and is_loose(task, plain, rule.loosest):
            plain_state = FRAGILE
    theta, state, best = plain, plain_state, 0
    penalised = rule.search != NO_SEARCH and plain_state != SOUND
    path = np.zeros((PATH_ROWS if penalised else 0, start + k))
    if penalised:
        if rule.search == BY_AVERAGING:
            best, count = _by_averaging(task, rule, path)
        elif rule.search == BY_GBIC:
            best, count = _by_gbic(task, rule, path)
        else:
            best, count = _by_ladder(task, rule, path)
        path, theta, state = path[:count], path[best, start:], int(path[best, STATE])
        set_prior(task, rule, path[WEAKENED if rule.search == BY_AVERAGING else best, HYPER:start])
        if plain_state == FRAGILE and state > FRAGILE:  # proper on paper is better than not at all
            theta, state, penalised = plain, plain_state, False
    return Solution(theta, state, penalised, task.prior, plain, plain_state, path, best)
