"""Satorra's (2014) Gibbs-then-fit: draw the means and covariances, and fit the model to each."""

from collections import Counter
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from propersem.bayes.chains import Schedule, crew_for
from propersem.data.sample import empty_blocks
from propersem.errors import DataError, ModelError, listing
from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.solve import solve_problem
from propersem.inference.signs import align, like_first_group
from propersem.kernels.arrays import IMPROPER, NOT_CONVERGED, Array, NormalData
from propersem.kernels.refits import fit_draws
from propersem.kernels.wishart import Group, draw_moments
from propersem.results.posterior import Posterior
from propersem.results.posterior_run import Run

OPTIONS = ("prior_df", "prior_scale", "prior_mean", "prior_mean_cov")
_PATIENCE = 1000  # draws in a row whose fit does not converge


def sample_gibbs(
    problem: Problem, plan: Plan, given: dict[str, Any], schedule: Schedule
) -> Posterior:
    """Return the fits to the draws. `given` holds any of `OPTIONS`."""
    if not isinstance(problem.data, NormalData):
        raise ModelError(
            "Gibbs-then-fit needs a covariance matrix. Use sampler='nuts' for a panel."
        )
    groups = [_group(problem, g, **given) for g in range(problem.table.n_groups)]
    chains = [_Chain(problem, plan, groups, rng) for rng in schedule.generators()]
    with crew_for(schedule) as crew:
        crew.run(lambda c, size: chains[c].skip(size), schedule.warmup)
        parts = crew.run(lambda c, size: chains[c].fits(size), schedule.draws)
    thetas = np.concatenate([part for chain in parts for part in chain])
    thetas = align(problem, thetas, like_first_group(problem, solve_problem(problem, plan).theta))
    counts = sum((chain.counts for chain in chains), Counter())
    run = Run(
        "gibbs",
        schedule.seed,
        schedule.warmup,
        _description(groups[0], given, plan),
        improper=counts["plain improper"] / counts["all"],
        counts={name: counts[name] for name in ("penalised", "improper", "failed")},
    )
    return Posterior(problem, thetas.reshape(schedule.chains, schedule.draws, -1), run)


class _Chain:
    """One chain for every group, and counts of how its fits went."""

    def __init__(
        self, problem: Problem, plan: Plan, groups: list[Group], rng: np.random.Generator
    ) -> None:
        self.problem, self.groups, self.rng = problem, groups, rng
        self.mean, self.cov = problem.data.mean.copy(), problem.data.cov.copy()
        self.rule = plan.rule(problem)
        always = plan.penalty is not None and not plan.only_if_needed
        self.plain_rule = Plan(None).rule(problem) if always else None
        self.counts: Counter[str] = Counter()
        sizes, data = np.array(problem.sample.sizes), problem.data
        self.room = empty_blocks(
            data.n, np.arange(len(groups) + 1), np.zeros(data.mean.shape, bool), sizes
        )
        self.room.share[:] = np.add.reduceat(data.share, data.first_block[:-1])

    def skip(self, count: int) -> None:
        """Advance without fitting."""
        self._moments(count)

    def fits(self, count: int) -> Array:
        """Return `count` estimates. A draw whose fit does not converge is counted and replaced."""
        problem, kept, failures = self.problem, [], 0
        model = (problem.ram, self.room, problem.constraints)
        while count:
            moments = self._moments(count)
            thetas, states, penalised = fit_draws(*model, self.rule, *moments)
            if self.plain_rule is not None:
                states[:, 1] = fit_draws(*model, self.plain_rule, *moments)[1][:, 1]
            good = states[:, 0] != NOT_CONVERGED
            marks = {
                "all": np.ones(count),
                "plain improper": states[:, 1] >= IMPROPER,
                "penalised": penalised & good,
                "improper": states[:, 0] == IMPROPER,
                "failed": ~good,
            }
            self.counts.update({name: int(mark.sum()) for name, mark in marks.items()})
            kept.append(thetas[good])
            failures, count = 0 if good.any() else failures + count, count - len(kept[-1])
            if failures >= _PATIENCE:
                raise DataError(
                    f"The fit converged in none of {failures:,} draws in a row. "
                    "Try penalty='pmle' or sampler='nuts'."
                )
        return np.concatenate(kept)

    def _moments(self, count: int) -> tuple[Array, Array]:
        drawn = [
            draw_moments(group, self.mean[g], self.cov[g], self.rng, count)
            for g, group in enumerate(self.groups)
        ]
        means, roots = zip(*drawn, strict=True)
        return np.stack(means, axis=1), np.stack(roots, axis=1)


