"""posterior and prior_predictive."""

from typing import Any, TypeVar

from propersem.bayes import gibbs
from propersem.bayes.chains import Schedule
from propersem.bayes.nuts import sample_nuts
from propersem.bayes.target import prepare
from propersem.bayes.wiggle import KINDS, wiggle_names
from propersem.errors import ModelError, listing, warn
from propersem.estimation.penalties import resolve_penalty
from propersem.estimation.problem import Problem
from propersem.estimation.setup import set_up
from propersem.inference.mixing import mixes_slowly
from propersem.kernels.arrays import NormalData
from propersem.kernels.panel import PanelData
from propersem.model.options import choice
from propersem.results.fit import Fit
from propersem.results.posterior import Posterior
from propersem.results.posterior_prior import PriorPredictive
from propersem.results.posterior_summary import mishaps

Result = TypeVar("Result", Posterior, PriorPredictive)

_OWN = {
    "nuts": ("priors", "wiggle", "wiggle_sd", "target_accept", "thin"),
    "gibbs": ("penalty", *gibbs.OPTIONS),
}


def posterior(
    model: str | Fit,
    data: Any = None,
    sampler: str = "nuts",
    chains: int = 4,
    warmup: int = 500,
    draws: int = 1000,
    priors: Any = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    *,
    progress: bool | None = None,
    **options: Any,
) -> Posterior:
    """Draw from the posterior distribution of a model's parameters.

    `model`, `data` and lavaan's options are as in `sem`; `kind="growth"` gives `growth`'s defaults.
    Or give a Fit alone, such as a panel's. `warmup` and `draws` are for each chain. The chains run
    on `n_jobs` threads (by default one a core), and the draws depend on `seed` alone.

    sampler="nuts" takes:
    - `priors`: "default" (weak and free of units), "blavaan", "hirose", or a dict from labels,
      names such as "y ~ x" and kinds such as "loadings" to text such as "normal(0, 1)". Its key
      "default" names the set for the other parameters.
    - `wiggle` and `wiggle_sd`: kinds or labels of parameters that are only nearly equal across
      groups, and the prior SD of their differences.
    - `target_accept` and `thin`, which by default follow from how the chains behave.

    sampler="gibbs" draws the means and covariances, and fits the model to each draw. It takes:
    - `penalty`, as in `sem`, for each of those fits.
    - `prior_df` and `prior_scale` of the inverse Wishart prior, by default p + 2 and the sample
      covariance matrix, and `prior_mean` and `prior_mean_cov`, by default flat.
    """
    sampler = choice("sampler", sampler, _OWN)
    schedule = Schedule.of(chains, warmup, draws, seed, n_jobs, progress)
    own = _own_options(sampler, options | {"priors": priors})
    wiggle = wiggle_names(own.get("wiggle"))
    problem = _problem(model, data, options, wiggle, sampler == "gibbs")
    schedule.check_size(len(problem.table.rows))
    if sampler == "gibbs":
        if any(row.prior for row in problem.table.rows):
            raise ModelError("The model has prior(), which sampler='gibbs' cannot use.")
        default = model.plan if isinstance(model, Fit) else resolve_penalty("auto")
        plan = resolve_penalty(own.pop("penalty")) if "penalty" in own else default
        found = gibbs.sample_gibbs(problem, plan, own, schedule)
    else:
        ready = prepare(problem, priors, wiggle, own.get("wiggle_sd"))
        thetas, run = sample_nuts(ready, schedule, own.get("target_accept"), own.get("thin"))
        found = Posterior(ready.problem, thetas, run)
    return _warned(found)


def prior_predictive(
    model: str | Fit,
    data: Any = None,
    draws: int = 1000,
    priors: Any = None,
    seed: int | None = None,
    *,
    wiggle: Any = None,
    wiggle_sd: float | None = None,
    **options: Any,
) -> PriorPredictive:
    """Draw parameters from the priors that `posterior` would use, to see what data they imply.

    The data give only the groups, the covariates and the scales of the default priors.
    """
    schedule, names = Schedule.of(1, 1000, draws, seed, 1, None), wiggle_names(wiggle)
    problem = _problem(model, data, options, names, False)
    schedule.check_size(len(problem.table.rows))
    ready = prepare(problem, priors, names, wiggle_sd, likelihood=False)
    return _warned(PriorPredictive(ready.problem, *sample_nuts(ready, schedule, 0.95, 4)))


def _warned(found: Result) -> Result:
    """Warn of trouble. R-hat is dear, so it is worked out only for chains that look slow."""
    doubtful = mixes_slowly(found.thetas)
    for text in found.alerts if doubtful else mishaps(found.run, found.thetas.shape):
        warn(text)
    return found


def _own_options(sampler: str, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the sampler takes, and refuse the other's."""
    given = {
        name: value for name, value in options.items() if value is not None or name == "penalty"
    }
    for other, names in _OWN.items():
        if other != sampler and (strays := [name for name in names if name in given]):
            raise ModelError(
                f"{listing(strays)} goes with sampler={other!r}. "
                f"sampler={sampler!r} takes {listing(_OWN[sampler])}."
            )
    return {name: given[name] for name in _OWN[sampler] if name in given}


def _problem(
    model: Any, data: Any, options: dict[str, Any], wiggle: list[str], identify: bool
) -> Problem:
    """Return the problem, or refuse one that has no likelihood to sample."""
    taken = {name for names in _OWN.values() for name in names}
    options = {name: value for name, value in options.items() if name not in taken}
    if isinstance(model, Fit):
        if data is not None or options:
            raise ModelError(
                f"A Fit brings its own data and options, so leave out {listing(options) or 'data'}."
            )
        problem = model.estimate.problem
    else:
        if unused := [n for n in ("se", "test", "information") if options.get(n) is not None]:
            raise ModelError(
                f"A posterior has no standard errors or tests, so leave out {listing(unused)}."
            )
        if kinds := [name for name in wiggle if name in KINDS]:
            equal = options.get("group_equal") or ()
            options["group_equal"] = [*([equal] if isinstance(equal, str) else equal), *kinds]
        kind = choice("kind", options.pop("kind", "sem"), ("sem", "cfa", "growth"))
        setup = set_up(kind, model, data, options, identify=identify)
        problem = (options.get("bad_marker_crit") and setup.with_moved_markers()) or setup.problem
    _require_likelihood(problem)
    return problem


def _require_likelihood(problem: Problem) -> None:
    given = problem.options
    if given.ordered:
        raise ModelError(
            f"Ordinal items ({listing(given.ordered, 5)}) cannot be sampled, as their fit has no "
            "likelihood. Give them as numbers, or use ps.sem."
        )
    if given.estimator != "ML" or not isinstance(problem.data, NormalData | PanelData):
        raise ModelError(
            "A posterior rests on the normal likelihood, so it cannot use "
            f"estimator={given.estimator!r}. ps.bootstrap gives intervals without it."
        )
    if given.cluster or given.sampling_weights:
        raise ModelError(
            "A posterior takes the rows as independent and equally weighted, so it cannot use "
            "cluster or sampling_weights. Use a fit's robust errors, or ps.bootstrap."
        )
