"""The fit indices that come from the residuals themselves."""

import math

import numpy as np

from propersem.data.fourth_moments import bordered
from propersem.estimation.solve import Estimate
from propersem.inference.chi_square import normal_residual_test
from propersem.inference.linear import regressions
from propersem.inference.memo import remembered
from propersem.inference.saturated import pattern_forms
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import Array
from propersem.kernels.misfit import RESIDUAL_INDICES, normal_lengths, residual_indices


def residual_measures(estimate: Estimate, df: int) -> dict[str, float]:
    """Return SRMR and its kin, and Jöreskog and Sörbom's GFI and its kin."""
    problem, model, data = estimate.problem, structure_of(estimate), estimate.problem.data
    shares, means = np.array(problem.sample.sizes) / problem.sample.n, problem.ram.has_means
    values = residual_indices(data.cov, data.mean, model.cov, model.mean, shares, means)
    found = dict(zip(RESIDUAL_INDICES, values.tolist(), strict=True))
    lengths, p = _lengths(estimate), problem.ram.n_observed
    gfi = 1 - float(shares @ (lengths[:, 0] / lengths[:, 1]))
    moments = len(shares) * (p * (p + 1) // 2 + p * means)
    return {"srmr": found["srmr_bentler"], **found, **lisrel_family(gfi, df, moments)}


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
            own = bordered(data.cov[regression.g], data.mean[regression.g])[*regression.pairs.T]
            both = regression.weighted(np.column_stack([regression.raw_residuals(), own]))
            out.append((both * both).sum(axis=0))
        return np.array(out)
    if problem.sample.complete:
        metric = model.cov if options.discrepancy == "ML" else data.cov
        return normal_lengths(data.cov, data.mean * means, model.cov, model.mean, metric, modelled)
    lengths = np.zeros((len(data.cov), 2))
    kept = np.logical_or.outer(*[np.append(modelled, False)] * 2)
    for g, (cov, mean) in enumerate(zip(data.cov, data.mean, strict=True)):
        own = bordered(cov, mean)
        changes = (own - bordered(model.cov[g], model.mean[g])) * kept, own * kept
        for K, U in pattern_forms(problem.sample, g, mean, model.cov[g], observed=False):
            lengths[g] += [np.vdot(A @ K, U @ A) for A in changes]
    return lengths
