"""Modification indices: the score test of freeing each parameter that the model holds fixed."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd

from propersem.errors import ModelError
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.inference.covariance import constrained_inverse
from propersem.inference.rows import Key
from propersem.inference.saturated import pattern_forms
from propersem.inference.structure import Structure, structure_of
from propersem.kernels.arrays import Array
from propersem.model.table import FIXED, ParameterTable, Row

_LEAST_BATCH = 150
_REDUNDANT = 1e-8  # the share of a candidate's information that the other parameters must leave


def modification_indices(estimate: Estimate) -> pd.DataFrame:
    """Return lhs, op, rhs, group, mi, epc and sepc_all for each candidate, largest `mi` first.

    At a penalised estimate the free parameters' own scores are not 0, so they are partialled
    out (Neyman's C(α) test). At a plain one this changes nothing.
    """
    if not estimate.converged:
        raise ModelError("The fit did not converge, so it has no modification indices.")
    keys, size = list(candidates(estimate.problem)), max(_LEAST_BATCH, len(estimate.theta))
    found = [_score_tests(estimate, keys[at : at + size]) for at in range(0, len(keys), size)]
    mi, epc = np.hstack([np.zeros((2, 0)), *found])
    frame = pd.DataFrame(keys, columns=["lhs", "op", "rhs", "group"])
    frame = frame.assign(mi=mi, epc=epc, sepc_all=epc * _standardising(estimate, keys))
    return frame.dropna(subset="mi").sort_values("mi", ascending=False, ignore_index=True)


def candidates(problem: Problem) -> Iterator[Key]:
    """Yield the parameters that could be freed or added, by lavaan's rules."""
    table = problem.table
    given = set(table.covariates if problem.options.ordered and problem.options.fixed_x else ())
    x, latent = set(table.covariates), table.latent
    paths = [row for row in table.rows if row.op == "~"]
    related = dict.fromkeys([*(row.lhs for row in paths), *(row.rhs for row in paths)])
    indicators = {row.rhs for row in table.rows if row.op == "=~"}
    modelled = [name for name in table.observed if name not in x]
    covarying = [name for name in modelled if name in indicators or name in related]
    keys = [(f, "=~", y) for f, y in product(latent, modelled) if y not in related]
    for names in (covarying, latent):
        keys += [(a, "~~", b) for a, b in combinations_with_replacement(names, 2)]
    keys += [
        (y, "~", z)
        for y, z in product(related, related)
        if y != z and y not in given and not (y in indicators and z in latent)
    ]
    keys += [(name, "~1", "") for name in (*modelled, *latent) if table.meanstructure]
    spread = ("|", "~*~") if table.n_groups > 1 else ("|",)
    keys += [row[:3] for row in table.rows if row.op in spread and row.group == 1]
    taken = {row[:4] for row in table.rows if row.slot != FIXED}
    taken |= {(rhs, op, lhs, group) for lhs, op, rhs, group in taken if op == "~~"}
    taken |= {(rhs, "~", lhs, group) for lhs, op, rhs, group in taken if op == "=~"}
    for group in range(1, table.n_groups + 1):
        yield from (key for k in keys if (key := (*k, group)) not in taken)


def _extended(table: ParameterTable, keys: list[Key]) -> tuple[ParameterTable, list[float]]:
    """Return the table with these parameters free, and the values that they had."""
    rows, values = list(table.rows), []
    place = {row[:4]: r for r, row in enumerate(rows)}
    for slot, key in enumerate(keys, table.n_free):
        lhs, op, rhs, group = key
        r = place.get(key, place.get((rhs, op, lhs, group)) if op == "~~" else None)
        values.append(0.0 if r is None else rows[r].value)
        if r is None:
            rows.append(Row(lhs, op, rhs, group, "", slot, math.nan))
        else:
            rows[r] = rows[r]._replace(slot=slot)
    return replace(table, rows=tuple(rows), n_free=table.n_free + len(keys)), values


def _score_tests(estimate: Estimate, keys: list[Key]) -> Array:
    """Return the indices and the expected changes (2, candidates)."""
    problem, k = estimate.problem, len(estimate.theta)
    table, values = _extended(problem.table, keys)
    wider, theta = problem.with_table(table), np.append(estimate.theta, values)
    found = wider.by_size.evaluate(theta)
    gradient = found.gradient
    if problem.options.discrepancy != "ML":
        gradient = wider.evaluate(theta, 1).gradient * (problem.data.n / problem.sample.n)
    cross, own = found.fisher[k:, :k], found.fisher.diagonal()[k:].copy()
    fixed = [problem.table.observed[i] for i in problem.fixed_covariates]
    if problem.options.discrepancy == "ML" and fixed:
        model = Structure.at(wider.ram, theta)
        for c, (lhs, _, _, group) in enumerate(keys):
            if lhs in fixed:
                own[c], cross[c] = _given_covariates(wider, model, group - 1, k + c, k)
    weights = cross @ constrained_inverse(problem, estimate.theta, found.fisher[:k, :k])
    left = own - (weights * cross).sum(axis=1)
    left[~(left > _REDUNDANT * own)] = np.nan
    score = gradient[k:] - weights @ gradient[:k]
    return np.array([problem.sample.n * score**2 / left / (2 * problem.gain), -score / left])


def _given_covariates(
    problem: Problem, model: Structure, g: int, slot: int, k: int
) -> tuple[float, Array]:
    """Return the expected Hessian's entries for a path into a fixed covariate.

    As in lavaan, what the path does to the covariates' own moments carries no information.
    """
    cell = model.cells(g)[model.cells(g)["slot"] == slot][0]
    change = np.outer(*model.basis(g)[[cell["row"], cell["v"]]])
    change = change + change.T
    given = [*problem.fixed_covariates, len(change) - 1]
    change[np.ix_(given, given)] = 0.0
    if not problem.ram.has_means:
        change[-1] = change[:, -1] = 0.0
    forms = pattern_forms(problem.sample, g, model.mean[g], model.cov[g], observed=False)
    pulled = np.sum([(K @ change @ U).sum(axis=0) for K, U in forms], axis=0)
    pulled = (pulled + pulled.T) * (problem.sample.sizes[g] / problem.sample.n)
    cross = np.bincount(model.slots(g), 2 * model.traces(g, pulled), k)
    return float(np.vdot(change, pulled)), cross[:k]


def _standardising(estimate: Estimate, keys: list[Key]) -> Array:
    """Return what turns each parameter into its completely standardised value."""
    table, total = estimate.problem.table, structure_of(estimate).total
    variance = {
        (name, g + 1): total[g, i, i]
        for i, name in enumerate(table.observed + table.latent)
        for g in range(table.n_groups)
    }
    error = {
        (row.lhs, row.group): abs(estimate.theta[row.slot] if row.slot >= 0 else row.value)
        for row in table.rows
        if row.op == "~~" and row.lhs == row.rhs
    }
    squares = np.ones((len(keys), 2))
    for square, (lhs, op, rhs, g) in zip(squares, keys, strict=True):
        left, right = variance[lhs, g], variance.get((rhs, g), 1.0)
        if op == "~~":
            square[1] = left * left if lhs == rhs else error[lhs, g] * error[rhs, g]
        elif op != "~*~":
            square[:] = (left, right) if op == "=~" else (right, left)
    return np.sqrt(squares[:, 0] / np.where((squares > 0).all(axis=1), squares[:, 1], np.nan))
