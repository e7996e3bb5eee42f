"""The methods paragraph: what was done, in the words of a paper."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from propersem.errors import listing
from propersem.estimation.problem import Problem
from propersem.output.subject import Subject
from propersem.results.fit import Fit
from propersem.results.listing import counted
from propersem.results.verdict import fault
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
    "browne.residual.nt": "the normal-theory residual test (Browne, 1984)",
}


def methods(result: Any, subject: Subject) -> str:
    """Return the paragraph for a fit, a bootstrap or a posterior."""
    sentences = [*_sample(subject.problem), *_estimation(result), *_inference(result)]
    return " ".join(sentences)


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
    yield (
        f"We analysed {source}{counted(sample.n, 'case')}{groups} with propersem {__version__}, "
        "using the model syntax and defaults of lavaan (Rosseel, 2012)."
    )
    if dropped := sum(count for count, _ in sample.dropped):
        yield f"Missing values ruled out another {counted(dropped, 'case')}."
    if not sample.complete:
        yield "Incomplete cases were kept, which assumes that values are missing at random."
    if options.sampling_weights:
        yield f"Cases were weighted by {options.sampling_weights}."
    if options.group_equal:
        partial = f", apart from {listing(options.group_partial, 99)}" * bool(options.group_partial)
        kinds = listing(options.group_equal, 99)
        yield f"These were held equal across groups: {kinds}{partial}."
    if options.std_lv and problem.table.latent:
        yield "Factors were scaled by fixing variances to 1."


def _estimator(problem: Problem) -> str:
    options = problem.options
    name = _DISCREPANCIES[options.discrepancy]
    if not problem.sample.complete:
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
        how = (
            "was chosen by the generalised Bayesian information criterion (Hirose et al., 2010)"
            if estimate.penalty.has_gbic
            else "was the least that was tried and gave a proper solution"
            if estimate.proper
            else "was searched for in vain"
        )
        for name, value in record.hyper.items():
            given = getattr(estimate.penalty, name, None) is not None
            origin = "was set in advance" if given else how
            yield f"The hyper-parameter {name} = {value:.3g} {origin}."
    yield f"The solution {_past(fault(estimate)) or 'converged and was proper'}."


def _past(clause: str) -> str:
    return f" {clause}".replace(" is ", " was ").replace(" lies ", " lay ").strip()


def _inference(fit: Fit) -> Iterator[str]:
    options = fit.estimate.problem.options
    if not fit.converged:
        return
    if options.se != "none":
        how = _ERRORS.get(options.se, f"came from the {options.information} information")
        clusters = f", allowing for clusters of {options.cluster}" * bool(options.cluster)
        yield f"Standard errors {how}{clusters}."
    if options.test != "none":
        yield f"Fit was assessed with {_TESTS[options.test]}."
