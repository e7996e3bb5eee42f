"""The columns that a model uses, taken from a frame or a file and checked."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from propersem.errors import DataError, ModelError, suggestion
from propersem.kernels.arrays import Array


def as_frame(data: Any, missing_values: Any = None) -> pd.DataFrame:
    """Return a pandas frame for a pandas or Polars frame, a dict of columns, or a path."""
    if isinstance(data, str | os.PathLike):
        from propersem.data.read import read

        return read(data, missing_values=missing_values)
    if isinstance(data, Mapping):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise DataError(f"The columns do not make a table: {error}.") from error
    elif not isinstance(data, pd.DataFrame):
        if not hasattr(data, "to_pandas"):
            raise DataError(
                f"The data must be a pandas or Polars frame, or a path, not {type(data).__name__}."
            )
        data = data.to_pandas()
    if missing_values is None:
        return data
    from propersem.data.codes import blank_codes

    return blank_codes(data, missing_values)


def match_names(wanted: Mapping[str, int], header: list[Any], where: str = "the data") -> list[Any]:
    """Return the header's name for each wanted one, which comes with its line in the model.

    Letter case and padding may differ, where that leaves no doubt.
    """
    present = set(header)
    matched = [
        name if name in present else _loosely(name, wanted[name], header, where) for name in wanted
    ]
    if len(present) < len(header):
        for name in matched:
            if header.count(name) > 1:
                raise DataError(f"More than one column is named {name!r}. Rename the others.")
    if len(set(matched)) < len(matched):
        twice = next(name for name in matched if matched.count(name) > 1)
        raise ModelError(f"The model spells the column {twice!r} in more than one way.")
    return matched


def _loosely(name: str, line: int, header: list[Any], where: str) -> Any:
    near = [other for other in header if str(other).strip().casefold() == name.strip().casefold()]
    if len(set(near)) == 1:
        return near[0]
    place = f"line {line}: " if line else ""
    raise ModelError(f"{place}{name!r} is not in {where}.{suggestion(name, map(str, header))}")


def column_arrays(frame: pd.DataFrame, names: Iterable[Any]) -> list[Any]:
    """Return the columns' arrays. Making a Series of each would take a tenth of a small fit."""
    direct = getattr(frame, "_get_column_array", None)
    if direct is None:
        return [frame[name].values for name in names]
    return list(map(direct, map(frame.columns.get_loc, names)))


def numbers(frame: pd.DataFrame, names: list[Any]) -> Array:
    """Return the named columns as floats (p, n), with NaN where a cell is missing."""
    out = np.empty((len(names), len(frame)))
    for j, (name, values) in enumerate(zip(names, column_arrays(frame, names), strict=True)):
        plain = isinstance(values, np.ndarray) and values.dtype.kind in "fiub"
        out[j] = values if plain else _converted(frame[name], name)
    return out


def _converted(column: pd.Series, name: Any) -> Array:
    """Read a nullable, categorical or text column."""
    from propersem.data.cells import is_missing, number

    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "mMc":
        raise DataError(f"Column {name!r} holds {column.dtype} values. Turn them into numbers.")
    if message := column.attrs.get("unclear", {}).get(name):
        raise DataError(message)
    codes, cells = pd.factorize(column)
    values = [np.nan if is_missing(cell) else number(cell, ".") for cell in cells]
    if None in values:
        bad = values.index(None)
        raise bad_cell(name, int(np.argmax(codes == bad)), cells[bad], "is not a number")
    return np.array([*values, np.nan])[codes]


def bad_cell(name: Any, position: int, value: Any, fault: str) -> DataError:
    """Return the error for one cell, with its row counted from 1 below the header."""
    return DataError(f"Column {name!r}, row {position + 1}: {value!r} {fault}.")


def levels(column: pd.Series) -> tuple[Array, list[str]]:
    """Return each row's level (-1 if missing), and the levels in order of first appearance."""
    codes, found = pd.factorize(column)
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in found.tolist()]
    labels = [str(value).strip() for value in whole]
    if named := column.attrs.get("value_labels", {}).get(column.name):
        words = [str(named.get(value, value)).strip() for value in whole]
        labels = words if all(words) and len(set(words)) == len(words) else labels
    distinct = {label: None for label in labels if label}
    if len(distinct) < len(labels):  # blank or padded text
        place = {label: i for i, label in enumerate(distinct)}
        codes = np.array([*(place.get(label, -1) for label in labels), -1])[codes]
    return codes, list(distinct)
