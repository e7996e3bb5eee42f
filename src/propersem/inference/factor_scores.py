"""Each row's predicted factors."""

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from propersem.data.units import CHUNK
from propersem.errors import DataError, ModelError
from propersem.estimation.problem import Problem
from propersem.inference.scores import weighted_residuals
from propersem.inference.structure import Structure
from propersem.kernels.arrays import Array
from propersem.model.options import choice

_LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


def score_frame(problem: Problem, scores: Array) -> pd.DataFrame:
    """Return scores of the sample's rows in the user's order and index; NaN for a dropped row."""
    rows = problem.sample.rows
    assert rows is not None
    out = np.full((len(rows.index), scores.shape[1]), np.nan)
    out[rows.positions] = scores
    return pd.DataFrame(out, rows.index, list(problem.table.latent))


def factor_scores(problem: Problem, theta: Array, method: str = "regression") -> Array:
    """Return the scores (rows, factors), with the rows in the order of `problem.sample.rows`."""
    method = choice("method", method, ("regression", "bartlett"), {"ebm": "regression"})
    sample, model = problem.sample, Structure.at(problem.ram, theta)
    if sample.rows is None:
        raise DataError("Factor scores need raw rows; you gave only a covariance matrix.")
    if not problem.table.latent:
        raise ModelError("The model has no factors to score.")
    if problem.options.ordered and method == "bartlett":
        raise ModelError("With ordinal items the scores are posterior modes: method='regression'.")
    out = np.empty((sample.n, len(problem.table.latent)))
    size = max(256, CHUNK // problem.ram.n_variables ** (1 if sample.complete else 2))
    for g in range(problem.table.n_groups):
        span = sample.group_rows(g)
        for start in range(span.start, span.stop, size):
            rows = slice(start, min(start + size, span.stop))
            if problem.options.ordered:
                out[rows] = _posterior_modes(problem, theta, model, g, sample.rows.columns[:, rows])
            else:
                out[rows] = _linear_scores(problem, model, g, rows, method == "bartlett")
    return out


def _linear_scores(
    problem: Problem, model: Structure, g: int, rows: slice, bartlett: bool
) -> Array:
    p, sample = problem.ram.n_observed, problem.sample
    mean = model.mean[g] if problem.ram.has_means else sample.blocks.mean[g]
    residuals, K, place = weighted_residuals(sample, mean, np.linalg.inv(model.cov[g]), rows)
    across, centre = model.total[g, p:-1, :p], model.effects[g, -1, p:-1]
    scores = residuals[:-1].T @ across.T
    if bartlett:  # undo the shrinkage, so that a score's mean given the factors is the factor
        among = model.total[g, p:-1, p:-1]
        sd = np.sqrt(np.abs(among.diagonal()))
        sd[sd == 0] = 1.0
        shrunk = (across / sd[:, None]) @ K[:, :-1, :-1] @ (across.T / sd)
        undo = among / sd @ np.linalg.pinv(shrunk, 1e-10, hermitian=True) / sd
        scores = (undo[place] @ scores[:, :, None])[:, :, 0]
    return scores + centre


def _posterior_modes(
    problem: Problem, theta: Array, model: Structure, g: int, columns: Array
) -> Array:
    """Return the factors' posterior modes, taking the responses as independent given them."""
    p, x = problem.ram.n_observed, problem.fixed_covariates
    y, effects = np.setdiff1d(np.arange(p), x), model.effects[g, :, :-1]
    total = model.total[g, :-1, :-1] - effects[x].T @ model.cov[g][np.ix_(x, x)] @ effects[x]
    means = effects[-1] + (columns[x].T - model.mean[g, x]) @ effects[x]
    sd = np.sqrt(np.abs(total.diagonal()[p:])) + 1e-150
    values, vectors = np.linalg.eigh(total[p:, p:] / sd / sd[:, None])
    vectors, values = vectors[:, values > 1e-10], values[values > 1e-10]
    loadings = total[y, p:] / sd @ vectors / np.sqrt(values)  # on independent standard normals
    errors = total[y, y] - (loadings * loadings).sum(axis=1)
    if not (errors > 0).all():
        raise ModelError("Factor scores of ordinal items need positive error variances.")
    lower, upper = (
        (ends - means[:, y]) / np.sqrt(errors) for ends in _ends(problem, theta, g, columns, y)
    )
    loadings /= np.sqrt(errors)[:, None]
    z = np.zeros((len(means), len(values)))
    for _ in range(100):  # the log posterior is concave, and its curvature is bounded both ways
        slope, bend = _interval_derivatives(lower - z @ loadings.T, upper - z @ loadings.T)
        hessian = np.eye(len(values)) + (loadings.T * bend[:, None]) @ loadings
        step = np.linalg.solve(hessian, (slope @ loadings - z)[:, :, None])[:, :, 0]
        z += step / np.maximum(1.0, np.abs(step).max(axis=1, initial=0, keepdims=True))
        if np.abs(step).max(initial=0) < 1e-8:
            break
    return means[:, p:] + (z * np.sqrt(values)) @ vectors.T * sd


def _ends(problem: Problem, theta: Array, g: int, columns: Array, y: Array) -> Array:
    """Return the limits (2, rows, variables) of each latent response. A number is its own."""
    data, p = problem.data, problem.ram.n_observed
    cuts = np.where(data.cut_slot[g] < 0, data.cut_value[g], theta[data.cut_slot[g].clip(0)])
    ends = np.array([columns[y].T] * 2)
    for j, i in enumerate(y):
        if problem.table.observed[i] in problem.options.ordered:
            own = np.array([-np.inf, *cuts[(data.pairs == (i, p)).all(axis=1)], np.inf])
            codes = np.nan_to_num(columns[i]).astype(np.intp)
            ends[:, :, j] = own[codes], own[codes + 1]
    absent = np.isnan(columns[y].T)
    ends[0, absent], ends[1, absent] = -np.inf, np.inf
    return ends


def _interval_derivatives(lower: Array, upper: Array) -> tuple[Array, Array]:
    """Return the mean of a standard normal confined to each interval, and 1 less its variance."""
    point, flip = lower == upper, np.where(lower > 0, -1.0, 1.0)
    a, b = np.sort([flip * lower, flip * np.where(point, upper + 1, upper)], axis=0)
    log_mass = log_ndtr(b) + np.log1p(-np.exp(log_ndtr(a) - log_ndtr(b)))
    at_a, at_b = (np.exp(-end * end / 2 - _LOG_ROOT_2PI - log_mass) for end in (a, b))
    bend = (at_a - at_b) ** 2 + np.nan_to_num(b) * at_b - np.nan_to_num(a) * at_a
    return np.where(point, lower, flip * (at_a - at_b)), np.where(point, 1.0, bend)
