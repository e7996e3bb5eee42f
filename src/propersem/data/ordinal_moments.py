"""The sample statistics of ordinal and mixed variables, and their sampling error (Muthén 1984)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from propersem.data.ordinal_margins import Margin, linear_margin, probit_margin
from propersem.errors import DataError, listing
from propersem.kernels.polychoric import BOUNDARY, EMPTY_CELL, NO_OVERLAP, Margins, correlate


@dataclass(frozen=True, slots=True)
class OrdinalMoments:
    """One group's statistics, given the covariates.

    `values` is in lavaan's order: each variable's thresholds, or minus its intercept if it is
    continuous; the slopes, covariate by covariate; the continuous variables' variances; and the
    covariances below the diagonal, column by column. An item's variance is 1.
    """

    values: np.ndarray  # (m)
    influence: (
        np.ndarray
    )  # (m, n) whose mean cross-product is gamma, n times the values' covariance
    cov: np.ndarray  # (p, p) the variances and covariances again, as a matrix
    notes: tuple[str, ...]  # what was done about sparse data


def ordinal_moments(
    y: np.ndarray, categories: np.ndarray, x: np.ndarray, names: Sequence[str]
) -> OrdinalMoments:
    """Estimate thresholds, slopes and polychoric, polyserial and Pearson covariances.

    y (p, n) has NaN where a value is missing, and each statistic uses all the cases it can. Item j
    takes every value from 0 to categories[j] - 1; categories[j] is 0 for a continuous variable.
    The covariates x (n, k) are complete and of full rank.
    """
    p, n = y.shape
    centre, spread = x.mean(axis=0), x.std(axis=0)
    x = np.ascontiguousarray((x - centre) / spread)
    codes = np.where(np.isnan(y), -1, np.where(categories[:, None] > 0, y, 0)).astype(np.int64)
    fits = [
        probit_margin(codes[j], x) if categories[j] else linear_margin(y[j], x) for j in range(p)
    ]
    margins = _margins(fits, categories, codes, x)
    first, second = np.triu_indices(p, 1)
    k = len(margins.influence)
    values, influence = np.empty(k + len(first)), np.empty((k + len(first), n))
    events = np.zeros(len(first), np.int64)
    correlate(margins, values[k:], influence[k:], events)
    cov = np.eye(p)
    cov[first, second] = cov[second, first] = values[k:]
    notes = _notes(fits, cov, events, names)

    scales = np.array([fit.scale for fit in fits])
    for j in np.flatnonzero(categories == 0):
        pairs = k + np.flatnonzero((first == j) | (second == j))
        influence[pairs] += np.outer(values[pairs] / 2, fits[j].influence[-1])
        influence[pairs] *= scales[j]
        values[pairs] *= scales[j]
    estimates = np.concatenate([fit.estimates for fit in fits])
    for source, target in (
        (estimates[:, None], values[:k, None]),
        (margins.influence, influence[:k]),
    ):
        _to_own_units(source, target, margins, scales, centre, spread)
    values[k - np.count_nonzero(categories == 0) : k] = scales[categories == 0] ** 2
    influence *= n
    return OrdinalMoments(values, influence, cov * np.outer(scales, scales), notes)


def _margins(
    fits: list[Margin], categories: np.ndarray, codes: np.ndarray, x: np.ndarray
) -> Margins:
    cuts = np.zeros((len(fits), max(categories.max(), 1) + 1))
    for j, count in enumerate(categories):
        if count:
            cuts[j, : count + 1] = -np.inf, *fits[j].estimates[: count - 1], np.inf
    shifts = np.array([fit.shifts for fit in fits])
    starts = np.cumsum([0, *(len(fit.estimates) for fit in fits)])
    influence = np.vstack([fit.influence for fit in fits])
    return Margins(categories, codes, cuts, shifts, x, starts, influence)


def _to_own_units(
    source: np.ndarray,
    target: np.ndarray,
    margins: Margins,
    scales: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
) -> None:
    """Undo the standardising of rows listed by variable, and list them by kind instead."""
    p, k = len(scales), len(spread)
    cuts = np.maximum(margins.categories - 1, 1)
    threshold, variance = 0, cuts.sum() + p * k
    slopes = target[cuts.sum() : variance]
    for j, count in enumerate(cuts):
        own = source[margins.starts[j] : margins.starts[j + 1]] * scales[j]
        slopes[j::p] = own[count : count + k] / spread[:, None]
        target[threshold : threshold + count] = own[:count] + centre @ slopes[j::p]
        threshold += count
        if not margins.categories[j]:
            target[variance] = own[-1] * scales[j]
            variance += 1


def _notes(
    fits: list[Margin], correlations: np.ndarray, events: np.ndarray, names: Sequence[str]
) -> tuple[str, ...]:
    """Describe what sparse data made necessary, or refuse if a pair has no data."""
    first, second = np.triu_indices(len(names), 1)

    def pairs(event: int) -> str:
        return listing(
            f"{names[first[i]]} with {names[second[i]]}" for i in np.flatnonzero(events == event)
        )

    if found := pairs(NO_OVERLAP):
        raise DataError(
            f"Too few rows have both values to correlate {found}. Drop one variable of each pair."
        )
    notes = []
    if found := pairs(EMPTY_CELL):
        notes.append(f"Half a case was moved into the empty cell of the 2 x 2 table of {found}.")
    if found := pairs(BOUNDARY):
        notes.append(
            f"No case contradicts a perfect correlation of {found}; a weak prior keeps the"
            " estimate inside ±1. Consider merging such variables or dropping one."
        )
    if found := listing(name for name, fit in zip(names, fits, strict=True) if fit.separated):
        notes.append(
            f"The covariates predict some categories of {found} perfectly; a normal prior keeps"
            " the probit slopes finite."
        )
    if (least := np.linalg.eigvalsh(correlations)[0]) <= 0:
        notes.append(
            "The polychoric correlation matrix is not positive definite (its least eigenvalue is"
            f" {least:.3g}). Least squares fits it as it is."
        )
    return tuple(notes)
