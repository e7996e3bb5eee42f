"""Confidence intervals for the rows of a fit.

A plain fit has lavaan's symmetric ones. A penalised fit has Wald intervals on scales that keep
variances and correlations in range.
"""

import numpy as np
from scipy.special import ndtri

from propersem.estimation.solve import Estimate
from propersem.kernels.arrays import Array
from propersem.model.table import ParameterTable

_FAR = 5.0  # a reach on a transformed scale beyond which a limit would round to its bound


def row_intervals(
    estimate: Estimate, covariance: Array, est: Array, se: Array, level: float
) -> tuple[Array, Array]:
    """Return each row's lower and upper limit, given the rows' values and standard errors."""
    return limits(estimate.problem.table, est, se, level, estimate.penalty is not None)


def limits(
    table: ParameterTable, est: Array, se: Array, level: float, penalised: Array | bool
) -> tuple[Array, Array]:
    """Return the limits for one fit (rows,), or for many (fits, rows) with `penalised` (fits,)."""
    reach = ndtri(0.5 + level / 2) * se
    lower, upper = est - reach, est + reach
    if penalised is False:
        return lower, upper
    movable = np.asarray(penalised)[..., None] & (se > 0)
    place = {
        (row.lhs, row.group): r
        for r, row in enumerate(table.rows)
        if row.op == "~~" and row.lhs == row.rhs
    }
    triples = [
        (r, place[row.lhs, row.group], place[row.rhs, row.group])
        for r, row in enumerate(table.rows)
        if row.op == "~~"
        and row.lhs != row.rhs
        and (row.lhs, row.group) in place
        and (row.rhs, row.group) in place
    ]

    def put(at: Array, valid: Array, low: Array, high: Array) -> None:
        valid = valid & movable[..., at]
        lower[..., at] = np.where(valid, low, lower[..., at])
        upper[..., at] = np.where(valid, high, upper[..., at])

    with np.errstate(all="ignore"):
        at = np.array(list(place.values()), int)
        put(at, est[..., at] > 0, *_variance_limits(est[..., at], reach[..., at]))
        if triples:
            at, one, two = np.array(triples).T
            most = np.sqrt(upper[..., one] * upper[..., two])
            known = (se[..., one] == 0) & (se[..., two] == 0)
            found = _covariance_limits(est[..., at], reach[..., at], most, known)
            put(at, np.abs(est[..., at]) < most, *found)
    return lower, upper


def _variance_limits(est: Array, reach: Array) -> tuple[Array, Array]:
    """Return the upper limit of the log scale, and a lower one that nears 0 much faster.

    The likelihood of a small error variance is flat towards 0, which the log scale would rule out.
    """
    relative = np.minimum(reach / est, _FAR)
    return est * np.exp(-np.expm1(relative)), np.maximum(est * np.exp(relative), est + reach)


def _covariance_limits(est: Array, reach: Array, most: Array, known: Array) -> tuple[Array, Array]:
    """Use Fisher's z where both variances are known; else keep within `most`, their upper bound."""
    r = est / most
    z, step = np.arctanh(r), np.minimum(reach / most / (1 - r * r), _FAR)
    return (
        np.where(known, most * np.tanh(z - step), np.maximum(est - reach, -most)),
        np.where(known, most * np.tanh(z + step), np.minimum(est + reach, most)),
    )
