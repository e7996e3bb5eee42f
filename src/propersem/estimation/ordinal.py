"""The ordinal discrepancy's data: a sample's statistics, and a table's thresholds and scales."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from propersem.data.ordinal_moments import OrdinalMoments, ordinal_moments
from propersem.data.sample import Sample, in_group, singular_error
from propersem.data.units import unit_sums
from propersem.errors import DataError
from propersem.estimation.discrepancies import adf_weight, diagonal_weight, fixed_covariates
from propersem.kernels.arrays import DIAGONAL, FULL, Array
from propersem.kernels.ordinal import OrdinalData
from propersem.model.options import Options
from propersem.model.table import ParameterTable

MOST_NUMBERS = 400_000_000  # statistics times rows


class Statistics(NamedTuple):
    """What does not depend on the model: each group's statistics and their weights."""

    groups: tuple[OrdinalMoments, ...]
    pairs: Array  # (m, 2): each statistic's variables; a threshold pairs with p
    cov: Array  # (G, p, p), of the latent responses and the covariates
    mean: Array
    form: int
    weight: Array

    def given_covariates(self) -> Array:
        """Return the covariances (G, p, p) of the other variables, with 0 for the covariates."""
        out, y = np.zeros_like(self.cov), np.unique(self.pairs[:, 0])
        out[:, y[:, None], y] = [group.cov for group in self.groups]
        return out

    def notes(self, sample: Sample) -> tuple[str, ...]:
        """Say what was done about sparse data."""
        return tuple(
            f"In group {sample.labels[g]!r}: {note}" if len(self.groups) > 1 else note
            for g, group in enumerate(self.groups)
            for note in group.notes
        )


def influence_of(sample: Sample, g: int, moments: OrdinalMoments) -> Iterator[Array]:
    """Yield arrays (m, units) whose cross-products add up to group g's Γ."""
    start, values = sample.group_rows(g).start, moments.influence
    places = np.arange(-start, values.shape[1])
    return unit_sums(sample, g, len(values), lambda rows: values.take(places[rows], axis=1))


def ordinal_statistics(table: ParameterTable, sample: Sample, options: Options) -> Statistics:
    """Estimate each group's thresholds, slopes and correlations, and weigh them."""
    cuts = Counter(row.lhs for row in table.rows if row.op == "|" and row.group == 1)
    p, x = len(table.observed), fixed_covariates(table, options)
    y = np.setdiff1d(np.arange(p), x)
    counts = np.array([cuts[table.observed[i]] for i in y])
    first, second = np.triu_indices(len(y), 1)
    owners = np.repeat(y, np.maximum(counts, 1))
    parts = [
        (owners, np.full(len(owners), p)),
        (np.tile(y, len(x)), np.repeat(x, len(y))),
        (y[counts == 0], y[counts == 0]),
        (y[second], y[first]),
    ]
    pairs = np.vstack([np.column_stack(part) for part in parts])
    if len(pairs) * sample.n > MOST_NUMBERS:
        raise DataError(
            f"{sample.n:,} rows of {len(y)} variables are too many for an ordinal fit, which can "
            f"take {MOST_NUMBERS // len(pairs):,}. Fit a random subset of the rows."
        )
    categories = np.where(counts > 0, counts + 1, 0)
    found = [_group(sample, g, y, x, categories, pairs) for g in range(table.n_groups)]
    groups, cov, mean = zip(*found, strict=True)
    form = FULL if options.discrepancy == "WLS" else DIAGONAL
    weight = []
    for g, moments in enumerate(groups):
        influence, everything = influence_of(sample, g, moments), np.ones(len(pairs), bool)
        if options.discrepancy == "WLS":
            weight.append(adf_weight(sample, g, influence, everything))
        elif options.discrepancy == "DWLS":
            # As in lavaan, clusters change the errors and the test but not the estimates.
            weight.append(diagonal_weight(sample, g, [moments.influence]) * sample.sizes[g])
        else:
            weight.append(np.ones(len(pairs)))
    return Statistics(
        groups,
        pairs,
        np.array(cov),
        np.array(mean),
        form,
        np.reshape(weight, (len(groups), -1, len(pairs))),
    )


