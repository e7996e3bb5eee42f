"""The results of a bootstrap."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from propersem.errors import DataError, ModelError, listing
from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.inference.chi_square import chi_square
from propersem.inference.estimates import check_level
from propersem.inference.rows import row_frame, row_values, standardised_values
from propersem.kernels.arrays import FROM_SAMPLE, IMPROPER, NOT_CONVERGED, Array
from propersem.model.options import choice
from propersem.results.fit import Fit
from propersem.results.listing import counted, interval_text, parameter_blocks, sample_blocks
from propersem.results.plain_data import plain_data
from propersem.results.report import Block, Heading, Paragraph, Report, number, p_value
from propersem.results.verdict import verdict
from propersem.studies.executor import Executor
from propersem.studies.fitting import Fits, Procedure, fit_all
from propersem.studies.outcomes import outcome_columns, reason_text, reported_rows, row_names
from propersem.studies.percentiles import acceleration, draw_columns
from propersem.studies.resampling import Jackknifed, Units, given_problem
from propersem.version import __version__

_INTERVALS = {"percentile": "percentile", "bca": "BCa", "bc": "bias-corrected"}


def checked_interval(interval: Any, problem: Problem) -> str:
    """Return the kind of interval that is asked for, if the problem allows it."""
    kind = choice("interval", interval, _INTERVALS, {"perc": "percentile", "bca.simple": "bc"})
    if kind == "bca":
        try:
            Units.of(problem)
        except DataError:
            raise ModelError(
                "BCa needs raw rows for its jackknife. interval='bc' corrects for bias alone."
            ) from None
    return kind


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """A finished bootstrap of `fit`. Every table that it returns is a fresh copy."""

    fit: Fit
    method: str
    interval: str
    level: float
    seed: int
    _fits: Fits
    _executor: Executor  # for the jackknife, which runs only if BCa is asked for

    @property
    def failed(self) -> int:
        """The number of draws that could not be fitted."""
        return len(self._fits.reasons)

    @property
    def penalised(self) -> int:
        """The number of draws whose estimates use the penalty."""
        return int((self._fits.penalised & (self._fits.state != NOT_CONVERGED)).sum())

    @property
    def improper(self) -> int:
        """The number of draws that are improper, and are kept all the same."""
        return int((self._fits.state == IMPROPER).sum())

    @property
    def draws(self) -> pd.DataFrame:
        """A row for each draw and a column for each free or defined parameter; NaN if it failed."""
        return self._frame("est")

    @property
    def standardized_draws(self) -> pd.DataFrame:
        """The same, each standardised within its own draw."""
        return self._frame("std_all")

    @property
    def outcomes(self) -> pd.DataFrame:
        """A row for each draw: its state, the reason if it failed, and its hyper-parameters."""
        fits = self._fits
        numbers = {name: values for name, values in fits.numbers.items() if name != "gbic"}
        return pd.DataFrame(outcome_columns(fits.state, fits.penalised, fits.reasons) | numbers)

    @property
    def pvalue(self) -> float | None:
        """The model's p-value from draws for which it is true; None if rows were resampled."""
        if self.method == "rows":
            return None
        test, drawn = chi_square(self.fit.estimate), self._fits.numbers["chisq"]
        drawn = drawn[np.isfinite(drawn)]
        if np.isnan(test.minimum) or not test.df or not len(drawn):
            return np.nan
        return float(1 + (drawn >= test.minimum).sum()) / (1 + len(drawn))

    @property
    def failure_text(self) -> str:
        """A sentence on the draws that failed, or nothing."""
        if not self.failed:
            return ""
        return (
            f"{self.failed:,} of {self._count:,} draws failed, and the intervals rest on the "
            f"others. {reason_text(self._fits.reasons)}"
        )

    @property
    def _problem(self) -> Problem:
        return self.fit.estimate.problem

    @property
    def _count(self) -> int:
        return len(self._fits.state)

    def _frame(self, scale: str) -> pd.DataFrame:
        rows = reported_rows(self._problem)
        return pd.DataFrame(self._fits.rows[scale][:, rows], columns=row_names(self._problem, rows))

    @cached_property
    def _accelerations(self) -> dict[str, Array]:
        problem, estimate, units = self._problem, self.fit.estimate, Units.of(self._problem)
        # "auto" is held to the choice that it made, as a switch would pass for one row's influence.
        procedure = Procedure(problem, Plan(estimate.penalty), estimate.theta, standardise=True)
        source, total = (
            Jackknifed(given_problem(estimate), (self.seed,), units),
            int(units.folds.sum()),
        )
        fits = fit_all(source, procedure, total, self._executor, "jackknife fits")
        return {scale: acceleration(values, units.folds) for scale, values in fits.rows.items()}

    def _columns(self, scale: str, level: float, interval: str) -> dict[str, Array]:
        problem, thetas = self._problem, self.fit.estimate.theta[None]
        standard = standardised_values(problem, thetas)[0]
        est = standard if scale == "std_all" else row_values(problem, thetas)[0]
        draws, given = self._fits.rows[scale], np.flatnonzero(problem.slot_of_row == FROM_SAMPLE)
        if len(given):  # the model takes the covariates' moments as they come
            draws = draws.copy()
            draws[:, given] = est[given]
        a = None if interval == "percentile" else np.zeros(len(est))
        a = self._accelerations[scale] if interval == "bca" else a
        return {"est": est, **draw_columns(draws, est, level, a), "std_all": standard}

    def _settled(self, level: float | None, interval: str | None) -> tuple[float, str]:
        level = self.level if level is None else level
        check_level(level)
        return level, checked_interval(
            self.interval if interval is None else interval, self._problem
        )

    def estimates(
        self, level: float | None = None, interval: str | None = None, standardized: bool = False
    ) -> pd.DataFrame:
        """Return the fit's estimates, with standard errors, p-values and intervals from the draws.

        `interval` is "percentile", "bca" or "bc". With `standardized`, every column is about the
        completely standardised parameters. An interval leaves out 0 just when p < 1 - level.
        """
        level, interval = self._settled(level, interval)
        columns = self._columns("std_all" if standardized else "est", level, interval)
        frame = row_frame(self._problem.table, columns)
        own = [paragraph.text for paragraph in self._paragraphs(level, interval)]
        frame.attrs["notes"] = [*self.fit.estimates().attrs.get("notes", ()), *own]
        return frame

    def summary(self, level: float | None = None, interval: str | None = None) -> Report:
        """Return what became of the draws, and the estimates, as text to print."""
        level, interval = self._settled(level, interval)
        raw, standard = (self._columns(scale, level, interval) for scale in ("est", "std_all"))
        cells = {
            "Estimate": list(map(number, raw["est"])),
            "SE": [number(se) if se else "" for se in raw["se"]],
            "p": list(map(p_value, raw["pvalue"])),
            f"{100 * level:g}% interval": list(
                map(interval_text, raw["ci_lower"], raw["ci_upper"])
            ),
            "Std.": list(map(number, standard["est"])),
            "Std. interval": list(map(interval_text, standard["ci_lower"], standard["ci_upper"])),
        }
        estimator = self._problem.options.estimator
        blocks: list[Block] = [Heading(f"propersem {__version__}: bootstrap, {estimator} fit")]
        blocks += [*verdict(self.fit.estimate), *sample_blocks(self._problem)]
        blocks += [*self._paragraphs(level, interval), *parameter_blocks(self._problem, cells)]
        return Report(blocks)

    def _paragraphs(self, level: float, interval: str) -> Iterator[Paragraph]:
        how = "normal samples from the fitted model"
        if self.method != "parametric":
            units = Units.of(self._problem)
            how = f"resampled {units.noun}" + " within groups" * (len(units.strata) > 1)
            how += ", transformed to fit the model (Bollen-Stine)" * (self.method != "rows")
        yield Paragraph(
            f"{counted(self._count, 'bootstrap draw')} of {how}, seed {self.seed}: "
            f"{self.penalised:,} penalised, {self.improper:,} improper, {self.failed:,} failed. "
            f"The intervals and p-values are of the {_INTERVALS[interval]} kind."
        )
        if self.pvalue is not None and not np.isnan(self.pvalue):
            chisq = number(chi_square(self.fit.estimate).minimum)
            yield Paragraph(
                f"Test of the model: statistic {chisq}, bootstrap p = {self.pvalue:.4f}."
            )
        if self.failed:
            yield Paragraph(self.failure_text, alert=True)
        if self.improper:
            advice = " A fit with penalty='auto' cures them." * (self.fit.plan.penalty is None)
            yield Paragraph(f"The intervals include the improper draws.{advice}", alert=True)
        if (self._count - self.failed + 1) * (1 - level) <= 2:
            yield Paragraph("There are too few draws for intervals at this level.", alert=True)
        yield from self._undefined()

    def _undefined(self) -> Iterator[Paragraph]:
        for scale, what in (("est", "value"), ("std_all", "standardised value")):
            counts = (~np.isfinite(self._fits.rows[scale])).sum(axis=0) - self.failed
            if len(rows := np.flatnonzero(counts)):
                names = zip(row_names(self._problem, rows), counts[rows], strict=True)
                texts = listing((f"{name} ({count:,})" for name, count in names), 6)
                yield Paragraph(f"Some draws give no {what} for {texts}.", alert=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        names = ("method", "interval", "level", "seed", "penalised", "improper", "failed", "pvalue")
        estimates = self.estimates()
        return plain_data(
            {
                "version": __version__,
                "draws": self._count,
                **{name: getattr(self, name) for name in names},
                "failures": [{"draw": r, "reason": why} for r, why in self._fits.reasons.items()],
                "notes": estimates.attrs["notes"],
                "estimates": estimates,
                "standardized": self.estimates(standardized=True),
            }
        )

    def __repr__(self) -> str:
        return (
            f"<Bootstrap by {self.method}: {counted(self._count, 'draw')}, "
            f"{self.penalised:,} penalised, {self.failed:,} failed>"
        )

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
