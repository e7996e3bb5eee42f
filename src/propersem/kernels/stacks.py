"""Many samples of one shape, as arrays with a leading axis for the replication."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, NormalData
from .jit import inner, kernel
from .moments import saturate, summarise


class Stack(NamedTuple):
    """The fields of NormalData that differ between samples, and two more."""

    n: Array
    cov: Array
    mean: Array
    share: Array
    centre: Array
    roots: Array
    saturated: Array  # the least discrepancy that any model can reach
    usable: Array  # False where the moments are singular


@inner
def sample_at(shape: NormalData, stack: Stack, r: int) -> NormalData:
    """Return sample r as views, with the groups and missing-data patterns of `shape`."""
    return NormalData(
        stack.n[r],
        stack.cov[r],
        stack.mean[r],
        shape.first_block,
        stack.share[r],
        shape.missing,
        stack.centre[r],
        shape.first_root,
        stack.roots[r],
    )


@kernel
def weigh_rows(
    columns: Array, weights: Array, first_row: Array, unbiased: int, shape: NormalData, out: Stack
) -> None:
    """Fill `out` with the moments of the columns (p, n) under each row of weights (samples, n)."""
    incomplete = False
    for cell in shape.missing.flat:
        incomplete = incomplete or cell
    for r in range(len(weights)):
        data = sample_at(shape, out, r)
        out.usable[r] = summarise(columns, weights[r], first_row, unbiased, data) or incomplete
        out.saturated[r] = saturate(data) if incomplete else np.nan
