"""The vector of means and covariances, and its sampling covariance from raw rows."""

import numpy as np

from propersem.data.sample import Sample
from propersem.kernels.arrays import Array


def moment_pairs(p: int, means: bool) -> Array:
    """Return the variables (m, 2) of each moment, in lavaan's order; a mean pairs with p."""
    j, i = np.triu_indices(p)
    if means:
        i, j = np.concatenate([np.arange(p), i]), np.concatenate([np.full(p, p), j])
    return np.column_stack([i, j])


def moment_influence(sample: Sample, g: int, pairs: Array, covariates: Array) -> Array:
    """Return each complete row's centred contribution (m, n) to group g's moments.

    The mean cross-product is Γ, n times the moments' covariance. What the `covariates` (indices)
    explain is held fixed.
    """
    assert sample.rows is not None
    centred = sample.rows.columns[:, sample.group_rows(g)] - sample.blocks.mean[g][:, None]
    rows = np.vstack([centred, np.ones(centred.shape[1])])
    products = rows[pairs[:, 0]] * rows[pairs[:, 1]]
    if len(covariates):
        cov = sample.blocks.cov[g]
        slopes = np.linalg.solve(cov[np.ix_(covariates, covariates)], cov[covariates])
        rows[:-1] = slopes.T @ centred[covariates]
        products -= rows[pairs[:, 0]] * rows[pairs[:, 1]]
    return products - products.mean(axis=1, keepdims=True)
