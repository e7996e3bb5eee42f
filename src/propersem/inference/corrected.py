"""The misfit that the `.robust` indices use: what ML would show in complete, normal data."""

import math

import numpy as np

from propersem.data.units import CHUNK
from propersem.estimation.discrepancies import modelled_moments
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.inference.baseline import baseline_fit
from propersem.inference.chi_square import ChiSquare
from propersem.inference.covariance import constrained_inverse, inverse_information
from propersem.inference.indices import Misfit
from propersem.inference.linear import regressions
from propersem.inference.saturated import (
    complete_information,
    expected_information,
    incomplete_groups,
)
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import DIAGONAL, Array
from propersem.kernels.sensitivity import jacobian_on

MOST_UNASKED = 60  # variables for which FIML gives these indices without a scaled test


def robust_misfits(
    estimate: Estimate, test: ChiSquare, base: ChiSquare
) -> tuple[Misfit, Misfit] | None:
    """Return the corrected misfit of the model and of the baseline, if the fit has them."""
    problem, options = estimate.problem, estimate.problem.options
    if options.fiml:
        if math.isnan(test.statistic) or not (
            options.scaled or problem.ram.n_observed <= MOST_UNASKED
        ):
            return None
        ours, theirs = _incomplete_traces(problem, [estimate, baseline_fit(problem)])
        return (
            _at_saturated_moments(estimate, test.df, ours),
            _at_saturated_moments(baseline_fit(problem), base.df, theirs),
        )
    if not options.scaled or options.test == "mean.var.adjusted":
        return None
    if options.ordered:
        only_items = len(options.ordered) == problem.ram.n_observed
        return _by_correlations(estimate, base.df) if only_items else None
    return _by_scaling(test), _by_scaling(base)


def _by_scaling(test: ChiSquare) -> Misfit:
    assert test.scaling is not None
    if not test.df:
        return Misfit.of(test.statistic, 0)
    ratio = test.scaling.trace / test.df
    return Misfit(test.statistic, test.df, ratio, test.scaled, test.scaling.factor)


def ml_discrepancy(cov: Array, sigma: Array, gap: Array) -> Array:
    """Return each group's ML discrepancy, given what the means miss by; NaN if undefined."""
    try:
        turn = np.linalg.inv(np.linalg.cholesky(sigma))
    except np.linalg.LinAlgError:
        return np.full(len(cov), np.nan)
    values = np.linalg.eigvalsh(turn @ cov @ turn.transpose(0, 2, 1))
    values = np.where(values > 1e-8, values, np.nan)
    return (values - np.log(values) - 1).sum(axis=1) + ((turn @ gap[:, :, None]) ** 2).sum((1, 2))


def _at_saturated_moments(estimate: Estimate, df: int, trace: float) -> Misfit:
    sample, model = estimate.problem.sample, structure_of(estimate)
    by_group = ml_discrepancy(sample.blocks.cov, model.cov, sample.blocks.mean - model.mean)
    return Misfit.of(float(by_group @ sample.sizes), df, trace / max(df, 1))


def _incomplete_traces(problem: Problem, estimates: list[Estimate]) -> list[float]:
    """Return the mean of each model's complete-data statistic (Zhang and Savalei, 2023)."""
    sample, saturated = problem.sample, 0.0
    covariates = np.flatnonzero(np.isin(sample.names, problem.table.covariates))
    sums = [np.zeros((4, len(e.theta), len(e.theta))) for e in estimates]
    for g, group in enumerate(incomplete_groups(problem)):
        complete = complete_information(sample.blocks.cov[g], group.pairs)
        modelled = modelled_moments(group.pairs, covariates, len(sample.names))
        complete *= np.outer(modelled, modelled)  # as in lavaan, even with fixed_x=False
        information = group.information
        if problem.options.information == "expected":
            information = expected_information(sample, g, group.pairs)
        scores, carried = information, complete  # as they would be under normality
        if problem.options.scaled:
            scores, carried = group.scores, group.scores @ (group.inverse @ complete)
        saturated += np.vdot(carried, group.inverse)
        for estimate, total in zip(estimates, sums, strict=True):
            basis = structure_of(estimate).basis(g)
            jacobian = jacobian_on(estimate.problem.ram, g, basis, group.pairs)
            used = np.flatnonzero(jacobian.any(axis=0))
            jacobian = jacobian[:, used]
            for part, matrix in zip(total, (information, complete, scores, carried), strict=True):
                part[np.ix_(used, used)] += (
                    jacobian.T @ matrix @ jacobian * (sample.sizes[g] / sample.n)
                )
    traces = []
    for estimate, (information, complete, meat, mixed) in zip(estimates, sums, strict=True):
        inverse = constrained_inverse(estimate.problem, estimate.theta, information)
        sandwich = inverse @ meat @ inverse
        traces.append(float(saturated - 2 * np.vdot(inverse, mixed) + np.vdot(sandwich, complete)))
    return traces


