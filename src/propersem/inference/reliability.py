"""The reliability of each factor's sum score."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from propersem.errors import ModelError
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.inference.rows import row_values
from propersem.inference.standardised import by_group
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import Array


def reliability(estimate: Estimate) -> pd.DataFrame:
    """Return omega and alpha of the sum of each factor's indicators, and the variance extracted.

    An indicator that loads against the others is reversed first. A higher-order factor gets the
    sum of all the indicators below it.
    """
    problem, model = estimate.problem, structure_of(estimate)
    table, p, keys, found = problem.table, problem.ram.n_observed, [], []
    for g, label in enumerate(problem.sample.labels):
        for f, factor in enumerate(table.latent, p):
            if not (items := _indicators(problem, factor, g)):
                continue
            effect = model.effects[g, f, items]
            true = np.outer(effect, effect) * model.total[g, f, f]
            implied, among = model.cov[g][np.ix_(items, items)], np.ix_(items, items)
            extracted = true.trace() / implied.trace()
            sample = problem.data.cov[g][among]
            if problem.options.ordered:
                true, implied, sample = _of_codes(estimate, g, items, true, implied)
            signs, size = np.where(effect < 0, -1.0, 1.0), len(items)
            alpha = (
                (1 - sample.trace() / (signs @ sample @ signs)) * size / (size - 1)
                if size > 1
                else np.nan
            )
            keys.append((label, factor))
            found.append((signs @ true @ signs / (signs @ implied @ signs), alpha, extracted))
    if not keys:
        raise ModelError("The model has no factors with indicators, so it has no reliabilities.")
    return by_group(problem, pd.DataFrame(found, columns=["omega", "alpha", "ave"]), keys)


def _indicators(problem: Problem, factor: str, g: int) -> list[int]:
    """Return the observed variables that load on a factor, directly or through other factors."""
    rows = [
        r
        for r in problem.table.rows
        if r.op == "=~" and r.group == g + 1 and (r.slot >= 0 or r.value)
    ]
    reached, size = {factor}, 0
    while len(reached) > size:
        size = len(reached)
        reached |= {row.rhs for row in rows if row.lhs in reached}
    return [i for i, name in enumerate(problem.table.observed) if name in reached]


def _of_codes(
    estimate: Estimate, g: int, items: list[int], true: Array, implied: Array
) -> tuple[Array, Array, Array]:
    """Carry covariances of latent responses over to the items' codes (Green and Yang, 2009).

    Also return the codes' sample covariances.
    """
    problem, rows = estimate.problem, estimate.problem.sample.rows
    assert rows is not None
    codes = pd.DataFrame(rows.columns[items, problem.sample.group_rows(g)].T)
    sd, mean = np.sqrt(implied.diagonal()), structure_of(estimate).mean[g, items]
    names, values = (
        [problem.table.observed[i] for i in items],
        row_values(problem, estimate.theta[None])[0],
    )
    cuts = [
        (names.index(row.lhs), value)
        for row, value in zip(problem.table.rows, values, strict=False)
        if row.op == "|" and row.group == g + 1 and row.lhs in names
    ]
    owner = np.array([j for j, _ in cuts], np.intp)
    z = (np.array([value for _, value in cuts]) - mean[owner]) / sd[owner]
    member = (owner == np.arange(len(items))[:, None]) * 1.0
    is_item = member.any(axis=1)
    # A code covaries with a continuous variable as this multiple of its standardised response.
    slope = np.where(is_item, member @ np.exp(-z * z / 2) / np.sqrt(2 * np.pi), sd)
    out = []
    for cov in (true, implied):
        r = np.clip(cov / sd / sd[:, None], -1, 1)
        joint = _step_covariances(z, r[np.ix_(owner, owner)])
        out.append(
            np.where(
                np.outer(is_item, is_item), member @ joint @ member.T, r * np.outer(slope, slope)
            )
        )
    return out[0], out[1], codes.cov().to_numpy()


def _step_covariances(z: Array, r: Array) -> Array:
    """Return the covariances of the events that normals with correlations r exceed the cuts z.

    By Plackett's identity each is an integral of the joint density over the correlation.
    """
    nodes, weights = np.polynomial.legendre.leggauss(32)
    h, k, end = z[:, None, None], z[None, :, None], np.arcsin(r)
    angle = end[:, :, None] * (nodes + 1) / 2
    density = np.exp((2 * h * k * np.sin(angle) - h * h - k * k) / (2 * np.cos(angle) ** 2))
    same = ndtr(np.minimum.outer(z, z)) - np.outer(ndtr(z), ndtr(z))
    return np.where(r > 1 - 1e-12, same, density @ weights * end / (4 * np.pi))
