"""What draws predict for a panel, whose independent pieces are its units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from propersem.errors import ModelError
from propersem.estimation.panel import PanelProblem
from propersem.inference.panel import unit_effects
from propersem.inference.predictive import (
    MOST_VALUES,
    SOME_DRAWS,
    exceeding,
    mean_scores,
    pointwise_index,
    predictive_p,
    row_likelihoods,
    spread,
)
from propersem.kernels.arrays import Array


def _unit_terms(problem: PanelProblem, thetas: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield some units' sizes (units, 1), and their log|V| and distances (units, draws)."""
    m, r = len(problem.names), problem.data.tops.shape[1]
    variance, G = thetas[:, -1], np.zeros((len(thetas), r, r))
    i, j = np.tril_indices(r)
    G[:, i, j] = G[:, j, i] = thetas[:, m:-1]
    v = np.column_stack([problem.data.origin - thetas[:, :m], np.ones(len(thetas))])
    step = max(1, MOST_VALUES // (len(thetas) * max(r * r, m + 1)))
    for start in range(0, len(problem.sizes), step):
        units = slice(start, start + step)
        tops, sizes = problem.data.tops[units], problem.sizes[units, None]
        Z, residuals = tops[:, None, :, :r], (tops @ v.T).mT[..., None]
        V = Z @ G @ Z.mT + variance[:, None, None] * np.eye(r)
        distance = (residuals * np.linalg.solve(V, residuals)).sum(axis=(2, 3))
        distance += ((v @ problem.rest[units]) * v).sum(axis=2) / variance
        yield sizes, np.linalg.slogdet(V)[1] + (sizes - r) * np.log(variance), distance


@predictive_p.register
def _panel_p(problem: PanelProblem, thetas: Array, rng: np.random.Generator) -> float:
    """With no saturated model, ask whether units' distances scatter more than chi-squares do."""
    if problem.effects == "within":
        return np.nan
    thetas = spread(thetas, SOME_DRAWS)
    observed, replicated = np.zeros((2, len(thetas)))
    for sizes, _, distance in _unit_terms(problem, thetas):
        observed += ((distance - sizes) ** 2 / sizes).sum(axis=0)
        replicated += ((rng.chisquare(sizes, distance.shape) - sizes) ** 2 / sizes).sum(axis=0)
    return exceeding(replicated, observed)


@row_likelihoods.register
def _unit_likelihoods(problem: PanelProblem, thetas: Array, _: object) -> Iterator[Array]:
    for sizes, log_det, distance in _unit_terms(problem, thetas):
        yield -0.5 * (sizes * np.log(2 * np.pi) + log_det + distance)


@pointwise_index.register
def _unit_index(problem: PanelProblem) -> tuple[pd.Index, Array]:
    if problem.effects == "within":
        raise ModelError("The within model cannot predict a new unit. Use a random intercept.")
    return problem.ids, np.arange(len(problem.ids))


@mean_scores.register
def _unit_scores(problem: PanelProblem, thetas: Array) -> pd.DataFrame:
    if problem.effects == "pooled":
        raise ModelError("A pooled panel has no unit effects. Choose other effects=.")
    values = np.mean([unit_effects(problem, t) for t in spread(thetas, SOME_DRAWS // 5)], axis=0)
    return pd.DataFrame(values, problem.ids, list(problem.table.latent[: values.shape[1]]))
