"""The bootstrap."""

from typing import Any

from propersem.errors import ModelError, warn
from propersem.estimation.solve import Estimate
from propersem.inference.estimates import check_level
from propersem.model.options import choice
from propersem.results.fit import Fit
from propersem.studies.arguments import settled_seed, whole
from propersem.studies.bootstrap_result import Bootstrap, checked_interval
from propersem.studies.executor import Executor
from propersem.studies.fitting import Procedure, fit_all
from propersem.studies.model_based import parametric_source, transformed_problem
from propersem.studies.resampling import Resampled, Units, given_problem
from propersem.studies.sources import Source

MOST_ESTIMATES = 10**8  # draws times parameters, so 1.6 GB with their standardised values
_METHODS = ("rows", "parametric", "bollen.stine")
_SYNONYMS = {
    **dict.fromkeys(("ordinary", "nonparametric"), "rows"),
    **dict.fromkeys(("bollen_stine", "bollen-stine"), "bollen.stine"),
}


def bootstrap(
    fit: Fit,
    draws: int = 2000,
    seed: Any = None,
    n_jobs: int | None = None,
    *,
    method: str = "rows",
    interval: str = "percentile",
    level: float = 0.95,
    client: Any = None,
    progress: bool | None = None,
) -> Bootstrap:
    """Repeat the whole procedure that gave `fit`, tuning included, on `draws` new samples.

    `method` is "rows" (within groups; whole clusters if the fit has `cluster=`, and whole units
    for a panel), "parametric" or "bollen.stine". The last two also test the model.

    `interval` is "percentile", "bca" or "bc". It and `level` are the result's defaults.

    The work uses `n_jobs` cores (all by default), or the Dask `client`. Neither changes a result.
    """
    if not isinstance(fit, Fit):
        raise ModelError(f"bootstrap takes a fit, as ps.sem returns, not {type(fit).__name__}.")
    if not fit.converged:
        raise ModelError("The fit did not converge, so there are no estimates to bootstrap.")
    check_level(level)
    estimate, table = fit.estimate, fit.estimate.problem.table
    method = choice("method", method, _METHODS, _SYNONYMS)
    interval = checked_interval(interval, estimate.problem)
    draws = whole("draws", draws, 2, MOST_ESTIMATES // (len(table.rows) + len(table.definitions)))
    executor, seed = Executor(n_jobs, client, progress), settled_seed(seed)
    source = _source(estimate, method, (seed,))
    procedure = Procedure(
        estimate.problem, fit.plan, estimate.theta, standardise=True, test=method != "rows"
    )
    fits = fit_all(source, procedure, draws, executor, "draws")
    result = Bootstrap(fit, method, interval, level, seed, fits, Executor(n_jobs, None, progress))
    if result.failed > 0.05 * draws:
        warn(result.failure_text)
    return result


def _source(estimate: Estimate, method: str, seed: tuple[int]) -> Source:
    if method == "parametric":
        return parametric_source(estimate, seed)
    problem = given_problem(estimate) if method == "rows" else transformed_problem(estimate)
    return Resampled(problem, seed, Units.of(problem))
