"""The rows of a panel, taken from long data and checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from propersem.data.columns import bad_cell, levels, match_names, numbers
from propersem.data.from_rows import code_warnings
from propersem.data.sample import Sample, check_size, empty_blocks, singular_error
from propersem.errors import DataError, listing
from propersem.kernels.arrays import Array


@dataclass(frozen=True, slots=True)
class PanelRows:
    """The complete rows of a panel."""

    names: tuple[str, ...]  # the predictors, then y
    columns: Array  # (len(names), rows), less their means
    centre: Array
    sd: Array
    unit: Array  # (rows,), numbered from 0 in order of first appearance
    ids: pd.Index  # of the units
    sample: Sample  # the count of rows, and what the user should know about them


def panel_rows(frame: pd.DataFrame, names: Sequence[str], id: str) -> PanelRows:
    """Return the rows that have a unit and a value in each named column."""
    *found, id = match_names(dict.fromkeys([*names, id], 0), frame.columns.tolist())
    columns, (unit, ids) = numbers(frame, found), _units(frame[id])
    keep, dropped = unit >= 0, []
    if not keep.all():
        dropped.append((int((~keep).sum()), f"with no {id}"))
    if not np.isfinite(columns).all():
        for name, column in zip(names[::-1], columns[::-1], strict=True):
            if (infinite := np.isinf(column)).any():
                row = int(infinite.argmax())
                raise bad_cell(name, row, float(column[row]), "is not finite")
            if (missing := np.isnan(column)).all():
                raise DataError(f"Column {name!r} has no values.")
            if count := int((keep & missing).sum()):
                dropped.append((count, f"with no {name}"))
                keep &= ~missing
    if dropped:
        unit, left = pd.factorize(unit[keep])
        frame, columns, ids = frame[keep], columns.compress(keep, axis=1), ids[left]
    check_size(len(unit), len(names), "")
    warnings, centre = code_warnings(columns, names), columns.mean(axis=1)
    constant = np.ptp(columns, axis=1) == 0
    columns -= np.where(constant, columns[:, 0], centre)[:, None]
    cov = columns @ columns.T / len(unit)
    sd = np.sqrt(np.diagonal(cov))
    if not (
        0 < sd.min() <= sd.max() < np.inf and np.linalg.eigvalsh(cov / sd / sd[:, None])[0] > 1e-12
    ):
        raise singular_error(cov, names, "")
    warnings += _repeats(frame, columns, sd, unit, ids)
    blocks = empty_blocks(len(unit), np.arange(2), np.zeros((1, 1), bool), np.ones(1, np.int64))
    blocks.share[0] = 1.0
    sample = Sample(
        (names[-1],), ("",), (len(unit),), blocks, None, np.nan, tuple(dropped), (), warnings
    )
    return PanelRows(tuple(names), columns, centre, sd, unit, ids.rename(id), sample)


def _units(column: pd.Series) -> tuple[Array, pd.Index]:
    """Return each row's unit (-1 if it has none), and the units' ids."""
    codes, ids = pd.factorize(column) if column.dtype.kind in "iufM" else levels(column)
    return codes, pd.Index(ids)


def _repeats(
    frame: pd.DataFrame, columns: Array, sd: Array, unit: Array, ids: pd.Index
) -> tuple[str, ...]:
    """Warn of rows that are the same in every column of the frame, as a bad merge leaves them."""
    key = unit * np.pi
    for j, column in enumerate(columns):  # comparing whole rows is slow, so find suspects first
        key += column * (np.cos(j + 1.0) / sd[j])
    ordered = np.sort(key)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared):
        return ()
    suspects = np.flatnonzero(pd.Series(key).isin(shared))
    repeated = suspects[frame.iloc[suspects].astype(str).duplicated()]
    if not len(repeated):
        return ()
    return (
        f"Rows that repeat an earlier one in every column: {len(repeated):,}, in unit "
        f"{listing(ids[np.unique(unit[repeated])], 5)}. Each was used as an observation of its "
        "own. If they are copies, remove them with drop_duplicates().",
    )