def _group(
    problem: Problem,
    g: int,
    prior_df: Any = None,
    prior_scale: Any = None,
    prior_mean: Any = None,
    prior_mean_cov: Any = None,
) -> Group:
    """Return group g's data with its priors, which by default are worth about one row."""
    sample, data = problem.sample, problem.data
    names, n, b = sample.names, sample.sizes[g], data.first_block[g]
    p = len(names)
    df = p + 2 if prior_df is None else prior_df
    if isinstance(df, bool) or not (isinstance(df, Real) and 0 <= float(df) < np.inf):
        raise ModelError(f"prior_df must be a number that is 0 or more, not {df!r}.")
    scale = data.cov[g] if prior_scale is None else _matrix("prior_scale", prior_scale, names)
    centre, precision = np.zeros(p), np.zeros((p, p))
    if (prior_mean is None) != (prior_mean_cov is None):
        raise ModelError(
            "Give prior_mean and prior_mean_cov together, or neither for a flat prior."
        )
    if prior_mean is not None:
        if sample.rows is None and not problem.table.meanstructure:
            raise DataError("A prior on the means needs raw rows or sample_mean.")
        centre = _by_name("prior_mean", prior_mean, names, 1) + centre
        precision = np.linalg.inv(_matrix("prior_mean_cov", prior_mean_cov, names))
    mean, scatter, rows = data.mean[g], np.zeros((p, p)), np.zeros((0, p))
    if not data.missing[b].any():
        root = data.roots[data.first_root[b] : data.first_root[b + 1]]
        mean, scatter = data.centre[b], data.n * data.share[b] * root.T @ root
    if sample.rows is not None and not sample.complete:
        rows = sample.rows.columns[:, sample.group_rows(g)].T
        rows = np.ascontiguousarray(rows[np.isnan(rows).any(axis=1)])
    return Group(float(n), mean, scatter, rows, centre, precision, float(df), scale)


def _by_name(what: str, given: Any, names: tuple[str, ...], most_axes: int) -> Array:
    """Return a number, or an array whose axes follow the model's observed variables."""
    try:
        if isinstance(given, pd.DataFrame):
            given = given.loc[list(names), list(names)]
        elif isinstance(given, pd.Series | dict):
            given = [given[name] for name in names]
        values = np.array(given, float)
    except (KeyError, TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim > most_axes or set(values.shape) - {len(names)} or not np.isfinite(values).all():
        raise ModelError(
            f"{what} must be a number, or hold numbers for {listing(names)}, by name or in "
            "that order."
        )
    return values


def _matrix(what: str, given: Any, names: tuple[str, ...]) -> Array:
    """Return a positive definite matrix, given whole, by its diagonal, or as a multiple of I."""
    values = _by_name(what, given, names, 2)
    matrix = values if values.ndim == 2 else values * np.eye(len(names))
    if (np.diagonal(matrix) > 0).all():
        sd = np.sqrt(np.diagonal(matrix))
        scaled = matrix / sd / sd[:, None]
        if np.allclose(scaled, scaled.T) and np.linalg.eigvalsh(scaled)[0] > 0:
            return np.ascontiguousarray(matrix)
    raise ModelError(f"{what} must be positive, or a symmetric positive definite matrix.")


def _description(group: Group, given: dict[str, Any], plan: Plan) -> str:
    scale = "the given matrix" if "prior_scale" in given else "the sample covariance matrix"
    means = "the given normal prior" if "prior_mean" in given else "a flat prior"
    return (
        f"The covariance matrix has an inverse Wishart prior with {group.prior_df:g} degrees of "
        f"freedom and {scale} as its scale, and the means have {means}. The model is fitted to "
        f"each draw with penalty {plan.name!r}."
    )
