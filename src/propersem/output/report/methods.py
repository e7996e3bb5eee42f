"""The methods paragraph: what was done, in the words of a paper."""

import math
import platform
from collections.abc import Iterator
from importlib.metadata import version

from propersem.errors import listing
from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties.lasso import Lasso
from propersem.estimation.penalties.satorra import PMD
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.inference.averaged import is_average
from propersem.results.fit import Fit
from propersem.results.listing import counted
from propersem.results.penalty_record import PenaltyRecord
from propersem.results.posterior import Posterior
from propersem.results.verdict import fault, misfit_alerts
from propersem.studies.bootstrap_result import Bootstrap
from propersem.studies.study_result import Study
from propersem.version import __version__

_DISCREPANCIES = {
    "ML": "maximum likelihood",
    "GLS": "generalised least squares",
    "ULS": "unweighted least squares",
    "WLS": "weighted least squares (Browne, 1984)",
    "DWLS": "diagonally weighted least squares",
}
_ERRORS = {
    "robust.sem": "were robust to non-normality (Satorra & Bentler, 1994)",
    "robust.sem.nt": "came from a sandwich estimator that assumes normality",
    "robust.huber.white": "came from the Huber-White sandwich estimator (White, 1982)",
}
_TESTS = {
    "standard": "the chi-square test",
    "satorra.bentler": "the scaled chi-square test (Satorra & Bentler, 1994)",
    "mean.var.adjusted": "the mean- and variance-adjusted test (Satorra & Bentler, 1994)",
    "scaled.shifted": "the scaled and shifted chi-square test (Asparouhov & Muthén, 2010)",
    "yuan.bentler.mplus": "a scaled test that is asymptotically that of Yuan and Bentler (2000)",
    "browne.residual.adf": "the distribution-free residual test (Browne, 1984)",
    "browne.residual.nt": "the normal-theory residual test (Browne, 1984)",
}
_GBIC = "the generalised Bayesian information criterion (Hirose et al., 2010)"
_LASSOS = {"mcp": "Zhang, 2010", "lasso": "Tibshirani, 1996", "adaptive": "Zou, 2006"}
_EFFECTS = {
    "pooled": "a pooled regression",
    "within": "a within-unit (fixed-effects) regression",
    "random_intercept": "a regression with a random intercept",
    "random_slopes": "a regression with a random intercept and random slopes",
}
_RESAMPLING = {
    "rows": "bootstrap samples (Efron & Tibshirani, 1993)",
    "parametric": "normal samples from the fitted model (Efron & Tibshirani, 1993)",
    "bollen.stine": "bootstrap samples of data made to fit the model (Bollen & Stine, 1992)",
}
_INTERVALS = {
    "percentile": "percentile intervals",
    "bc": "bias-corrected intervals",
    "bca": "bias-corrected and accelerated intervals (Efron, 1987)",
}
_SAMPLERS = {
    "nuts": "We sampled the posterior with the No-U-Turn sampler (Hoffman & Gelman, 2014).",
    "gibbs": "We drew means and covariances by Gibbs sampling, and fitted the model to each draw "
    "by {estimator} (Satorra, 2014).",
}


def methods(result: Fit | Bootstrap | Posterior) -> str:
    """Return the paragraph for a result that has estimates."""
    if isinstance(result, Posterior):
        return " ".join([*_sample(result.problem), *_sampling(result)])
    fit = result if isinstance(result, Fit) else result.fit
    errors = _errors(fit) if isinstance(result, Fit) else _resampling(result)
    return " ".join([*_sample(fit.estimate.problem), *_estimation(fit), *errors, *_test(fit)])


def study_methods(study: Study) -> str:
    """Return the paragraph for a Monte Carlo study."""
    summary, design = study.summary(), study._design
    generator = design.generator
    features = {
        "non-normal data": generator.cubics is not None or bool(generator.errors),
        "ordinal items": any(generator.thresholds),
        "missing values": generator.missing_rate is not None,
    }
    data = " and ".join(name for name, has in features.items() if has) or "normal data"
    cases = "cases a group" if design.problem.table.n_groups > 1 else "cases"
    return (
        f"With propersem {__version__}, we simulated {summary['replications'].iloc[0]:,} samples "
        f"of each size ({listing(summary['n'].unique(), 99)} {cases}; seed {study.seed}) from a "
        f"population with {data}. The model, which {'does' if design.truth.exact else 'does not'} "
        "reproduce the population's moments, was fitted to every sample by "
        f"{_estimator(design.problem)} under each of these "
        f"penalties: {listing(summary['penalty'].unique(), 99)}. The shares of converged and "
        "proper fits are of all samples; bias, mean squared error, the coverage of "
        f"{100 * study.level:g}% intervals and power are over the fits that converged."
    )