def _by_correlations(estimate: Estimate, base_df: int) -> tuple[Misfit, Misfit] | None:
    """Return ML's misfit to the polychoric correlations at the estimates (Savalei, 2021)."""
    problem, k, sizes = estimate.problem, len(estimate.theta), estimate.problem.sample.sizes
    cov, sigma = problem.data.cov, structure_of(estimate).cov
    sd = np.sqrt(sigma.diagonal(0, 1, 2))
    sigma, none = sigma / sd[:, None] / sd[:, :, None], np.zeros_like(sd)
    identity = np.broadcast_to(np.eye(sd.shape[1]), cov.shape)
    ours, theirs = (float(ml_discrepancy(cov, model, none) @ sizes) for model in (sigma, identity))
    if math.isnan(ours):
        return None
    whole = independent = 0.0
    meat, mixed, normal = np.zeros((3, k, k))
    for regression in regressions(estimate):
        inner = regression.pairs[:, 1] < sd.shape[1]
        pairs, turn = regression.pairs[inner], np.linalg.inv(sigma[regression.g])
        jacobian = regression.raw_jacobian()[inner] * regression.share**0.5
        used = np.flatnonzero(jacobian.any(axis=0))
        among, jacobian = np.ix_(used, used), jacobian[:, used]
        weight = problem.data.weight[regression.g]
        diagonal = problem.data.form == DIAGONAL
        weighted = (
            weight[0, inner, None] * jacobian if diagonal else weight[inner][:, inner] @ jacobian
        )
        by_normal = _normally_weighted(turn, pairs, jacobian)
        normal[among] += jacobian.T @ by_normal
        for some in regression.raw_influence():
            some = some[inner]
            scores = weighted.T @ some
            whole += np.vdot(some, _normally_weighted(turn, pairs, some))
            independent += np.vdot(some, some) / regression.share  # as lavaan has it
            meat[among] += scores @ scores.T
            mixed[among] += scores @ (some.T @ by_normal)
    inverse = inverse_information(estimate, observed=False)
    trace = whole - 2 * np.vdot(inverse, mixed) + np.vdot(inverse @ meat @ inverse, normal)
    df = base_df - _correlation_parameters(estimate)
    return (
        Misfit.of(ours, df, float(trace) / max(df, 1)),
        Misfit.of(theirs, base_df, float(independent) / max(base_df, 1)),
    )


def _normally_weighted(inverse: Array, pairs: Array, changes: Array) -> Array:
    """Premultiply changes (m, columns) of the correlations `pairs` by ML's weight matrix."""
    (i, j), out, size = pairs.T, np.empty_like(changes), max(1, CHUNK // inverse.size // 8)
    for start in range(0, changes.shape[1], size):
        part = changes[:, start : start + size].T
        forms = np.zeros((len(part), *inverse.shape))
        forms[:, i, j] = forms[:, j, i] = part
        out[:, start : start + size] = (inverse @ forms @ inverse)[:, i, j].T
    return out


def _correlation_parameters(estimate: Estimate) -> int:
    """Count the free parameters that are neither thresholds nor intercepts."""
    problem = estimate.problem
    slots = {row.slot for row in problem.table.rows if row.slot >= 0 and row.op not in ("|", "~1")}
    held = problem.binding(estimate.theta, inequalities=False)[:, list(slots)]
    bound = int(np.linalg.matrix_rank(held, 1e-8)) if held.size else 0
    return len(slots) - len(problem.table.derived) - bound
