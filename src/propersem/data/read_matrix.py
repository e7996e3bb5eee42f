"""Covariance and correlation matrices as papers print them."""

import re
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import DataError, listing
from .cells import Row, find_decimal, is_missing, is_number, is_text, number
from .layout import Options, filled

# A matrix file has fewer rows than this besides one for each variable.
MOST_OTHER_ROWS = 30

_STATISTICS = {
    "mean": re.compile(r"m|means?", re.IGNORECASE),
    "sd": re.compile(r"s\.? ?d\.?s?|(std?|standard)[. ]*dev(iations?|\.)?|std", re.IGNORECASE),
    "n": re.compile(r"n|nobs|sample size", re.IGNORECASE),
    "other": re.compile(
        r"(cronbach.?s )?(alpha|α)|omega|ω|reliability|cr|ave|skew(ness)?|kurtosis|min|max|range",
        re.IGNORECASE,
    ),
}
_NUMBERING = re.compile(r"\(?(\d+)(?:[.)]|(?= )|$) ?")
_STARS = re.compile(r"(?<=[\d ])[*∗†‡]+$|^[*∗†‡]+$")
_SAMPLE_SIZE = re.compile(r"\bN ?= ?(\d{1,3}(?:,\d{3})+|\d+)\b", re.IGNORECASE)


class _NotAMatrix(Exception):
    """Why the rows do not form a matrix."""


class _Line(NamedTuple):
    """A printed row: its name, if any, and the cells after the name with their columns."""

    line: int
    label: str
    cells: dict[int, Any]


def printed_matrix(rows: list[Row], options: Options, aligned: bool) -> pd.DataFrame | None:
    """Return the covariance matrix that tidy rows print, or None if they are raw data.

    `aligned` says that a cell's place in its row tells its column, which spaces do not.
    """
    if options.matrix is False:
        return None
    certain = bool(options.matrix)
    try:
        if len(rows) >= max(map(len, rows), default=0) + MOST_OTHER_ROWS:
            raise _NotAMatrix("it has many more rows than columns")
        rows = [[_STARS.sub("", c).strip() if isinstance(c, str) else c for c in r] for r in rows]
        header, lines = _header_and_lines(rows, aligned)
        names, lines, statistics = _variables(header, lines, aligned)
        certain = certain or _names_both_sides(header, lines)
        mark = options.decimal or find_decimal(chain(*rows), ".").mark
        names = list(options.names or names)
        matrix = _square([_values(line, mark) for line in lines], lines, names)
        if not certain and len(names) < 3:
            return None
        frame = _covariances(matrix, names, statistics, mark)
    except _NotAMatrix as reason:
        if certain:
            raise DataError(
                f"this cannot be read as a covariance or correlation matrix: {reason}. Correct "
                "it, or use ps.read(path, matrix=False) if the rows are observations."
            ) from None
        return None
    sizes = set(_SAMPLE_SIZE.findall("\n".join(" ".join(map(str, row)) for row in rows)))
    if len(sizes) == 1 and "n" not in statistics:
        frame.attrs["nobs"] = int(sizes.pop().replace(",", ""))
    return frame


def _is_entry(cell: Any) -> bool:
    """Tell whether a cell is a number, a dash or a bracketed reliability."""
    return is_number(cell.strip("()[]") if isinstance(cell, str) else cell) or is_missing(cell)


def _statistic(cell: Any) -> str | None:
    name = str(cell).strip(":=_ ")
    return next((key for key, pattern in _STATISTICS.items() if pattern.fullmatch(name)), None)


def _count(cell: Any) -> int | None:
    """Return 2 for the column heading "2", "2." or "(2)"."""
    match = re.fullmatch(r"\(?(\d+)(?:\.0?|\))?", str(cell))
    return int(match[1]) if match else None


def _line(index: int, row: Row) -> _Line:
    """Split a row into its label, which may be numbered and span cells, and the rest."""
    words = [j for j, cell in enumerate(row) if is_text(cell) and not _is_entry(cell)]
    end = words[0] + 1 if words and filled(row[: words[0]]) <= 1 else 0
    while end in words and end:
        end += 1
    label = " ".join(str(_count(cell) or cell) for cell in row[:end] if cell != "")
    if (numbering := _NUMBERING.match(label)) and numbering.end() < len(label):
        label = label[numbering.end() :]
    return _Line(index + 1, label, {j: c for j, c in enumerate(row) if j >= end and c != ""})


