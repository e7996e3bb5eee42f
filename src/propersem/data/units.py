"""Sums over a sample's independent units: its rows, or its clusters."""

from collections.abc import Callable, Iterator

import numpy as np

from propersem.data.sample import Sample, in_group
from propersem.errors import DataError
from propersem.kernels.arrays import Array

CHUNK = 1 << 20  # numbers held at a time

Selection = slice | Array
"""Some of the rows of a Sample."""


def unit_sums(
    sample: Sample, g: int, width: int, contribution: Callable[[Selection], Array]
) -> Iterator[Array]:
    """Yield the weighted contributions (m, units) of group g's units, a few at a time.

    `contribution` gives a new array (m, rows) and needs about `width` numbers a row. The
    cross-products of what is yielded add up to the covariance of one row's contribution.
    """
    assert sample.rows is not None
    rows, span, size = sample.rows, sample.group_rows(g), max(64, CHUNK // max(width, 1))
    n = sample.sizes[g]
    if rows.clusters is None:
        for start in range(span.start, span.stop, size):
            some = slice(start, min(start + size, span.stop))
            values = contribution(some)
            values *= rows.weights[some] * n**-0.5
            yield values
        return
    order = span.start + np.argsort(rows.clusters[span], kind="stable")
    opens = np.diff(rows.clusters[order], prepend=-1) != 0
    count = int(opens.sum())
    if count < 2:
        raise DataError(
            f"Cluster-robust statistics need at least two clusters{in_group(sample.labels, g)}."
        )
    scale, carried = (count / (count - 1) / n) ** 0.5, None
    for start in range(0, n, size):
        chosen = order[start : start + size]
        firsts = np.union1d(0, np.flatnonzero(opens[start : start + size]))
        sums = np.add.reduceat(contribution(chosen) * (scale * rows.weights[chosen]), firsts, 1)
        if carried is not None:
            sums[:, 0] += carried
        unfinished = start + size < n and not opens[start + size]
        carried = sums[:, -1] if unfinished else None
        yield sums[:, :-1] if unfinished else sums
