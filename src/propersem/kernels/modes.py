"""The search for a mode from one start after another."""

import numpy as np

from .arrays import NOT_CONVERGED, Array
from .jit import inner
from .linalg import assign
from .newton import minimise
from .objective import Task
from .soundness import judge
from .start import starting_values

WARM = -1  # the attempt that starts from the given theta


@inner
def find_mode(task: Task, theta: Array, first: int, end: int, enough: int) -> tuple[int, float]:
    """Try the starts numbered first to end - 1, until one reaches a state as good as `enough`.

    Leave the lowest minimum in theta, or else the end of the first run, and its multipliers in
    the task. Return its state and the objective.
    """
    data, multipliers = task.data, task.pull[0]
    state, best = NOT_CONVERGED, np.inf
    trial, kept = np.zeros(len(theta)), np.zeros(len(multipliers))
    for attempt in range(first, end):
        if attempt == WARM:
            assign(theta, trial)
        else:
            trial = starting_values(task.ram, data.cov, data.mean, attempt, task.scratch)
            for c in range(len(multipliers)):
                multipliers[c] = 0.0
        value = minimise(task, trial, 200 if attempt == 0 else 80)
        lower = value < best - 1e-8
        if lower:
            state, best = judge(task, trial), value
        if lower or attempt == first:
            assign(trial, theta)
            assign(multipliers, kept)
        if state <= enough:
            break
    assign(kept, multipliers)
    return state, best
