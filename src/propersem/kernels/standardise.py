"""Completely standardised parameters."""

import math

import numpy as np

from .arrays import COVARIANCE, INTERCEPT, Array, Ram, Scratch
from .jit import kernel, lean
from .ram import imply, new_scratch


@lean
def standardise_cells(ram: Ram, theta: Array, s: Scratch, out: Array) -> None:
    """Write each cell's standardised value. A covariance becomes the errors' correlation."""
    C, error_variance = s.total, s.wide[0, 0]
    for g in range(len(ram.bounds)):
        imply(ram, g, theta, s.effects, C)
        for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
            cell = ram.cells[c]
            out[c] = theta[cell.slot] if cell.slot >= 0 else cell.value
            if cell.kind == COVARIANCE and cell.row == cell.col:
                error_variance[cell.row] = abs(out[c])
        for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
            i, j, kind = ram.cells[c].row, ram.cells[c].col, ram.cells[c].kind
            if out[c] == 0.0:
                continue
            if kind == INTERCEPT:
                out[c] /= math.sqrt(C[i, i])
            elif kind != COVARIANCE:
                out[c] *= math.sqrt(C[j, j]) / math.sqrt(C[i, i])
            elif i == j:
                out[c] /= C[i, i] if C[i, i] > 0.0 else np.nan
            else:
                out[c] /= math.sqrt(error_variance[i]) * math.sqrt(error_variance[j])


@kernel
def standardise(ram: Ram, thetas: Array) -> Array:
    """Return the standardised cells (rows, cells) at each row of thetas."""
    s, out = new_scratch(ram, 0), np.zeros((len(thetas), len(ram.cells)))
    for r in range(len(thetas)):
        standardise_cells(ram, thetas[r], s, out[r])
    return out
