"""The test of a model against the saturated one: plain, residual-based or scaled."""

import math
from typing import NamedTuple

import numpy as np

from propersem.data.fourth_moments import bordered
from propersem.estimation.discrepancies import adf_weight, modelled_moments
from propersem.estimation.inverse import positive_inverse
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, unpenalised
from propersem.inference.covariance import (
    derivatives,
    free_directions,
    inverse_information,
)
from propersem.inference.linear import moment_spread, regressions, weight_root
from propersem.inference.memo import remembered
from propersem.inference.saturated import saturated_trace
from propersem.inference.scores import score_covariance
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import Array

_ROUNDING = 1e-12  # a difference that is this small a share of its terms has no digits left


class Scaling(NamedTuple):
    """A correction of T to T / factor + shift, on `df` degrees of freedom."""

    factor: float
    shift: float
    df: float
    trace: float  # the mean of T under the model


def scaling_for(test: str, df: float, trace: float, square: float) -> Scaling:
    """Return the correction for a statistic whose mean is `trace` and variance twice `square`."""
    if not (df > 0 and trace > 0):
        return Scaling(math.nan, 0.0, df, math.nan)
    if test == "scaled.shifted":
        factor = math.sqrt(square / df)
        return Scaling(factor, df - trace / factor, df, trace)
    if test == "mean.var.adjusted":
        return Scaling(square / trace, 0.0, trace * trace / square, trace)
    return Scaling(trace / df, 0.0, df, trace)


class ChiSquare(NamedTuple):
    """A model's test."""

    minimum: float  # n times the discrepancy
    statistic: float  # the same, unless the test is residual-based
    df: int
    scaling: Scaling | None = None

    @property
    def scaled(self) -> float:
        """The corrected statistic."""
        if self.scaling is None or not self.df:
            return self.statistic
        return self.statistic / self.scaling.factor + self.scaling.shift


def parameter_count(estimate: Estimate) -> int:
    """Return the number of parameters that the equalities leave free."""
    problem, theta = estimate.problem, estimate.theta
    return len(theta) - len(problem.table.derived) - len(problem.binding(theta, inequalities=False))


@remembered
def chi_square(estimate: Estimate) -> ChiSquare:
    """Return the statistic that the options ask for, at the estimates."""
    return test_against(estimate, estimate.problem)


def test_against(estimate: Estimate, saturated: Problem) -> ChiSquare:
    """Return the test, sharing the work on the saturated model with another model of the sample."""
    problem, options = estimate.problem, estimate.problem.options
    df = problem.n_moments - parameter_count(estimate)
    minimum = _minimum(estimate)
    if options.residual_based:
        return ChiSquare(minimum, residual_test(estimate), df)
    if not options.scaled:
        return ChiSquare(minimum, minimum, df)
    if not df:
        trace = square = 0.0
    elif options.test == "yuan.bentler.mplus":
        trace, square = saturated_trace(saturated) - model_trace(estimate), 0.0
    else:
        trace, square = _moment_traces(estimate)
    return ChiSquare(minimum, minimum, df, scaling_for(options.test, df, trace, square))


def _minimum(estimate: Estimate) -> float:
    problem, counted = estimate.problem, estimate.problem.by_count
    at = derivatives(estimate) if counted is problem else counted.evaluate(estimate.theta, 0)
    least = problem.sample.saturated if problem.options.discrepancy == "ML" else 0.0
    if at.value - least < 1e-13 * (1 + abs(least)):
        return 0.0
    return problem.data.n * (at.value - least) / problem.gain


