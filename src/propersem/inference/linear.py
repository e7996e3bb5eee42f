"""A fit as a weighted regression of the sample moments on the model's Jacobian.

Everything here is premultiplied by a root of the weight matrix W, so W itself drops out. This is
the setting of Satorra and Bentler's (1994) errors and tests.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from propersem.data.fourth_moments import bordered, moment_influence, moment_pairs, prediction
from propersem.errors import ModelError
from propersem.estimation.ordinal import influence_of
from propersem.estimation.solve import Estimate
from propersem.inference.memo import remembered
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import DIAGONAL, Array
from propersem.kernels.ordinal import linearise
from propersem.kernels.sensitivity import jacobian_on

MOST_NUMBERS = 300_000_000  # in the root of Γ that a test with adjusted variance holds


class Regression:
    """One group's Jacobian, residuals and sampling error."""

    def __init__(self, estimate: Estimate, g: int) -> None:
        problem = estimate.problem
        self.problem, self.g, self.model = problem, g, structure_of(estimate)
        self.share = problem.sample.sizes[g] / problem.sample.n
        self.pairs = moment_pairs(problem.ram.n_observed, problem.table.meanstructure)
        self.turn = np.eye(problem.ram.n_observed)
        if problem.options.discrepancy in ("ML", "GLS"):
            # The normal-theory weight is diagonal in variables that are uncorrelated.
            metric = self.model.cov if problem.options.discrepancy == "ML" else problem.data.cov
            self.turn = np.linalg.inv(np.linalg.cholesky(metric[g]))
            self.root = np.where(self.pairs[:, 0] == self.pairs[:, 1], 0.5**0.5, 1.0)
        elif problem.data.form == DIAGONAL:
            self.root = np.sqrt(problem.data.weight[g, 0])
        else:
            self.root = weight_root(problem.data.weight[g])

    def weighted(self, values: Array) -> Array:
        """Premultiply values (m, columns) by the root of W, in place if it is diagonal."""
        if self.root.ndim == 2:
            return self.root @ values
        values *= self.root[:, None]
        return values

    def raw_jacobian(self) -> Array:
        """Return the unweighted derivatives (m, k) of the moments of the turned variables."""
        basis = self.model.basis(self.g) @ bordered(self.turn, corner=1.0).T
        return jacobian_on(self.problem.ram, self.g, basis, self.pairs)

    def jacobian(self) -> Array:
        """Return Δ (m, k), scaled so that the groups' Δ'Δ add up to the information."""
        return self.weighted(self.raw_jacobian()) * self.share**0.5

    def raw_sample(self) -> Array:
        """Return the sample moments (m,), neither weighted nor turned."""
        return bordered(self.problem.data.cov[self.g], self.problem.data.mean[self.g])[
            *self.pairs.T
        ]

    def raw_residuals(self) -> Array:
        """Return the sample moments less the implied ones (m,), neither weighted nor turned."""
        data, g = self.problem.data, self.g
        gap = bordered(data.cov[g] - self.model.cov[g], data.mean[g] - self.model.mean[g])
        return gap[self.pairs[:, 0], self.pairs[:, 1]]

    def raw_influence(self) -> Iterator[Array]:
        """Yield new arrays (m, units) whose cross-products add up to the unweighted Γ."""
        problem = self.problem
        return moment_influence(
            problem.sample, self.g, self.pairs, problem.fixed_covariates, self.turn
        )

    def influence(self) -> Iterator[Array]:
        """Yield arrays (m, units) whose cross-products add up to Γ."""
        return map(self.weighted, self.raw_influence())

    def normal_meat(self) -> Array:
        """Return Δ'ΓΔ for the Γ of normal data, where W is diagonal."""
        cov, (first, second) = self.problem.data.cov[self.g], self.pairs.T
        slopes = self.weighted(self.jacobian()).T
        used = np.flatnonzero(slopes.any(axis=1))
        forms = np.zeros((len(used), len(cov) + 1, len(cov) + 1))
        forms[:, first, second] = slopes[used]
        forms = forms + forms.transpose(0, 2, 1)
        out = np.zeros((len(slopes), len(slopes)))
        explained = prediction(cov, self.problem.fixed_covariates) @ cov
        for sign, part in ((0.5, cov), (-0.5, explained)):
            product = forms @ bordered(part, corner=1.0)
            out[np.ix_(used, used)] += sign * np.tensordot(product, product, ((1, 2), (2, 1)))
        return out


class OrdinalRegression(Regression):
    """The same for thresholds, slopes and correlations."""

    def __init__(self, estimate: Estimate, g: int) -> None:
        super().__init__(estimate, g)
        problem = self.problem
        assert problem.statistics is not None
        self.pairs, self.moments = problem.statistics.pairs, problem.statistics.groups[g]
        self.implied, self.slopes = linearise(problem.ram, problem.data, g, estimate.theta)

    def raw_jacobian(self) -> Array:
        return self.slopes.copy()

    def raw_sample(self) -> Array:
        return self.moments.values

    def raw_residuals(self) -> Array:
        return self.moments.values - self.implied

    def raw_influence(self) -> Iterator[Array]:
        return influence_of(self.problem.sample, self.g, self.moments)


def weight_root(weight: Array) -> Array:
    """Return R with R'R = weight, whose rows and columns may be 0 for moments left out."""
    kept, root = np.ix_(*[np.diagonal(weight) > 0] * 2), np.zeros_like(weight)
    root[kept] = np.linalg.cholesky(weight[kept]).T
    return root


def regressions(estimate: Estimate) -> Iterator[Regression]:
    """Yield each group's regression."""
    kind = OrdinalRegression if estimate.problem.options.ordered else Regression
    return (kind(estimate, g) for g in range(estimate.problem.table.n_groups))


class Spread(NamedTuple):
    """The sums over Γ that robust errors and scaled tests need."""

    meat: Array  # Δ'ΓΔ
    trace: float  # tr Γ
    square: float  # tr Γ², or 0 if the test does not need it
    cross: Array  # Δ'Γ²Δ, likewise


@remembered
def moment_spread(estimate: Estimate) -> Spread:
    """Pass over the rows once, without ever holding more of Γ than the test needs."""
    k, problem = len(estimate.theta), estimate.problem
    meat, cross, trace, square = np.zeros((k, k)), np.zeros((k, k)), 0.0, 0.0
    for regression in regressions(estimate):
        jacobian = regression.jacobian()
        used = np.flatnonzero(jacobian.any(axis=0))
        jacobian, among = jacobian[:, used], np.ix_(used, used)
        if not problem.options.adjusts_variance:
            for influence in regression.influence():
                scores = jacobian.T @ influence
                meat[among] += scores @ scores.T
                trace += float(np.vdot(influence, influence))
            continue
        m, n = len(jacobian), problem.sample.sizes[regression.g]
        if m * min(m, n) > MOST_NUMBERS:
            raise ModelError(
                f"test={problem.options.test!r} is too large a job for {m:,} moments and {n:,} "
                "rows. Use test='satorra.bentler'."
            )
        if m <= n:
            gram = sum(influence @ influence.T for influence in regression.influence())
            moved = gram @ jacobian
        else:  # Γ = YY' has the eigenvalues of the smaller Y'Y
            root = np.hstack(list(regression.influence()))
            gram, moved = root.T @ root, root @ (root.T @ jacobian)
        meat[among] += jacobian.T @ moved
        cross[among] += moved.T @ moved
        trace, square = trace + float(np.trace(gram)), square + float(np.vdot(gram, gram))
    return Spread(meat, trace, square, cross)
