"""The running sums of one cell of a study, and the figures that they give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from propersem.estimation.problem import Problem
from propersem.kernels.arrays import FRAGILE, NOT_CONVERGED, Array
from propersem.studies.fitting import Fits
from propersem.studies.outcomes import reported_rows


class Moments(NamedTuple):
    """The count, mean and sum of squared deviations of each column's known values."""

    count: Array  # type: ignore[assignment]
    mean: Array
    squares: Array

    @classmethod
    def of(cls, values: Array) -> "Moments":
        """Summarise the finite values down the first axis."""
        known = np.isfinite(values)
        count = known.sum(axis=0)
        mean = np.where(known, values, 0.0).sum(axis=0) / np.maximum(count, 1)
        return cls(count, mean, (np.where(known, values - mean, 0.0) ** 2).sum(axis=0))

    def merged(self, other: "Moments") -> "Moments":
        """Pool two summaries (Chan, Golub and LeVeque 1979)."""
        count, gap = self.count + other.count, other.mean - self.mean
        part = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + gap**2 * self.count * part
        return Moments(count, self.mean + gap * part, squares)

    @property
    def sd(self) -> Array:
        """The standard deviation."""
        return np.sqrt(self.squares / np.where(self.count > 1, self.count - 1, np.nan))

    def figures(self, name: str) -> dict[str, Array]:
        """Return the mean and its Monte Carlo standard error."""
        error = self.sd / np.sqrt(np.maximum(self.count, 1))
        return {name: np.where(self.count > 0, self.mean, np.nan), f"{name}_mcse": error}


class Scored(NamedTuple):
    """The rows that a study reports, and which of them count towards the overall figures."""

    rows: Array  # the free and defined ones
    truth: Array
    distinct: Array  # places in `rows`: one for each free parameter
    effects: Array  # those of them that are neither variances nor 0

    @classmethod
    def of(cls, problem: Problem, truth: Array) -> "Scored":
        """Choose the rows of a problem, given the true value of every row."""
        table, rows = problem.table, reported_rows(problem)
        first = np.intersect1d(problem.first_rows, rows[np.isfinite(truth[rows])])
        named = [table.rows[r] for r in first]
        effect = np.array([row.op != "~~" or row.lhs != row.rhs for row in named], bool)
        effects = first[effect & (truth[first] != 0)]
        return cls(rows, truth[rows], np.searchsorted(rows, first), np.searchsorted(rows, effects))


@dataclass(eq=False)
class Tally:
    """Sums over replications, and a few numbers for each of them."""

    overall: dict[str, Moments]
    by_row: dict[str, Moments]
    products: Array  # of the errors of the distinct parameters, summed
    records: dict[str, Array]
    reasons: dict[int, str]

    @classmethod
    def of(cls, fits: Fits, scored: Scored, level: float, keep: bool) -> "Tally":
        """Score some replications. `keep` keeps their estimates too."""
        rows = {name: values[:, scored.rows] for name, values in fits.rows.items()}
        error, lower, upper = rows["est"] - scored.truth, rows["ci_lower"], rows["ci_upper"]
        converged = fits.state != NOT_CONVERGED
        # A fit that gives some rows no interval has missed there; one without errors is not asked.
        asked = converged[:, None] & np.isfinite(lower).any(axis=1, keepdims=True)
        covered = (lower <= scored.truth) & (scored.truth <= upper)
        by_row = {
            "mean": rows["est"],
            "se": rows["se"],
            "mse": error**2,
            "coverage": np.where(asked & np.isfinite(scored.truth), covered, np.nan),
            "power": np.where(asked, (lower > 0) | (upper < 0), np.nan),
        }
        numbers = dict(fits.numbers)
        records = {
            "state": fits.state.astype(np.int8),
            "penalised": fits.penalised,
            "squared_error": np.where(converged, by_row["mse"][:, scored.distinct].sum(1), np.nan),
            **numbers,
        }
        pvalue, _ = numbers.pop("pvalue"), numbers.pop("chisq")
        overall = {
            "converged": converged,
            "proper": fits.state <= FRAGILE,
            "penalised": fits.penalised,
            "mse": records["squared_error"],
            "coverage": _row_means(by_row["coverage"][:, scored.distinct]),
            "power": _row_means(by_row["power"][:, scored.effects]),
            "rejection": np.where(np.isnan(pvalue), np.nan, pvalue < 1 - level),
            **numbers,
        }
        errors = error[converged][:, scored.distinct]
        records |= {"estimates": rows["est"]} if keep else {}
        return cls(_summed(overall), _summed(by_row), errors.T @ errors, records, fits.reasons)

    def with_room(self, total: int) -> "Tally":
        """Return these first replications with room for `total`."""
        room = {n: np.zeros((total, *v.shape[1:]), v.dtype) for n, v in self.records.items()}
        for name, values in self.records.items():
            room[name][: len(values)] = values
        return Tally(self.overall, self.by_row, self.products, room, self.reasons)

    def add(self, other: "Tally", first: int) -> None:
        """Take in later replications, of which `first` is the first's number."""
        for ours, theirs in ((self.overall, other.overall), (self.by_row, other.by_row)):
            ours.update({name: ours[name].merged(theirs[name]) for name in ours})
        self.products = self.products + other.products
        for name, values in other.records.items():
            self.records[name][first : first + len(values)] = values
        self.reasons.update({first + r: reason for r, reason in other.reasons.items()})

    def overall_figures(self, scored: Scored) -> dict[str, float]:
        """Return the figures of the whole cell, with their Monte Carlo errors."""
        figures = dict(_figures(self.overall))
        count, k = int(self.overall["mse"].count), len(scored.distinct)
        figures["bias"] = figures["bias_mcse"] = np.array(np.nan)
        if count > 1 and k:
            bias = (self.by_row["mean"].mean - scored.truth)[scored.distinct]
            sign, size = np.sign(bias) / k, np.abs(bias).mean()
            variance = max(sign @ self.products @ sign / count - size**2, 0.0)
            figures["bias"], figures["bias_mcse"] = size, np.sqrt(variance / (count - 1))
        return {name: float(value) for name, value in figures.items()}

    def row_figures(self, scored: Scored) -> dict[str, Array]:
        """Return the figures of each reported row, with their Monte Carlo errors."""
        figures = dict(_figures(self.by_row))
        mean, error = figures.pop("mean"), figures.pop("mean_mcse")
        first = {"mean": mean, "bias": mean - scored.truth, "bias_mcse": error}
        return first | {"sd": self.by_row["mean"].sd} | figures


def _row_means(values: Array) -> Array:
    return values.mean(axis=1) if values.shape[1] else np.full(len(values), np.nan)


def _summed(columns: Mapping[str, Array]) -> dict[str, Moments]:
    return {name: Moments.of(values) for name, values in columns.items()}


def _figures(sums: Mapping[str, Moments]) -> Iterator[tuple[str, Array]]:
    for name, moments in sums.items():
        yield from moments.figures(name).items()
