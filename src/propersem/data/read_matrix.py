"""Covariance and correlation matrices as papers print them."""

import re
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import DataError, listing
from .cells import Row, find_decimal, is_missing, is_number, number, tidy
from .layout import Options, filled

# A matrix file has fewer rows than this besides one for each variable.
_MOST_OTHER_ROWS = 30

_STATISTICS = {
    "mean": re.compile(r"m|means?", re.IGNORECASE),
    "sd": re.compile(r"s\.? ?d\.?s?|(std?|standard)[. ]*dev(iations?|\.)?|std", re.IGNORECASE),
    "n": re.compile(r"n|nobs|sample size", re.IGNORECASE),
    "other": re.compile(
        r"(cronbach.?s )?(alpha|α)|omega|ω|reliability|cr|ave|skew(ness)?|kurtosis|min|max|range",
        re.IGNORECASE,
    ),
}
_NUMBERING = re.compile(r"\(?(\d+)(?:[.)] ?| )(?=.)")
_STARS = re.compile(r"(?<=[\d ])[*∗†‡]+$|^[*∗†‡]+$")
_CAPTION = re.compile(
    r"(table|notes?|source)\b|\W*p ?[<≤]|.*\b(correlations?|covariances?|matrix)\b", re.IGNORECASE
)
_SAMPLE_SIZE = re.compile(r"\bN ?= ?(\d{1,3}(?:,\d{3})+|\d+)\b", re.IGNORECASE)


class _NotAMatrix(Exception):
    """Why the rows do not form a matrix."""


class _Line(NamedTuple):
    """A printed row: its name, if any, and the cells after the name by column."""

    line: int
    label: str
    numbered: bool
    cells: dict[int, Any]


def may_be_matrix(rows: list[Row]) -> bool:
    """Tell whether there are few enough rows for their width."""
    return len(rows) < max(map(len, rows), default=0) + _MOST_OTHER_ROWS


def printed_matrix(rows: list[Row], options: Options, aligned: bool) -> pd.DataFrame | None:
    """Return the covariance matrix that a file's first rows print, or None for raw data.

    `aligned` says that a cell's place in its row tells its column, which spaces do not.
    """
    if options.matrix is False:
        return None
    certain = bool(options.matrix)
    try:
        if not may_be_matrix(rows):
            raise _NotAMatrix("it has many more rows than columns")
        rows = [[_without_stars(tidy(cell)) for cell in row] for row in rows]
        header, lines = _header_and_lines(rows, aligned)
        lines, statistics = _take_rows(header, lines)
        header, lines, columns = _take_columns(header, lines, aligned)
        statistics |= columns
        certain = certain or _labelled_both_ways(header, lines)
        names = list(options.names or _names(header, lines, aligned))
        if not certain and len(names) < 3:
            return None
        mark = find_decimal(chain(*rows), options.decimal).mark
        frame = _covariances(_square(lines, names, mark), names, statistics, mark)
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


def _without_stars(cell: Any) -> Any:
    return _STARS.sub("", cell).strip() if isinstance(cell, str) else cell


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


def _line(index: int, row: Row, aligned: bool = True) -> _Line:
    """Split a row into its label, which may be numbered or span words, and the rest."""
    cells = {j: cell for j, cell in enumerate(row) if cell != ""}
    words = []
    for place, (j, cell) in enumerate(list(cells.items())):
        if _is_entry(cell) and (place or not _count(cell) or _is_entry([*row, ""][j + 1])):
            break
        words.append(str(_count(cells.pop(j)) or cell))
        if aligned and not _count(cell):
            break
    label = " ".join(words)
    numbering = _NUMBERING.match(label)
    return _Line(index + 1, label[numbering.end() if numbering else 0 :], bool(numbering), cells)


def _header_and_lines(rows: list[Row], aligned: bool) -> tuple[dict[int, Any], list[_Line]]:
    """Return the header's cells by column, and the table's rows without titles and notes."""
    lines = [_line(i, row, aligned) for i, row in enumerate(rows) if filled(row)]
    body = [
        k
        for k, line in enumerate(lines)
        if line.cells and all(map(_is_entry, line.cells.values()))
        if not _CAPTION.match(line.label)
    ]
    if body and _counts_up(rows[lines[body[0]].line - 1]):
        body.pop(0)
    variables = [k for k in body if lines[k].numbered or not _statistic(lines[k].label)]
    if not variables:
        raise _NotAMatrix("it has no rows of numbers")
    first, last = body[0], body[-1]
    while last + 1 < len(lines) and _is_faulty(lines[last + 1]):
        last += 1
    if first and _has_only_a_name(lines[first - 1], lines[first], rows):
        first -= 1
    if last + 1 < len(lines) and _has_only_a_name(lines[last + 1], lines[last], rows):
        last += 1
    above = rows[lines[first - 1].line - 1] if first else []
    header = {j: cell for j, cell in enumerate(above) if cell != ""}
    is_title = bool(first and not aligned and _CAPTION.match(lines[first - 1].label))
    if is_title or len(header) < max(2, len(variables) - 1):
        header = {}
    if aligned:  # Headings over the labels, such as "Variable", name no column of numbers.
        left = min(j for k in body for j in lines[k].cells)
        header = {j: cell for j, cell in header.items() if j >= left}
    return header, lines[first : last + 1]


