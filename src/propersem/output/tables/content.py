"""What every format writes: a frame as plain values, and those values as a paper prints them."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from propersem.output.wording import apa_number, check_digits, printable

SECTION = "Section"
"""A first column of this name becomes headings inside a printed table."""
SYMBOLS = {"p", "z", "SE", "SD", "df", "n", "N"}
"""Headings that APA style sets in italics."""

Value = str | int | float | None


class Table(NamedTuple):
    """A frame's headings and values, with its title and notes. All text is printable."""

    title: str
    header: list[str]
    rows: list[list[Value]]
    notes: list[str]
    digits: int

    @property
    def _start(self) -> int:
        return int(len(self.header) > 1 and self.header[0] == SECTION)

    @property
    def printed_header(self) -> list[str]:
        """Return the headings of a printed table."""
        return self.header[self._start :]

    @property
    def numeric(self) -> list[bool]:
        """Return whether each printed column holds no text, and so is set flush right."""
        columns = range(self._start, len(self.header))
        return [not any(row[i] and isinstance(row[i], str) for row in self.rows) for i in columns]

    def printed_rows(self) -> Iterator[str | list[str]]:
        """Yield each row's cells as text, and a section's name alone before its first row."""
        section = None
        for row in self.rows:
            if self._start and row[0] != section:
                section = row[0]
                yield self._text(section, SECTION)
            yield list(map(self._text, row[self._start :], self.printed_header))

    def decimals(self, heading: str) -> int:
        """Return how many decimals a column shows."""
        if _is_p_value(heading) or heading in ("R-hat", "rhat"):
            return 3
        return 0 if heading in ("ESS", "ess_bulk") else self.digits

    def _text(self, value: Value, heading: str) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, int):
            return str(value).replace("-", "\u2212")
        if _is_p_value(heading) and not 0.001 <= value <= 0.999:
            return "< .001" if value < 0.001 else "> .999"
        bounded = _is_p_value(heading) or heading == "Std."
        return apa_number(value, self.decimals(heading), bounded=bounded)


def _is_p_value(heading: str) -> bool:
    return heading == "p" or heading.startswith("pvalue")


def build_table(
    frame: pd.DataFrame | pd.Series, title: str, notes: Sequence[str], digits: int
) -> Table:
    """Take a frame's values, and its index too unless that only numbers the rows."""
    check_digits(digits)
    sentences = [*([notes] if isinstance(notes, str) else notes), *frame.attrs.get("notes", ())]
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("Value" if frame.name is None else frame.name)
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    header = [
        printable(" ".join(map(str, name)).strip() if isinstance(name, tuple) else name)
        for name in frame.columns
    ]
    rows = [list(map(_value, row)) for row in frame.itertuples(index=False, name=None)]
    return Table(printable(title), header, rows, list(map(printable, sentences)), digits)


def _value(cell: object) -> Value:
    if pd.isna(cell) is True:
        return None
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return int(cell)
    if isinstance(cell, Real) and math.isfinite(cell):
        return float(cell)
    return printable(cell)
