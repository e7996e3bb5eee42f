"""What draws of the parameters predict: the ppp, new data, row likelihoods and factor scores."""

from collections.abc import Iterator
from functools import singledispatch

import numpy as np
import pandas as pd

from propersem.data.sample import Rows, empty_blocks
from propersem.errors import DataError
from propersem.estimation.problem import Problem
from propersem.inference.factor_scores import factor_scores, score_frame
from propersem.kernels.arrays import Array
from propersem.kernels.deviance import discrepancies, implied_moments
from propersem.kernels.moments import saturate, summarise

_REPLICATES = 200  # of an incomplete sample, each of which needs EM
SOME_DRAWS = 500  # enough for an average that takes a pass over the rows for each
_PIVOTS = 100_000
MOST_VALUES = 4_000_000  # in memory at a time


def spread(thetas: Array, most: int) -> Array:
    """Return at most this many draws, evenly spaced."""
    return np.ascontiguousarray(thetas[:: -(-len(thetas) // most)])


@singledispatch
def predictive_p(problem: Problem, thetas: Array, rng: np.random.Generator) -> float:
    """Return the chance that new data have a larger likelihood-ratio statistic than these.

    With complete rows the new data's statistic has one distribution whatever theta is, and with
    missing cells very nearly so. Every replicate is therefore compared with every draw.
    """
    data, saturated = problem.data, problem.sample.saturated
    if np.isnan(saturated):
        return np.nan
    observed = data.n * (discrepancies(problem.ram, data, thetas) - saturated)
    if problem.sample.complete:
        replicated = _pivots(problem, rng)
    else:
        replicated = np.array([_replicate(problem, t, rng) for t in spread(thetas, _REPLICATES)])
    return exceeding(replicated[~np.isnan(replicated)], observed)


def exceeding(replicated: Array, observed: Array) -> float:
    """Return the share of all pairs in which the replicated value is the larger."""
    if not len(replicated):
        return np.nan
    return float(1 - np.searchsorted(np.sort(replicated), observed).mean() / len(replicated))


def _pivots(problem: Problem, rng: np.random.Generator) -> Array:
    """Draw the statistic of complete samples at their true Σ, by Bartlett's decomposition."""
    ram = problem.ram
    # Each variable is regressed on those before it, the fixed covariates first.
    before = np.arange(len(problem.fixed_covariates), ram.n_observed)
    count = min(_PIVOTS, max(1000, MOST_VALUES // (len(before) * len(ram.bounds))))
    total = np.zeros(count)
    for rows, n in zip(problem.sample.sizes, problem.data.n * problem.data.share, strict=True):
        left = rng.chisquare(rows - 1 - before, (count, len(before)))
        total += (left - n - n * np.log(left / n)).sum(axis=1)
        total += rng.gamma((before + ram.has_means).sum() / 2, 2, count)
    return total


def simulate_columns(problem: Problem, theta: Array, rng: np.random.Generator) -> Array:
    """Return new values (p, n) for the sample's rows, given their fixed covariates."""
    sample, fixed = problem.sample, problem.fixed_covariates
    order = np.concatenate([fixed, np.setdiff1d(np.arange(len(sample.names)), fixed)])
    columns, x = np.zeros((len(order), sample.n)), len(fixed)
    for g, size in enumerate(sample.sizes):
        mean, cov = (moment[0] for moment in implied_moments(problem.ram, g, theta[None]))
        mean = (mean if problem.ram.has_means else problem.data.mean[g])[order, None]
        factor = np.linalg.cholesky(cov[np.ix_(order, order)])
        noise = rng.standard_normal((len(order), size))
        if x and sample.rows is not None:
            given = sample.rows.columns[fixed, sample.group_rows(g)] - mean[:x]
            given = np.where(np.isnan(given), factor[:x, :x] @ noise[:x], given)
            noise[:x] = np.linalg.solve(factor[:x, :x], given)
        columns[order, sample.group_rows(g)] = mean + factor @ noise
    return columns


def _replicate(problem: Problem, theta: Array, rng: np.random.Generator) -> float:
    """Return the statistic of a new sample with the same missing cells."""
    rows, data = _raw_rows(problem), problem.data
    columns = np.where(np.isnan(rows.columns), np.nan, simulate_columns(problem, theta, rng))
    blocks = empty_blocks(data.n, data.first_block, data.missing, np.diff(rows.first_row))
    summarise(columns, rows.weights, rows.first_row, 0, blocks)
    saturated = saturate(blocks)
    return data.n * (discrepancies(problem.ram, blocks, theta[None])[0] - saturated)


def _raw_rows(problem: Problem) -> Rows:
    """Return the sample's rows, or refuse a sample that has none."""
    if problem.sample.rows is None:
        raise DataError("This needs raw rows; you gave only a covariance matrix.")
    return problem.sample.rows


@singledispatch
def row_likelihoods(problem: Problem, thetas: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the log likelihoods (rows, draws) of the sample's rows in turn, given fixed covariates.

    Where the model leaves the means alone they are drawn too, so that they count as parameters.
    """
    rows, data = _raw_rows(problem), problem.data
    is_fixed = np.isin(np.arange(len(rows.columns)), problem.fixed_covariates)
    order = np.argsort(~is_fixed, kind="stable")
    for g, size in enumerate(problem.sample.sizes):
        mean, cov = implied_moments(problem.ram, g, thetas)
        mean, cov = mean[:, order] - data.mean[g, order], cov[:, order[:, None], order]
        if not problem.ram.has_means:
            noise = rng.standard_normal(mean.shape) * ~is_fixed[order] / np.sqrt(size)
            mean = np.einsum("sij,sj->si", np.linalg.cholesky(cov), noise)
        for b in range(data.first_block[g], data.first_block[g + 1]):
            seen = np.flatnonzero(~data.missing[b, order])
            values = rows.columns[order[seen], rows.first_row[b] : rows.first_row[b + 1]]
            values = values - data.mean[g, order[seen], None]
            given = int(is_fixed[order[seen]].sum())
            yield from _log_densities(values, mean[:, seen], cov[:, seen[:, None], seen], given)


@singledispatch
def pointwise_index(problem: Problem) -> tuple[pd.Index, Array]:
    """Return the labels of the rows in use, and the order that sorts `row_likelihoods` to match."""
    rows = _raw_rows(problem)
    return rows.index[np.sort(rows.positions)], np.argsort(rows.positions)


@singledispatch
def mean_scores(problem: Problem, thetas: Array) -> pd.DataFrame:
    """Return the factors' conditional means given each row, averaged over the draws."""
    thetas = spread(thetas, SOME_DRAWS)
    total = sum((factor_scores(problem, theta) for theta in thetas), np.zeros(1))
    return score_frame(problem, total / len(thetas))


def _log_densities(values: Array, mean: Array, cov: Array, given: int) -> Iterator[Array]:
    """Yield the normal log densities of values (p, rows), given the first few variables."""
    whiten = np.linalg.inv(np.linalg.cholesky(cov))
    diagonal = np.diagonal(whiten, axis1=1, axis2=2)[:, given:]
    constant = np.log(diagonal / np.sqrt(2 * np.pi)).sum(axis=1)
    whiten = np.ascontiguousarray(whiten[:, given:])
    centre, step = whiten @ mean[:, :, None], max(1, MOST_VALUES // mean.size)
    for start in range(0, values.shape[1], step):
        z = whiten @ values[:, start : start + step] - centre
        yield constant - 0.5 * np.einsum("sir,sir->rs", z, z)
