"""Small pandas tables, built without the checks that would cost a third of a small fit's time."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # before pandas 3
    create_dataframe_from_blocks = None


@lru_cache(maxsize=64)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def series_of(values: Mapping[str, float]) -> pd.Series:
    """Return named numbers as a new Series."""
    numbers = np.fromiter(values.values(), float, len(values))
    return pd.Series(numbers, _labels(tuple(values)).view(), copy=False)


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return a new frame of columns that are arrays, or tuples of text."""
    labels = _labels(tuple(columns))
    if create_dataframe_from_blocks is None or labels.dtype == object:
        return pd.DataFrame(columns)
    texts = [column for column in columns.values() if isinstance(column, tuple)]
    n, start, blocks = len(next(iter(columns.values()))), 0, []
    text = pd.array(sum(texts, ()), labels.dtype)  # one conversion costs half as much as four
    for place, column in zip(np.arange(len(labels))[:, None], columns.values(), strict=True):
        if isinstance(column, tuple):
            blocks.append((text[start : start + n], place))
            start += n
        else:
            blocks.append((np.array(column, ndmin=2), place))
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(n), labels.view())
