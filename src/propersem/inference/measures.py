"""Fit measures, under lavaan's names."""

import math

import numpy as np
from scipy.special import chdtri

from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, likelihood_constant
from propersem.inference import indices
from propersem.inference.baseline import baseline_test
from propersem.inference.chi_square import (
    ChiSquare,
    chi_square,
    model_test,
    model_trace,
    parameter_count,
    residual_test,
)
from propersem.inference.corrected import robust_misfits
from propersem.inference.covariance import derivatives
from propersem.inference.indices import Misfit, upper_tail
from propersem.inference.residual_measures import residual_measures, reweighted_statistic
from propersem.inference.saturated import saturated_trace
from propersem.inference.small_sample import small_sample_tests


def fit_measures(estimate: Estimate) -> dict[str, float]:
    """Return the measures of a fit.

    Those of a penalised fit use the discrepancy alone at its estimates. Its p-values are those of
    the plain fit's statistics, whose names end in ".plain".
    """
    problem, options = estimate.problem, estimate.problem.options
    npar = parameter_count(estimate)
    df = problem.n_moments - npar
    if not estimate.converged:
        return {"npar": npar, "df": df, "ntotal": problem.sample.n}
    test, n = chi_square(estimate), problem.data.n
    rows = n if options.discrepancy == "ML" else problem.sample.n
    found = {"npar": npar, "fmin": test.minimum / (2 * rows), "df": df}
    if options.test != "none":
        base = baseline_test(problem)
        found |= _test_rows(estimate, test, "") | _test_rows(estimate, base, "baseline.")
        if estimate.penalty is not None:
            for name, value in _test_rows(estimate, model_test(estimate), "").items():
                shared = name == "df" or name.startswith("pvalue")
                found[name if shared else f"{name}.plain"] = value
        found |= _chi_square_indices(estimate, test, base)
        found["ecvi"] = (test.statistic + 2 * npar) / n
        if options.test.startswith("browne") and not options.residual_based:
            found["chisq.browne"] = statistic = residual_test(estimate)
            found["pvalue.browne"] = upper_tail(statistic, df)
        if options.ordered:
            found["wrmr"] = math.sqrt(test.statistic * problem.table.n_groups / problem.n_moments)
    if options.discrepancy == "ML":
        found |= _criteria(estimate, test, npar)
    found |= {"ntotal": problem.sample.n} | residual_measures(estimate, df)
    return found | small_sample_tests(problem, found) if options.test != "none" else found


def _test_rows(estimate: Estimate, test: ChiSquare, prefix: str) -> dict[str, float]:
    calibrated = estimate.problem.options.calibrated
    rows = {
        "chisq": test.statistic,
        "df": test.df,
        "pvalue": upper_tail(test.statistic, test.df) if calibrated else math.nan,
    }
    if test.scaling is not None:
        rows |= {
            "chisq.scaled": test.scaled,
            "df.scaled": test.scaling.df,
            "pvalue.scaled": upper_tail(test.scaled, test.scaling.df),
            "chisq.scaling.factor": test.scaling.factor,
        }
    return {prefix + name: value for name, value in rows.items()}


def _chi_square_indices(estimate: Estimate, test: ChiSquare, base: ChiSquare) -> dict[str, float]:
    problem, options = estimate.problem, estimate.problem.options
    n, groups = problem.data.n, problem.table.n_groups
    ours, theirs = Misfit.of(test.statistic, test.df), Misfit.of(base.statistic, base.df)
    found = indices.noncentral_family(ours, theirs) | indices.normed_family(ours, theirs)
    found |= indices.rmsea_family(ours, n, groups)
    found |= {
        "rmsea.ci.level": indices.LEVEL,
        "rmsea.close.h0": indices.CLOSE,
        "rmsea.notclose.h0": indices.NOT_CLOSE,
    }
    if test.scaling is not None and base.scaling is not None:
        scaled = Misfit.of(test.scaled, test.scaling.df), Misfit.of(base.scaled, base.scaling.df)
        found |= indices.noncentral_family(*scaled, ".scaled")
        found |= indices.normed_family(*scaled, ".scaled")
        shifted = options.test == "scaled.shifted" or not test.df
        by_mean = scaled[0] if shifted else Misfit.of(test.statistic, test.scaling.trace)
        found |= indices.rmsea_family(by_mean, n, groups, ".scaled")
    robust = robust_misfits(estimate, test, base)
    if robust is not None:
        found |= indices.noncentral_family(robust[0]._replace(df=test.df), robust[1], ".robust")
        rows = problem.sample.n if options.ordered else n
        found |= indices.rmsea_family(robust[0], rows, groups, ".robust")
    found |= _gfi(estimate, test, ours, robust and robust[0])
    per_row = test.statistic / n
    for name, alpha in (("cn_05", 0.05), ("cn_01", 0.01)):
        found[name] = chdtri(test.df, alpha) / per_row + 1 if per_row and test.df else math.nan
    return found | {"mfi": math.exp(-ours.excess / (2 * n))}


