"""A fitted model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from propersem.errors import ModelError
from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.setup import Setup
from propersem.estimation.solve import Estimate, solve, unpenalised
from propersem.inference.covariance import parameter_covariance
from propersem.inference.estimates import estimate_columns
from propersem.inference.factor_scores import factor_scores, score_frame
from propersem.inference.frames import series_of
from propersem.inference.measures import fit_measures
from propersem.inference.modification import modification_indices
from propersem.inference.moment_tables import implied_table, residual_table
from propersem.inference.offences import find_offences
from propersem.inference.reliability import reliability
from propersem.inference.rows import row_frame
from propersem.inference.standardised import r_squared, standardised_columns
from propersem.kernels.arrays import Array
from propersem.results.diagnosis import Diagnosis
from propersem.results.fit_summary import summarise_fit
from propersem.results.penalty_record import PenaltyRecord
from propersem.results.plain_data import plain_data
from propersem.results.report import Report
from propersem.results.verdict import alarm, penalty_sentence, verdict
from propersem.version import __version__

Table = TypeVar("Table", pd.DataFrame, pd.Series)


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
        # A lasso's model as written may not be identified.
        if self.estimate.penalty is None or self.estimate.selection is not None:
            return Fit(self.setup, plan, unpenalised(self.estimate))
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
        columns = estimate_columns(estimate, self._covariance, level)
        return self._noted(row_frame(estimate.problem.table, columns))

    def standardized(self, type: str = "std.all", level: float = 0.95) -> pd.DataFrame:
        """Return the standardised solution (`est_std`), with standard errors by the delta method.

        `type` is "std.all", "std.lv" (factors only) or "std.nox" (all but the covariates).
        """
        columns = standardised_columns(self._by_moments(), self._covariance, type, level)
        return self._noted(row_frame(self.estimate.problem.table, columns))

    def r2(self) -> pd.Series:
        """Return R² of each predicted variable, indexed by group too if there are several."""
        return self._noted(r_squared(self._by_moments()))

    def reliability(self) -> pd.DataFrame:
        """Return `omega` and `alpha` of each factor's sum score, and its `ave`."""
        return self._noted(reliability(self._by_moments()))

    def implied(self) -> pd.DataFrame:
        """Return the implied covariance matrix, then any means (`~1`) and thresholds (`|t1`).

        With several groups, `.loc[label]` gives one. With ordinal items the moments are given
        the covariates, whose columns hold the slopes.
        """
        return self._noted(implied_table(self._by_moments()))

    def residuals(self, type: str = "raw") -> pd.DataFrame:
        """Return the sample's moments less `implied()`.

        `type` is "raw", "cor" (a difference of correlations), "cor.bentler" (raw ones over the
        sample's standard deviations) or "normalized" (over the sample moments' standard errors).
        """
        return self._noted(residual_table(self._by_moments(), type))

    def factor_scores(self, method: str = "regression") -> pd.DataFrame:
        """Return a column for each factor, with the data's index, and NaN where a row was dropped.

        `method` is "regression" or "bartlett". Ordinal items give posterior modes.
        """
        problem, theta = self._by_moments().problem, self.estimate.theta
        return self._noted(score_frame(problem, factor_scores(problem, theta, method)))

    def _by_moments(self) -> Estimate:
        """Return the estimate, unless its model implies no moments that all rows share."""
        if type(self.estimate.problem) is not Problem:
            raise ModelError(
                "A panel's units each have their own moments, so it has no such table."
            )
        return self.estimate

    def _noted(self, table: Table) -> Table:
        """Have a table say so if the fit is penalised or improper."""
        estimate = self.estimate
        if estimate.penalty is not None or not estimate.proper:
            notes = [estimate.penalty and penalty_sentence(estimate), alarm(estimate)]
            table.attrs["notes"] = [note for note in notes if note]
        return table

    def vcov(self) -> pd.DataFrame:
        """Return the covariance matrix of the free parameters. Tied ones appear once."""
        problem = self.estimate.problem
        names = list(map(problem.table.row_name, problem.slot_rows))
        k = len(names) - len(problem.table.derived)
        return pd.DataFrame(self._covariance[:k, :k], names[:k], names[:k], copy=True)

    def fit_measures(self) -> pd.Series:
        """Return the test and the fit indices, under lavaan's names."""
        return self._noted(series_of(self._measures))

    def modification_indices(self) -> pd.DataFrame:
        """Return the drop in chi-square (`mi`) and the change (`epc`) from freeing each parameter.

        The largest come first. `sepc_all` is the change in standardised units.
        """
        return self._noted(modification_indices(self._by_moments()))

    def diagnose(self) -> Diagnosis:
        """Return why the plain fit failed, if it did, and what to do about it."""
        return Diagnosis(self)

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
            f"{problem.table.n_free - len(problem.table.derived)} parameters, n={self.nobs}>"
        )

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
