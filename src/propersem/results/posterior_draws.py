"""Draws of a model's parameters, whether from the prior or from the posterior."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from propersem.errors import ModelError
from propersem.estimation.problem import Problem
from propersem.inference.mixing import draw_columns, mixing_columns
from propersem.inference.predictive import pointwise_index, simulate_columns
from propersem.inference.rows import row_frame, row_values, standardised_values
from propersem.kernels.arrays import Array, NormalData
from propersem.results.posterior_run import Run
from propersem.results.posterior_summary import alerts


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """Draws and their summaries. `problem`, `thetas` and `run` are for the package's own use."""

    problem: Problem
    thetas: Array  # (chains, draws, k)
    run: Run

    @property
    def seed(self) -> int:
        """The seed that gives these draws again."""
        return self.run.seed

    @property
    def nobs(self) -> int:
        """The number of rows used, over all groups."""
        return self.problem.sample.n

    @property
    def group_labels(self) -> list[str] | None:
        """The groups in order of first appearance, or None if there is one group."""
        labels = self.problem.sample.labels
        return list(labels) if len(labels) > 1 else None

    @property
    def alerts(self) -> list[str]:
        """What went wrong in the sampling and what to do, as the summary opens."""
        return alerts(self.run, self.thetas.shape, self._names, self._mixing)

    @property
    def draws(self) -> pd.DataFrame:
        """A row for each chain and draw, and a column for each free or defined parameter."""
        return self._frame(self._values)

    @property
    def standardized_draws(self) -> pd.DataFrame:
        """The same for every parameter that varies once each draw is completely standardised."""
        return self._frame(self._standardised)

    def estimates(self, level: float = 0.95, standardized: bool = False) -> pd.DataFrame:
        """Return each parameter's mean (est), SD (se), median, central interval and diagnostics.

        `std_all` is the mean of the standardised draws; `standardized` summarises those instead.
        Any alerts are in `attrs["notes"]`, and exported tables print them.
        """
        frame = row_frame(self.problem.table, self._columns(level, standardized))
        if notes := self.alerts:
            frame.attrs["notes"] = notes
        return frame

    def replicate(self, draw: int = 0) -> pd.DataFrame:
        """Simulate data with the sample's groups and covariates from a row of `draws`, from 0."""
        problem, count = self.problem, len(self._pooled)
        if not isinstance(problem.data, NormalData):
            raise ModelError(
                "A panel keeps only summaries of its rows, so it cannot replicate them."
            )
        if not (isinstance(draw, Integral) and 0 <= draw < count):
            raise ModelError(f"draw must be a whole number from 0 to {count - 1}, not {draw!r}.")
        sample = problem.sample
        columns = simulate_columns(problem, self._pooled[draw], self._generator(3, draw))
        frame = pd.DataFrame(columns.T, columns=list(sample.names))
        if self.group_labels:
            frame[problem.options.group or "group"] = np.repeat(sample.labels, sample.sizes)
        if sample.rows is None:
            return frame
        index, order = pointwise_index(problem)
        return frame.iloc[order].set_axis(index)

    @property
    def _pooled(self) -> Array:
        return self.thetas.reshape(-1, self.thetas.shape[2])

    @cached_property
    def _values(self) -> Array:
        return row_values(self.problem, self._pooled).reshape(*self.thetas.shape[:2], -1)

    @cached_property
    def _standardised(self) -> Array:
        # Rounding keeps a value that is 1 in every draw from seeming to vary.
        values = standardised_values(self.problem, self._pooled).round(12)
        return values.reshape(self._values.shape)

    @cached_property
    def _mixing(self) -> dict[str, Array]:
        return mixing_columns(self._values)

    def _columns(self, level: float, standardised: bool = False) -> dict[str, Any]:
        values = self._standardised if standardised else self._values
        return {
            **draw_columns(values, level),
            **(mixing_columns(values) if standardised else self._mixing),
            "std_all": self._standardised.mean(axis=(0, 1)),
            **({"prior": self.run.priors} if self.run.priors else {}),
        }

    @cached_property
    def _names(self) -> Array:
        table = self.problem.table
        return np.array([*map(table.row_name, table.rows), *(d.name for d in table.definitions)])

    def _frame(self, values: Array) -> pd.DataFrame:
        pooled = values.reshape(-1, values.shape[2])
        varies = (pooled != pooled[0]).any(axis=0) & ~np.isnan(pooled).all(axis=0)
        index = pd.MultiIndex.from_product(map(range, values.shape[:2]), names=["chain", "draw"])
        return pd.DataFrame(pooled[:, varies], index, self._names[varies])

    def _generator(self, *purpose: int) -> np.random.Generator:
        """Return a generator that depends only on the seed and the purpose."""
        return np.random.default_rng([self.seed, 1, *purpose])
