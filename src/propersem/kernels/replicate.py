"""The whole procedure, and what inference needs of it, over a stack of samples."""

import math

import numpy as np

from .arrays import NOT_CONVERGED, Array, Constraints, NormalData, Ram, Rule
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
) -> tuple[Array, Array, Array, Array]:
    """Return each usable sample's theta, state, whether it was penalised, and its chosen path row.

    The path's row stops short of theta.
    """
    count, width = len(stack.n), HYPER + len(rule.hyper)
    thetas, chosen = np.zeros((count, ram.n_free)), np.zeros((count, width))
    states, penalised = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for r in range(count):
        states[r] = NOT_CONVERGED
        if stack.usable[r]:
            found = estimate(ram, sample_at(shape, stack, r), constraints, rule)
            assign(found.theta, thetas[r])
            states[r], penalised[r] = found.state, found.penalised
            if found.penalised:
                assign(found.path[found.chosen, :width], chosen[r])
    return thetas, states, penalised, chosen


@kernel
def assess_stack(
    ram: Ram,
    shape: NormalData,
    stack: Stack,
    constraints: Constraints,
    rule: Rule,
    thetas: Array,
    hypers: Array,
    definitions: Constraints,
    order: int,
    observed: bool,
) -> tuple[Array, Array]:
    """Return each sample's plain discrepancy and, if `order` is 2, standard errors.

    Those are of theta and then of the definitions, and take no account of constraints. A theta
    of NaN marks a failure, and hypers of NaN a plain fit.
    """
    count, k, defined = len(thetas), ram.n_free, len(definitions.equality)
    values, errors = np.full(count, np.nan), np.full((count, k + defined), np.nan)
    slope = np.zeros(k)
    for r in range(count):
        if not stack.usable[r] or (k > 0 and math.isnan(thetas[r, 0])):
            continue
        task = new_task(ram, sample_at(shape, stack, r), constraints)
        plain = math.isnan(hypers[r, 0])
        values[r] = objective(task, thetas[r], order if plain else 0)
        if order < 2:
            continue
        if not plain:
            set_prior(task, rule, hypers[r])
            objective(task, thetas[r], 2)
        inverse = task.scratch.hessian if observed or not plain else task.scratch.fisher
        if math.isnan(invert(inverse, k)):
            continue
        for j in range(k):
            errors[r, j] = math.sqrt(inverse[j, j] * 2.0 / stack.n[r])
        for d in range(defined):
            run_program(definitions, d, thetas[r], slope)
            total = 0.0
            for a in range(k):
                for b in range(k):
                    total += slope[a] * inverse[a, b] * slope[b]
            errors[r, k + d] = math.sqrt(total * 2.0 / stack.n[r])
    return values, errors
