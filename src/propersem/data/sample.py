"""A sample: moments by group and missing-data pattern, and the rows behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from propersem.errors import DataError, listing
from propersem.kernels.arrays import Array, NormalData


@dataclass(frozen=True, slots=True)
class Rows:
    """The rows in use, sorted by group and then by missing-data pattern."""

    columns: Array  # (p, n), with NaN where a cell is missing
    weights: Array  # (n,), summing to n
    clusters: Array | None  # (n,), numbered from 0
    first_row: Array  # (blocks + 1,)
    positions: Array  # (n,): where each stood in the user's frame
    index: Any  # that frame's index


@dataclass(frozen=True, slots=True)
class Sample:
    """The data as a model sees them."""

    names: tuple[str, ...]
    labels: tuple[str, ...]  # of the groups
    sizes: tuple[int, ...]
    blocks: NormalData
    rows: Rows | None  # None if only moments were given
    saturated: float  # the least normal discrepancy that any model can reach; NaN if unbounded
    dropped: tuple[tuple[int, str], ...] = ()  # counts of rows, each with its reason
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def n(self) -> int:
        """The number of rows over all groups."""
        return sum(self.sizes)

    @property
    def complete(self) -> bool:
        """Whether no cell is missing."""
        return not self.blocks.missing.any()

    def group_rows(self, g: int) -> slice:
        """Return where group g, counted from 0, lies in `rows`."""
        start = sum(self.sizes[:g])
        return slice(start, start + self.sizes[g])


def empty_blocks(n: float, first_block: Array, missing: Array, counts: Array) -> NormalData:
    """Return room for the moments of blocks that have these patterns and numbers of rows."""
    groups, (blocks, p) = len(first_block) - 1, missing.shape
    first_root = np.zeros(blocks + 1, np.int64)
    np.cumsum(np.minimum(counts - 1, p), out=first_root[1:])
    return NormalData(
        float(n),
        np.zeros((groups, p, p)),
        np.zeros((groups, p)),
        first_block,
        np.zeros(blocks),
        missing,
        np.zeros((blocks, p)),
        first_root,
        np.zeros((first_root[-1], p)),
    )


def saturated_discrepancy(blocks: NormalData) -> float:
    """Return log|S| + p, averaged over the groups, for complete data."""
    return float(blocks.share @ np.linalg.slogdet(blocks.cov)[1]) + blocks.cov.shape[1]


def in_group(labels: Sequence[str], g: int) -> str:
    """Return " in group 'a'", or nothing if there is one group."""
    return f" in group {labels[g]!r}" if len(labels) > 1 else ""


def check_size(n: int, p: int, where: str) -> None:
    """Refuse a group that is too small to have a regular covariance matrix."""
    if n <= p:
        raise DataError(
            f"There are {n} rows for {p} variables{where}. A fit needs more rows than variables."
        )


def singular_error(cov: Array, names: Sequence[str], where: str) -> DataError:
    """Name the columns that keep a covariance matrix from being positive definite."""
    variances = np.diagonal(cov)
    if not np.isfinite(cov).all():
        name = names[int(np.argmin(np.isfinite(variances)))]
        return DataError(f"The values of {name!r} are too large to square. Rescale it.")
    if (variances <= 0).any():
        constant = listing(repr(name) for name, v in zip(names, variances, strict=True) if v <= 0)
        return DataError(f"A constant column cannot be modelled: {constant} does not vary{where}.")
    sd = np.sqrt(variances)
    values, vectors = np.linalg.eigh(cov / sd / sd[:, None])
    size = np.abs(vectors[:, values <= max(values[0], 1e-9)]).max(axis=1)
    if values[0] < -1e-8:
        involved = listing(np.array(names)[size > 0.3 * size.max()])
        return DataError(
            f"The covariance matrix{where} is not positive definite, so no data can have it. "
            f"Check the entries of {involved}."
        )
    return DataError(
        f"The columns {listing(np.array(names)[size > 1e-4])} are linearly dependent{where}: "
        "one is an exact combination of the others. Leave one out."
    )