def _header_and_lines(rows: list[Row], aligned: bool) -> tuple[dict[int, Any], list[_Line]]:
    """Return the header's cells by column, and the rows of the table without titles and notes."""
    lines = [_line(i, row) for i, row in enumerate(rows) if filled(row)]
    body = [
        k
        for k, line in enumerate(lines)
        if line.cells
        and all(map(_is_entry, line.cells.values()))
        and not re.match(r"(table|note)s?\b", line.label, re.IGNORECASE)
    ]
    if body and _numbers_columns(rows[lines[body[0]].line - 1]):
        body.pop(0)
    if not body:
        raise _NotAMatrix("it has no rows of numbers")
    first, last = body[0], body[-1]
    above = lines[:first]
    # A triangle without its diagonal starts or ends with a row that has only a name.
    sizes = [len(lines[k].cells) for k in body if not _statistic(lines[k].label)]
    if lines[first].label and sizes and sizes[0] == 1 and above and not above[-1].cells:
        is_header = filled(rows[above[-1].line - 1]) > len(sizes)
        if not is_header and _same_style(rows, above[-1], lines[first], aligned):
            first -= 1
    below = lines[last + 1 : last + 2]
    if below and not below[0].cells and _same_style(rows, below[0], lines[last], aligned):
        last += bool(sizes) and sizes[-1] == 1 < sizes[0]
    header = rows[lines[first - 1].line - 1] if first else []
    if filled(header) < max(2, len(sizes) - 1):
        header = []
    return {j: cell for j, cell in enumerate(header) if cell != ""}, lines[first : last + 1]


def _numbers_columns(row: Row) -> bool:
    """Tell whether a row is a header such as "Variable, M, SD, 1, 2, 3"."""
    counts = [_count(cell) for cell in row if is_number(cell) or _count(cell)]
    return len(counts) > 1 and counts == list(range(1, len(counts) + 1))


def _same_style(rows: list[Row], bare: _Line, neighbour: _Line, aligned: bool) -> bool:
    """Tell a variable's name with no numbers from a title or a note."""
    row = rows[bare.line - 1]
    return (
        abs(bare.line - neighbour.line) == 1
        and bool(neighbour.label)
        and not re.match(r"(table|note|correlation|covariance)s?\b", bare.label, re.IGNORECASE)
        and (filled(row) <= 2 or not aligned)
    )


def _variables(
    header: dict[int, Any], lines: list[_Line], aligned: bool
) -> tuple[list[str], list[_Line], dict[str, Row]]:
    """Return the names, the variables' rows, and the cells of means, SDs and counts by kind."""
    # A variable may well be called M or N: then it heads both a row and a column.
    headings = [str(cell) for cell in header.values()]
    shared = {line.label for line in lines} & set(headings)
    statistics: dict[str, Row] = {}
    variables = []
    for line in lines:
        numbered = any(map(_count, headings)) and len(line.cells) < len(lines) / 2
        kind = _statistic(line.label)
        if kind and kind != "n" and numbered or line.label in shared:
            kind = None
        shared -= {line.label} if line.label in [seen.label for seen in variables] else set()
        if kind:
            statistics[kind] = [cell for cell in line.cells.values() if not is_missing(cell)]
        else:
            variables.append(line)
    labels = [line.label for line in variables]
    extras = {j: kind for j, c in header.items() if (kind := _statistic(c)) and c not in labels}
    if not any(labels) and len(header) <= len(variables):
        extras = {}
    columns = {j: cell for j, cell in header.items() if j not in extras}
    if extras:
        variables, more = _take_columns(variables, extras, max(columns, default=0), aligned)
        statistics |= more
    return _names(list(columns.values()), labels), variables, statistics


def _take_columns(
    lines: list[_Line], extras: dict[int, str], last_variable: int, aligned: bool
) -> tuple[list[_Line], dict[str, Row]]:
    """Take the columns of means, SDs and the like out of the rows."""
    statistics: dict[str, Row] = {kind: [] for kind in extras.values()}
    rest = []
    for line in lines:
        cells = dict(line.cells)
        for j in sorted(extras, key=lambda j: j if j < last_variable else -j):
            nearest = (min if j < last_variable else max)(cells, default=j)
            statistics[extras[j]].append(cells.pop(j if aligned else nearest, ""))
        rest.append(line._replace(cells=cells))
    return rest, statistics


def _heading(cell: Any) -> str:
    return _line(0, [cell]).label


def _names(headings: Row, labels: list[str]) -> list[str]:
    """Return the variables' names. A triangle may lack its one empty row or column."""
    headings = [name for name in map(_heading, headings) if name]
    if not all(labels):
        return [] if any(labels) else headings
    if (
        len(labels) > 1
        and headings[-len(labels) + 1 :] == labels[:-1]
        and len(headings) >= len(labels)
    ):
        return [headings[-len(labels)], *labels]
    if len(headings) > len(labels) and headings[-len(labels) :] == labels[1:] + headings[-1:]:
        return labels + headings[-1:] * (headings[-1] != labels[-1])
    if len(labels) > 1 and headings[-len(labels) : -1] == labels[1:]:
        return labels + headings[-1:]
    if (
        len(labels) > 1
        and sorted(headings[-len(labels) :]) == sorted(labels) != []
        and headings[-len(labels) :] != labels
    ):
        raise DataError(
            "the matrix lists its rows and its columns in different orders. Use one order for both."
        )
    return labels


