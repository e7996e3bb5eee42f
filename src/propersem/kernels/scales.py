"""The scale of each variable and parameter, which frees the solver and the priors of units."""

import math

import numpy as np

from .arrays import COVARIANCE, INTERCEPT, Array, Ram
from .jit import inner, kernel


@inner
def variable_scales(ram: Ram, cov: Array) -> Array:
    """Return a variance (G, q + 1) for each variable.

    An observed variable has its sample variance. A latent one has the least s_child / loading²
    over its fixed nonzero paths; failing that, the variance that sets its scale; failing that,
    its children's least.
    """
    scales = np.zeros((len(ram.bounds), ram.n_variables + 1))
    for g in range(len(ram.bounds)):
        for i in range(ram.n_observed):
            scales[g, i] = cov[g, i, i]
        scales[g, ram.n_variables] = 1.0
        for f in ram.upwards:
            by_fixed = by_free = np.inf
            for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
                cell = ram.cells[c]
                if cell.col == f and cell.kind != COVARIANCE and scales[g, cell.row] > 0.0:
                    if cell.slot >= 0:
                        by_free = min(by_free, scales[g, cell.row])
                    else:
                        by_fixed = min(by_fixed, scales[g, cell.row] / (cell.value * cell.value))
            if by_fixed < np.inf:
                scales[g, f] = by_fixed
            elif ram.anchors[g, f] > 0.0:
                scales[g, f] = ram.anchors[g, f]
            else:
                scales[g, f] = by_free if by_free < np.inf else 1.0
    return scales


@kernel
def parameter_units(ram: Ram, cov: Array) -> Array:
    """Return each parameter's natural size (k,), averaged over tied cells.

    For a variance this is its variable's scale. A threshold, which has no cell, has the size 1.
    """
    scales = variable_scales(ram, cov)
    unit, count = np.ones(ram.n_free), np.zeros(ram.n_free)
    for g in range(len(ram.bounds)):
        for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
            cell = ram.cells[c]
            to, of = scales[g, cell.row], scales[g, cell.col]
            if cell.kind == INTERCEPT or cell.kind == COVARIANCE:
                size = math.sqrt(to) * math.sqrt(of)
            else:
                size = math.sqrt(to / of)
            count[cell.slot] += 1.0
            part = 1.0 / count[cell.slot]
            unit[cell.slot] = part * size + (1.0 - part) * unit[cell.slot]
    return unit
