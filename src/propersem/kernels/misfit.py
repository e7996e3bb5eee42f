"""Summaries of the residuals, in one call because a small fit cannot afford many."""

import math

import numpy as np

from .arrays import Array
from .jit import kernel, lean
from .linalg import copy, invert, multiply

RESIDUAL_INDICES = (
    "rmr",
    "rmr_nomean",
    "srmr_bentler",
    "srmr_bentler_nomean",
    "crmr",
    "crmr_nomean",
    "srmr_mplus",
    "srmr_mplus_nomean",
)


@kernel
def residual_indices(
    cov: Array, mean: Array, sigma: Array, mu: Array, share: Array, has_means: int
) -> Array:
    """Return the RESIDUAL_INDICES, averaged over the groups."""
    p = mean.shape[1]
    out, sums = np.zeros(8), np.zeros((4, 2))
    for g in range(len(cov)):
        S, C = cov[g], sigma[g]
        for kind in range(4):
            sums[kind, 0] = sums[kind, 1] = 0.0
        for i in range(p):
            for j in range(i + 1):
                scale = 1.0 / math.sqrt(S[i, i] * S[j, j])
                raw = S[i, j] - C[i, j]
                apart = S[i, j] * scale - C[i, j] / math.sqrt(C[i, i] * C[j, j])
                sums[0, 0] += raw * raw
                sums[1, 0] += (raw * scale) ** 2
                sums[2, 0] += apart * apart
                sums[3, 0] += (raw * scale if i == j else apart) ** 2
            if has_means:
                raw = mean[g, i] - mu[g, i]
                sums[0, 1] += raw * raw
                sums[1, 1] += raw * raw / S[i, i]
                sums[2, 1] += raw * raw / S[i, i]
                sums[3, 1] += (mean[g, i] / math.sqrt(S[i, i]) - mu[g, i] / math.sqrt(C[i, i])) ** 2
        for kind in range(4):
            count = p * (p + 1) // 2 - (p if kind == 2 else 0)
            whole = (sums[kind, 0] + sums[kind, 1]) / max(1, count + p * has_means)
            out[2 * kind] += share[g] * math.sqrt(whole)
            out[2 * kind + 1] += share[g] * math.sqrt(sums[kind, 0] / max(1, count))
    return out


@lean
def _length(K: Array, A: Array, a: Array, KA: Array) -> float:
    """Return ½ tr[(KA)²] + a'Ka."""
    p = len(a)
    multiply(K, A, KA, p, p, p)
    total = 0.0
    for i in range(p):
        for j in range(p):
            total += 0.5 * KA[i, j] * KA[j, i] + a[i] * K[i, j] * a[j]
    return total


@kernel
def normal_lengths(
    cov: Array, mean: Array, sigma: Array, mu: Array, metric: Array, modelled: Array
) -> Array:
    """Return the squared lengths (G, 2) of the residuals and of the sample's own moments.

    The weight is the normal-theory one at the covariances `metric`. `modelled` is False for a
    fixed covariate.
    """
    p = mean.shape[1]
    out, K, A, KA = np.zeros((len(cov), 2)), np.zeros((p, p)), np.zeros((p, p)), np.zeros((p, p))
    a = np.zeros(p)
    for g in range(len(cov)):
        copy(metric[g], K, p, p)
        regular = not math.isnan(invert(K, p))
        for own in range(2):
            for i in range(p):
                a[i] = (mean[g, i] - (1 - own) * mu[g, i]) * modelled[i]
                for j in range(p):
                    kept = modelled[i] or modelled[j]
                    A[i, j] = (cov[g, i, j] - (1 - own) * sigma[g, i, j]) * kept
            out[g, own] = _length(K, A, a, KA) if regular else np.nan
    return out