def _names_both_sides(header: dict[int, Any], lines: list[_Line]) -> bool:
    """Tell whether the same names run along the top and down the side, as only a matrix's do."""
    labels = {line.label for line in lines}
    return len(labels) == len(lines) > 1 and labels <= set(map(_heading, header.values()))


def _values(line: _Line, mark: str) -> list[float]:
    """Return a row's numbers, without the dashes and bracketed reliabilities."""
    values = []
    for cell in line.cells.values():
        value = number(cell, mark)
        if value is not None:
            values.append(value)
        elif is_number(cell) or not _is_entry(cell):
            raise _NotAMatrix(f"line {line.line} has {cell!r} where a number should be")
    return values


def _square(rows: list[list[float]], lines: list[_Line], names: list[str]) -> np.ndarray:
    """Lay the rows out as the full matrix or triangle that their lengths show."""
    p = len(names)
    if p < 2:
        raise _NotAMatrix("it needs the variables' names, in a header or in the first column")
    if len(set(names)) < p:
        raise _NotAMatrix(f"a name is repeated among {listing(names)}")
    everything = np.ones((p, p), dtype=bool)
    lower, below = np.tril(everything), np.tril(everything, -1)
    lengths = [len(row) for row in rows if row]
    shapes = [everything, lower, lower.T, below, below.T, below | below.T]
    counts = [[int(k) for k in shape.sum(axis=1) if k] for shape in shapes]
    if lengths not in counts or len(rows) > p:
        raise _NotAMatrix(
            f"from line {lines[0].line} its rows hold {listing(lengths)} numbers, which is neither "
            f"a full matrix nor a triangle for {p} variables"
        )
    shape = shapes[counts.index(lengths)]
    matrix = np.eye(p)
    matrix[shape] = list(chain(*rows))
    matrix = np.where(shape, matrix, matrix.T)
    i, j = np.unravel_index(np.argmax(np.abs(matrix - matrix.T)), matrix.shape)
    if not np.isclose(matrix[i, j], matrix[j, i], rtol=1e-6, atol=0):
        raise _NotAMatrix(
            f"{names[i]} with {names[j]} is {matrix[i, j]:g} above the diagonal and "
            f"{matrix[j, i]:g} below it"
        )
    return (matrix + matrix.T) / 2


def _covariances(
    matrix: np.ndarray, names: list[str], statistics: dict[str, Row], mark: str
) -> pd.DataFrame:
    """Scale correlations by the SDs, and attach the means and the sample size."""

    def column(kind: str) -> np.ndarray:
        values = [number(cell, mark) for cell in statistics[kind]]
        if len(values) != len(names) or None in values:
            raise DataError(
                f"the matrix has {len(names)} variables, and needs one {kind.replace('sd', 'SD')} "
                f"for each, but gives {listing(map(repr, statistics[kind]))}."
            )
        return np.array(values)

    variances = matrix.diagonal().copy()
    if (variances <= 0).any():
        raise _NotAMatrix(f"the variance of {names[np.argmin(variances)]} is not positive")
    if "sd" in statistics:
        sd = column("sd")
        if (sd <= 0).any():
            raise DataError(f"the SD of {names[np.argmin(sd)]} is not positive. Correct it.")
        if (variances == 1).all() or not np.allclose(np.sqrt(variances), sd, rtol=0.01, atol=0.01):
            if (variances > 1).any():
                raise _NotAMatrix("its diagonal is neither 1 nor the squares of the SDs")
            # What is not 1 on the diagonal of a correlation matrix is a reliability.
            np.fill_diagonal(matrix, 1.0)
            matrix = matrix * np.outer(sd, sd)
    excess = np.abs(matrix) / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    if excess.max() > 1 + 1e-9:
        i, j = np.unravel_index(np.argmax(excess), excess.shape)
        raise _NotAMatrix(f"the correlation of {names[i]} with {names[j]} is beyond 1")
    frame = pd.DataFrame(matrix, index=names, columns=names)
    frame.attrs["matrix"] = True
    if "mean" in statistics:
        frame.attrs["mean"] = dict(zip(names, column("mean").tolist(), strict=True))
    # Counts that differ by variable give no one sample size, so the user must choose it.
    sizes = {re.sub(r"\.0$|\D", "", str(cell)) for cell in statistics.get("n", [])} - {""}
    if len(sizes) == 1:
        frame.attrs["nobs"] = int(sizes.pop())
    return frame
