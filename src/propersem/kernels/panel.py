"""The normal discrepancy of a panel regression, whose loadings come from each unit's rows.

The m columns are the constant and the predictors, and the first r of them have random
coefficients. A rotation leaves each unit with r rows [T, y], in which Z = T[:, :r] and
y ~ N(Tμ, ZGZ' + σ²I). All its other rows are free of the random effects, and are pooled.

theta holds the m means μ, then the lower triangle of G by rows, then σ².
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Array, Ram, Scratch
from .jit import inner, lean
from .linalg import invert


class PanelData(NamedTuple):
    """A panel, with y less its fit at `origin`, which keeps a close fit from costing digits."""

    n: float  # the number of units
    cov: Array  # (1, 1, 1): the scale of the residual variance
    mean: Array  # (1, 1)
    origin: Array  # (m,)
    tops: Array  # (n, r, m + 1): each unit's [T, y]
    pooled: Array  # (m + 1, m + 1): the cross-products of all other rows
    spare: float  # the number of those rows


@lean
def _weigh(tops: Array, i: int, G: Array, variance: float, K: Array, KT: Array) -> float:
    """Set K to the inverse of unit i's covariance matrix V; return log|V|, or NaN."""
    r = len(G)
    for a in range(r):
        for c in range(r):
            total = 0.0
            for b in range(a, r):  # Z is upper triangular
                total += tops[i, a, b] * G[b, c]
            KT[a, c] = total
        for b in range(a + 1):
            total = variance if a == b else 0.0
            for c in range(b, r):
                total += KT[a, c] * tops[i, b, c]
            K[a, b] = K[b, a] = total
    return invert(K, r)


@lean
def _project(tops: Array, i: int, K: Array, u: Array, KT: Array, A: Array, g: Array) -> None:
    """Set KT, A = T'KT, g[0] = T'u and g[1] = T'Ku, where u is K times the residuals."""
    r, m = KT.shape
    for c in range(m):
        g[0, c] = g[1, c] = 0.0
        for a in range(r):
            total = 0.0
            for b in range(r):
                total += K[a, b] * tops[i, b, c]
            KT[a, c] = total
            g[0, c] += tops[i, a, c] * u[a]
            g[1, c] += total * u[a]
        for d in range(c + 1):
            total = 0.0
            for a in range(r):
                total += KT[a, c] * tops[i, a, d]
            A[c, d] = A[d, c] = total


@lean
def _add_slope(K: Array, u: Array, A: Array, g: Array, gradient: Array) -> None:
    """Add one unit's gradient."""
    slot = len(A)
    for c in range(slot):
        gradient[c] -= 2.0 * g[0, c]
    for i in range(len(K)):
        for j in range(i + 1):
            gradient[slot] += (1.0 if i == j else 2.0) * (A[i, j] - g[0, i] * g[0, j])
            slot += 1
        gradient[len(gradient) - 1] += K[i, i] - u[i] * u[i]


@lean
def _add_bend(K: Array, u: Array, KT: Array, A: Array, g: Array, H: Array, E: Array) -> None:
    """Add one unit to the lower triangles of the exact Hessian H and the expected one E."""
    r, m = KT.shape
    last, one = len(H) - 1, m
    for c in range(m):
        H[last, c] += 2.0 * g[1, c]
        for d in range(c + 1):
            H[c, d] += 2.0 * A[c, d]
            E[c, d] += 2.0 * A[c, d]
    for i in range(r):
        for j in range(i + 1):
            w, gi, gj = 1.0 if i == j else 2.0, g[0, i], g[0, j]
            for c in range(m):
                H[one, c] += w * (A[c, i] * gj + A[c, j] * gi)
            two = m
            for x in range(i + 1):
                for y in range(x + 1 if x < i else j + 1):
                    both = w * (0.5 if x == y else 1.0)
                    expected = A[i, x] * A[j, y] + A[i, y] * A[j, x]
                    crossed = g[0, x] * (gi * A[j, y] + gj * A[i, y])
                    crossed += g[0, y] * (gi * A[j, x] + gj * A[i, x])
                    E[one, two] += both * expected
                    H[one, two] += both * (crossed - expected)
                    two += 1
            expected = 0.0
            for a in range(r):
                expected += KT[a, i] * KT[a, j]
            E[last, one] += w * expected
            H[last, one] += w * (gi * g[1, j] + gj * g[1, i] - expected)
            E[last, last] += w * K[i, j] * K[i, j]
            H[last, last] += w * K[i, j] * (2.0 * u[i] * u[j] - K[i, j])
            one += 1


@lean
def _add_pooled(data: PanelData, v: Array, variance: float, sums: Array) -> float:
    """Return the pooled rows' term and add its derivatives. The residuals are [T, y] v."""
    m, last = len(data.origin), sums.shape[2] - 1
    H, E, gradient = sums[0], sums[1], sums[2, 0]
    squares = 0.0
    for c in range(m + 1):
        cross = 0.0
        for d in range(m + 1):
            cross += data.pooled[c, d] * v[d] / variance
        squares += v[c] * cross
        if c < m:
            gradient[c] -= 2.0 * cross
            H[last, c] += 2.0 * cross / variance
            for d in range(c + 1):
                H[c, d] += 2.0 * data.pooled[c, d] / variance
                E[c, d] += 2.0 * data.pooled[c, d] / variance
    gradient[last] += (data.spare - squares) / variance
    H[last, last] += (2.0 * squares - data.spare) / (variance * variance)
    E[last, last] += data.spare / (variance * variance)
    return data.spare * math.log(variance) + squares


@inner
def panel_discrepancy(ram: Ram, data: PanelData, theta: Array, order: int, s: Scratch) -> float:
    """Return the discrepancy per unit, or infinity where some V is not positive definite."""
    tops, k = data.tops, len(theta)
    r, m, variance = tops.shape[1], len(data.origin), theta[k - 1]
    if not variance > 0.0:
        return np.inf
    G, K, KT, A = np.zeros((r, r)), np.zeros((r, r)), np.zeros((r, m)), np.zeros((m, m))
    v, e, u, g, sums = (
        np.ones(m + 1),
        np.zeros(r),
        np.zeros(r),
        np.zeros((2, m)),
        np.zeros((3, k, k)),
    )
    H, E, gradient = sums[0], sums[1], sums[2, 0]
    for c in range(m):
        v[c] = data.origin[c] - theta[c]
    for a in range(r):
        for b in range(a + 1):
            G[a, b] = G[b, a] = theta[m + a * (a + 1) // 2 + b]
    value = _add_pooled(data, v, variance, sums)
    for i in range(len(tops) if r else 0):
        value += _weigh(tops, i, G, variance, K, KT)
        if math.isnan(value):
            return np.inf
        for a in range(r):
            e[a] = 0.0
            for c in range(a, m + 1):
                e[a] += tops[i, a, c] * v[c]
        for a in range(r):
            u[a] = 0.0
            for b in range(r):
                u[a] += K[a, b] * e[b]
            value += u[a] * e[a]
        if order > 0:
            _project(tops, i, K, u, KT, A, g)
            _add_slope(K, u, A, g, gradient)
        if order > 1:
            _add_bend(K, u, KT, A, g, H, E)
    for a in range(k if order > 0 else 0):
        s.gradient[a] += gradient[a] / data.n
        for b in range(a + 1 if order > 1 else 0):
            share = (0.5 if a == b else 1.0) / data.n
            s.hessian[a, b] += share * H[a, b]
            s.fisher[a, b] += share * E[a, b]
    return value / data.n
