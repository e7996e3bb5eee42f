"""Implied moments, and the parts of the derivatives that every discrepancy shares.

With B = (I - A)⁻¹, C = BΩB' and Z = [B[obs, :], C[obs, sources]], each cell moves Σ by a matrix
of rank two made of two columns of Z. So the gradient and the exact Hessian are look-ups in
Z'MZ for a few matrices M. With means, Z has a last row for the constant, and moments are
taken about the implied means, which keeps large offsets from costing digits.
"""

import numpy as np

from .arrays import COVARIANCE, FROM_SAMPLE, INTERCEPT, Array, Ram, Scratch
from .held import hold
from .jit import inner, kernel, lean
from .linalg import clear, fold, multiply, transpose


@inner
def new_scratch(ram: Ram, k: int) -> Scratch:
    """Allocate what one thread needs to evaluate this model. k is 0 if it needs no Hessians."""
    p, q = ram.n_observed + 1, ram.n_variables + 1
    z = q + len(ram.sources)
    room = Scratch(
        np.zeros((q, q)),
        np.zeros((q, q)),
        np.zeros((z, p)),
        np.zeros((7, p, p)),
        np.zeros((3, z, z)),
        np.zeros(ram.n_free),
        np.zeros((k, k)),
        np.zeros((k, k)),
    )
    return hold(room)


@kernel
def bind_covariates(ram: Ram, cov: Array, mean: Array) -> None:
    """Write the sample moments of fixed covariates into the cells."""
    for g in range(len(ram.bounds)):
        for c in range(ram.bounds[g, 1], ram.bounds[g, 2]):
            cell = ram.cells[c]
            if cell.slot == FROM_SAMPLE:
                is_mean = cell.kind == INTERCEPT
                cell.value = mean[g, cell.row] if is_mean else cov[g, cell.row, cell.col]


@lean
def _add_path(effects: Array, i: int, j: int, value: float) -> None:
    """Update B' for a new path from j to i, by Sherman and Morrison's formula."""
    n = len(effects)
    gain = value / (1.0 - value * effects[i, j])
    for c in range(n):
        if c != i and effects[c, j] != 0.0:
            x = gain * effects[c, j]
            for t in range(n):
                effects[c, t] += x * effects[i, t]
    if effects[i, j] != 0.0:  # the path closes a loop; row i goes last, as the others read it
        x = 1.0 + gain * effects[i, j]
        for t in range(n):
            effects[i, t] *= x


@lean
def imply(ram: Ram, g: int, theta: Array, effects: Array, total: Array) -> None:
    """Fill in B' and C for group g."""
    n = len(effects)
    clear(effects, n, n)
    clear(total, n, n)
    for i in range(n):
        effects[i, i] = 1.0
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        cell = ram.cells[c]
        if cell.kind != COVARIANCE:
            value = theta[cell.slot] if cell.slot >= 0 else cell.value
            _add_path(effects, cell.row, cell.col, value)
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        cell = ram.cells[c]
        if cell.kind == COVARIANCE:
            value = cell.weight * (theta[cell.slot] if cell.slot >= 0 else cell.value)
            i, j = cell.row, cell.col
            for a in range(n):
                if effects[i, a] != 0.0:
                    x = value * effects[i, a]
                    for t in range(n):
                        total[a, t] += x * effects[j, t]
    fold(total)


@lean
def fill_basis(ram: Ram, effects: Array, total: Array, basis: Array) -> None:
    """Fill in Z' from B' and C."""
    p, q = ram.n_observed, ram.n_variables
    for u in range(q):
        for i in range(p):
            basis[u, i] = effects[u, i]
    for s in range(len(ram.sources)):
        for i in range(p):
            basis[q + s, i] = total[ram.sources[s], i]
        basis[q + s, p] = effects[q, ram.sources[s]]


@lean
def project(ram: Ram, basis: Array, matrix: Array, out: Array, spare: Array) -> None:
    """Set out to Z'MZ for symmetric M. Z is mostly zeros, so it is kept on the left."""
    size, z = ram.n_observed + ram.has_means, ram.n_variables + len(ram.sources)
    multiply(basis, matrix, out, z, size, size)
    transpose(out, spare, z, size)
    multiply(basis, spare, out, z, size, z)


@lean
def add_gradient(ram: Ram, g: int, R: Array, gradient: Array) -> None:
    """Add group g's gradient, given R = Z'(∂F/∂Σ)Z."""
    for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
        cell = ram.cells[c]
        # Tied parameters share a slot, so accumulate.
        gradient[cell.slot] += 2.0 * cell.weight * R[cell.row, cell.v]


@lean
def add_curvature(
    ram: Ram, g: int, share: float, W: Array, V: Array, hessian: Array, fisher: Array
) -> None:
    """Add the terms in first derivatives of Σ, given W = Z'KZ and V = Z'KSKZ.

    Like `add_bending`, this adds each pair of cells once; `fold` completes the matrices.
    """
    first = ram.bounds[g, 0]
    for a in range(first, ram.bounds[g, 1]):
        one = ram.cells[a]
        Wu, Wv, Vu, Vv = W[one.row], W[one.v], V[one.row], V[one.v]
        hessian_row, fisher_row, scale = hessian[one.slot], fisher[one.slot], share * one.weight
        for b in range(first, a + 1):
            two = ram.cells[b]
            x, y, slot = np.uintp(two.row), np.uintp(two.v), np.uintp(two.slot)
            w = scale * two.weight * (1.0 if a == b else 2.0)
            expected = Wu[x] * Wv[y] + Wu[y] * Wv[x]
            crossed = Wu[x] * Vv[y] + Wu[y] * Vv[x] + Vu[x] * Wv[y] + Vu[y] * Wv[x]
            fisher_row[slot] += w * expected
            hessian_row[slot] += w * (crossed - expected)


@lean
def add_bending(ram: Ram, g: int, R: Array, about_means: float, s: Scratch) -> None:
    """Add the terms in second derivatives of Σ, given R = Z'(∂F/∂Σ)Z.

    `about_means` is 1 if F is a function of the second moments about the implied means (the
    likelihood), and 0 if it takes covariances and means apart (least squares).
    """
    Bt, C, mean = s.effects, s.total, s.effects[ram.n_variables]
    first, end = ram.bounds[g, 0], ram.bounds[g, 1]
    for a in range(first, end):
        path = ram.cells[a]
        if path.kind == COVARIANCE:
            continue
        i, j = path.row, path.col
        for b in range(first, end):
            other = ram.cells[b]
            k, m = other.row, other.col
            if other.kind == COVARIANCE:
                term = 2.0 * other.weight * (Bt[k, j] * R[i, m] + Bt[m, j] * R[i, k])
            else:  # visited in both orders, which supplies the term's mirror image
                moment = C[j, m] + about_means * mean[j] * mean[m]
                term = 2.0 * Bt[k, j] * R[i, other.v] + moment * R[i, k]
            s.hessian[path.slot, other.slot] += term


@lean
def add_jacobian(ram: Ram, g: int, basis: Array, pairs: Array, out: Array) -> None:
    """Add to out (m, k) the derivatives of the moments that `pairs` lists."""
    for m in range(len(pairs)):
        i, j = pairs[m, 0], pairs[m, 1]
        for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
            cell = ram.cells[c]
            u, v = cell.row, cell.v
            change = basis[u, i] * basis[v, j] + basis[u, j] * basis[v, i]
            out[m, cell.slot] += cell.weight * change
