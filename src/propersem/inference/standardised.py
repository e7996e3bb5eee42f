"""The standardised solution with its standard errors, and R²."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.inference.estimates import check_level, wald_test
from propersem.inference.rows import defined_values, row_values, standardised_values
from propersem.inference.structure import Structure
from propersem.kernels.arrays import Array
from propersem.model.options import choice

_STEP = 1e-5  # in each parameter's units, for central differences


def standardised_columns(
    estimate: Estimate, covariance: Array, kind: str, level: float
) -> dict[str, Array]:
    """Return est_std and its se, z, pvalue and interval for every row, by the delta method."""
    check_level(level)
    kind = choice(
        "type",
        kind,
        ("std.all", "std.lv", "std.nox"),
        {"std_all": "std.all", "std_lv": "std.lv", "std_nox": "std.nox"},
    )
    problem, theta = estimate.problem, estimate.theta
    steps = np.diag(_STEP * problem.unit)
    values = _standardised(problem, np.vstack([theta, theta + steps, theta - steps]), kind)
    est, change = values[0], np.subtract(*np.split(values[1:], 2))
    change[np.abs(change) < 1e-14 * np.abs(est)] = 0.0  # a value that is 1 by construction
    slopes = change / (2 * steps.diagonal()[:, None])
    se = np.sqrt(np.maximum((covariance @ slopes * slopes).sum(axis=0), 0.0))
    z, pvalue = wald_test(est, se)
    reach = ndtri(0.5 + level / 2) * se
    return {
        "est_std": est,
        "se": se,
        "z": z,
        "pvalue": pvalue,
        "ci_lower": est - reach,
        "ci_upper": est + reach,
    }


def _standardised(problem: Problem, thetas: Array, kind: str) -> Array:
    """Return the rows' values, with the variables that `kind` leaves alone in their own units."""
    values, table = standardised_values(problem, thetas), problem.table
    if kind == "std.all":
        return values
    kept = table.observed if kind == "std.lv" else table.covariates
    place = {name: i for i, name in enumerate(table.observed) if name in kept}
    variances = np.array([Structure.at(problem.ram, t).cov.diagonal(0, 1, 2) for t in thetas])
    raw = row_values(problem, thetas)
    for r, (lhs, op, rhs, group, *_) in enumerate(table.rows):
        left, right = (
            np.sqrt(variances[:, group - 1, place[name]]) if name in place else 1.0
            for name in (lhs, rhs)
        )
        if lhs in place and (rhs in place or op in ("~1", "|")):
            values[:, r] = raw[:, r]
        elif op == "~~":
            values[:, r] *= left * right
        else:
            values[:, r] *= right / left if op == "=~" else left / right
    if table.definitions:
        values[:, len(table.rows) :] = defined_values(table, values[:, problem.first_rows])[0]
    return values


def r_squared(estimate: Estimate) -> pd.Series:
    """Return the share of each predicted variable's variance that the model explains."""
    problem, rows = estimate.problem, estimate.problem.table.rows
    values = standardised_values(problem, estimate.theta[None])[0]
    predicted = {
        (r.rhs if r.op == "=~" else r.lhs, r.group)
        for r in rows
        if r.op in ("=~", "~") and r.lhs != r.rhs
    }
    found = {
        (problem.sample.labels[row.group - 1], row.lhs): 1 - value if value >= 0 else np.nan
        for row, value in zip(rows, values, strict=False)
        if row.op == "~~" and row.lhs == row.rhs and (row.lhs, row.group) in predicted
    }
    return by_group(problem, pd.DataFrame({"r2": list(found.values())}, dtype=float), list(found))[
        "r2"
    ]


def by_group(problem: Problem, frame: pd.DataFrame, keys: list[tuple[str, str]]) -> pd.DataFrame:
    """Index a frame by group label and name, or by name alone if there is one group."""
    index = pd.MultiIndex.from_tuples(keys, names=["group", None])
    return frame.set_axis(index if problem.table.n_groups > 1 else index.droplevel())