def _gfi(
    estimate: Estimate, test: ChiSquare, plain: Misfit, robust: Misfit | None
) -> dict[str, float]:
    problem = estimate.problem
    cells = robust_cells = problem.data.n * problem.ram.n_observed
    if problem.options.ordered:
        cells -= problem.data.n * len(problem.fixed_covariates)
        robust_cells = problem.sample.n * problem.ram.n_observed
    elif not problem.options.fiml:
        if len(problem.fixed_covariates):  # lavaan's would miss every residual of a covariate
            return {}
        curved = problem.table.constraints and _has_curved_equality(estimate)
        statistic = test.statistic if curved else reweighted_statistic(estimate)
        plain = Misfit.of(statistic, test.df)
        if robust is not None:
            scaled = test._replace(statistic=statistic).scaled
            robust = robust._replace(statistic=statistic, scaled=scaled)
    found = indices.gfi_family(plain, cells) | {"gfi.ci.level": indices.LEVEL}
    return found if robust is None else found | indices.gfi_family(robust, robust_cells, ".robust")


def _has_curved_equality(estimate: Estimate) -> bool:
    problem = estimate.problem
    elsewhere = estimate.theta + problem.unit * np.linspace(0.01, 0.02, len(estimate.theta))
    here, there = (
        problem.binding(theta, inequalities=False) for theta in (estimate.theta, elsewhere)
    )
    return not np.allclose(here.T @ here, there.T @ there)


def _criteria(estimate: Estimate, test: ChiSquare, npar: int) -> dict[str, float]:
    problem, n = estimate.problem, estimate.problem.sample.n
    logl = log_likelihood(estimate)
    found = {
        "logl": logl,
        "unrestricted.logl": logl + test.minimum / 2,
        "aic": 2 * npar - 2 * logl,
        "bic": math.log(n) * npar - 2 * logl,
        "bic2": math.log((n + 2) / 24) * npar - 2 * logl,
    }
    if problem.options.test == "yuan.bentler.mplus" and test.df:
        free_rows = int((problem.slot_of_row >= 0).sum())
        found["scaling.factor.h1"] = saturated_trace(problem) / problem.n_moments
        found["scaling.factor.h0"] = model_trace(estimate) / max(free_rows, 1)
    return found


def log_likelihood(estimate: Estimate) -> float:
    """Return the log likelihood, given any fixed covariates."""
    problem, sample = estimate.problem, estimate.problem.sample
    per_row = derivatives(estimate).value + likelihood_constant(problem) / problem.data.n
    if len(problem.fixed_covariates):
        per_row -= _covariate_deviance(problem)
    return -0.5 * sample.n * per_row


def _covariate_deviance(problem: Problem) -> float:
    """Return -2/n times the log likelihood of the fixed covariates alone."""
    blocks, fixed, total = problem.sample.blocks, problem.fixed_covariates, 0.0
    for g, size in enumerate(problem.sample.sizes):
        cov, patterns = blocks.cov[g], range(*blocks.first_block[g : g + 2])
        if not blocks.missing[patterns][:, fixed].any():
            log_det = np.linalg.slogdet(2 * math.pi * cov[fixed][:, fixed])[1]
            total += size / problem.sample.n * (log_det + len(fixed))
            continue
        for b in patterns:
            seen = fixed[~blocks.missing[b, fixed]]
            roots = blocks.roots[blocks.first_root[b] : blocks.first_root[b + 1]]
            rows = np.vstack([roots, blocks.centre[b] - blocks.mean[g]])[:, seen]
            part = cov[np.ix_(seen, seen)]
            distance = np.vdot(rows, rows @ np.linalg.inv(part))
            total += blocks.share[b] * (np.linalg.slogdet(2 * math.pi * part)[1] + distance)
    return float(total)
