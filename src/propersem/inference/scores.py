"""Each row's score under the normal likelihood, with or without missing cells."""

from collections.abc import Callable

import numpy as np

from propersem.data.fourth_moments import bordered, prediction
from propersem.data.sample import Sample
from propersem.data.units import Selection, unit_sums
from propersem.estimation.solve import Estimate
from propersem.inference.memo import remembered
from propersem.inference.structure import Structure, structure_of
from propersem.kernels.arrays import Array
from propersem.kernels.sensitivity import block_matrices


def weighted_residuals(
    sample: Sample, mean: Array, inverse: Array, rows: Selection
) -> tuple[Array, Array, Array]:
    """Return K(y - mean) over a 1 (p + 1, rows), the K of each pattern met, and each row's place.

    K is the inverse of the part of Σ that a row has, padded with zeros. `inverse` is Σ⁻¹.
    """
    assert sample.rows is not None
    residuals = sample.rows.columns[:, rows] - mean[:, None]
    out = np.ones((len(mean) + 1, residuals.shape[1]))
    if sample.complete:
        np.matmul(inverse, residuals, out=out[:-1])
        return out, bordered(inverse, corner=1.0)[None], np.zeros(1, np.int64)
    index = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
    blocks, place = np.unique(
        np.searchsorted(sample.rows.first_row, index, "right") - 1, return_inverse=True
    )
    K = block_matrices(sample.blocks, blocks, mean, inverse)[0]
    out[:-1] = (K[place, :-1, :-1] @ np.nan_to_num(residuals.T)[:, :, None])[:, :, 0].T
    return out, K, place


def row_scores(sample: Sample, model: Structure, g: int) -> Callable[[Selection], Array]:
    """Return the function that gives the scores (its slots, rows) of some of group g's rows."""
    basis, cells, inverse = model.basis(g), model.cells(g), np.linalg.inv(model.cov[g])
    mean = model.mean[g] if model.ram.has_means else sample.blocks.mean[g]
    u, v = cells["row"], cells["v"]

    def scores(rows: Selection) -> Array:
        residuals, K, place = weighted_residuals(sample, mean, inverse, rows)
        projected = basis @ residuals
        values = projected[u] * projected[v]
        values -= (basis @ K @ basis.T)[:, u, v].T[:, place]
        return model.by_slot(g, values)

    return scores


@remembered
def score_covariance(estimate: Estimate) -> Array:
    """Return the mean cross-product (k, k) of the scores, by cluster if there are clusters."""
    sample, model, k = estimate.problem.sample, structure_of(estimate), len(estimate.theta)
    out = np.zeros((k, k))
    for g, size in enumerate(sample.sizes):
        own = model.slots(g)
        width = len(own) if sample.complete else len(own) + len(model.basis(g)) ** 2
        for scores in unit_sums(sample, g, width, row_scores(sample, model, g)):
            out[np.ix_(own, own)] += scores @ scores.T * (size / sample.n)
    return out


def normal_score_covariance(estimate: Estimate, metric: Array) -> Array:
    """Return the scores' covariance if the rows are normal with the sample's moments.

    The discrepancy weighs residuals by the inverses of the covariance matrices `metric`.
    """
    problem, model = estimate.problem, structure_of(estimate)
    sample, out = problem.sample, np.zeros((len(estimate.theta),) * 2)
    about_implied = problem.ram.has_means and problem.options.discrepancy == "ML"
    for g, size in enumerate(sample.sizes):
        cov, K = sample.blocks.cov[g], bordered(np.linalg.inv(metric[g]), corner=1.0)
        gap = np.append((sample.blocks.mean[g] - model.mean[g]) * about_implied, 1.0)
        explained = prediction(cov, problem.fixed_covariates) @ cov
        among = np.ix_(*[model.slots(g)] * 2)
        for sign, part in ((1, cov), (-1, explained)):
            second = bordered(part) + np.outer(gap, gap)
            out[among] += sign * size / sample.n * model.products(g, K @ second @ K)
    return out
