"""Inverses of positive definite matrices, such as the information of several groups."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from propersem.kernels.arrays import Array


def positive_inverse(matrix: Array, apart: Sequence[Array] = ()) -> Array:
    """Return the inverse of a positive definite matrix, or NaNs if it is not one.

    `apart` may list sets of rows such that the entries between any two sets are 0. They are
    eliminated one by one, so the work grows as the size of the inverse does.
    """
    if apart:
        return _by_elimination(matrix, apart)
    if not len(matrix):
        return matrix
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        return np.full_like(matrix, np.nan)
    root = lapack.dtrtri(factor)[0]
    return root @ root.T


def is_positive(matrix: Array, apart: Sequence[Array] = ()) -> bool:
    """Return whether a symmetric matrix is positive definite."""
    if apart:
        return not np.isnan(_by_elimination(matrix, apart)).any()
    return not (len(matrix) and lapack.dpotrf(matrix)[1])


def _by_elimination(matrix: Array, apart: Sequence[Array]) -> Array:
    shared = np.setdiff1d(np.arange(len(matrix)), np.concatenate(apart))
    inverses = [positive_inverse(matrix[np.ix_(own, own)]) for own in apart]
    if any(np.isnan(inverse).any() for inverse in inverses):
        return np.full_like(matrix, np.nan)
    border, reach = matrix[:, shared], np.zeros((len(matrix), len(shared)))
    reach[shared] = np.eye(len(shared))
    for own, inverse in zip(apart, inverses, strict=True):
        reach[own] = -inverse @ border[own]
    whole = reach @ positive_inverse(reach.T @ border) @ reach.T
    for own, inverse in zip(apart, inverses, strict=True):
        whole[np.ix_(own, own)] += inverse
    return whole
