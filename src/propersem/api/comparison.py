"""compare and invariance."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from propersem.api.fits import fitted
from propersem.data.columns import as_frame
from propersem.errors import ModelError, listing, warn
from propersem.estimation.penalties import resolve_penalty
from propersem.estimation.problem import Problem
from propersem.estimation.setup import set_up
from propersem.estimation.solve import Estimate
from propersem.inference.comparison import difference_test
from propersem.inference.indices import Misfit, rmsea_family, upper_tail
from propersem.results.fit import Fit
from propersem.results.verdict import fault

_MEASURES = ("npar", "df", "aic", "bic", "chisq", "chisq.scaled", "cfi", "rmsea", "srmr")
_STEPS = {"metric": "loadings", "scalar": "intercepts", "strict": "residuals"}


def compare(*fits: Fit, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Return a row for each fit, from fewest to most df, each tested against the row above.

    The tests assume that each model is a restriction of the one above; AIC and BIC do not. If any
    fit is penalised, all are compared by their plain fits, and `attrs["notes"]` says so.
    """
    if len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits):
        raise ModelError("compare takes two or more fits, as in ps.compare(fit1, fit2).")
    names = [f"model {i + 1}" for i in range(len(fits))] if names is None else list(names)
    if len(set(names)) != len(fits) or len(names) != len(fits):
        raise ModelError(f"names needs {len(fits)} different names, one for each fit.")
    named = dict(zip(names, fits, strict=True))
    for name in names[1:]:
        _check_comparable(fits[0].estimate.problem, named[name].estimate.problem, names[0], name)
    return _table(dict(sorted(named.items(), key=lambda item: item[1].fit_measures()["df"])))


def invariance(
    model: str, data: Any, group: str, *, penalty: Any = "auto", **options: Any
) -> pd.DataFrame:
    """Fit the configural, metric, scalar and strict models, and test each against the one before.

    `options` are those of `cfa`; `group_partial` frees parameters at every step. With ordinal
    items the metric step holds the thresholds equal too.
    """
    if "group_equal" in options:
        raise ModelError("invariance sets group_equal itself. For other steps, use ps.compare.")
    plan, frame = resolve_penalty(penalty), as_frame(data, options.pop("missing_values", None))
    options |= {"group": group, "meanstructure": True}
    first = set_up("cfa", model, frame, options)
    table, ordinal = first.problem.table, first.problem.options.ordered
    if table.n_groups < 2 or not table.latent:
        raise ModelError("Invariance needs a model with factors, and at least two groups.")
    held, fits = ["thresholds"] if ordinal else [], {"configural": fitted(first, plan)}
    for name, kind in _STEPS.items():
        held.append(kind)
        if name == "strict" and ordinal and first.problem.options.parameterization == "delta":
            if 2 in first.spec.categories.values():  # a binary item's scale is fixed already
                break
            options["parameterization"] = "theta"  # the same model, with residuals to hold equal
        fits[name] = fitted(set_up("cfa", model, frame, options | {"group_equal": held}), plan)
    result = _table(fits)
    for index in ("cfi", "rmsea"):
        result[f"{index}_diff"] = result[index].diff()
    return result


def _check_comparable(one: Problem, two: Problem, *names: str) -> None:
    def refuse(what: str) -> ModelError:
        return ModelError(f"{' and '.join(map(repr, names))} cannot be compared: {what}.")

    if not (type(one) is type(two) is Problem):
        raise refuse("a panel's fits have no chi-square; use their AIC and BIC from fit_measures()")
    if odd := sorted(set(one.table.observed) ^ set(two.table.observed)):
        raise refuse(f"only one has {listing(odd)}. Keep it in both, with its paths fixed to 0")
    for option in ("discrepancy", "test", "likelihood", "missing", "cluster", "sampling_weights"):
        if (a := getattr(one.options, option)) != (b := getattr(two.options, option)):
            raise refuse(f"their {option} differs ({a} and {b})")
    if set(one.options.ordered) != set(two.options.ordered):
        raise refuse("they treat different variables as ordinal")
    if one.options.ordered and _fixed(one) != _fixed(two):
        raise refuse("their statistics are given different covariates")
    if one.table.meanstructure != two.table.meanstructure:
        raise refuse("only one has a mean structure. Give both meanstructure=True")
    order = [two.table.observed.index(name) for name in one.table.observed]
    same = one.sample.sizes == two.sample.sizes
    if same:
        cov, sd = two.data.cov[:, order][:, :, order], np.sqrt(one.data.cov.diagonal(0, 1, 2))
        same = (np.abs(cov - one.data.cov) <= 1e-5 * sd[:, None] * sd[:, :, None]).all()
    if not same:
        raise refuse("they were not fitted to the same rows in the same groups")


