"""The test of a restricted model against one that contains it."""

import math
from typing import Any, NamedTuple

import numpy as np

from propersem.estimation.solve import Estimate
from propersem.inference.chi_square import ChiSquare, chi_square, scaling_for
from propersem.inference.covariance import free_directions, inverse_information
from propersem.inference.linear import moment_spread, regressions
from propersem.kernels.arrays import Array


class Difference(NamedTuple):
    """A difference test, with its uncorrected parts."""

    test: ChiSquare
    ratio: float  # the mean of the uncorrected difference over its df


def difference_test(wide: Estimate, narrow: Estimate) -> Difference:
    """Return the difference of the chi-squares, scaled in the way that their own tests are."""
    one, zero, options = chi_square(wide), chi_square(narrow), narrow.problem.options
    gap, df = zero.statistic - one.statistic, zero.df - one.df
    if math.isnan(gap) and options.discrepancy == "ML":  # no saturated fit, but it would cancel
        values = [e.problem.evaluate(e.theta, 0).value for e in (narrow, wide)]
        gap = narrow.problem.data.n * (values[0] - values[1])
    if zero.scaling is None or one.scaling is None or df <= 0:
        return Difference(ChiSquare(gap, gap, df), 1.0)
    trace, square = zero.scaling.trace - (one.scaling.trace if one.df else 0.0), 0.0
    if options.adjusts_variance or not (trace > 0 or options.test == "yuan.bentler.mplus"):
        trace, square = _restriction_traces(wide, narrow, df)
    scaling = scaling_for(options.test, df, trace, square)
    return Difference(ChiSquare(gap, gap, df, scaling), scaling.trace / df)


def _restriction_traces(wide: Estimate, narrow: Estimate, df: int) -> tuple[float, float]:
    """Return Satorra's (2000) traces, with the restrictions read off the two Jacobians."""
    order = _order(wide, narrow)
    (ours, basis), (theirs, _) = _stacked_jacobian(wide), _stacked_jacobian(narrow)
    theirs = theirs.reshape(wide.problem.table.n_groups, -1, theirs.shape[1])[:, order]
    within = np.linalg.lstsq(ours, theirs.reshape(len(ours), -1))[0]
    restrictions = np.linalg.svd(within)[0][:, -df:].T @ np.linalg.pinv(basis.T)
    inverse = inverse_information(wide, observed=False)
    reach = restrictions @ inverse
    meat = reach @ moment_spread(wide).meat @ reach.T
    ratio = np.linalg.pinv(reach @ restrictions.T, hermitian=True) @ meat / wide.problem.gain
    return float(np.trace(ratio)), float(np.vdot(ratio, ratio.T))


def _stacked_jacobian(estimate: Estimate) -> tuple[Array, Array]:
    """Return all groups' raw Jacobian along the free directions, and rows that span these."""
    problem, parts = estimate.problem, []
    basis = free_directions(problem, estimate.theta, inequalities=False)
    basis = np.diag(problem.unit) if basis is None else basis
    if problem.table.derived:
        basis[:, problem.table.derived] = 0.0
        _, strength, rows = np.linalg.svd(basis / problem.unit, full_matrices=False)
        basis = rows[strength > 1e-8] * problem.unit
    for regression in regressions(estimate):
        regression.turn = np.eye(problem.ram.n_observed)
        parts.append(regression.raw_jacobian() @ basis.T)
    return np.vstack(parts), basis


def _order(wide: Estimate, narrow: Estimate) -> list[int]:
    """Return the place of each of `wide`'s moments among `narrow`'s, which may be reordered."""
    lists = []
    for estimate in (wide, narrow):
        names = [*estimate.problem.table.observed, ""]
        keys: list[tuple[Any, ...]] = []
        for i, j in next(regressions(estimate)).pairs.tolist():
            key = (*sorted((names[i], names[j])), 0)
            keys.append((*key[:2], keys[-1][2] + 1) if keys and keys[-1][:2] == key[:2] else key)
        lists.append(keys)
    place = {key: m for m, key in enumerate(lists[1])}
    return [place[key] for key in lists[0]]
