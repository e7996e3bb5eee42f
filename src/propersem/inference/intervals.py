"""Confidence intervals for the rows of a fit."""

from scipy.special import ndtri

from propersem.estimation.solve import Estimate
from propersem.kernels.arrays import Array


def row_intervals(
    estimate: Estimate, covariance: Array, est: Array, se: Array, level: float
) -> tuple[Array, Array]:
    """Return each row's lower and upper limit, given theta's covariance and the rows' values."""
    reach = ndtri(0.5 + level / 2) * se
    return est - reach, est + reach
