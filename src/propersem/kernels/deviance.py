"""The discrepancy and the implied moments at each of many parameter values."""

from typing import Any

import numpy as np

from .arrays import Array, Ram
from .discrepancy import discrepancy
from .jit import kernel
from .linalg import assign, copy
from .ram import imply, new_scratch
from .scales import variable_scales


@kernel
def discrepancies(ram: Ram, data: Any, thetas: Array) -> Array:
    """Return the discrepancy at each row of thetas."""
    s, out = new_scratch(ram, 0), np.zeros(len(thetas))
    for r in range(len(thetas)):
        out[r] = discrepancy(ram, data, thetas[r], 0, s)
    return out


@kernel
def implied_moments(ram: Ram, g: int, thetas: Array) -> tuple[Array, Array]:
    """Return group g's means (rows, p) and covariance matrices (rows, p, p)."""
    s, p = new_scratch(ram, 0), ram.n_observed
    means, covs = np.zeros((len(thetas), p)), np.zeros((len(thetas), p, p))
    for r in range(len(thetas)):
        imply(ram, g, thetas[r], s.effects, s.total)
        assign(s.effects[ram.n_variables, :p], means[r])
        copy(s.total, covs[r], p, p)
    return means, covs


@kernel
def scales_of(ram: Ram, cov: Array) -> Array:
    """Return each variable's scale (G, q + 1), as a variance."""
    return variable_scales(ram, cov)
