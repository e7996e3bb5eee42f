"""The whole procedure, and what inference needs of it, over a stack of samples."""

import math

import numpy as np

from .arrays import BY_AVERAGING, NOT_CONVERGED, Array, Constraints, NormalData, Ram, Rule
from .averaging import WEAKENED, about_average
from .expressions import run_program
from .jit import kernel
from .linalg import assign, invert
from .objective import new_task, objective
from .procedure import estimate
from .stacks import Stack, sample_at
from .tuning import HYPER, set_prior


@kernel
def fit_stack(
    ram: Ram, shape: NormalData, stack: Stack, constraints: Constraints, rule: Rule
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Return each usable sample's theta, its state, and whether it was penalised.

    For one that was, also return two rows of its path (the chosen one, and that of the mode on
    which standard errors rest), and the plain theta if that was tried first.
    """
    count, width = len(stack.n), HYPER + len(rule.hyper) + ram.n_free
    thetas, plains = np.zeros((count, ram.n_free)), np.zeros((count, ram.n_free))
    chosen, modes = np.zeros((count, width)), np.zeros((count, width))
    states, penalised = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for r in range(count):
        states[r] = NOT_CONVERGED
        if stack.usable[r]:
            found = estimate(ram, sample_at(shape, stack, r), constraints, rule)
            assign(found.theta, thetas[r])
            states[r], penalised[r] = found.state, found.penalised
            if found.penalised:
                mode = WEAKENED if rule.search == BY_AVERAGING else found.chosen
                assign(found.path[found.chosen], chosen[r])
                assign(found.path[mode], modes[r])
                assign(found.plain_theta, plains[r])
    return thetas, states, penalised, chosen, modes, plains


@kernel
def assess_stack(
    ram: Ram,
    shape: NormalData,
    stack: Stack,
    constraints: Constraints,
    rule: Rule,
    thetas: Array,
    modes: Array,
    definitions: Constraints,
    order: int,
    observed: bool,
) -> tuple[Array, Array]:
    """Return each sample's plain discrepancy and, if `order` is 2, standard errors.

    Those are of theta and then of the definitions, and take no account of constraints. A theta
    of NaN marks a failure, and a row of NaN in `modes` a plain fit.
    """
    count, k, defined = len(thetas), ram.n_free, len(definitions.equality)
    values, errors = np.full(count, np.nan), np.full((count, k + defined), np.nan)
    slope, start = np.zeros(k), HYPER + len(rule.hyper)
    for r in range(count):
        if not stack.usable[r] or (k > 0 and math.isnan(thetas[r, 0])):
            continue
        task = new_task(ram, sample_at(shape, stack, r), constraints, 2)
        plain = math.isnan(modes[r, HYPER])
        values[r] = objective(task, thetas[r], order if plain else 0)
        if order < 2:
            continue
        if not plain:
            set_prior(task, rule, modes[r, HYPER:start])
            objective(task, modes[r, start:], 2)
        inverse = task.scratch.hessian if observed or not plain else task.scratch.fisher
        if math.isnan(invert(inverse, k)):
            continue
        for a in range(k):
            for b in range(k):
                inverse[a, b] *= 2.0 / stack.n[r]
        if not plain and rule.search == BY_AVERAGING:
            about_average(inverse, modes[r, start:], thetas[r], stack.n[r])
        for j in range(k):
            errors[r, j] = math.sqrt(inverse[j, j])
        for d in range(defined):
            run_program(definitions, d, thetas[r], slope)
            total = 0.0
            for a in range(k):
                for b in range(k):
                    total += slope[a] * inverse[a, b] * slope[b]
            errors[r, k + d] = math.sqrt(total)
    return values, errors
