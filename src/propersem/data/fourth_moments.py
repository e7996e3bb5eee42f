"""The vector of means and covariances, and its sampling covariance from raw rows."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from propersem.data.sample import Sample
from propersem.data.units import Selection, unit_sums
from propersem.kernels.arrays import Array


@lru_cache(maxsize=8)
def _pairs(p: int, means: bool) -> Array:
    j, i = np.triu_indices(p)
    if means:
        i, j = np.concatenate([np.arange(p), i]), np.concatenate([np.full(p, p), j])
    return np.column_stack([i, j])


def moment_pairs(p: int, means: bool) -> Array:
    """Return the variables (m, 2) of each moment, in lavaan's order; a mean pairs with p."""
    return _pairs(p, bool(means)).copy()


def bordered(cov: Array, mean: Array | float = 0.0, corner: float = 0.0) -> Array:
    """Return covariances with the means as a last row and column, which `moment_pairs` indexes."""
    out = np.empty((len(cov) + 1, len(cov) + 1))
    out[:-1, :-1], out[-1, -1] = cov, corner
    out[-1, :-1] = out[:-1, -1] = mean
    return out


def prediction(cov: Array, covariates: Array) -> Array:
    """Return the matrix that turns centred variables into what the covariates predict of them."""
    out = np.zeros_like(cov)
    if len(covariates):
        out[:, covariates] = np.linalg.solve(cov[np.ix_(covariates, covariates)], cov[covariates]).T
    return out


def moment_influence(
    sample: Sample, g: int, pairs: Array, covariates: Array, turn: Array | None = None
) -> Iterator[Array]:
    """Yield arrays (m, units) whose cross-products add up to Γ, n times the moments' covariance.

    The rows are complete. What the `covariates` (indices) explain is held fixed. With `turn`,
    the moments are those of the variables premultiplied by it.
    """
    assert sample.rows is not None
    columns, blocks, (first, second) = sample.rows.columns, sample.blocks, pairs.T
    cov = blocks.cov[g] * (blocks.share[g] * blocks.n / sample.sizes[g])  # with the divisor n
    turn = np.eye(len(cov)) if turn is None else turn
    explain = turn @ prediction(cov, covariates)
    centre = bordered(turn @ cov @ turn.T - explain @ cov @ explain.T)[first, second]

    def products(matrix: Array, centred: Array) -> Array:
        values = np.ones((len(cov) + 1, centred.shape[1]))
        np.matmul(matrix, centred, out=values[:-1])
        out = values[first]
        out *= values[second]
        return out

    def contribution(rows: Selection) -> Array:
        centred = columns[:, rows] - blocks.mean[g][:, None]
        out = products(turn, centred)
        out -= centre[:, None]
        return out - products(explain, centred) if len(covariates) else out

    return unit_sums(sample, g, len(pairs), contribution)
