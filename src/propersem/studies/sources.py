"""Where the samples of simulations come from. A replication's number decides its sample."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaincinv, ndtri

from propersem.data.from_rows import arrange, fill_blocks, recode
from propersem.data.sample import Sample, empty_blocks
from propersem.errors import DataError
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import Array, NormalData
from propersem.kernels.moments import SINGULAR
from propersem.kernels.stacks import Stack, weigh_rows
from propersem.studies.generator import Generator

_NORMAL_THEORY = {"none", "standard", "robust.sem.nt", "browne.residual.nt"}


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """Samples for the model of `problem`."""

    problem: Problem
    seed: tuple[int, ...]

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """How many rows the making of one sample handles."""

    @property
    def shape(self) -> NormalData | None:
        """The groups and patterns that all samples share, if they can be had as a stack."""
        return None

    def stack(self, replications: range) -> Stack:
        """Return these replications' moments. Only a source with a `shape` can."""
        raise TypeError("this source gives one sample at a time")

    @abstractmethod
    def problems(self, replications: range) -> Iterator[Problem | str]:
        """Yield each replication's problem, or the reason why it has none."""

    def uniforms(self, replications: range, width: int) -> Array:
        """Return (replications, width) numbers in (0, 1), from each one's stretch of a stream."""
        stream = np.random.PCG64(self._sequence()).advance(replications.start * width)
        return np.maximum(np.random.Generator(stream).random((len(replications), width)), 2.0**-54)

    def rng(self, replication: int) -> np.random.Generator:
        """Return a replication's own generator."""
        return np.random.default_rng(self._sequence(replication))

    def _sequence(self, *more: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed[0], spawn_key=(*self.seed[1:], *more))

    def problem_of(
        self,
        columns: Array,
        group: Array,
        weights: Array | None = None,
        clusters: Array | None = None,
    ) -> Problem | str:
        """Return the model's problem for these rows, less those that its options drop."""
        table, like, options = self.problem.table, self.problem.sample, self.problem.options
        missing = np.isnan(columns)
        lost = missing.any(axis=0) if options.missing == "listwise" else missing.all(axis=0)
        if options.missing != "ml.x" and options.fixed_x:
            lost |= missing[[name in table.covariates for name in like.names]].any(axis=0)
        groups = len(like.labels)
        try:
            rows, sizes, blocks = arrange(
                columns,
                np.flatnonzero(~lost),
                group if groups > 1 else None,
                groups,
                weights,
                clusters,
                None,
                options,
            )
            if options.std_ov:
                recode(rows, sizes, like.names, options)
            saturated = fill_blocks(rows, sizes, blocks, like.names, like.labels, options)
            sample = Sample(like.names, like.labels, sizes, blocks, rows, saturated)
            return Problem.of(table, sample, options)
        except DataError as error:
            return str(error)


def empty_stack(shape: NormalData, count: int) -> Stack:
    """Return room for `count` samples."""
    varying = (shape.cov, shape.mean, shape.share, shape.centre, shape.roots)
    cov, mean, share, centre, roots = (np.zeros((count, *array.shape)) for array in varying)
    n, usable = np.full(count, shape.n), np.ones(count, bool)
    return Stack(n, cov, mean, share, centre, roots, np.zeros(count), usable)


def _complete_shape(problem: Problem, sizes: tuple[int, ...]) -> NormalData:
    groups, p = len(sizes), problem.ram.n_observed
    n = sum(sizes) - groups * problem.options.unbiased
    return empty_blocks(n, np.arange(groups + 1), np.zeros((groups, p), bool), np.array(sizes))


def check_variances(stack: Stack, usual: Array) -> None:
    """Rule out the samples with a constant column, in which rounding leaves a trace of variance."""
    variances = np.diagonal(stack.cov, axis1=2, axis2=3) / np.diagonal(usual, axis1=1, axis2=2)
    stack.usable[~(variances > SINGULAR).all(axis=(1, 2))] = False


def complete_saturated(stack: Stack) -> Array:
    """Return log|S| + p, averaged over the groups, for each complete sample."""
    return (stack.share * np.linalg.slogdet(stack.cov)[1]).sum(axis=1) + stack.cov.shape[2]


