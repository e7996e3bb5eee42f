"""A model and a sample, ready to be evaluated and solved."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from propersem.data.sample import Sample
from propersem.estimation.discrepancies import discrepancy_data, fixed_covariates
from propersem.estimation.ordinal import Statistics, ordinal_data, ordinal_statistics
from propersem.kernels import probes
from propersem.kernels.arrays import (
    COVARIANCE,
    FROM_SAMPLE,
    INTERCEPT,
    Array,
    Constraints,
    Prior,
    Ram,
)
from propersem.kernels.expressions import run_programs
from propersem.kernels.ram import bind_covariates
from propersem.kernels.scales import parameter_units
from propersem.model.options import Options
from propersem.model.ram import build_ram, encode
from propersem.model.table import ParameterTable, Row

_MANY_GROUPS = 8  # from here on, it pays to treat their parameters apart


class Evaluation(NamedTuple):
    """The objective, on the scale of -2 log likelihood / n, and its derivatives."""

    value: float
    gradient: Array
    hessian: Array
    fisher: Array  # the expected Hessian


@dataclass(frozen=True, eq=False)
class Problem:
    """What is fitted: a table, its RAM arrays, and a sample as its discrepancy needs it."""

    table: ParameterTable
    sample: Sample
    options: Options
    ram: Ram  # with fixed covariates at their sample values
    cell_of_row: Array  # -1 for a row that is not a RAM cell
    constraints: Constraints
    data: Any  # its type chooses the discrepancy
    gain: float  # the kernels' discrepancy over the one that the literature defines
    statistics: Statistics | None = field(default=None, kw_only=True)  # of ordinal items

    @classmethod
    def of(cls, table: ParameterTable, sample: Sample, options: Options) -> "Problem":
        """Put a table and a sample together."""
        if not options.ordered:
            return cls._bound(table, sample, options, *discrepancy_data(table, sample, options))
        statistics = ordinal_statistics(table, sample, options)
        sample = replace(
            sample, notes=tuple(dict.fromkeys(sample.notes + statistics.notes(sample)))
        )
        return cls._bound(table, sample, options, None, 1.0, statistics)

    def with_table(self, table: ParameterTable) -> "Problem":
        """Return another model of the same variables, sample and weights."""
        return self._bound(table, self.sample, self.options, self.data, self.gain, self.statistics)

    @classmethod
    def _bound(
        cls,
        table: ParameterTable,
        sample: Sample,
        options: Options,
        data: Any,
        gain: float,
        statistics: Statistics | None = None,
    ) -> "Problem":
        if statistics is not None:
            table = table if table.derived else table.with_derived_slots()
            data = ordinal_data(table, sample, options, statistics)
        ram, cell_of_row = build_ram(table, options.discrepancy == "ML")
        if table.covariates:
            bind_covariates(ram, data.cov, data.mean)
        constraints = encode(
            [c.program for c in table.constraints], (c.equality for c in table.constraints)
        )
        return cls(
            table, sample, options, ram, cell_of_row, constraints, data, gain, statistics=statistics
        )

    def evaluate(self, theta: Array, order: int = 2, prior: Prior | None = None) -> Evaluation:
        """Return the discrepancy plus the prior's term, with derivatives up to `order`."""
        if prior is None:
            flat = np.zeros(len(theta))
            prior = Prior(flat, flat, flat, flat, np.zeros(1))
        return Evaluation(
            *probes.evaluate(self.ram, self.data, self.constraints, prior, theta, order)
        )

    @property
    def counts(self) -> Array:
        """Each group's size, less 1 if covariances take that divisor."""
        return np.array(self.sample.sizes) - self.options.unbiased

    @property
    def by_size(self) -> "Problem":
        """The problem with the groups weighed by their sizes, as lavaan's information does."""
        return self._weighed(self.sample.sizes)

    @property
    def by_count(self) -> "Problem":
        """The problem with the groups weighed by their `counts`, as the chi-square does."""
        return self._weighed(self.counts)

    def _weighed(self, sizes: Any) -> "Problem":
        if self.table.n_groups == 1 or not self.options.unbiased:
            return self
        return replace(self, data=self.data._replace(share=np.divide(sizes, sum(sizes))))

    @cached_property
    def fixed_covariates(self) -> Array:
        """The indices of the observed variables whose moments are taken as given."""
        return fixed_covariates(self.table, self.options)

    @cached_property
    def unit(self) -> Array:
        """Each parameter's natural size."""
        return parameter_units(self.ram, self.data.cov)

    @cached_property
    def slot_of_row(self) -> Array:
        """Each table row's slot, which is negative if the row is not free."""
        return np.array([row.slot for row in self.table.rows], np.int64)

    @cached_property
    def first_rows(self) -> Array:
        """The first table row of each slot."""
        first = {row.slot: r for r, row in reversed(list(enumerate(self.table.rows)))}
        return np.array([first[slot] for slot in range(self.table.n_free)], np.int64)

    @cached_property
    def own_slots(self) -> list[Array]:
        """For each group, the slots that nothing links to other groups' own. Or none, if few."""
        if self.table.n_groups < _MANY_GROUPS or self.table.constraints:
            return []
        groups, slots = np.array([row.group for row in self.table.rows]), self.slot_of_row
        owner, free = groups[self.first_rows], slots >= 0
        owner[slots[free][owner[slots[free]] != groups[free]]] = 0
        return [np.flatnonzero(owner == g + 1) for g in range(self.table.n_groups)]

    @property
    def slot_rows(self) -> list[Row]:
        """A row that names each slot."""
        return [self.table.rows[r] for r in self.first_rows]

    @cached_property
    def error_variances(self) -> tuple[Array, Array]:
        """Mark the slots that are error variances, and those of them that are latent variables'.

        An observed variable that nothing predicts has no error. A variance that an equality pins
        by itself is the user's choice.
        """
        cells, p = self.ram.cells, self.ram.n_observed
        kind, row, slot = cells["kind"], cells["row"], cells["slot"]
        has_error = np.arange(self.ram.n_variables) >= p
        has_error[row[kind < INTERCEPT]] = True
        chosen = (kind == COVARIANCE) & (row == cells["col"]) & (slot >= 0) & has_error[row]
        variance, latent = np.zeros((2, self.table.n_free), bool)
        variance[slot[chosen]] = latent[slot[chosen & (row >= p)]] = True
        for constraint in self.table.constraints:
            slots = {int(operand) for name, operand in constraint.program if name == "slot"}
            if constraint.equality and len(slots) == 1:
                variance[slots.pop()] = False
        return variance, latent & variance

    @property
    def n_moments(self) -> int:
        """The number of sample moments that the model must explain."""
        if self.statistics is not None:
            return self.data.values.size
        p = self.ram.n_observed
        given = int((self.ram.cells["slot"] == FROM_SAMPLE).sum())
        return self.table.n_groups * (p * (p + 1) // 2 + p * self.ram.has_means) - given

    def binding(self, theta: Array, inequalities: bool = True) -> Array:
        """Return independent rows that span the gradients of the constraints that hold at theta.

        They are orthonormal with the parameters in their natural units.
        """
        if not self.table.constraints:
            return np.zeros((0, len(theta)))
        values, jacobian = run_programs(self.constraints, theta[None])
        jacobian = np.nan_to_num(jacobian * self.unit)
        size = np.linalg.norm(jacobian, axis=1)
        active = self.constraints.equality | (inequalities & (np.abs(values[0]) < 1e-7 * size))
        active &= size > 0
        _, strength, basis = np.linalg.svd(
            jacobian[active] / size[active, None], full_matrices=False
        )
        return basis[strength > 1e-8]
