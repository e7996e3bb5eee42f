"""Text files: their encoding, their separator and their rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from ..errors import DataError
from .cells import Decimal, Row, find_decimal, is_number, is_text, tidy
from .layout import HEAD_ROWS, Options, filled, find_header, finish
from .read_matrix import MOST_OTHER_ROWS, printed_matrix

_SPACES = " "
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WORD = re.compile(r'"((?:[^"]|"")*)"|(\S+)')


def decode(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, by its byte-order mark, else as UTF-8, else as Western Windows text."""
    # Statistical detectors misread short UTF-8 files of numbers; this one tries in a fixed order.
    from bs4 import UnicodeDammit

    raw = path.read_bytes()
    if not raw:
        return ""
    try:
        if encoding:
            return raw.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise DataError(f"this cannot be read with encoding={encoding!r} ({error}).") from error
    text = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text[:20]:
        raise DataError(
            "this is not a text file. Save it as UTF-8 text, or give it the suffix of its real "
            "format."
        )
    return text


def read_text(path: Path, options: Options, encoding: str | None) -> pd.DataFrame:
    """Read a file whose cells are parted by commas, semicolons, tabs, bars or spaces."""
    text, separator = _find_separator(decode(path, encoding))
    records = _records(text, separator)
    first = list(islice(records, HEAD_ROWS))
    # A matrix has about as many rows as columns, and a triangle widens on the way down.
    while len(first) < max((len(row) for _, _, row in first), default=0) + MOST_OTHER_ROWS:
        if (record := next(records, None)) is None:
            break
        first.append(record)
    head = [[tidy(cell) for cell in row] for _, _, row in first]
    matrix = printed_matrix(head, options, aligned=separator != _SPACES)
    if matrix is not None:
        return matrix

    head = head[:HEAD_ROWS]
    names, start = find_header(head, options.names)
    decimal = find_decimal(chain(*head[start:]), "," if separator == ";" else ".")
    if options.decimal:
        decimal = Decimal(options.decimal, known=True)
    offset = first[start][1] if start < len(first) else len(text)
    quoted = text.startswith('"', offset)
    if options.names is None and (separator != "," or quoted) and _row_names(names, head[start:]):
        names = ["", *names]
    body = _parse_regular(text[offset:], separator, len(names), decimal.mark)
    if body is None:
        body = _parse_irregular(chain(first[start:], records), len(names))
    if text.startswith('"') and '"NA"' not in text:
        # R quotes all text, so its bare NA is a missing value among text too.
        body = body.apply(lambda column: column.mask(column == "NA"))
    return finish(body, names, start, decimal)


def _find_separator(text: str) -> tuple[str, str]:
    """Return the text, with any "sep=;" line emptied, and its separator."""
    if stated := re.match(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        return text[stated.end() :], stated[1]
    lines = list(islice((m[0] for m in _LINE.finditer(text) if m[0].strip()), 40))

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


def _records(text: str, separator: str) -> Iterator[tuple[int, int, Row]]:
    """Yield the line number, the offset and the cells of each row; quotes may span lines."""
    count = end = 0

    def lines() -> Iterator[str]:
        nonlocal count, end
        for match in _LINE.finditer(text):
            count, end = count + 1, match.end()
            yield match[0]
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


def _row_names(names: list[str], rows: list[Row]) -> bool:
    """Tell whether each row starts with a name that the header lacks, as R's write.table does."""
    rows = [row for row in rows if row]
    return (
        all(len(row) == len(names) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _parse_regular(text: str, separator: str, width: int, mark: str) -> pd.DataFrame | None:
    """Parse at full speed, or return None unless every row has `width` cells."""
    import pyarrow
    from pyarrow import csv as arrow_csv

    has_quotes = '"' in text
    if separator == _SPACES or (has_quotes and (text.count('"') % 2 or f'{separator} "' in text)):
        return None
    try:
        table = arrow_csv.read_csv(
            io.BytesIO(text.encode()),
            arrow_csv.ReadOptions(column_names=[str(j) for j in range(width)], use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
            arrow_csv.ConvertOptions(
                null_values=["", "NA", ".", "N/A", "n/a", "#N/A", "NULL"], decimal_point=mark
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    return table.to_pandas(use_threads=False, split_blocks=False)


def _parse_irregular(records: Iterable[tuple[int, int, Row]], width: int) -> pd.DataFrame:
    """Parse row by row. Only blank lines, trailing separators and final notes may be ragged."""
    rows: list[Row] = []
    ragged = None
    for line, _, row in records:
        if len(row) != width:
            row = [tidy(cell) for cell in row]
            if not filled(row):
                continue
            if len(row) < width or filled(row[width:]):
                ragged = ragged or _ragged(line, row, width)
                if is_text(row[0]) and not any(map(is_number, row)):
                    continue
        if ragged and filled(row):
            raise ragged
        rows.append(row[:width])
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