def software() -> str:
    """Name the versions that made the numbers."""
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("NumPy", "SciPy", "numba", "pandas")
    )
    return (
        f"Made by propersem {__version__}, on Python {platform.python_version()} with {libraries}."
    )


def _sample(problem: Problem) -> Iterator[str]:
    sample, options = problem.sample, problem.options
    source = "" if sample.rows is not None else "the covariances of "
    groups = f" in {len(sample.labels)} groups ({listing(sample.labels)})" * (
        len(sample.labels) > 1
    )
    if isinstance(problem, PanelProblem):
        yield (
            f"We analysed {counted(sample.n, 'observation')} of {problem.names[-1]} in "
            f"{counted(len(problem.ids), 'unit')} by {_EFFECTS[problem.effects]}, with propersem "
            f"{__version__}."
        )
    else:
        yield (
            f"We analysed {source}{counted(sample.n, 'case')}{groups} with propersem "
            f"{__version__}, using the model syntax of lavaan (Rosseel, 2012)."
        )
    if dropped := sum(count for count, _ in sample.dropped):
        yield f"We left out another {counted(dropped, 'row')} with missing values."
    if options.ordered:
        yield (
            f"We treated {counted(len(options.ordered), 'item')} as ordinal, through their "
            f"thresholds and polychoric correlations (Muthén, 1984), in the "
            f"{options.parameterization} parameterisation."
        )
    if options.missing == "pairwise":
        yield "Each correlation used all the cases that had both of its variables."
    elif not sample.complete:
        yield "Incomplete cases were kept, which assumes that values are missing at random."
    if options.sampling_weights:
        yield f"Cases were weighted by {options.sampling_weights}."
    if options.group_equal:
        partial = f", apart from {listing(options.group_partial, 99)}" * bool(options.group_partial)
        kinds = listing(options.group_equal, 99)
        yield f"These were held equal across groups: {kinds}{partial}."
    if options.std_ov:
        yield "The observed variables were standardised first."
    if options.std_lv and problem.table.latent:
        yield "Factors were scaled by fixing variances to 1."


def _estimator(problem: Problem) -> str:
    options = problem.options
    name = _DISCREPANCIES[options.discrepancy]
    if isinstance(problem, PanelProblem) and problem.effects == "within":
        return "least squares"
    if options.fiml:
        return f"full-information {name}"
    return f"Wishart {name}" if options.likelihood == "wishart" else name


def _estimation(fit: Fit) -> Iterator[str]:
    estimate, record = fit.estimate, fit.penalty
    estimator = _estimator(estimate.problem)
    if record is None or estimate.penalty is None:
        yield f"The model was estimated by {estimator}."
    else:
        if fit.plan.only_if_needed:
            yield f"The solution by {estimator} {_past(fault(fit.plain.estimate))}."
            yield f"We therefore penalised it with {estimate.penalty.description}."
        else:
            yield f"The model was estimated by {estimator}, with {estimate.penalty.description}."
        yield from _tuning(estimate, record)
    yield f"The solution {_past(fault(estimate)) or 'converged and was proper'}."
    if misfit_alerts(fit.plain.estimate):
        yield (
            "The plain solution was improper by more than sampling error explains, which points "
            "to a misspecified model (Kolenikov & Bollen, 2012)."
        )


