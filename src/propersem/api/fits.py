"""cfa, sem and growth."""

from typing import Any

from propersem.errors import warn
from propersem.estimation.penalties import Plan, resolve_penalty
from propersem.estimation.setup import Setup, set_up
from propersem.estimation.solve import solve
from propersem.results.fit import Fit
from propersem.results.verdict import alarm


def sem(model: str, data: Any = None, *, penalty: Any = "auto", **options: Any) -> Fit:
    """Fit a structural equation model.

    `model` is lavaan syntax. `data` is a pandas or Polars frame or a path; without it, give
    `sample_cov` and `sample_nobs`, and perhaps `sample_mean`.

    `penalty` is "auto" (the plain fit if it is sound, and a penalised one if not), None, the name
    of a penalty, or an instance such as `PMLE(lam=0.01)`.

    `options` have lavaan's names in snake_case, and lavaan's values: estimator, missing, group,
    group_equal, group_partial, std_lv, meanstructure, orthogonal, fixed_x, likelihood, information,
    se, test, cluster, sampling_weights, ordered, parameterization, bad_marker_crit and
    sample_cov_rescale. `missing_values` declares codes such as -999.
    """
    return _fit("sem", model, data, penalty, options)


def cfa(model: str, data: Any = None, *, penalty: Any = "auto", **options: Any) -> Fit:
    """Fit a confirmatory factor model. The arguments are those of `sem`."""
    return _fit("cfa", model, data, penalty, options)


def growth(model: str, data: Any = None, *, penalty: Any = "auto", **options: Any) -> Fit:
    """Fit a growth model: as `sem`, but with observed intercepts at 0 and latent means free."""
    return _fit("growth", model, data, penalty, options)


def _fit(kind: str, model: str, data: Any, penalty: Any, options: dict[str, Any]) -> Fit:
    plan = resolve_penalty(penalty)
    # The lasso asks only that the model be identified without its candidates, and checks that.
    identify = plan.penalty is None or plan.penalty.compiled
    return fitted(set_up(kind, model, data, options, identify=identify), plan)


def fitted(setup: Setup, plan: Plan) -> Fit:
    """Run a plan, and warn if the result is improper or did not converge."""
    estimate = solve(setup, plan)
    if not estimate.proper:
        warn(alarm(estimate))
    return Fit(setup, plan, estimate)