def _group(
    sample: Sample, g: int, y: Array, x: Array, categories: Array, pairs: Array
) -> tuple[OrdinalMoments, Array, Array]:
    """Return one group's statistics, and the covariances and means that they amount to."""
    assert sample.rows is not None
    columns, names = sample.rows.columns[:, sample.group_rows(g)], np.array(sample.names, object)
    where, p = in_group(sample.labels, g), len(names)
    for i, count in zip(y, categories, strict=True):
        _check_column(columns[i][~np.isnan(columns[i])], count, names[i], where)
    given, spread = columns[x], np.zeros((0, 0))
    if len(x):
        spread = np.atleast_2d(np.cov(given))
        sd = np.sqrt(np.diagonal(spread))
        if not sd.all() or np.linalg.eigvalsh(spread / sd / sd[:, None])[0] < 1e-10:
            raise singular_error(spread, list(names[x]), where)
    moments = ordinal_moments(columns[y], categories, given.T, list(names[y]))
    table = np.zeros((p, p + 1))
    table[*pairs.T] = moments.values
    slopes, mean = table[:, x], -table[:, p]
    slopes[x], mean[y[categories > 0]] = np.eye(len(x)), 0.0
    cov = slopes @ spread @ slopes.T
    cov[np.ix_(y, y)] += moments.cov
    return moments, cov, mean + slopes @ given.mean(axis=1)


def _check_column(values: Array, categories: int, name: str, where: str) -> None:
    if not len(values) or values.min() == values.max():
        raise DataError(f"A constant column cannot be modelled: {name!r} does not vary{where}.")
    if categories:
        counts = np.bincount(values.astype(np.intp), minlength=categories)
        if not counts.all():
            raise DataError(
                f"No row{where} is in category {counts.argmin() + 1} (of {categories}, counted "
                f"from the lowest) of {name!r}, so one of its thresholds has no estimate. Merge "
                "that category with a neighbour."
            )


def ordinal_data(
    table: ParameterTable, sample: Sample, options: Options, statistics: Statistics
) -> OrdinalData:
    """Return the kernels' data for this model."""
    place = {name: i for i, name in enumerate(table.observed)}
    items = sorted(place[name] for name in options.ordered)
    pairs = np.vstack([statistics.pairs, np.column_stack([items, items])])
    p, groups = len(place), table.n_groups
    first_cut = {i: m for m, (i, j) in reversed(list(enumerate(pairs.tolist()))) if j == p}
    cut_slot, cut_value = np.full((groups, len(pairs)), -1), np.zeros((groups, len(pairs)))
    scale_slot, scale_value = np.full((groups, p + 1), -1), np.ones((groups, p + 1))
    derived, is_derived = np.full((groups, p), -1), set(table.derived)
    for row in table.rows:
        g = row.group - 1
        if row.op == "|":
            m = first_cut[place[row.lhs]] + int(row.rhs[1:]) - 1
            cut_slot[g, m], cut_value[g, m] = row.slot, row.value
        elif row.op == "~*~":
            scale_slot[g, place[row.lhs]], scale_value[g, place[row.lhs]] = row.slot, row.value
        if row.slot in is_derived:
            derived[g, place[row.lhs]] = row.slot
    counts = np.array(sample.sizes) - 1.0
    return OrdinalData(
        float(counts.sum()),
        statistics.cov,
        statistics.mean,
        counts / counts.sum(),
        statistics.form,
        statistics.weight,
        np.array([group.values for group in statistics.groups]),
        pairs,
        fixed_covariates(table, options),
        options.parameterization == "delta",
        np.ascontiguousarray(derived[:, items]),
        cut_slot,
        cut_value,
        scale_slot,
        scale_value,
    )