def _tuning(estimate: Estimate, record: PenaltyRecord) -> Iterator[str]:
    penalty = estimate.penalty
    if is_average(estimate):
        weights = listing(f"{name.replace('_', ' ')} {w:.2f}" for name, w in record.hyper.items())
        yield f"The posterior mode under each hypothesis was weighted by {_GBIC}: {weights}."
        return
    for name, value in record.hyper.items():
        if getattr(penalty, name) is not None:
            how = "was set in advance"
        elif isinstance(penalty, Lasso) and name == "lam":
            how = f"was chosen by {penalty.criterion.upper()}"
        elif isinstance(penalty, PMD):
            how = "was the least tried that gave a proper solution"
            how = how if estimate.proper else "is shown, as none tried gave a proper solution"
        else:
            how = f"was chosen by {_GBIC}"
        if math.isfinite(value):
            yield f"The hyper-parameter {name} = {value:.3g} {how}."
    if isinstance(penalty, Lasso) and (selection := estimate.selection):
        kept = f" ({listing(selection.kept, 24)})" * bool(selection.kept)
        yield (
            f"The penalty ({_LASSOS[penalty.kind]}) kept {len(selection.kept)} of "
            f"{counted(len(selection.units), 'candidate')}{kept}. Standard errors and tests do "
            "not allow for this selection."
        )


def _past(clause: str) -> str:
    return f" {clause}".replace(" is ", " was ").replace(" lies ", " lay ").strip()


def _errors(fit: Fit) -> Iterator[str]:
    options = fit.estimate.problem.options
    if fit.converged and options.se != "none":
        penalised = "" if fit.penalty is None else ", with the penalty's curvature added"
        how = _ERRORS.get(options.se, f"came from the {options.information} information{penalised}")
        if options.ordered and options.se == "robust.sem":
            how = "came from a sandwich estimator with the full weight matrix"
        clusters = f", allowing for clusters of {options.cluster}" * bool(options.cluster)
        clusters += ", clustered by unit" * (options.kind == "panel" and options.se != "standard")
        yield f"Standard errors {how}{clusters}."
        if is_average(fit.estimate):
            yield "They were taken under a weakened prior, and widened for the bias of shrinkage."
        if fit.penalty is not None and not isinstance(fit.estimate.problem, PanelProblem):
            yield "Intervals were formed on scales that keep variances and correlations in range."


def _test(fit: Fit) -> Iterator[str]:
    if fit.converged and (test := fit.estimate.problem.options.test) != "none":
        measures = fit.fit_measures()
        if measures.get("df", 0) > 0 and measures.filter(regex="^pvalue").notna().any():
            of = " of the unpenalised fit" if fit.penalty else ""
            yield f"The model's test was {_TESTS[test]}{of}."


def _resampling(result: Bootstrap) -> Iterator[str]:
    problem = result.fit.estimate.problem
    yield (
        f"Standard errors and {100 * result.level:g}% {_INTERVALS[result.interval]} came from "
        f"{len(result.outcomes):,} {_RESAMPLING[result.method]}, with seed {result.seed}."
    )
    whole = isinstance(problem, PanelProblem) or problem.options.cluster
    if result.method != "parametric" and (whole or problem.table.n_groups > 1):
        units = f"Whole {'clusters' if problem.options.cluster else 'units'}" if whole else "Cases"
        yield f"{units} were resampled{' within groups' * (problem.table.n_groups > 1)}."
    yield (
        f"The whole procedure was repeated in each sample: {result.penalised:,} were penalised, "
        f"{result.improper:,} were improper and kept, and {result.failed:,} could not be fitted."
    )


def _sampling(result: Posterior) -> Iterator[str]:
    run, (chains, draws, _), rows = result.run, result.thetas.shape, result.estimates()
    yield _SAMPLERS[run.sampler].format(
        estimator=_DISCREPANCIES[result.problem.options.discrepancy]
    )
    yield run.description
    thinned = f", keeping 1 iteration in {run.thin}" * (run.thin > 1)
    yield (
        f"We ran {counted(chains, 'chain')} of {draws:,} draws after a warm-up of "
        f"{run.warmup:,}{thinned} (seed {run.seed})."
    )
    yield (
        f"The largest R-hat was {rows['rhat'].max():.3f}, and the least bulk effective sample size "
        f"{rows['ess_bulk'].min():,.0f} (Vehtari et al., 2021)."
    )
    if run.sampler == "nuts":
        yield f"Of the iterations after the warm-up, {result.divergences or 'none'} diverged."
        yield "Each parameter's prior is listed beside its estimate."
    else:
        yield f"The plain fit was improper or did not converge in {run.improper:.1%} of the draws."
    yield "We report posterior means, standard deviations and central 95% intervals."
