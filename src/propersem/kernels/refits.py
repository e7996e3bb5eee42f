"""The fit of a model to each of many drawn mean vectors and covariance matrices."""

import numpy as np

from .arrays import Array, Constraints, NormalData, Ram, Rule
from .jit import kernel
from .linalg import assign, copy, multiply, transpose
from .procedure import estimate


@kernel
def fit_draws(
    ram: Ram, data: NormalData, constraints: Constraints, rule: Rule, means: Array, roots: Array
) -> tuple[Array, Array, Array]:
    """Return the estimates, the states of the final and the plain fit, and which are penalised.

    means is (draws, G, p) and roots (draws, G, p, p). `data` is room for G complete blocks.
    """
    count, groups, p = means.shape
    thetas, states = np.zeros((count, ram.n_free)), np.zeros((count, 2), np.int64)
    penalised, flipped = np.zeros(count, np.bool_), np.zeros((p, p))
    for draw in range(count):
        for g in range(groups):
            assign(means[draw, g], data.mean[g])
            assign(means[draw, g], data.centre[g])
            copy(roots[draw, g], data.roots[g * p :], p, p)
            transpose(roots[draw, g], flipped, p, p)
            multiply(flipped, roots[draw, g], data.cov[g], p, p, p)
        found = estimate(ram, data, constraints, rule)
        assign(found.theta, thetas[draw])
        states[draw, 0], states[draw, 1] = found.state, found.plain_state
        penalised[draw] = found.penalised
    return thetas, states, penalised
