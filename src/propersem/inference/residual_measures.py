"""The fit indices that come from the residuals themselves."""

import math

import numpy as np

from propersem.data.fourth_moments import bordered
from propersem.data.sample import Sample
from propersem.estimation.solve import Estimate
from propersem.inference.chi_square import normal_residual_test
from propersem.inference.linear import Regression, regressions
from propersem.inference.memo import remembered
from propersem.inference.saturated import pattern_forms
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import Array
from propersem.kernels.misfit import RESIDUAL_INDICES, normal_lengths, residual_indices


def residual_measures(estimate: Estimate, df: int) -> dict[str, float]:
    """Return SRMR and its kin, and Jöreskog and Sörbom's GFI and its kin."""
    problem, model, data = estimate.problem, structure_of(estimate), estimate.problem.data
    shares, means = np.array(problem.sample.sizes) / problem.sample.n, problem.ram.has_means
    lengths, p = _lengths(estimate), problem.ram.n_observed
    gfi = 1 - float(shares @ (lengths[:, 0] / lengths[:, 1]))
    if problem.options.ordered:
        values = shares @ [_ordinal_indices(regression) for regression in regressions(estimate)]
        found = dict(zip(RESIDUAL_INDICES, values.tolist(), strict=False))
        srmr, moments = found["srmr_bentler_nomean"], problem.n_moments
    else:
        values = residual_indices(data.cov, data.mean, model.cov, model.mean, shares, means)
        found = dict(zip(RESIDUAL_INDICES, values.tolist(), strict=True))
        srmr, moments = found["srmr_bentler"], len(shares) * (p * (p + 1) // 2 + p * means)
    return {"srmr": srmr, **found, **lisrel_family(gfi, df, moments)}


def _ordinal_indices(regression: Regression) -> list[float]:
    """Return one group's first six RESIDUAL_INDICES, which leave out the variances."""
    problem, (i, j) = regression.problem, regression.pairs.T
    fixed, p = problem.fixed_covariates, problem.ram.n_observed
    sample, residuals = regression.raw_sample(), regression.raw_residuals()
    scales = np.ones((2, p + 1))
    scales[:, i[i == j]] = sample[i == j], (sample - residuals)[i == j]
    scales[:, fixed] = 1 / problem.data.cov[regression.g, fixed, fixed]
    inner = (i != j) & (j < p) & ~np.isin(j, fixed)
    own, implied = np.sqrt(np.abs(scales[:, i] * scales[:, j]))
    apart = sample / own - (sample - residuals) / np.where(inner, implied, own)
    variables = p - len(fixed)
    counted = (i != j) & ~((j == p) & np.isin(i, i[i == j]))  # nor continuous variables' means
    return [
        math.sqrt(float(values[part] @ values[part]) / max(1, part.sum() + extra))
        for values, extra in ((residuals, variables), (residuals / own, variables), (apart, 0))
        for part in (counted, inner)
    ]


def _pairwise(sample: Sample, g: int) -> Array:
    """Return the covariances, bordered by the means, each from the rows that have its variables."""
    data, (first, end) = sample.blocks, sample.blocks.first_block[g : g + 2]
    counts, seen = data.share[first:end] * data.n, ~data.missing[first:end]
    centres = (data.centre[first:end] - data.mean[g]) * seen
    roots = data.roots[data.first_root[first] : data.first_root[end]]
    by_root = np.repeat(counts, np.diff(data.first_root[first : end + 1]))
    n, sums = (seen.T * counts) @ seen, (centres.T * counts) @ seen
    squares = (roots.T * by_root) @ roots + (centres.T * counts) @ centres
    cov = (squares - sums * sums.T / np.maximum(n, 1)) / np.maximum(n - 1, 1)
    return bordered(cov * (1 - 1 / sample.sizes[g]), data.mean[g] + sums.diagonal() / n.diagonal())


def lisrel_family(gfi: float, df: int, moments: int) -> dict[str, float]:
    """Return the classical GFI, adjusted and parsimonious too."""
    return {
        "gfi_lisrel": gfi,
        "agfi_lisrel": 1 - moments / df * (1 - gfi) if df else 1.0,
        "pgfi": df / moments * gfi,
    }


def reweighted_statistic(estimate: Estimate) -> float:
    """Return the residual statistic under the normal Γ of the implied moments."""
    problem, options, model = estimate.problem, estimate.problem.options, structure_of(estimate)
    if options.discrepancy == "ML" and not (estimate.penalty or problem.table.constraints):
        # At ML's optimum no parameter can shorten the residuals, if the means are met.
        gap = problem.ram.has_means and np.abs(problem.data.mean - model.mean) ** 2
        if not problem.ram.has_means or (gap < 1e-12 * model.cov.diagonal(0, 1, 2)).all():
            return float(_lengths(estimate)[:, 0] @ problem.counts)
    try:
        return normal_residual_test(estimate, model.cov)
    except np.linalg.LinAlgError:
        return math.nan


@remembered
def _lengths(estimate: Estimate) -> Array:
    """Return the weighted squared lengths (G, 2) of the residuals and of the sample moments."""
    problem, options, model = estimate.problem, estimate.problem.options, structure_of(estimate)
    data, means = problem.data, problem.ram.has_means
    modelled = np.ones(problem.ram.n_observed, bool)
    modelled[problem.fixed_covariates] = False
    if options.discrepancy not in ("ML", "GLS"):
        out = []
        for regression in regressions(estimate):
            both = np.column_stack([regression.raw_residuals(), regression.raw_sample()])
            both = regression.weighted(both)
            out.append((both * both).sum(axis=0))
        return np.array(out)
    if problem.sample.complete:
        metric = model.cov if options.discrepancy == "ML" else data.cov
        return normal_lengths(data.cov, data.mean * means, model.cov, model.mean, metric, modelled)
    lengths = np.zeros((len(data.cov), 2))
    kept = np.logical_or.outer(*[np.append(modelled, False)] * 2)
    for g, mean in enumerate(data.mean):
        # lavaan's choice of moments, which this index needs in order to match it.
        own = (
            bordered(data.cov[g], mean)
            if options.sampling_weights
            else _pairwise(problem.sample, g)
        )
        changes = (own - bordered(model.cov[g], model.mean[g])) * kept, own * kept
        for K, U in pattern_forms(problem.sample, g, mean, model.cov[g], observed=False):
            lengths[g] += [np.vdot(A @ K, U @ A) for A in changes]
    return lengths