def _counts_up(cells: Row) -> bool:
    """Tell whether the numbers among the cells are 1, 2 and so on, as column headings are."""
    counts = [_count(cell) for cell in cells if is_number(cell) or _count(cell)]
    return len(counts) > 1 and counts == list(range(1, len(counts) + 1))


def _is_faulty(line: _Line) -> bool:
    """Tell a row of the matrix that has text among its numbers from a note."""
    numbers = sum(map(is_number, line.cells.values()))
    return 2 * numbers > len(line.cells) and not _CAPTION.match(line.label)


def _has_only_a_name(line: _Line, neighbour: _Line, rows: list[Row]) -> bool:
    """Tell the empty row at the tip of a triangle with no diagonal from a title or a note."""
    if line.cells or len(neighbour.cells) != 1 or not neighbour.label:
        return False
    (cell,) = neighbour.cells.values()
    value = number(cell, ".") or number(cell, ",") or 0.0
    is_name = filled(rows[line.line - 1]) == 1 and not _CAPTION.match(line.label)
    is_adjacent = abs(line.line - neighbour.line) == 1
    return line.numbered or (is_name and is_adjacent and is_number(cell) and abs(value) < 1)


def _take_rows(header: dict[int, Any], lines: list[_Line]) -> tuple[list[_Line], dict[str, Row]]:
    """Part the variables' rows from the rows of means, SDs and the like."""
    plain = [line.line for line in lines if line.numbered or not _statistic(line.label)]
    unmatched = set(header.values())
    variables, statistics = [], {}
    for line in lines:
        kind = _statistic(line.label)
        # A mediator may well be called M: then it lies among the variables, or heads a column.
        if kind is None or plain[0] <= line.line <= plain[-1] or line.label in unmatched:
            variables.append(line)
            unmatched.discard(line.label)
        else:
            statistics[kind] = [cell for cell in line.cells.values() if not is_missing(cell)]
    return variables, statistics


def _take_columns(
    header: dict[int, Any], lines: list[_Line], aligned: bool
) -> tuple[dict[int, Any], list[_Line], dict[str, Row]]:
    """Take the columns of means, SDs and the like out of the header and the rows."""
    labels = [] if _counts_up(list(header.values())) else [line.label for line in lines]
    kinds = {j: kind for j, c in header.items() if (kind := _statistic(c)) and c not in labels}
    if not lines[0].label and len(header) <= len(lines):
        kinds = {}
    header = {j: cell for j, cell in header.items() if j not in kinds}
    edge = max(header, default=0)
    statistics: dict[str, Row] = {kind: [] for kind in kinds.values()}
    rest = []
    for line in lines:
        cells = dict(line.cells)
        # Without alignment, such columns are peeled off each end of the row, outermost first.
        for j in sorted(kinds, key=lambda j: j if j < edge else -j):
            outermost = min(cells, default=j) if j < edge else max(cells, default=j)
            statistics[kinds[j]].append(cells.pop(j if aligned else outermost, ""))
        rest.append(line._replace(cells=cells))
    return header, rest, statistics


def _headings(header: dict[int, Any]) -> list[str]:
    return [name for cell in header.values() if (name := _line(0, [cell]).label)]


def _labelled_both_ways(header: dict[int, Any], lines: list[_Line]) -> bool:
    """Tell whether the same names or numbers run along the top and down the side."""
    if all(line.numbered for line in lines) and _counts_up(list(header.values())):
        return len(lines) - 1 <= sum(map(is_number, header.values())) <= len(lines)
    labels = {line.label for line in lines}
    return len(labels) == len(lines) > 1 and labels <= set(_headings(header))


def _names(header: dict[int, Any], lines: list[_Line], aligned: bool) -> list[str]:
    """Return the variables' names. A triangle may leave out its one empty row."""
    headings, labels = _headings(header), [line.label for line in lines]
    if not all(labels):
        return [] if any(labels) else headings
    shared = [name for name in headings if name in labels]
    if len(set(shared)) == len(labels) and shared != labels:
        raise _NotAMatrix("its rows and its columns are in different orders")
    if not shared:
        return labels
    # Without alignment, a heading before a full set of names is over the labels.
    is_corner = not aligned and (shared == labels or headings[1:2] != labels[:1])
    before = [] if is_corner or headings[0] in labels else headings[:1]
    after = [] if headings[-1] in labels else headings[-1:]
    return before + labels + after if len(shared) >= len(labels) - 1 else labels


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


def _square(lines: list[_Line], names: list[str], mark: str) -> np.ndarray:
    """Lay the rows out as the full matrix or triangle that their lengths show."""
    p = len(names)
    if p < 2:
        raise _NotAMatrix("it needs the variables' names, in a header or in the first column")
    if len(set(names)) < p:
        raise _NotAMatrix(f"a name is repeated among {listing(names)}")
    rows = [_values(line, mark) for line in lines]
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
