"""From rows to the moments of each block, and from blocks to each group's saturated moments."""

import math

import numpy as np

from .arrays import Array, NormalData
from .jit import kernel, lean
from .linalg import clear, copy, invert, multiply
from .normal import INVERSE, SLOPE, add_block

CHUNK = 256  # rows at a time, so that one pass over memory serves all pairs of columns
SINGULAR = 1e-11  # of a variance left over, relative to the whole
EM_TOLERANCE = 1e-8
EM_ITERATIONS = 3000


@kernel
def fill_root(cov: Array, root: Array) -> int:
    """Fill the rows T with T'T = cov, by Cholesky's method with pivoting; return the rank."""
    p = len(cov)
    left = cov.copy()
    clear(root, len(root), p)
    for r in range(len(root)):
        pivot, most = -1, SINGULAR
        for i in range(p):
            if cov[i, i] > 0.0 and left[i, i] > most * cov[i, i]:
                pivot, most = i, left[i, i] / cov[i, i]
        if pivot < 0:
            return r
        inverse = 1.0 / math.sqrt(left[pivot, pivot])
        for j in range(p):
            root[r, j] = left[pivot, j] * inverse
        for i in range(p):
            x = root[r, i]
            for j in range(p):
                left[i, j] -= x * root[r, j]
    return len(root)


@lean
def _weighted_moments(
    columns: Array, weights: Array, missing: Array, buffer: Array, mean: Array, cov: Array
) -> float:
    """Write the mean and covariance matrix of `columns` (p, n); return the total weight."""
    p, n = columns.shape
    clear(cov, p, p)
    total, root = 0.0, buffer[p]
    for i in range(p):
        mean[i] = 0.0
    for start in range(0, n, CHUNK):
        size = min(CHUNK, n - start)
        for r in range(size):
            total += weights[np.uintp(start + r)]
            root[r] = math.sqrt(weights[np.uintp(start + r)])
        for i in range(p):
            shift, summed = columns[i, 0], 0.0  # about the first row, so offsets cost no digits
            for r in range(size):
                buffer[i, r] = (
                    0.0 if missing[i] else root[r] * (columns[i, np.uintp(start + r)] - shift)
                )
                summed += root[r] * buffer[i, r]
            mean[i] += summed
            for j in range(i + 1):
                summed = 0.0
                for r in range(size):
                    summed += buffer[i, r] * buffer[j, r]
                cov[i, j] += summed
    inverse = 1.0 / total if total > 0.0 else 0.0
    for i in range(p):
        mean[i] *= inverse
        for j in range(i + 1):
            cov[i, j] = cov[j, i] = cov[i, j] * inverse - mean[i] * mean[j]
    for i in range(p):
        mean[i] = 0.0 if missing[i] else mean[i] + columns[i, 0]
    return total


@kernel
def summarise(
    columns: Array, weights: Array, first_row: Array, unbiased: int, data: NormalData
) -> bool:
    """Fill `data` from columns (p, n) whose rows first_row[b] onwards belong to block b.

    `unbiased` is 1 for the divisor n - 1. Return whether each group is one complete block of full
    rank; where there are missing cells, `saturate` must follow.
    """
    p = len(columns)
    buffer, regular, total = np.zeros((p + 1, CHUNK)), True, 0.0
    for g in range(len(data.cov)):
        cov = data.cov[g]
        for b in range(data.first_block[g], data.first_block[g + 1]):
            lo, hi = first_row[b], first_row[b + 1]
            weight = _weighted_moments(
                columns[:, lo:hi], weights[lo:hi], data.missing[b], buffer, data.centre[b], cov
            )
            data.share[b] = weight - unbiased
            total += weight - unbiased
            for i in range(p):
                data.mean[g, i] = data.centre[b, i]
                for j in range(p * unbiased):
                    cov[i, j] *= weight / (weight - 1.0)
            rank = fill_root(cov, data.roots[data.first_root[b] : data.first_root[b + 1]])
            regular = regular and rank == p and b == g
    for b in range(len(data.share)):
        data.share[b] /= total
    return regular


@lean
def available_moments(data: NormalData, g: int, mean: Array, cov: Array) -> None:
    """Write each variable's mean and variance over the rows that have it, and no covariances."""
    p = len(mean)
    clear(cov, p, p)
    for i in range(p):
        share = centre = square = 0.0
        for b in range(data.first_block[g], data.first_block[g + 1]):
            if data.share[b] > 0.0 and not data.missing[b, i]:
                gap = data.centre[b, i] - centre
                share += data.share[b]
                centre += gap * data.share[b] / share
                square += data.share[b] * gap * (data.centre[b, i] - centre)
                for r in range(data.first_root[b], data.first_root[b + 1]):
                    square += data.share[b] * data.roots[r, i] * data.roots[r, i]
        mean[i], cov[i, i] = centre, square / share


@kernel
def saturate(data: NormalData) -> float:
    """Set each group's moments to the ML estimates by EM, and return the discrepancy there.

    Return NaN if they run to a singular matrix, as they can with few complete rows; the moments
    are then the last regular ones. An EM step is Σ - ΣGΣ, for the gradient G.
    """
    p = data.centre.shape[1]
    small, half, change = np.zeros((7, p + 1, p + 1)), np.zeros((p, p + 1)), np.zeros((p, p))
    K, value = small[INVERSE], 0.0
    for g in range(len(data.cov)):
        mean, cov = data.mean[g], data.cov[g]
        available_moments(data, g, mean, cov)
        for _ in range(EM_ITERATIONS):
            copy(cov, K, p, p)
            log_det = invert(K, p)
            for i in range(p):
                log_det = log_det if K[i, i] * cov[i, i] < 1e7 else np.nan
            if math.isnan(log_det):
                reached = np.nan
                break
            clear(small[SLOPE], p + 1, p + 1)
            reached = share = moved = 0.0
            for b in range(data.first_block[g], data.first_block[g + 1]):
                if data.share[b] > 0.0:
                    reached += data.share[b] * (log_det + add_block(data, b, 1, mean, 1, small))
                    share += data.share[b]
            multiply(cov, small[SLOPE], half, p, p, p + 1)
            multiply(half, cov, change, p, p, p)
            for i in range(p):
                mean[i] -= half[i, p] / share
                for j in range(i + 1):
                    step = (change[i, j] + half[i, p] * half[j, p] / share) / share
                    cov[i, j] = cov[j, i] = cov[i, j] - step
                    moved = max(moved, step * step * K[i, i] * K[j, j])
            if moved < EM_TOLERANCE * EM_TOLERANCE:
                break
        value += reached
    return value
