"""What a cell of a file holds: a number however it is spelt, a missing value, or text."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

Row = list[Any]

_ALWAYS_MISSING = frozenset({"", ".", "nan", "-nan", "n/a", "#n/a", "#null!", "<na>"})
# Among text these may be levels, as NA is for North America. "None" is in neither set: among
# numbers it may mean zero.
MISSING_AMONG_NUMBERS = _ALWAYS_MISSING | {
    "na",
    "n.a.",
    "null",
    "missing",
    "?",
    "-",
    "--",
    "–",
    "—",
}

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_UNTIDY = r"^ | $|  |[^ -~]|(?i:^(?:" + "|".join(map(re.escape, sorted(_ALWAYS_MISSING))) + ")$)"
_TO_PYTHON = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


class Decimal(NamedTuple):
    """A file's decimal mark, and whether it is known or only the custom of the format."""

    mark: str
    known: bool


def tidy(cell: Any) -> Any:
    """Return text without padding, with ordinary spaces and composed accents; else the cell."""
    if not isinstance(cell, str):
        return cell
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def is_missing(cell: Any) -> bool:
    """Tell whether a tidy cell would be missing in a column of numbers."""
    return isinstance(cell, str) and cell.casefold() in MISSING_AMONG_NUMBERS


def number(cell: Any, mark: str) -> float | None:
    """Return the number in a tidy cell under the decimal mark, or None if it holds none."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int | float) else None
    if not cell.isascii():
        cell = re.sub("[−–]", "-", cell)
        # Only full-width forms are folded: a superscript must not become a digit.
        cell = re.sub("[！-～]", lambda wide: unicodedata.normalize("NFKC", wide[0]), cell)
    return float(cell.translate(_TO_PYTHON[mark])) if _NUMBER[mark].fullmatch(cell) else None


def is_number(cell: Any) -> bool:
    """Tell whether a tidy cell is a number under either decimal mark."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def is_text(cell: Any) -> bool:
    """Tell whether a tidy cell is neither a number nor missing."""
    return isinstance(cell, str) and not is_missing(cell) and not is_number(cell)


def _marks_shown(cells: Iterable[Any]) -> list[str]:
    """Return the decimal mark of each cell that only one of the two marks can read."""
    marks = []
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or "." in cell):
            point, comma = number(cell, ".") is not None, number(cell, ",") is not None
            if point != comma:
                marks.append("." if point else ",")
    return marks


def find_decimal(cells: Iterable[Any], given: str | None, customary: str = ".") -> Decimal:
    """Return the decimal mark given, else the one that most cells show, else the customary one."""
    if given:
        return Decimal(given, known=True)
    marks = _marks_shown(cells)
    points, commas = marks.count("."), marks.count(",")
    if points == commas:
        return Decimal(customary, known=False)
    return Decimal("." if points > commas else ",", known=True)


def convert(column: pd.Series, decimal: Decimal) -> tuple[Any, int | None]:
    """Turn a column of cells into numbers, text, or numbers with the stray text left in place.

    Also return the position of the first cell that could be read two ways, such as 1,234 in a
    file that shows no decimal mark. Such cells stay text.
    """
    if _is_mostly_text(column):
        return _levels(column), None
    codes, distinct = pd.factorize(column)
    cells = [tidy(cell) for cell in distinct.tolist()]
    shown = set(_marks_shown(cells))
    if len(shown) == 1:
        decimal = Decimal(shown.pop(), known=True)
    numbers = [number(cell, decimal.mark) for cell in cells]
    unclear = [] if decimal.known else _grouped(cells, numbers, decimal.mark)

    values: Row = [
        np.nan if is_missing(cell) else cell if value is None else _plain(value)
        for cell, value in zip(cells, numbers, strict=True)
    ]
    for k in unclear:
        values[k] = cells[k]
    if (codes < 0).any():
        values.append(np.nan)  # For code -1, an empty cell.
    converted = pd.Series(values).to_numpy()[codes]
    return converted, int(np.argmax(codes == unclear[0])) if unclear else None


def _is_mostly_text(column: pd.Series) -> bool:
    """Judge from cells spread over the column, so that a long column costs no more."""
    present = column.dropna() if column.hasnans else column
    sample = [tidy(cell) for cell in present.iloc[:: len(present) // 200 + 1].tolist()]
    return sum(map(is_text, sample)) > sum(map(is_number, sample))


def _levels(column: pd.Series) -> pd.Series:
    """Tidy a column of text. Only the cells that need it leave compiled code."""
    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    few = column.iloc[:1000].nunique() < 500
    cells = pd.Series(column.unique() if few else column, dtype="string[pyarrow]")
    odd = cells[cells.str.contains(_UNTIDY, na=False)].unique().tolist()
    mended = {
        cell: None if tidy(cell).casefold() in _ALWAYS_MISSING else tidy(cell) for cell in odd
    }
    changed = {cell: level for cell, level in mended.items() if level != cell}
    if changed:
        column = column.mask(column.isin(changed), column.map(changed))
    return column.infer_objects()


def _plain(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _grouped(cells: Row, numbers: list[float | None], mark: str) -> list[int]:
    """Return the places of the numbers that use the other mark to group thousands."""
    other = "," if mark == "." else "."
    return [
        k
        for k, cell in enumerate(cells)
        if isinstance(cell, str) and other in cell and numbers[k] is not None
    ]
