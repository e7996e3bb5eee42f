"""Intervals and p-values from bootstrap draws. An interval leaves out 0 just when p < 1 - level."""

import numpy as np
from scipy.special import ndtr, ndtri

from propersem.kernels.arrays import Array
from propersem.studies.tally import Moments


def acceleration(values: Array, folds: Array) -> Array:
    """Return Efron's a for each column of jackknife values, given the folds by stratum."""
    parts = np.split(values, np.cumsum(folds)[:-1])
    influence = np.vstack([(Moments.of(part).mean - part) * (1 - 1 / len(part)) for part in parts])
    influence[~np.isfinite(influence)] = 0.0
    spread = 6 * (influence**2).sum(axis=0) ** 1.5
    return (influence**3).sum(axis=0) / np.where(spread > 0, spread, np.inf)


def draw_columns(draws: Array, est: Array, level: float, a: Array | None) -> dict[str, Array]:
    """Return se, z, pvalue, ci_lower and ci_upper from draws (draws, rows), which may hold NaN.

    `a` is None for percentile intervals, and otherwise each row's acceleration for BCa.
    """
    ordered = np.sort(np.where(np.isfinite(draws), draws, np.nan), axis=0)
    moments, rows = Moments.of(ordered), np.arange(len(est))
    count, se = moments.count, moments.sd
    z0 = np.zeros(len(est))
    if a is not None:
        below = (ordered < est).sum(axis=0) + 0.5 * (ordered == est).sum(axis=0)
        z0 = ndtri(np.clip(below, 0.5, count - 0.5) / np.maximum(count, 1))
    limits, tails = [], []
    for sign in (1, -1):  # the upper side is the lower side of minus the parameter
        shift, bend = sign * z0, 0.0 if a is None else sign * a
        tail = _adjusted(ndtri((1 - level) / 2), shift, bend)
        rank = np.clip(np.ceil(np.nan_to_num(tail) * (count + 1) - 1e-9) - 1, 1, count).astype(int)
        limits.append(ordered[rank - 1 if sign > 0 else count - rank, rows])
        beyond = (sign * ordered <= 0).sum(axis=0)
        share = (beyond + 1) / (count + 1)
        nominal = _nominal(share, shift, bend)
        tails.append(np.where(beyond > 0, nominal, np.minimum(nominal, share)))
    constant = se <= 1e-10 * np.abs(est)
    se, varies = np.where(constant, 0.0, se), ~constant & (count > 1)
    lower, upper = (np.where(varies, limit, np.where(constant, est, np.nan)) for limit in limits)
    return {
        "se": se,
        "z": est / np.where(varies, se, np.nan),
        "pvalue": np.where(varies, np.minimum(2 * np.minimum(*tails), 1.0), np.nan),
        "ci_lower": lower,
        "ci_upper": upper,
    }


def _adjusted(z: float, z0: Array, a: Array | float) -> Array:
    """Return the share of the draws below the limit whose nominal normal quantile is z."""
    return ndtr(z0 + (z0 + z) / np.maximum(1 - a * (z0 + z), 1e-12))


def _nominal(share: Array, z0: Array, a: Array | float) -> Array:
    """Return the nominal tail whose limit has this share of the draws below it."""
    gap = np.clip(ndtri(share), -40, 40) - z0
    return np.where(share < 1, ndtr(gap / np.maximum(1 + a * gap, 1e-12) - z0), 1.0)
