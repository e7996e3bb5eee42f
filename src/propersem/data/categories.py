"""Which variables are ordinal, and their values as categories counted from 0."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from propersem.data.columns import column_arrays, match_names, numbers
from propersem.errors import DataError, listing
from propersem.kernels.arrays import Array

MOST_CATEGORIES = 30


def ordered_names(
    frame: pd.DataFrame, columns: Mapping[str, Any], ordered: bool | tuple[str, ...] | None
) -> list[str]:
    """Return the variables that `ordered` lists or that are ordered categoricals.

    `columns` has each variable's name in the frame. A listed column that the model lacks is fine.
    """
    if isinstance(ordered, bool):
        return list(columns) if ordered else []
    listed = match_names(dict.fromkeys(ordered, 0), frame.columns.tolist()) if ordered else []
    arrays = column_arrays(frame, columns.values())
    return [
        name
        for (name, column), values in zip(columns.items(), arrays, strict=True)
        if column in listed or getattr(values, "ordered", False)
    ]


def ranked(frame: pd.DataFrame, name: Any) -> Array:
    """Return numbers in the order of an ordinal column's categories, with NaN where missing."""
    values = column_arrays(frame, [name])[0]
    if getattr(values, "ordered", False):
        return np.where(values.codes < 0, np.nan, values.codes + 1.0)
    try:
        return numbers(frame, [name])[0]
    except DataError:
        codes, words = pd.factorize(
            frame[name].astype("string").str.strip().replace("", None), sort=True
        )
        if len(words) == 2:
            return np.where(codes < 0, np.nan, codes + 1.0)
        raise DataError(
            f"The order of the categories of {name!r} ({listing(words, 6)}) is not known. Code "
            "them as numbers, or use pd.Categorical(column, categories=[...], ordered=True)."
        ) from None


def count_categories(columns: Array, names: tuple[str, ...], items: Collection[str]) -> None:
    """Recode each item in `columns` (p, n) as 0, 1, ..., over the values that occur."""
    for values, name in zip(columns, names, strict=True):
        if name in items:
            codes, found = pd.factorize(values, sort=True)
            if len(found) > MOST_CATEGORIES:
                raise DataError(
                    f"{name!r} has {len(found):,} different values, and an ordinal item may have "
                    f"{MOST_CATEGORIES}. Leave it out of ordered= to treat it as continuous."
                )
            values[:] = np.where(codes < 0, np.nan, codes)