@dataclass(frozen=True, eq=False)
class NormalMoments(Source):
    """The moments of complete normal samples, drawn without their rows (Bartlett's method)."""

    mean: Array  # (G, p)
    root: Array  # (G, p, p), lower triangular
    sizes: tuple[int, ...]

    @property
    def n_rows(self) -> int:
        return 0

    @property
    def shape(self) -> NormalData:
        return _complete_shape(self.problem, self.sizes)

    def stack(self, replications: range) -> Stack:
        (groups, p), count, sizes = self.mean.shape, len(replications), np.array(self.sizes)
        above, steps = np.triu_indices(p, 1), np.arange(p)
        uniform = self.uniforms(replications, groups * p * (p + 3) // 2).reshape(count, groups, -1)
        normal, upper = ndtri(uniform[..., p:]), np.zeros((count, groups, p, p))
        halves = (sizes[:, None] - 1 - steps) / 2
        upper[..., steps, steps] = np.sqrt(2 * gammaincinv(halves, uniform[..., :p]))
        upper[..., above[0], above[1]] = normal[..., p:]
        divisor = sizes - self.problem.options.unbiased
        roots = upper @ self.root.mT / np.sqrt(divisor)[:, None, None]
        shift = (self.root @ normal[..., :p, None])[..., 0] / np.sqrt(sizes)[:, None]
        stack = empty_stack(self.shape, count)
        stack.cov[:], stack.roots[:] = roots.mT @ roots, roots.reshape(count, -1, p)
        stack.mean[:] = stack.centre[:] = self.mean + shift
        stack.share[:] = divisor / divisor.sum()
        stack.saturated[:] = complete_saturated(stack)
        return stack

    def problems(self, replications: range) -> Iterator[Problem | str]:
        stack, shape, like = self.stack(replications), self.shape, self.problem
        for r, saturated in enumerate(stack.saturated):
            varying = ("cov", "mean", "share", "centre", "roots")
            blocks = shape._replace(**{name: getattr(stack, name)[r] for name in varying})
            sample = replace(
                like.sample, sizes=self.sizes, blocks=blocks, rows=None, saturated=saturated
            )
            yield Problem.of(like.table, sample, like.options)


@dataclass(frozen=True, eq=False)
class GeneratedRows(Source):
    """Rows from a generator."""

    generator: Generator
    used: list[int]  # the model's variables among the generator's
    sizes: tuple[int, ...]
    lost: Array | None = None  # (p, n): cells that every sample lacks

    @property
    def n_rows(self) -> int:
        return 10 * sum(self.sizes)  # making a row takes far longer than counting it

    @property
    def shape(self) -> NormalData | None:
        problem, gaps = self.problem, self.generator.missing_rate is not None
        if self.lost is not None or (gaps and problem.options.fiml):
            return None
        return _complete_shape(problem, self.sizes)

    def stack(self, replications: range) -> Stack:
        shape, unbiased = _complete_shape(self.problem, self.sizes), self.problem.options.unbiased
        stack, first_row = empty_stack(shape, len(replications)), np.cumsum([0, *self.sizes])
        for at, r in enumerate(replications):
            columns = self.generator.columns(self.rng(r), self.sizes)[self.used]
            complete = np.isfinite(columns.sum(axis=0))
            columns[:, ~complete] = self.generator.mean[0, self.used, None]  # they have no weight
            stack.n[at] -= len(complete) - complete.sum()
            one = Stack(*(field[at : at + 1] for field in stack))
            weigh_rows(columns, complete[None].astype(float), first_row, int(unbiased), shape, one)
        check_variances(stack, self.problem.sample.blocks.cov)
        stack.saturated[:] = complete_saturated(stack)
        return stack

    def problems(self, replications: range) -> Iterator[Problem | str]:
        group = np.repeat(np.arange(len(self.sizes)), self.sizes)
        items = [name in self.problem.options.ordered for name in self.problem.sample.names]
        for r in replications:
            columns = self.generator.columns(self.rng(r), self.sizes)[self.used]
            columns[items] -= 1  # a sample counts categories from 0
            if self.lost is not None:
                columns[self.lost] = np.nan
            yield self.problem_of(columns, group)


def simulated_source(
    problem: Problem,
    seed: tuple[int, ...],
    generator: Generator,
    used: list[int],
    sizes: tuple[int, ...],
) -> Source:
    """Return the cheapest source of samples of the generator's variables `used`."""
    options = problem.options
    weighs_rows = options.discrepancy == "WLS" or (
        options.discrepancy == "DWLS" and options.se != "robust.sem.nt"
    )
    by_moments = {options.se, options.test} <= _NORMAL_THEORY and not (
        weighs_rows or options.std_ov
    )
    if problem.sample.rows is not None and not (by_moments and generator.is_normal):
        return GeneratedRows(problem, seed, generator, used, sizes)
    root = generator.root[:, used]
    root = np.linalg.cholesky(root @ root.mT)
    return NormalMoments(problem, seed, generator.mean[:, used], root, sizes)
