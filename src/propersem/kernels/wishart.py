"""The Gibbs sampler for one group's mean vector and covariance matrix."""

import math
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .jit import inner, kernel, lean
from .linalg import assign, cholesky, copy, invert, multiply, solve, transpose


class Group(NamedTuple):
    """A group's data and its priors: μ is normal, and Σ inverse Wishart."""

    n: float
    mean: Array  # (p,) and
    scatter: Array  # (p, p), about that mean, of the rows that are complete
    rows: Array  # (m, p): the others, sorted by pattern, with NaN where a cell is missing
    prior_mean: Array
    prior_precision: Array  # (p, p), which is 0 for a flat prior
    prior_df: float
    prior_scale: Array


@lean
def _draw_normal(factor: Array, x: Array, size: int, noise: Array) -> None:
    """Replace x by a draw from N(P⁻¹x, P⁻¹), given P's Cholesky factor and standard normals."""
    for i in range(size):
        for t in range(i + 1):
            x[i] += factor[i, t] * noise[t]
    solve(factor, x, size)


@inner
def _normals(rng: Any, size: int) -> Array:
    noise = np.zeros(size)
    for i in range(size):
        noise[i] = rng.standard_normal()
    return noise


@inner
def _impute(group: Group, mu: Array, K: Array, rng: Any, total: Array, scatter: Array) -> None:
    """Draw the missing cells, and add their rows' sums and products about the group's mean."""
    p, size = len(mu), 0
    absent, factor = np.zeros(p, np.int64), np.zeros((p, p))
    x, filled = np.zeros(p), np.zeros(p)
    for r in range(len(group.rows)):
        row, fresh = group.rows[r], r == 0
        for i in range(p):
            fresh = fresh or math.isnan(row[i]) != math.isnan(group.rows[r - 1, i])
            filled[i] = 0.0 if math.isnan(row[i]) else row[i] - mu[i]
        if fresh:
            size = 0
            for i in range(p):
                absent[size] = i
                size += math.isnan(row[i]) and size < p - 1
            for a in range(size):
                for b in range(size):
                    factor[a, b] = K[absent[a], absent[b]]
            cholesky(factor, size, 0.0)
        for a in range(size):
            x[a] = 0.0
            for i in range(p):
                x[a] -= K[absent[a], i] * filled[i]
        _draw_normal(factor, x, size, _normals(rng, size))
        for a in range(size):
            filled[absent[a]] = x[a]
        for i in range(p):
            filled[i] += mu[i] - group.mean[i]
            total[i] += filled[i]
            for j in range(i + 1):
                scatter[i, j] += filled[i] * filled[j]


@inner
def _draw_root(factor: Array, df: float, rng: Any, root: Array) -> None:
    """Write T = A⁻¹L', with A Bartlett's factor, so that T'T is inverse Wishart with scale LL'."""
    p = len(factor)
    for i in range(p):
        for j in range(p):
            root[i, j] = factor[j, i] if j >= i else 0.0
        for t in range(i):
            below = rng.standard_normal()
            for j in range(p):
                root[i, j] -= below * root[t, j]
        inverse = 1.0 / math.sqrt(2.0 * rng.standard_gamma(0.5 * (df - i)))
        for j in range(p):
            root[i, j] *= inverse


@kernel
def draw_moments(group: Group, mu: Array, cov: Array, rng: Any, count: int) -> tuple[Array, Array]:
    """Advance the chain at (mu, cov). Return its means (count, p) and roots T of Σ = T'T."""
    p = len(mu)
    means, roots = np.zeros((count, p)), np.zeros((count, p, p))
    K, factor, shift = np.zeros((p, p)), np.zeros((p, p)), np.zeros(p)
    for draw in range(count):
        copy(cov, K, p, p)
        invert(K, p)
        total, scatter = np.zeros(p), group.scatter.copy()
        _impute(group, mu, K, rng, total, scatter)
        for i in range(p):
            shift[i] = 0.0
            for j in range(p):
                precision = group.prior_precision[i, j]
                factor[i, j] = precision + group.n * K[i, j]
                shift[i] += precision * (group.prior_mean[j] - group.mean[j]) + K[i, j] * total[j]
        cholesky(factor, p, 0.0)
        _draw_normal(factor, shift, p, _normals(rng, p))
        for i in range(p):
            mu[i] = group.mean[i] + shift[i]
            for j in range(i + 1):
                moved = group.n * shift[i] * shift[j] - shift[i] * total[j] - total[i] * shift[j]
                factor[i, j] = group.prior_scale[i, j] + scatter[i, j] + moved
        cholesky(factor, p, 0.0)
        _draw_root(factor, group.prior_df + group.n, rng, roots[draw])
        transpose(roots[draw], K, p, p)
        multiply(K, roots[draw], cov, p, p, p)
        assign(mu, means[draw])
    return means, roots