def model_test(estimate: Estimate) -> ChiSquare:
    """Return the test whose statistic has a chi-square distribution: that of the plain fit.

    A penalty moves the estimates off the least discrepancy, by enough in a small sample to reject
    a correct model several times too often. If the plain fit does not converge, the least
    discrepancy that it reached stands in; a residual-based statistic needs no minimum.
    """
    test = chi_square(estimate)
    if estimate.penalty is None:
        return test
    plain = unpenalised(estimate)
    least = _minimum(plain)
    if not least < test.minimum:
        return test
    if plain.converged and not math.isnan(chi_square(plain).scaled):
        return chi_square(plain)
    residual_based = estimate.problem.options.residual_based
    return test if residual_based else test._replace(minimum=least, statistic=least)


def model_trace(estimate: Estimate) -> float:
    """Return tr(A⁻¹B) of the model: its information A, and its scores' covariance B."""
    inverse = inverse_information(estimate, estimate.problem.options.information == "observed")
    return float(np.vdot(inverse, score_covariance(estimate)))


def _moment_traces(estimate: Estimate) -> tuple[float, float]:
    """Return tr(UΓ) and tr[(UΓ)²], where U = W - WΔ(Δ'WΔ)⁻¹Δ'W."""
    spread, gain = moment_spread(estimate), estimate.problem.gain
    inverse = inverse_information(estimate, observed=False)
    explained = inverse @ spread.meat
    square = spread.square - 2 * np.vdot(inverse, spread.cross) + np.vdot(explained, explained.T)
    if square < _ROUNDING * spread.square:  # as under ULS, with columns on far-apart scales
        return math.nan, math.nan
    return float(spread.trace - np.trace(explained)) / gain, float(square) / gain**2


def residual_test(estimate: Estimate) -> float:
    """Return Browne's (1984) residual statistic, of the kind that `test` names."""
    if estimate.problem.options.test.endswith("adf"):
        return _adf_residual_test(estimate)
    return normal_residual_test(estimate, estimate.problem.data.cov)


def normal_residual_test(estimate: Estimate, metric: Array) -> float:
    """Return the residual statistic with the normal Γ of the covariances `metric`."""
    problem, model, k = estimate.problem, structure_of(estimate), len(estimate.theta)
    data, length, slope, gram = problem.data, 0.0, np.zeros(k), np.zeros((k, k))
    for g, n in enumerate(problem.counts):
        K = bordered(np.linalg.inv(metric[g]), corner=1.0)
        gap = (data.mean[g] - model.mean[g]) * problem.ram.has_means
        weighted = K @ bordered(data.cov[g] - model.cov[g], gap)
        length += n * np.vdot(weighted, weighted.T) / 2
        own = model.slots(g)
        slope[own] += n * model.traces(g, weighted @ K)
        gram[np.ix_(own, own)] += n * model.products(g, K)
    return _left_over(estimate, length, slope, gram)


def _adf_residual_test(estimate: Estimate) -> float:
    problem, k = estimate.problem, len(estimate.theta)
    length, slope, gram = 0.0, np.zeros(k), np.zeros((k, k))
    for regression, n in zip(regressions(estimate), problem.counts, strict=True):
        regression.turn = np.eye(problem.ram.n_observed)
        modelled = modelled_moments(
            regression.pairs, problem.fixed_covariates, len(regression.turn)
        )
        influence = regression.raw_influence()
        root = weight_root(adf_weight(problem.sample, regression.g, influence, modelled))
        residuals, jacobian = root @ regression.raw_residuals(), root @ regression.raw_jacobian()
        length += n * residuals @ residuals
        slope += n * residuals @ jacobian
        gram += n * jacobian.T @ jacobian
    gram[problem.table.derived, problem.table.derived] += 1.0
    return _left_over(estimate, length, slope, gram)


def _left_over(estimate: Estimate, length: float, slope: Array, gram: Array) -> float:
    """Return the squared length of the residuals less what moving the parameters could remove."""
    if (free := free_directions(estimate.problem, estimate.theta, False)) is not None:
        slope, gram = free @ slope, free @ gram @ free.T
    inverse = positive_inverse(gram, estimate.problem.own_slots)
    return float(np.maximum(length - slope @ inverse @ slope, 0.0))
