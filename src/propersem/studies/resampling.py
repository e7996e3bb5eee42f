"""Samples made by counting the observed rows, clusters or panel units again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from propersem.data.sample import Rows
from propersem.errors import DataError
from propersem.estimation.panel import PanelProblem
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.inference import panel  # noqa: F401 (a worker must know how panels report rows)
from propersem.kernels.arrays import Array, NormalData
from propersem.kernels.stacks import Stack, weigh_rows
from propersem.studies.sources import Source, check_variances, complete_saturated, empty_stack

MOST_FOLDS = 500  # of a jackknife; beyond this, units are left out several at a time


@dataclass(frozen=True, eq=False)
class Units:
    """What is resampled. Units are numbered stratum by stratum."""

    noun: str
    strata: Array  # the number of units in each
    of_row: Array | None = None  # each row's unit, if it is not the row itself

    @classmethod
    def of(cls, problem: Problem) -> "Units":
        """Return a problem's panel units, clusters or rows, within groups where they nest."""
        if isinstance(problem, PanelProblem):
            return cls("units", np.array([len(problem.ids)]))
        sample = problem.sample
        if sample.rows is None:
            raise DataError(
                "Resampling needs raw rows; the fit had only a covariance matrix. "
                "method='parametric' draws normal samples instead."
            )
        if sample.rows.clusters is None:
            return cls("rows", np.array(sample.sizes))
        clusters, group = sample.rows.clusters, _row_groups(problem)
        count = clusters.max() + 1
        pairs, of_row = np.unique(group * count + clusters, return_inverse=True)
        if len(pairs) > count:  # some cluster spans groups
            return cls("clusters", np.array([count]), clusters)
        strata = np.bincount(pairs // count)
        if strata.min() < 2:
            raise DataError("Resampling clusters needs at least two of them in each group.")
        return cls("clusters", strata, of_row)

    @property
    def size(self) -> int:
        """The number of units."""
        return int(self.strata.sum())

    @property
    def first(self) -> Array:
        """Each stratum's first unit."""
        return np.cumsum(self.strata) - self.strata

    @property
    def folds(self) -> Array:
        """The number of a jackknife's folds in each stratum."""
        fair = np.ceil(MOST_FOLDS * self.strata / self.size).astype(np.int64)
        return np.minimum(self.strata, np.maximum(fair, 2))


def given_problem(estimate: Estimate) -> Problem:
    """Return the problem that each draw repeats, with the markers that the estimate has."""
    setup = estimate.selection.setup if estimate.selection else None
    return estimate.problem if setup is None else setup.problem  # a lasso chooses afresh


def _row_groups(problem: Problem) -> Array:
    return np.repeat(np.arange(len(problem.sample.sizes)), problem.sample.sizes)


@dataclass(frozen=True, eq=False)
class Resampled(Source):
    """Units drawn with replacement, within strata."""

    units: Units

    @property
    def n_rows(self) -> int:
        return self.problem.sample.n

    @property
    def shape(self) -> NormalData | None:
        return self.problem.data if isinstance(self.problem.data, NormalData) else None

    @property
    def _rows(self) -> Rows:
        assert self.problem.sample.rows is not None
        return self.problem.sample.rows

    def counts(self, replications: range) -> Array:
        """Return how often each replication takes each unit."""
        strata, size, count = self.units.strata, self.units.size, len(replications)
        picks = (self.uniforms(replications, size) * np.repeat(strata, strata)).astype(np.int64)
        picks += np.repeat(self.units.first, strata) + size * np.arange(count)[:, None]
        return np.bincount(picks.ravel(), minlength=count * size).reshape(count, size)

    def _row_counts(self, replications: range) -> Array:
        counts, of_row = self.counts(replications), self.units.of_row
        return counts if of_row is None else counts.take(of_row, axis=1)

    def stack(self, replications: range) -> Stack:
        sample, rows, options = self.problem.sample, self._rows, self.problem.options
        counts, starts = self._row_counts(replications), np.cumsum([0, *sample.sizes[:-1]])
        sizes, weights = np.add.reduceat(counts, starts, axis=1), counts * rows.weights
        if options.sampling_weights:
            scale = sizes / np.add.reduceat(weights, starts, axis=1)
            weights *= np.repeat(scale, sample.sizes, axis=1)
        stack = empty_stack(sample.blocks, len(replications))
        stack.n[:] = (sizes - options.unbiased).sum(axis=1)
        weigh_rows(
            rows.columns, weights, rows.first_row, int(options.unbiased), sample.blocks, stack
        )
        check_variances(stack, sample.blocks.cov)
        if sample.complete:
            stack.saturated[:] = complete_saturated(stack)
        return stack

    def problems(self, replications: range) -> Iterator[Problem | str]:
        problem = self.problem
        for counts in self._row_counts(replications):
            taken = np.repeat(np.arange(len(counts)), counts)
            if isinstance(problem, PanelProblem):
                yield replace(problem, data=problem.resampled(taken))
                continue
            rows, clusters = self._rows, None
            if rows.clusters is not None:  # each copy of a cluster is a cluster of its own
                copy = np.arange(len(taken)) - np.searchsorted(taken, taken)
                clusters = rows.clusters[taken] * counts.max() + copy
            weights = rows.weights[taken] if problem.options.sampling_weights else None
            columns, group = rows.columns.take(taken, axis=1), _row_groups(problem)[taken]
            yield self.problem_of(columns, group, weights, clusters)


@dataclass(frozen=True, eq=False)
class Jackknifed(Resampled):
    """The sample less one fold: a unit or, if there are very many, a random few of one stratum."""

    def counts(self, replications: range) -> Array:
        rng, folds = self.rng(0), self.units.folds
        parts = zip(self.units.strata, folds, np.cumsum(folds) - folds, strict=True)
        fold = np.concatenate([first + rng.permutation(size) % m for size, m, first in parts])
        return (fold != np.array(replications)[:, None]).astype(np.int64)
