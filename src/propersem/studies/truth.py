"""The values that a model's estimates are judged against."""

from typing import NamedTuple

import numpy as np

from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, solve_problem
from propersem.inference.chi_square import chi_square
from propersem.inference.indices import upper_tail
from propersem.inference.rows import defined_values, row_values
from propersem.inference.signs import align
from propersem.kernels import probes
from propersem.kernels.arrays import Array
from propersem.model.table import FIXED, ParameterTable, Row
from propersem.studies.population import Population


class Truth(NamedTuple):
    """Each row's value, table rows and then definitions."""

    values: Array  # the population's, on the model's scales, or else the limit
    limit: Array  # where the estimates go as n grows
    exact: bool  # whether the model reproduces the population's moments


def find_truth(population: Population, problem: Problem) -> Truth:
    """Return the truth, given the problem of a sample that has just the population's moments."""
    table = problem.table
    scales = _scales(population, table, table.covariates if problem.options.fixed_x else ())
    named = _named_values(population, table, scales)
    theta = np.nan_to_num(named[problem.first_rows])
    found = solve_problem(problem, Plan(None))
    cut = any(population.thresholds)
    # A population can lie where the model has many solutions, of which the written one is meant.
    if not (exact := not (cut or table.constraints) and _reproduces(problem, theta)):
        theta = align(problem, found.theta[None], theta)[0] if found.converged else theta * np.nan
        theta[np.abs(theta) < 1e-9 * problem.unit] = 0.0
        exact = _passes_test(found) if cut else _reproduces(problem, theta)
    limit = row_values(problem, theta[None])[0]
    # A model with factors of its own that fits exactly only says the same in other words.
    if exact and not np.isfinite(list(scales.values())).all():
        return Truth(limit, limit, exact)
    values = np.where(np.isnan(named) | (problem.slot_of_row < 0), limit[: len(named)], named)
    if table.definitions:
        values = np.append(values, defined_values(table, values[None, problem.first_rows])[0])
    return Truth(values, limit, exact)


def _passes_test(estimate: Estimate) -> bool:
    if not estimate.converged:
        return False
    test = chi_square(estimate)
    df = test.df if test.scaling is None else test.scaling.df
    return not upper_tail(test.scaled, df) < 0.001


def _reproduces(problem: Problem, theta: Array) -> bool:
    p, blocks = problem.ram.n_observed, problem.sample.blocks
    effects, total = probes.structure(problem.ram, theta)
    sd = np.sqrt(np.diagonal(blocks.cov, axis1=1, axis2=2))
    gaps = np.abs(total[:, :p, :p] - blocks.cov) / sd[:, None] / sd[..., None]
    shifts = np.abs(effects[:, -1, :p] - blocks.mean) / sd * problem.ram.has_means
    return bool(gaps.max() < 1e-7 and shifts.max() < 1e-7)


def _ends(row: Row) -> tuple[str, str]:
    """Return where a path goes to, and where it comes from."""
    return (row.rhs, row.lhs) if row.op == "=~" else (row.lhs, row.rhs)


def _variances_given(population: Population, covariates: tuple[str, ...]) -> Array:
    """Return the observed variables' variances (G, p) with the covariates held constant."""
    cov, x = population.moments()[1], [population.observed.index(name) for name in covariates]
    explained = cov[..., x] @ np.linalg.solve(cov[:, x][..., x], cov[:, x])
    return np.diagonal(cov - explained, axis1=1, axis2=2)


def _scales(
    population: Population, table: ParameterTable, fixed: tuple[str, ...]
) -> dict[tuple[int, str], float]:
    """Return what each variable of the population is multiplied by in the model, or NaN."""
    index = {name: i for i, name in enumerate(population.names)}
    groups = range(1, table.n_groups + 1)
    # What underlies an ordinal item has no scale of its own, like a factor.
    hidden = {*table.latent, *(row.lhs for row in table.rows if row.op == "|")}
    scales = {(g, name): 1.0 for g in groups for name in table.observed if name not in hidden}
    setters: dict[tuple[int, str], list[Row]] = {(g, f): [] for g in groups for f in hidden}
    totals = _variances_given(population, fixed)
    for row in table.rows:
        sets = (row.op, row.lhs == row.rhs) in (("=~", False), ("~~", True), ("~*~", True))
        if sets and row.slot == FIXED and row.value and (row.group, row.lhs) in setters:
            setters[row.group, row.lhs].append(row)

    def scale(g: int, name: str) -> float:
        if (g, name) in scales:
            return scales[g, name]
        scales[g, name] = np.nan  # which also ends a loop
        if name not in index:
            return np.nan
        rows, f, claims = setters[g, name], index[name], []
        for row in [row for row in rows if row.op == "=~"] or rows:
            if row.op == "~*~":
                claims.append(totals[g - 1, f] ** -0.5 / row.value)
            elif row.op == "~~":
                variance = population.omega[g - 1, f, f]
                claims.append((row.value / variance) ** 0.5 if variance > 0 < row.value else 0.0)
            else:
                loading = population.paths[g - 1, index[row.rhs], f] if row.rhs in index else 0.0
                claims.append(scale(g, row.rhs) * loading / row.value)
        if not rows:  # ties to the first group set it
            scales[g, name] = scale(1, name)
        elif claims[0] and np.allclose(claims, claims[0], atol=0):
            scales[g, name] = claims[0]
        return scales[g, name]

    return {key: scale(*key) for key in [*scales, *setters]}


def _named_values(
    population: Population, table: ParameterTable, scales: dict[tuple[int, str], float]
) -> Array:
    """Return the population's value of each row that means the same in both, or else NaN."""
    index = {name: i for i, name in enumerate(population.names)}
    paths = {(row.group, *_ends(row)) for row in table.rows if row.op in ("=~", "~")}
    names = population.names
    # An error is something else once the model leaves out one of the variable's causes.
    altered = {
        (g + 1, names[i])
        for g, i, j in np.argwhere(population.paths).tolist()
        if (g + 1, names[i], names[j]) not in paths
    }
    altered |= {(g, to) for g, to, source in paths if source not in index}
    values, shifted = np.full(len(table.rows), np.nan), False
    for r, row in enumerate(table.rows):
        to, source = _ends(row)
        if to not in index or (source not in index and row.op not in ("~1", "|")):
            continue
        g, i, j = row.group - 1, index[to], index.get(source)
        outer, inner = scales[row.group, to], scales.get((row.group, source), 1.0)
        same = altered.isdisjoint([(row.group, to), (row.group, source)])
        if row.op in ("=~", "~") and (population.paths[g, i, j] or (row.group, to) not in altered):
            values[r] = population.paths[g, i, j] * outer / inner
        elif row.op == "~~" and same:
            values[r] = population.omega[g, i, j] * outer * inner
        elif row.op == "~1" and same:
            values[r] = population.intercepts[g, i] * outer
            shifted |= row.slot == FIXED and not np.isclose(values[r], row.value)
        elif row.op == "|":
            values[r] = population.thresholds[g][i][int(row.rhs[1:]) - 1] * outer
    if shifted:  # the model puts a hidden variable's origin elsewhere
        values[[row.op in ("~1", "|") for row in table.rows]] = np.nan
    return values
