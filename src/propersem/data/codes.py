"""Missing-value codes such as -999: blank the declared ones, and spot the undeclared."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, suggestion
from .cells import is_missing, number

_NINES = [10.0**digits - 1 for digits in range(2, 8)]
_USUAL_CODES = frozenset(
    [-9.0, -77.0, -88.0, -99.9, 99.9, -999.9, 999.9, -999.99, 999.99]
    + [sign * code for sign in (1, -1) for code in _NINES]
)


def suspect_code(values: np.ndarray) -> float | None:
    """Return a usual missing-value code that lies far outside the other values, if there is one.

    Far means that the gap to the nearest other value is wider than the others' whole range.
    """
    values = values[np.isfinite(values)]
    if not values.size:
        return None
    for code in (float(values.min()), float(values.max())):
        if code not in _USUAL_CODES:
            continue
        rest = values[values != code]
        # Codes come in families, such as -99 with -98, and those must not hide each other.
        rest = rest[~np.isin(rest, [*_USUAL_CODES - {-9.0}, *_family(code)])]
        if rest.size and np.abs(rest - code).min() > np.ptp(rest) > 0:
            return code
    return None


def _family(code: float) -> list[float]:
    return [code - np.sign(code) * step for step in (1, 2)]


def suspect_columns(data: np.ndarray) -> dict[int, float]:
    """Return the suspect code of each column of an (n, p) array that has one.

    Only columns whose minimum or maximum is a usual code are looked at, so this is cheap.
    """
    # Two passes over the whole array settle most data, and are faster than passes by column.
    if not data.size or (np.fmin.reduce(data, None) > -9 and np.fmax.reduce(data, None) < 99):
        return {}
    ends = zip(np.fmin.reduce(data).tolist(), np.fmax.reduce(data).tolist(), strict=True)
    columns = [j for j, pair in enumerate(ends) if not _USUAL_CODES.isdisjoint(pair)]
    return {j: code for j in columns if (code := suspect_code(data[:, j])) is not None}


def blank_codes(frame: pd.DataFrame, codes: Any) -> pd.DataFrame:
    """Return the frame with the codes made missing: one code, several, or a dict by column."""
    names = [str(name) for name in frame.columns]
    folded = [name.casefold() for name in names]
    by_column = codes if isinstance(codes, Mapping) else dict.fromkeys(names, codes)
    frame = frame.copy(deep=False)
    for name, given in by_column.items():
        places = [j for j, other in enumerate(names) if other == name] or [
            j for j, other in enumerate(folded) if other == str(name).casefold()
        ]
        if not places:
            raise DataError(
                f"missing_values names {name!r}, which is not a column."
                + suggestion(str(name), names)
            )
        for j in places:
            frame.isetitem(j, _blanked(frame.iloc[:, j], given))
    return frame


def _blanked(column: pd.Series, given: Any) -> pd.Series:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    words = [str(code).strip() for code in (given if several else [given])]
    numbers = [value for word in words if (value := number(word, ".")) is not None]
    if column.dtype.kind in "iuf":
        # Stata and Parquet may store -99.9 in single precision.
        single = np.array(numbers, np.float32).tolist()
        return column.mask(column.isin(numbers + single))
    column = column.mask(column.isin(words + numbers))
    # The codes may have been all that kept a column from being numeric.
    cells = column.dropna().unique().tolist()
    values = {cell: np.nan if is_missing(cell) else number(cell, ".") for cell in cells}
    if column.dtype.kind != "O" or None in values.values():
        return column
    return column.map(values).astype(float)
