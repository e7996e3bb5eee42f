"""Each variable's own regression on the covariates: ordered probit, or linear if continuous."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from propersem.kernels.probit import probit_terms

_QUANTILE = NormalDist().inv_cdf
_MOST_STEPS = 25


class Margin(NamedTuple):
    """One variable's thresholds, slopes and, if continuous, log variance.

    A continuous variable's one threshold is minus its intercept, and its estimates are in units of
    its residual standard deviation, `scale`.
    """

    estimates: np.ndarray  # (k)
    influence: np.ndarray  # (k, n) each case's share of the estimates' error
    shifts: np.ndarray  # (n) minus an item's linear predictor, or a standardised residual
    scale: float = 1.0
    separated: bool = False


def _terms(
    codes: np.ndarray, x: np.ndarray, theta: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    scores, curvature = np.zeros((len(theta), len(codes))), np.zeros((len(theta), len(theta)))
    return probit_terms(codes, x, theta, scores, curvature), scores, curvature


def _maximise(
    codes: np.ndarray, x: np.ndarray, theta: np.ndarray, ridge: np.ndarray
) -> np.ndarray | None:
    """Climb the concave likelihood by Newton's method; return None if it has no top."""
    loglik, scores, curvature = _terms(codes, x, theta)
    for _ in range(_MOST_STEPS):
        information = scores @ scores.T + curvature + np.diag(ridge)
        if np.linalg.eigvalsh(information)[0] < 1e-7:
            return None
        step = np.linalg.solve(information, scores.sum(axis=1) - ridge * theta)
        if np.abs(step).max() < 1e-7:
            return theta + step
        least = loglik - ridge @ theta**2 / 2 - 1e-10 * abs(loglik)
        while True:
            loglik, scores, curvature = _terms(codes, x, theta + step)
            if loglik - ridge @ (theta + step) ** 2 / 2 >= least:
                break
            step /= 2
        theta = theta + step
    return None


def probit_margin(codes: np.ndarray, x: np.ndarray) -> Margin:
    """Fit an item whose codes count from 0, with -1 for missing, on standardised covariates."""
    shares = np.bincount(codes + 1)[1:].cumsum()
    cuts = len(shares) - 1
    start = np.array([*map(_QUANTILE, shares[:-1] / shares[-1]), *[0.0] * x.shape[1]])
    ridge = np.zeros(len(start))
    theta = _maximise(codes, x, start, ridge) if x.shape[1] else start
    while theta is None:
        # The covariates predict some categories perfectly. A normal prior keeps the slopes finite.
        ridge[cuts:] += 1.0
        theta = _maximise(codes, x, start, ridge)
    scores = _terms(codes, x, theta)[1]
    influence = np.linalg.inv(scores @ scores.T + np.diag(ridge)) @ scores
    return Margin(theta, influence, x @ -theta[cuts:], separated=bool(ridge.any()))


def linear_margin(y: np.ndarray, x: np.ndarray) -> Margin:
    """Fit a continuous variable, with NaN for missing, on standardised covariates."""
    seen = ~np.isnan(y)
    design = np.column_stack([-np.ones(len(y)), x]) * seen[:, None]
    centre = y[seen].mean()
    centred = np.where(seen, y - centre, 0.0)
    coefficients = np.linalg.lstsq(design, centred)[0]
    residuals = centred - design @ coefficients
    coefficients[0] -= centre
    scale = float(np.sqrt(residuals @ residuals / seen.sum()))
    z = residuals / scale
    scores = np.vstack([design.T * z, (z * z - seen) / 2])
    information = scores @ scores.T
    if np.linalg.eigvalsh(information)[0] < 1e-8 * len(y):
        # With two values the scores are collinear, so use the information that they estimate.
        information = np.zeros_like(information)
        information[:-1, :-1], information[-1, -1] = design.T @ design, seen.sum() / 2
    influence = np.linalg.inv(information) @ scores
    return Margin(np.append(coefficients / scale, 0.0), influence, z, scale)
