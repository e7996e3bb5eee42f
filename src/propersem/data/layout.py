"""Where the table lies among a file's rows, and the clean frame that it gives."""

import re
from collections.abc import Sequence
from itertools import filterfalse, islice, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import DataError
from .cells import Decimal, Row, convert, is_missing, is_number, is_text, tidy

# The header, the separator and the decimal mark are judged from this many rows.
HEAD_ROWS = 100
_MOST_NOTES = 30
_SUMMARY = re.compile(r"(grand )?totals?|sum|means?|average|sd|std\.? ?dev\.?", re.IGNORECASE)


class Options(NamedTuple):
    """What the user said about a text file or a workbook; `read` describes each field."""

    names: Sequence[str] | None = None
    decimal: str | None = None
    matrix: bool | None = None


def filled(row: Row) -> int:
    """Count the cells of a tidy row that are not empty."""
    return len(row) - row.count("")


def find_header(head: list[Row], names: Sequence[str] | None) -> tuple[list[str], int]:
    """Return the column names and the index of the first row of data, given the tidy first rows.

    Titles and group headings above the names are passed over, as are units or question texts
    below them.
    """
    counts = [filled(row) for row in head]
    most = max(counts, default=0)
    if not most:
        raise DataError("the file is empty.")
    if names is not None:
        return list(names), 0
    wide = [i for i, count in enumerate(counts) if 2 * count > most]
    numeric = numeric_columns([head[i] for i in wide[1:]])

    def words_over_numbers(i: int) -> int:
        return sum(is_text(cell) for j, cell in enumerate(head[i]) if j in numeric)

    fullest = counts.index(most)
    candidates = [i for i in wide if i <= fullest + 1 and words_over_numbers(i)]
    header = max(candidates, key=lambda i: len(set(filter(is_text, head[i]))), default=wide[0])
    if not candidates and _looks_like_data(head[header]):
        value = next(filter(is_number, head[header]))
        raise DataError(
            f"line {header + 1} holds numbers, such as {value!r}, where the column names should "
            "be. Add a line of names above it, or give them with ps.read(path, names=[...]) or "
            "--names."
        )
    start = header + 1
    if start < len(head) and set(head[start]) - {""} == {"-"}:  # a row of units, with none to give
        start += 1
    while start < len(head) and words_over_numbers(start) > max(1, len(numeric) / 2):
        if any(is_number(cell) for cell in head[start]) or start > header + 2:
            break
        start += 1
    return [_as_name(cell) for cell in head[header]], start


def numeric_columns(rows: list[Row]) -> set[int]:
    """Return the columns in which tidy rows hold mostly numbers."""
    numeric = set()
    for j, column in enumerate(zip_longest(*rows, fillvalue="")):
        cells = list(islice(filterfalse(is_missing, column), 12))
        if cells and 2 * sum(map(is_number, cells)) >= len(cells):
            numeric.add(j)
    return numeric


def _looks_like_data(row: Row) -> bool:
    """Tell a row with numbers from a header such as "country, 2001, 2002"."""
    numbers = [_as_name(cell) for cell in row if is_number(cell)]
    years = all(re.fullmatch(r"(19|20)\d\d", name) for name in numbers)
    return not years or len(set(numbers)) < len(numbers)


def _as_name(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def finish(body: pd.DataFrame, names: list[str], decimal: Decimal) -> pd.DataFrame:
    """Return the clean frame for the cells under a header."""
    body = body.iloc[: _table_end(body)]
    if body.empty:
        raise DataError("there are column names but no rows of data.")
    kept, columns, unclear = [], [], {}
    for j, name in enumerate(names + [""] * (body.shape[1] - len(names))):
        column = body.iloc[:, j]
        if column.dtype.kind not in "biufM":
            values, row = convert(column, decimal)
            if row is not None:
                unclear[name] = _two_readings(name, row + 1, column.iloc[row])
            column = pd.Series(values, copy=False)
        if name or not (column.isna().all() or (j == 0 and _numbers_rows(column))):
            kept.append(name or f"column {j + 1}")
            columns.append(column)
    # Repeated names stay repeated, so that only a model that uses one is refused.
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(kept, axis=1)
    if unclear:
        frame.attrs["unclear"] = unclear
    return frame


def _two_readings(name: str, row: int, value: str) -> str:
    return (
        f"row {row}: {value!r} in column {name!r} may have a decimal mark or a thousands "
        "separator. Remove thousands separators from the file, or name its decimal mark with "
        "ps.read(path, decimal=...) or --decimal."
    )


def _numbers_rows(column: pd.Series) -> bool:
    """Tell whether an unnamed first column is the row numbers that R and pandas write."""
    return column.dtype.kind == "i" and column.is_unique


def _table_end(body: pd.DataFrame) -> int:
    """Return the number of rows that remain without the notes and empty rows under the table."""
    end = len(body)
    tail = body.iloc[-_MOST_NOTES:].astype(object)
    for cells in np.where(tail.isna(), "", tail)[::-1]:
        row = [cell for cell in cells if tidy(cell) != ""]
        if row:
            first = tidy(row[0])
            is_summary = is_text(first) and _SUMMARY.fullmatch(first.rstrip(":"))
            is_note = is_text(first) and len(row) == 1 < len(cells)
            # Text that recurs in its column is a level, on a row that has nothing else.
            column = body.iloc[:, cells.tolist().index(row[0])]
            if not (is_note or is_summary) or (column == row[0]).sum() > 1:
                break
            if not is_note:
                raise DataError(
                    f"row {end} starts with {first!r}, so it seems to sum up the rows "
                    "above it. Delete it, or rename it if it is an observation."
                )
        end -= 1
    return end