def _fixed(problem: Problem) -> set[str]:
    return {problem.table.observed[i] for i in problem.fixed_covariates}


def _table(fits: dict[str, Fit]) -> pd.DataFrame:
    notes, alerts, penalised = [], [], [name for name, fit in fits.items() if fit.penalty]
    plain = {name: fit.plain for name, fit in fits.items()}
    if penalised:
        alerts.append(
            f"Penalised: {listing(penalised)}. A penalty shifts a chi-square, so every row "
            "shows the plain fit of its model."
        )
    alerts += [
        f"The plain fit of {n} {fault(f.estimate)}." for n, f in plain.items() if not f.proper
    ]
    rows, above = [], None
    for name, fit in plain.items():
        measures = fit._measures
        row = {key.replace(".", "_"): measures[key] for key in _MEASURES if key in measures}
        for index in ("cfi", "rmsea"):  # the best version that the fit has
            known = [measures.get(index + end, math.nan) for end in (".robust", ".scaled", "")]
            row[index] = next((value for value in known if not math.isnan(value)), math.nan)
        if above is not None and above.converged and fit.converged:
            row |= _difference(above, fit.estimate, name, alerts)
        rows.append(row)
        above = fit.estimate
    frame = pd.DataFrame(rows, index=list(fits))
    differences = ["chisq_diff", "df_diff", "pvalue", "rmsea_d"]
    frame = frame.reindex(
        columns=[*frame.columns.difference(differences, sort=False), *differences]
    )
    problems = [fit.estimate.problem for fit in plain.values()]
    if len({frozenset(_fixed(problem)) for problem in problems}) > 1:
        frame = frame.drop(columns=["aic", "bic"], errors="ignore")
        alerts.append("The models fix different covariates, so AIC and BIC need fixed_x=False.")
    if problems[0].options.scaled:
        notes.append("chisq_diff is a scaled difference test, not a difference of the columns.")
    for alert in alerts:
        warn(alert)
    frame["proper"] = [fit.proper for fit in plain.values()]
    frame.attrs["notes"] = alerts + notes
    return frame


def _difference(wide: Estimate, narrow: Estimate, name: str, alerts: list[str]) -> dict[str, float]:
    test, ratio = difference_test(wide, narrow)
    problem, options = narrow.problem, narrow.problem.options
    row = {"chisq_diff": test.scaled, "df_diff": test.df}
    if test.df <= 0 or options.test == "none":
        return row
    if test.statistic < -1e-5:
        alerts.append(f"{name} fits better with more df, so it is not nested in the model above.")
    elif not options.calibrated and not options.scaled:
        alerts.append(f"{options.estimator}'s difference is no chi-square. Use WLSMV or ULSMV.")
    elif math.isnan(ratio):
        alerts.append(f"The scaling factor of {name}'s test is not positive, so it has no p-value.")
    else:
        df = test.df if test.scaling is None else test.scaling.df
        misfit = Misfit.of(test.statistic, test.df, ratio)
        row["pvalue"] = upper_tail(test.scaled, df)
        row["rmsea_d"] = rmsea_family(misfit, problem.sample.n, problem.table.n_groups)["rmsea"]
    return row
