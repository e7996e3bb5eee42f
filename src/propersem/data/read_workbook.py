"""Excel and OpenDocument workbooks."""

from itertools import chain
from pathlib import Path

import pandas as pd

from ..errors import DataError, listing, suggestion
from .cells import Row, find_decimal, is_number, tidy
from .layout import HEAD_ROWS, Options, filled, find_header, finish
from .read_matrix import printed_matrix


def read_workbook(path: Path, options: Options, sheet: str | int | None) -> pd.DataFrame:
    """Read the chosen sheet, or the only one that holds a table of numbers."""
    rows = _sheet_rows(path, sheet)
    width = len(rows[0]) if rows else 0
    matrix = printed_matrix(rows, options, aligned=True)
    if matrix is not None:
        return matrix
    head = [[tidy(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    names, start = find_header(head, options.names)
    if len(names) != width:
        raise DataError(f"the sheet has {width} columns, but names= lists {len(names)}.")
    decimal = find_decimal(chain(*head[start:]), options.decimal)
    body = pd.DataFrame(rows[start:], columns=range(width), dtype=object)
    return finish(body.mask(body == "").apply(_narrowed), names, decimal)


def _narrowed(column: pd.Series) -> pd.Series:
    """Give a column its type. A workbook stores whole numbers as floats."""
    column = column.infer_objects()
    if column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.astype("int64")
    return column


def _sheet_rows(path: Path, sheet: str | int | None) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            if sheet is None:
                names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
            else:
                names = [_sheet_name(sheet, [each.name for each in sheets])]
            chosen = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            grids = {each.name: each.to_python(skip_empty_area=False) for each in chosen}
    except CalamineError as error:
        raise DataError(
            f"this is not a workbook that can be opened ({error}). Save it again, without a "
            "password, or give it the suffix of its real format."
        ) from error
    tables = [name for name, rows in grids.items() if _holds_numbers(rows)]
    tables = tables or [name for name, rows in grids.items() if rows]
    if len(tables) > 1:
        raise DataError(
            f"several sheets hold data: {listing(map(repr, tables))}. Choose one with "
            f"ps.read(path, sheet={tables[0]!r}) or --sheet."
        )
    return grids[tables[0]] if tables else []


def _sheet_name(sheet: str | int, names: list[str]) -> str:
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if sheet not in names:
        raise DataError(
            f"there is no sheet {sheet!r}; the sheets are {listing(map(repr, names))}."
            + suggestion(str(sheet), names)
        )
    return str(sheet)


def _holds_numbers(rows: list[Row]) -> bool:
    """Tell a table from a sheet of notes: several rows have a number beside another cell."""
    head = ([tidy(cell) for cell in row] for row in rows[:HEAD_ROWS])
    return sum(filled(row) > 1 and any(map(is_number, row)) for row in head) > 1
