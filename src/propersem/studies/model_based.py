"""Samples for which the fitted model is true: normal ones, and Bollen and Stine's (1992)."""

from dataclasses import replace

import numpy as np

from propersem.data.from_rows import fill_blocks
from propersem.data.sample import Sample, empty_blocks
from propersem.errors import DataError, ModelError
from propersem.estimation.panel import PanelProblem
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.kernels import probes
from propersem.kernels.arrays import Array
from propersem.studies.generator import Generator
from propersem.studies.resampling import given_problem
from propersem.studies.sources import GeneratedRows, Source, simulated_source

_ROUNDS, _AGREEMENT = 100, 1e-6


def _implied(estimate: Estimate) -> tuple[Array, Array]:
    """Return the fitted means (G, p) and covariances (G, p, p), if data can have them."""
    problem, p = estimate.problem, estimate.problem.ram.n_observed
    if isinstance(problem, PanelProblem) or problem.options.ordered:
        raise ModelError("Panels and ordinal items can be bootstrapped only with method='rows'.")
    effects, total = probes.structure(problem.ram, estimate.theta)
    cov = total[:, :p, :p]
    try:
        np.linalg.cholesky(cov)
    except np.linalg.LinAlgError:
        raise ModelError(
            "The fit implies a covariance matrix that no data can have. Use penalty='auto'."
        ) from None
    return effects[:, -1, :p] if problem.ram.has_means else problem.sample.blocks.mean, cov


def parametric_source(estimate: Estimate, seed: tuple[int, ...]) -> Source:
    """Return normal samples from the fitted model, with the data's sizes and missing cells."""
    problem, sample, options = (
        given_problem(estimate),
        estimate.problem.sample,
        estimate.problem.options,
    )
    generator, used = Generator.normal(*_implied(estimate)), list(range(len(sample.names)))
    if options.cluster or options.sampling_weights:
        raise ModelError(
            "A parametric bootstrap draws independent rows, so it would lose the clusters or "
            "weights. Use method='rows' or 'bollen.stine'."
        )
    if sample.rows is not None and not sample.complete:
        lost = np.isnan(sample.rows.columns)
        return GeneratedRows(problem, seed, generator, used, sample.sizes, lost)
    return simulated_source(problem, seed, generator, used, sample.sizes)


def transformed_problem(estimate: Estimate) -> Problem:
    """Return the problem with its rows moved so that the fitted model holds exactly."""
    problem, sample = given_problem(estimate), estimate.problem.sample
    mean, cov = _implied(estimate)
    if sample.rows is None:
        raise DataError(
            "Bollen-Stine needs raw rows; the fit had only a covariance matrix. "
            "method='parametric' tests the model under normality."
        )
    sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
    # With missing cells one round leaves the saturated estimates a little off the target.
    for _ in range(_ROUNDS):
        if np.isnan(sample.saturated):
            break
        sample = _moved(problem, sample, mean, cov)
        gaps = (sample.blocks.cov - cov) / sd[:, None] / sd[..., None]
        if max(np.abs(gaps).max(), np.abs((sample.blocks.mean - mean) / sd).max()) < _AGREEMENT:
            return Problem.of(problem.table, sample, problem.options)
    raise DataError(
        "Too many cells are missing to make these rows fit the model. Use method='parametric'."
    )


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values**exponent) @ vectors.T


def _moved(problem: Problem, sample: Sample, mean: Array, cov: Array) -> Sample:
    """Apply μ + Σ^½ S^-½ (x - m) to each block's observed cells, in standard units."""
    rows, old = sample.rows, sample.blocks
    assert rows is not None
    columns = rows.columns.copy()
    for g in range(len(cov)):
        for b in range(old.first_block[g], old.first_block[g + 1]):
            seen, span = np.flatnonzero(~old.missing[b]), slice(*rows.first_row[b : b + 2])
            sd, both = np.sqrt(cov[g, seen, seen])[:, None], np.ix_(seen, seen)
            turn = _power(cov[g][both] / sd / sd.T, 0.5) @ _power(
                old.cov[g][both] / sd / sd.T, -0.5
            )
            standard = (columns[seen, span] - old.mean[g, seen, None]) / sd
            columns[seen, span] = mean[g, seen, None] + sd * (turn @ standard)
    rows = replace(rows, columns=columns)
    blocks = empty_blocks(old.n, old.first_block, old.missing, np.diff(rows.first_row))
    least = fill_blocks(rows, sample.sizes, blocks, sample.names, sample.labels, problem.options)
    return replace(sample, blocks=blocks, rows=rows, saturated=least)
