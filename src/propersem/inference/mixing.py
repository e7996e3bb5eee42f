"""Summaries of draws, with R-hat and effective sample sizes from ArviZ."""

import math

import numpy as np

from propersem.inference.estimates import check_level
from propersem.kernels.arrays import Array


def mixing_columns(values: Array) -> dict[str, Array]:
    """Return rhat and ess_bulk of values (chains, draws, rows), or NaN for a row that is fixed."""
    from arviz_stats.base import array_stats

    rhat, ess = np.full((2, values.shape[2]), np.nan)
    varies = np.ptp(values, axis=(0, 1)) > 0
    chains = np.ascontiguousarray(values[:, :, varies].transpose(2, 0, 1))
    if len(values) == 1:  # R-hat needs two chains, so compare the halves
        half = values.shape[1] // 2
        chains = chains[:, :, : 2 * half].reshape(-1, 2, half)
    if varies.any():
        rhat[varies], ess[varies] = array_stats.rhat(chains), array_stats.ess(chains)
    return {"rhat": rhat, "ess_bulk": ess}


def mixes_slowly(thetas: Array) -> bool:
    """Whether chains (chains, draws, k) are so autocorrelated that R-hat could pass 1.01.

    This costs far less than R-hat. It estimates the autocorrelation time of lying above the median,
    and of lying in the tails, from the means of short batches and of half chains.
    """
    draws = thetas.shape[1]
    some = thetas[:, :: max(1, draws // 200)]
    low, middle, high = np.quantile(some, [0.15, 0.5, 0.85], axis=(0, 1))
    marks = np.concatenate([thetas > middle, (thetas < low) | (thetas > high)], axis=2)
    for width, most in ((math.isqrt(draws), 4.0), (draws // 2, 8.0)):
        means = marks[:, : draws // width * width].reshape(-1, width, marks.shape[2]).mean(axis=1)
        share = means.mean(axis=0)
        if (width * means.var(axis=0, ddof=1) > most * share * (1 - share)).any():
            return True
    return False


def draw_columns(values: Array, level: float) -> dict[str, Array]:
    """Return est, se, median, ci_lower and ci_upper of values (chains, draws, rows)."""
    check_level(level)
    pooled = values.reshape(-1, values.shape[2])
    shifted = pooled - pooled[0]  # so that a fixed row is exact
    median, lower, upper = np.quantile(pooled, [0.5, 0.5 - level / 2, 0.5 + level / 2], axis=0)
    return {
        "est": pooled[0] + shifted.mean(axis=0),
        "se": shifted.std(axis=0, ddof=1),
        "median": median,
        "ci_lower": lower,
        "ci_upper": upper,
    }
