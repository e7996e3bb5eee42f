"""Text files: their encoding, their separator and their rows."""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .cells import MISSING_AMONG_NUMBERS, Row, find_decimal, is_number, is_text, tidy
from .layout import HEAD_ROWS, Options, filled, find_header, finish, numeric_columns
from .read_matrix import may_be_matrix, printed_matrix

# A table of numbers has too few letters to tell one legacy code page from another.
_DETECTION: dict[str, Any] = {
    "include_encodings": ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"],
    "max_bytes": 5_000_000,
}
_SPACES = " "
_BLANKS = ["NaN", *MISSING_AMONG_NUMBERS, *map(str.upper, MISSING_AMONG_NUMBERS)]
_BLOCK = 2**18
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WORD = re.compile(r'"((?:[^"]|"")*)"|(\S+)')


def as_utf8(raw: bytes, encoding: str | None = None) -> bytes:
    """Return as UTF-8 a file in the encoding given, or else in Unicode or Western Windows."""
    import chardet

    encoding = encoding or chardet.detect(raw, **_DETECTION)["encoding"]
    if encoding is None:
        raise DataError(
            "this is not a text file. Save it as UTF-8 text, or give it the suffix of its real "
            "format."
        )
    try:
        text = raw if encoding == "utf-8" else raw.decode(encoding).encode()
    except LookupError:
        raise DataError(f"there is no encoding {encoding!r}. Try one like 'cp932'.") from None
    return text.removeprefix(codecs.BOM_UTF8)


def read_text(path: Path, options: Options, encoding: str | None) -> pd.DataFrame:
    """Read a file whose cells are parted by commas, semicolons, tabs, bars or spaces."""
    raw = path.read_bytes()
    text, separator = _find_separator(as_utf8(raw, encoding))
    as_stored = path.is_file() and raw.endswith(text)
    del raw
    records = _records(text, separator)
    first = list(islice(records, HEAD_ROWS))
    # A matrix has about as many rows as columns, and a triangle widens on the way down.
    while may_be_matrix([row for *_, row in first]) and (more := list(islice(records, len(first)))):
        first += more
    matrix = printed_matrix([row for *_, row in first], options, aligned=separator != _SPACES)
    if matrix is not None:
        return matrix

    head = [[tidy(cell) for cell in row] for *_, row in first[:HEAD_ROWS]]
    names, start = find_header(head, options.names)
    decimal = find_decimal(chain(*head[start:]), options.decimal, "," if separator == ";" else ".")
    offset = first[start][1] if start < len(first) else len(text)
    quotes_text = text.count(b'"', 0, offset) >= 2 * len(names)
    if options.names is None and (separator != "," or quotes_text):
        names = [""] * _has_row_names(names, head[start:]) + names
    numeric = numeric_columns(head[start:])
    kinds = [j in numeric for j in range(len(names))]
    # pandas reads a file on all cores, but skips the rows above the data by counting lines.
    stored = path if as_stored and text.count(b"\n", 0, offset) == start else None
    body = _parse_regular(text, offset, stored, separator, kinds, decimal.mark)
    if body is None:
        body = _parse_irregular(chain(first[start:], records), names)
    # R quotes all text, so its bare NA is a missing value among text too.
    for j in _text_columns(body) if quotes_text else []:
        if (is_na := body[j] == "NA").any() and b'"NA"' not in text:
            body[j] = body[j].mask(is_na)
    return finish(body, names, decimal)


