"""The saturated normal model's information, for tests on incomplete or non-normal rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from propersem.data.fourth_moments import bordered, moment_influence, moment_pairs
from propersem.data.sample import Sample
from propersem.data.units import CHUNK, Selection, unit_sums
from propersem.errors import ModelError
from propersem.estimation.discrepancies import modelled_moments
from propersem.estimation.inverse import positive_inverse
from propersem.estimation.problem import Problem
from propersem.inference.memo import remembered
from propersem.inference.scores import weighted_residuals
from propersem.kernels.arrays import Array
from propersem.kernels.sensitivity import block_matrices

MOST_INCOMPLETE = 120  # variables; each matrix below has p⁴/4 entries


def pattern_forms(
    sample: Sample, g: int, mean: Array, cov: Array, observed: bool
) -> Iterator[tuple[Array, Array]]:
    """Yield stacks of K and U such that Σ tr(AKAU) is group g's information about a change A.

    A is a change of the covariances, bordered by that of the means.
    """
    data, inverse = sample.blocks, np.linalg.inv(cov)
    first, end = data.first_block[g : g + 2]
    total, size = data.share[first:end].sum(), max(256, CHUNK // cov.size)
    for start in range(first, end, size):
        blocks = np.arange(start, min(start + size, end))
        K, KSK = block_matrices(data, blocks, mean, inverse)
        U = KSK - K / 2 if observed else K / 2
        K[:, -1, -1], U[:, -1, -1] = 0.0, 1.0
        yield K, U * (data.share[blocks] / total)[:, None, None]


def _information(forms: Iterator[tuple[Array, Array]], pairs: Array, p: int) -> Array:
    """Write out the information (m, m) about the moments `pairs`."""
    lower = np.tril_indices(p + 1)
    place = np.empty((p + 1, p + 1), np.intp)
    place[lower] = place[lower[::-1]] = np.arange(len(lower[0]))
    crossed = sum(K[:, *lower].T @ U[:, *lower] for K, U in forms)
    crossed = crossed + np.transpose(crossed)
    first, second = pairs.T
    half, out = np.where(first == second, 0.5, 1.0), np.empty((len(pairs), len(pairs)))
    at_first, at_second, size = place[:, first], place[:, second], max(1, CHUNK // len(pairs))
    for start in range(0, len(pairs), size):
        i, j = pairs[start : start + size].T
        out[start : start + size] = (
            crossed[at_first[i], at_second[j]] + crossed[at_second[i], at_first[j]]
        )
    out *= half
    out *= half[:, None]
    return out


class Incomplete(NamedTuple):
    """One group's saturated model under missing data."""

    pairs: Array  # the moments that are modelled and that some row has
    information: Array  # observed
    inverse: Array
    scores: Array  # their mean cross-product; the information again, unless the test is scaled

    @classmethod
    def of(cls, problem: Problem, g: int) -> "Incomplete":
        """Work these out at the saturated estimates."""
        sample, p = problem.sample, problem.ram.n_observed
        mean, cov = sample.blocks.mean[g], sample.blocks.cov[g]
        pairs = moment_pairs(p, True)
        pairs = pairs[modelled_moments(pairs, problem.fixed_covariates, p)]
        information = _information(pattern_forms(sample, g, mean, cov, True), pairs, p)
        if not (seen := np.diagonal(information) != 0).all():
            pairs, information = pairs[seen], information[np.ix_(seen, seen)]
        scores = _score_products(sample, g, pairs) if problem.options.scaled else information
        return cls(pairs, information, positive_inverse(information), scores)


def _score_products(sample: Sample, g: int, pairs: Array) -> Array:
    mean, inverse = sample.blocks.mean[g], np.linalg.inv(sample.blocks.cov[g])
    first, second = pairs.T
    half = np.where(first == second, 0.5, 1.0)[:, None]

    def scores(rows: Selection) -> Array:
        residuals, K, place = weighted_residuals(sample, mean, inverse, rows)
        return half * (residuals[first] * residuals[second] - K[:, first, second].T[:, place])

    out = np.zeros((len(pairs), len(pairs)))
    for some in unit_sums(sample, g, len(pairs), scores):
        out += some @ some.T
    return out


@remembered
def incomplete_groups(problem: Problem) -> list[Incomplete]:
    """Return each group's saturated model under missing data."""
    if problem.ram.n_observed > MOST_INCOMPLETE:
        raise ModelError(
            f"A scaled test with missing='ml' takes up to {MOST_INCOMPLETE} variables. "
            "test='standard' keeps the robust standard errors."
        )
    return [Incomplete.of(problem, g) for g in range(problem.table.n_groups)]


def expected_information(sample: Sample, g: int, pairs: Array) -> Array:
    """Return the expected information about the moments `pairs`, at the saturated estimates."""
    forms = pattern_forms(sample, g, sample.blocks.mean[g], sample.blocks.cov[g], observed=False)
    return _information(forms, pairs, len(sample.names))


def complete_information(cov: Array, pairs: Array) -> Array:
    """Return the information about the moments `pairs` that one complete row would have."""
    K = np.linalg.inv(cov)
    forms = (bordered(K)[None], bordered(K / 2, corner=1.0)[None])
    return _information(iter([forms]), pairs, len(cov))


@remembered
def saturated_trace(problem: Problem) -> float:
    """Return tr(A⁻¹B) of the saturated model: its information A, its scores' covariance B."""
    sample = problem.sample
    if not sample.complete:
        return sum(float(np.vdot(s.inverse, s.scores)) for s in incomplete_groups(problem))
    pairs = moment_pairs(problem.ram.n_observed, problem.table.meanstructure)
    half, total = np.where(pairs[:, 0] == pairs[:, 1], 0.5, 1.0), 0.0
    for g, cov in enumerate(sample.blocks.cov):
        turn = np.linalg.inv(np.linalg.cholesky(cov))
        for some in moment_influence(sample, g, pairs, problem.fixed_covariates, turn):
            total += float(half @ np.einsum("ij,ij->i", some, some))
    return total
