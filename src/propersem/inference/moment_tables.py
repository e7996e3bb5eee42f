"""A fit's implied moments and its residuals, as tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from propersem.data.fourth_moments import bordered
from propersem.estimation.solve import Estimate
from propersem.inference.linear import OrdinalRegression, regressions
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import Array
from propersem.model.options import choice

_KINDS = ("raw", "cor.bentler", "cor.bollen", "normalized")
_SYNONYMS = {"cor": "cor.bollen", "srmr": "cor.bentler", "normalised": "normalized"}


def implied_table(estimate: Estimate) -> pd.DataFrame:
    """Return the implied covariances, and in further columns any means or thresholds."""
    return _table(estimate, [implied for _, implied in _both(estimate)])


def residual_table(estimate: Estimate, kind: str) -> pd.DataFrame:
    """Return the sample's moments less the implied ones, scaled as lavaan's `type` says."""
    kind = choice("type", kind, _KINDS, _SYNONYMS)
    problem, p, tables = estimate.problem, estimate.problem.ram.n_observed, []
    for g, (sample, implied) in enumerate(_both(estimate)):
        scale = np.ones_like(sample)
        if kind == "normalized":
            scale = _sampling_errors(estimate, g, sample)
        elif kind != "raw":
            given = problem.fixed_covariates if problem.options.ordered else np.arange(0)
            sd, implied_sd = np.sqrt(np.abs([sample.diagonal(), implied.diagonal()]))
            sd[given] = implied_sd[given] = problem.data.cov[g, given, given] ** -0.5
            scale[:, :p], scale[:, p:] = np.outer(sd, sd), sd[:, None]
            if kind == "cor.bollen":
                implied[:, :p] *= np.outer(sd / implied_sd, sd / implied_sd)
        tables.append((sample - implied) / scale)
    return _table(estimate, tables)


def _both(estimate: Estimate) -> Iterator[tuple[Array, Array]]:
    """Yield each group's sample and implied moments (p, p + extra columns)."""
    problem, model = estimate.problem, structure_of(estimate)
    if problem.options.ordered:
        for regression in regressions(estimate):
            assert isinstance(regression, OrdinalRegression)
            yield (
                _spread(regression, regression.raw_sample()),
                _spread(regression, regression.implied),
            )
        return
    data, end = problem.data, problem.ram.n_observed + problem.ram.has_means
    for g in range(problem.table.n_groups):
        yield (
            bordered(data.cov[g], data.mean[g])[:-1, :end],
            bordered(model.cov[g], model.mean[g])[:-1, :end],
        )


def _spread(regression: OrdinalRegression, values: Array, unit: float = 1.0) -> Array:
    """Lay out ordinal statistics: correlations and slopes, then intercepts, then thresholds."""
    problem, (i, j) = regression.problem, regression.pairs.T
    p, cuts = problem.ram.n_observed, j == problem.ram.n_observed
    items = np.flatnonzero(np.isin(problem.table.observed, problem.options.ordered))
    rank = np.arange(cuts.sum()) - np.searchsorted(i[cuts], i[cuts])
    is_item = np.isin(i[cuts], items)
    out = np.full((p, p + 2 + rank.max()), np.nan)
    out[items, items] = unit
    out[i[~cuts], j[~cuts]] = out[j[~cuts], i[~cuts]] = values[~cuts]
    out[i[cuts], p + is_item + rank] = np.where(is_item, 1, -1) * values[cuts]
    return out


def _sampling_errors(estimate: Estimate, g: int, sample: Array) -> Array:
    """Return the standard errors of the sample's own moments: normal-theory unless ordinal."""
    problem, p = estimate.problem, len(sample)
    if problem.options.ordered:
        regression = OrdinalRegression(estimate, g)
        variances = sum((some * some).sum(axis=1) for some in regression.raw_influence())
        return np.sqrt(np.abs(_spread(regression, np.asarray(variances))) / problem.sample.sizes[g])
    squares = np.outer(sample.diagonal(), np.append(sample.diagonal(), 1.0))
    squares[:, :p] += sample[:, :p] ** 2
    return np.sqrt(squares[:, : sample.shape[1]] / problem.sample.sizes[g])


def _table(estimate: Estimate, tables: list[Array]) -> pd.DataFrame:
    problem = estimate.problem
    names, extra = list(problem.table.observed), tables[0].shape[1] - len(tables[0])
    columns = [*names, *["~1", *(f"|t{t}" for t in range(1, extra))][:extra]]
    frames = [pd.DataFrame(table, names, columns) for table in tables]
    if problem.options.ordered:
        given = [names[i] for i in problem.fixed_covariates]
        frames = [frame.drop(index=given).dropna(axis=1, how="all") for frame in frames]
    if len(frames) == 1:
        return frames[0]
    return pd.concat(frames, keys=problem.sample.labels, names=["group", None])