def _find_separator(text: bytes) -> tuple[bytes, str]:
    """Return the text, with any "sep=;" line emptied, and its separator."""
    if stated := re.match(rb'"?sep=([\t -~])"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        return text[stated.end() :], stated[1].decode()
    lines = list(islice((m[0].decode()[:5000] for m in _LINE.finditer(text) if m[0].strip()), 40))

    def evidence(separator: str) -> tuple[int, int]:
        # The right separator leaves the most digits in cells that are numbers.
        rows = [_split(line, separator) for line in lines]
        cells = [cell.strip(" *") for row in rows for cell in row[:50]]
        numbers = [cell for cell in cells if is_number(tidy(cell))]
        if separator == _SPACES and 3 * len(numbers) < len(cells):
            return -1, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return sum(map(len, numbers)), max(widths.values(), default=0)

    common = [mark for mark in "\t;|," if 3 * sum(mark in line for line in lines) > len(lines)]
    spaced = 2 * sum(len(line.split()) > 1 for line in lines) > len(lines)
    return text, max(common + [_SPACES] * spaced, key=evidence, default=",")


def _split(line: str, separator: str) -> Row:
    if separator == _SPACES:
        return [word or quoted.replace('""', '"') for quoted, word in _WORD.findall(line)]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _records(text: bytes, separator: str) -> Iterator[tuple[int, int, Row]]:
    """Yield the line number, the offset and the cells of each row; quotes may span lines."""
    count = end = 0

    def lines() -> Iterator[str]:
        nonlocal count, end
        for match in _LINE.finditer(text):
            count, end = count + 1, match.end()
            yield match[0].decode()
        end += 1  # A row that is still being read here has a quote that was never closed.

    rows: Iterator[Row]
    if separator == _SPACES:
        rows = (_split(line, separator) for line in lines())
    else:
        rows = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line, offset = 1, 0
    try:
        for row in rows:
            if end > len(text):
                raise csv.Error
            yield line, offset, row
            line, offset = count + 1, end
    except csv.Error:
        raise DataError(
            f"line {line} opens a quote that is not closed. Close or remove it."
        ) from None


def _has_row_names(names: list[str], rows: list[Row]) -> bool:
    """Tell whether each row starts with a name that the header lacks, as R's write.table does."""
    rows = [row for row in rows if row]
    return (
        all(len(row) == len(names) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _text_columns(body: pd.DataFrame) -> list[int]:
    return [j for j, dtype in enumerate(body.dtypes) if dtype.kind == "O"]


def _count(text: bytes, offset: int, separator: str) -> int:
    """Count the separators from an offset, several times faster than bytes.count."""
    codes = np.frombuffer(text, np.uint8)
    blocks = (codes[start : start + _BLOCK] for start in range(offset, len(codes), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(separator))) for block in blocks)


def _parse_regular(
    text: bytes, offset: int, stored: Path | None, separator: str, numeric: list[bool], mark: str
) -> pd.DataFrame | None:
    """Parse at full speed, or return None unless every row has a cell for each of `numeric`.

    `stored` may name a file that holds the same lines.
    """
    if separator == _SPACES:
        return None
    tail = io.BytesIO(text)
    tail.seek(offset)
    # Skipping spaces costs pandas a fifth more. Only quotes need it: cells are tidied later.
    padded = text.find(b'"', offset) >= 0 or f"{separator} ".encode() in text[:_BLOCK]
    try:
        # Columns of mixed type are sorted out later, cell by cell.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = pd.read_csv(
                stored.absolute() if stored else tail,
                skiprows=text.count(b"\n", 0, offset) if stored else 0,
                compression=None,
                sep=separator,
                header=None,
                decimal=mark,
                skipinitialspace=padded,
                keep_default_na=False,
                na_values={j: _BLANKS if numbers else [""] for j, numbers in enumerate(numeric)},
            )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    # pandas pads short rows in silence, so account for every separator.
    surplus = _count(text, offset, separator) - len(body) * (len(numeric) - 1)
    if surplus or body.iloc[:, -1].hasnans:
        for j in _text_columns(body):
            cells = body[j].astype("string[pyarrow]")
            holders = cells[cells.str.contains(separator, regex=False, na=False)]
            surplus -= holders.str.count(re.escape(separator)).sum()
    return body if body.shape[1] == len(numeric) and not surplus else None


def _parse_irregular(records: Iterable[tuple[int, int, Row]], names: list[str]) -> pd.DataFrame:
    """Parse row by row. Only blank lines, trailing separators and final notes may be ragged."""
    width = len(names)
    rows: list[Row] = []
    ragged = None
    for line, _, row in records:
        if len(row) != width:
            row = [tidy(cell) for cell in row]
            if not filled(row):
                continue
            if any(names[len(row) :]) or filled(row[width:]):
                ragged = ragged or _ragged(line, row, width)
                if is_text(row[0]) and not any(map(is_number, row)):
                    continue
        if ragged and filled(row):
            raise ragged
        rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
    return pd.DataFrame(rows, columns=range(width), dtype=object)


def _ragged(line: int, row: Row, width: int) -> DataError:
    mend = (
        "Give every column a cell, even if it is empty or NA."
        if len(row) < width
        else "Name every column, and put quotes around any value that holds the separator."
    )
    return DataError(
        f"line {line} has {len(row)} cells, the last being {row[-1]!r}, but there are {width} "
        f"column names. {mend}"
    )
