"""A fitted model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from propersem.estimation.penalties import Plan
from propersem.estimation.setup import Setup
from propersem.estimation.solve import Estimate, solve
from propersem.inference.covariance import parameter_covariance
from propersem.inference.estimates import estimate_columns
from propersem.inference.measures import fit_measures
from propersem.inference.modification import modification_indices
from propersem.inference.offences import find_offences
from propersem.inference.rows import row_frame
from propersem.kernels.arrays import Array
from propersem.results.fit_summary import summarise_fit
from propersem.results.penalty_record import PenaltyRecord
from propersem.results.plain_data import plain_data
from propersem.results.report import Report
from propersem.results.verdict import alarm, penalty_sentence, verdict
from propersem.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. It never changes, and every table that it returns is a fresh copy.

    `setup`, `plan` and `estimate` are for the package's own use.
    """

    setup: Setup
    plan: Plan
    estimate: Estimate

    @property
    def converged(self) -> bool:
        """Whether a minimum was reached."""
        return self.estimate.converged

    @property
    def proper(self) -> bool:
        """Whether free variances are positive and the error covariances positive definite."""
        return self.estimate.proper

    @property
    def nobs(self) -> int:
        """The number of rows used, over all groups."""
        return self.estimate.problem.sample.n

    @property
    def group_labels(self) -> list[str] | None:
        """The groups in order of first appearance, or None if there is one group."""
        labels = self.estimate.problem.sample.labels
        return list(labels) if len(labels) > 1 else None

    @property
    def penalty(self) -> PenaltyRecord | None:
        """The penalty's `name`, `hyper`, `gbic` and `path`, or None for a plain fit."""
        return None if self.estimate.penalty is None else PenaltyRecord(self.estimate)

    @cached_property
    def plain(self) -> "Fit":
        """The unpenalised fit of the same model."""
        plan = Plan(None)
        if self.estimate.penalty is None:
            return Fit(self.setup, plan, self.estimate)
        return Fit(self.setup, plan, self.estimate.plain or solve(self.setup, plan))

    @cached_property
    def _covariance(self) -> Array:
        return parameter_covariance(self.estimate)

    @cached_property
    def _measures(self) -> dict[str, float]:
        return fit_measures(self.estimate)

    def estimates(self, level: float = 0.95) -> pd.DataFrame:
        """Return a row for each parameter, with intervals at this confidence level.

        If the fit is penalised or improper, `attrs["notes"]` says so, and exported tables print it.
        """
        estimate = self.estimate
        frame = row_frame(
            estimate.problem.table, estimate_columns(estimate, self._covariance, level)
        )
        if notes := [
            *filter(None, [estimate.penalty and penalty_sentence(estimate), alarm(estimate)])
        ]:
            frame.attrs["notes"] = notes
        return frame

    def vcov(self) -> pd.DataFrame:
        """Return the covariance matrix of the free parameters. Tied ones appear once."""
        problem = self.estimate.problem
        names = list(map(problem.table.row_name, problem.slot_rows))
        return pd.DataFrame(self._covariance, index=names, columns=names, copy=True)

    def fit_measures(self) -> pd.Series:
        """Return the test and the fit indices, under lavaan's names."""
        return pd.Series(np.array(list(self._measures.values()), float), list(self._measures))

    def modification_indices(self) -> pd.DataFrame:
        """Return the drop in chi-square (`mi`) and the change (`epc`) from freeing each parameter.

        The largest come first. `sepc_all` is the change in standardised units.
        """
        return modification_indices(self.estimate)

    def summary(self, level: float = 0.95) -> Report:
        """Return the verdict, the fit and the estimates as text to print."""
        columns = estimate_columns(self.estimate, self._covariance, level)
        return summarise_fit(self.estimate, columns, self._measures, level)

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        problem, record = self.estimate.problem, self.penalty
        penalty = record and {"name": record.name, "hyper": record.hyper, "gbic": record.gbic}
        return plain_data(
            {
                "version": __version__,
                "estimator": problem.options.estimator,
                "converged": self.converged,
                "proper": self.proper,
                "verdict": " ".join(paragraph.text for paragraph in verdict(self.estimate)),
                "improper": [offence.text for offence in find_offences(self.estimate)],
                "penalty": penalty,
                "nobs": self.nobs,
                "groups": self.group_labels,
                "dropped": [
                    {"rows": count, "reason": why} for count, why in problem.sample.dropped
                ],
                "notes": [*problem.sample.warnings, *problem.table.notes, *problem.sample.notes],
                "fit_measures": self._measures,
                "estimates": self.estimates(),
            }
        )

    def __repr__(self) -> str:
        state = "proper" if self.proper else "improper" if self.converged else "not converged"
        penalty = (
            "" if self.estimate.penalty is None else f" with penalty {self.estimate.penalty.name!r}"
        )
        problem = self.estimate.problem
        return (
            f"<Fit by {problem.options.estimator}{penalty}: {state}, "
            f"{problem.table.n_free} parameters, n={self.nobs}>"
        )

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
