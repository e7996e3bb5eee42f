"""Fit measures, under lavaan's names."""

import math

import numpy as np
from scipy.special import chdtrc, chndtr, chndtrinc

from propersem.estimation.solve import Estimate, likelihood_constant
from propersem.kernels import probes


def fit_measures(estimate: Estimate) -> dict[str, float]:
    """Return the measures of a fit. Those of a penalised fit use its unpenalised discrepancy."""
    problem, theta = estimate.problem, estimate.theta
    sample, blocks, p = problem.sample, problem.sample.blocks, problem.ram.n_observed
    npar = len(theta) - len(problem.binding(theta, inequalities=False))
    df = problem.n_moments - npar
    if not estimate.converged:
        return {"npar": npar, "df": df, "ntotal": sample.n}
    n, groups = blocks.n, problem.table.n_groups
    value = problem.evaluate(theta, 0).value
    chisq = max(0.0, n * (value - sample.saturated))
    variances = np.diagonal(blocks.cov, axis1=1, axis2=2)
    base = n * (blocks.share @ np.log(variances).sum(axis=1) + p - sample.saturated)
    base_df = groups * p * (p - 1) // 2
    excess = max(chisq - df, 0.0)
    logl = -0.5 * (n * value + likelihood_constant(problem))
    sigma = probes.structure(problem.ram, theta)[1][:, :p, :p]
    residual = (blocks.cov - sigma) ** 2 / variances[:, None] / variances[:, :, None]
    srmr = np.sqrt(
        (residual.sum(axis=(1, 2)) + np.trace(residual, axis1=1, axis2=2)) / (p * (p + 1))
    )

    def rmsea(noncentrality: float) -> float:
        return math.sqrt(groups * noncentrality / (n * df)) if df else 0.0

    def limit(share: float) -> float:
        return rmsea(chndtrinc(chisq, df, share)) if df and chndtr(chisq, df, 0) > share else 0.0

    return {
        "npar": npar,
        "chisq": chisq,
        "df": df,
        "pvalue": chdtrc(df, chisq) if df else math.nan,
        "baseline.chisq": base,
        "baseline.df": base_df,
        "cfi": 1 - excess / max(base - base_df, excess) if excess else 1.0,
        "tli": 1 - (chisq - df) * base_df / ((base - base_df) * df) if df else 1.0,
        "logl": logl,
        "aic": 2 * npar - 2 * logl,
        "bic": math.log(sample.n) * npar - 2 * logl,
        "ntotal": sample.n,
        "rmsea": rmsea(excess),
        "rmsea.ci.lower": limit(0.95),
        "rmsea.ci.upper": limit(0.05),
        "srmr": float(blocks.share @ srmr),
    }
