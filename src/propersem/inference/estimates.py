"""The numeric columns of a fit's table of estimates."""

import numpy as np
from scipy.special import ndtr

from propersem.errors import ModelError
from propersem.estimation.solve import Estimate
from propersem.inference.intervals import row_intervals
from propersem.inference.rows import row_errors, row_values, standardised_values
from propersem.kernels.arrays import Array


def check_level(level: object) -> None:
    """Refuse a confidence level that is not a share."""
    if not (isinstance(level, float) and 0 < level < 1):
        raise ModelError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")


def wald_test(est: Array, se: Array) -> tuple[Array, Array]:
    """Return z and its two-sided p-value, or NaN where there is no standard error."""
    z = est / np.where(se > 0, se, np.nan)
    return z, 2.0 * ndtr(-np.abs(z))


def estimate_columns(estimate: Estimate, covariance: Array, level: float) -> dict[str, Array]:
    """Return est, se, z, pvalue, ci_lower, ci_upper and std_all for every row."""
    check_level(level)
    problem, thetas = estimate.problem, estimate.theta[None]
    est, se = row_values(problem, thetas)[0], row_errors(problem, estimate.theta, covariance)
    z, pvalue = wald_test(est, se)
    lower, upper = row_intervals(estimate, covariance, est, se, level)
    return {
        "est": est,
        "se": se,
        "z": z,
        "pvalue": pvalue,
        "ci_lower": lower,
        "ci_upper": upper,
        "std_all": standardised_values(problem, thetas)[0],
    }
