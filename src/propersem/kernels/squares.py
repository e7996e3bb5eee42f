"""The least-squares discrepancies (s - σ)'W(s - σ): GLS, ULS, DWLS and WLS."""

import numpy as np

from .arrays import DIAGONAL, KRONECKER, Array, Ram, Scratch, SquaresData
from .jit import inner, lean
from .linalg import clear, copy, multiply
from .ram import add_bending, add_curvature, add_gradient, add_jacobian, fill_basis, imply, project


@inner
def weigh(weight: Array, form: int, x: Array) -> Array:
    """Return Wx for a DIAGONAL or FULL weight and x of shape (m, columns)."""
    m, columns = x.shape
    out = np.zeros((m, columns))
    if form == DIAGONAL:
        for i in range(m):
            for j in range(columns):
                out[i, j] = weight[0, i] * x[i, j]
    else:
        multiply(weight, x, out, m, m, columns)
    return out


@inner
def add_gauss_newton(weight: Array, form: int, share: float, jacobian: Array, s: Scratch) -> None:
    """Add Δ'WΔ to both Hessians; `fold` doubles it."""
    m, k = jacobian.shape
    weighted = weigh(weight, form, jacobian)
    for i in range(m):
        for a in range(k):
            if jacobian[i, a] != 0.0:
                x = share * jacobian[i, a]
                for b in range(k):
                    s.fisher[a, b] += x * weighted[i, b]
                    s.hessian[a, b] += x * weighted[i, b]


@inner
def _by_moments(ram: Ram, data: SquaresData, g: int, order: int, s: Scratch) -> float:
    """Return e'We for the residuals in s.small[0], and put its slope in s.small[1]."""
    pairs, residual, slope = data.pairs, s.small[0], s.small[1]
    e = np.zeros((len(pairs), 1))
    for m in range(len(pairs)):
        e[m, 0] = residual[pairs[m, 0], pairs[m, 1]]
    weighted = weigh(data.weight[g], data.form, e)
    value = 0.0
    for m in range(len(pairs)):
        i, j = pairs[m, 0], pairs[m, 1]
        value += e[m, 0] * weighted[m, 0]
        slope[i, j] = slope[j, i] = -data.share[g] * weighted[m, 0] * (2.0 if i == j else 1.0)
    if order > 1:
        jacobian = np.zeros((len(pairs), ram.n_free))
        add_jacobian(ram, g, s.basis, pairs, jacobian)
        add_gauss_newton(data.weight[g], data.form, data.share[g], jacobian, s)
    return value


@lean
def _by_matrices(ram: Ram, data: SquaresData, g: int, order: int, s: Scratch) -> float:
    """Do the same for GLS, which is ½ tr[(KE)²] and so needs no weight over pairs of moments."""
    size = ram.n_observed + ram.has_means
    E, slope, K, KE = s.small[0], s.small[1], s.small[2], s.small[3]
    copy(data.weight[g], K, ram.n_observed, ram.n_observed)
    K[ram.n_observed, ram.n_observed] = 1.0
    multiply(K, E, KE, size, size, size)
    multiply(KE, K, slope, size, size, size)
    value = 0.0
    for i in range(size):
        for j in range(size):
            value += 0.5 * KE[i, j] * KE[j, i]
            slope[i, j] *= -data.share[g]
    if order > 1:
        project(ram, s.basis, K, s.wide[0], s.wide[1])
        add_curvature(ram, g, data.share[g], s.wide[0], s.wide[0], s.hessian, s.fisher)
    return value


@lean
def squares_discrepancy(ram: Ram, data: SquaresData, theta: Array, order: int, s: Scratch) -> float:
    """Return the weighted sum of squared residuals over the groups."""
    p = ram.n_observed
    residual, slope, R = s.small[0], s.small[1], s.wide[0]
    value = 0.0
    for g in range(len(ram.bounds)):
        imply(ram, g, theta, s.effects, s.total)
        fill_basis(ram, s.effects, s.total, s.basis)
        clear(slope, p + 1, p + 1)
        for i in range(p):
            for j in range(p):
                residual[i, j] = data.cov[g, i, j] - s.total[i, j]
            residual[i, p] = residual[p, i] = data.mean[g, i] - s.effects[ram.n_variables, i]
        if data.form == KRONECKER:
            value += data.share[g] * _by_matrices(ram, data, g, order, s)
        else:
            value += data.share[g] * _by_moments(ram, data, g, order, s)
        if order > 0:
            project(ram, s.basis, slope, R, s.wide[1])
            add_gradient(ram, g, R, s.gradient)
        if order > 1:
            add_bending(ram, g, R, 0.0, s)
    return value
