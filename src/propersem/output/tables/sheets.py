"""Tables as Excel and CSV, where numbers stay numbers and text never becomes a formula."""

import csv
from pathlib import Path

from propersem.output.tables.content import SYMBOLS, Table, Value


def _grid(table: Table) -> list[list[Value]]:
    """Return every row. The title goes under the table, so that the header is the first row."""
    lines = [f"Table. {table.title}"] * bool(table.title) + [f"Note. {n}" for n in table.notes]
    below: list[list[Value]] = [[line] for line in lines]
    return [list(table.header), *table.rows, *([[]] if below else []), *below]


def write_csv(table: Table, path: Path) -> None:
    """Write UTF-8, with the byte-order mark that Excel needs to recognise it."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        for row in _grid(table):
            writer.writerow(map(_defused, row))


def _defused(value: Value) -> Value:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def write_excel(table: Table, path: Path) -> None:
    """Write one sheet, whose cells hold every digit and show the table's decimals."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Border, Font, Side
    from openpyxl.utils import get_column_letter

    book = Workbook()
    sheet = book.active
    formats = [f"{0:.{table.decimals(heading)}f}" for heading in table.header]
    for i, row in enumerate(_grid(table), 1):
        for j, value in enumerate(row):
            cell = sheet.cell(i, j + 1, value)
            if isinstance(value, str):
                cell.data_type = "s"  # openpyxl takes text that starts with = for a formula
            elif isinstance(value, float):
                cell.number_format = formats[j]
    for j, heading in enumerate(table.header):
        texts = [value for row in table.rows if isinstance(value := row[j], str)]
        cell = sheet.cell(1, j + 1)
        cell.font = Font(name=cell.font.name, bold=True, italic=heading in SYMBOLS)
        cell.border = Border(bottom=Side("thin"))
        cell.alignment = Alignment(horizontal="left" if texts else "right")
        width = max(9, len(heading), *map(len, texts))
        sheet.column_dimensions[get_column_letter(j + 1)].width = min(60, width + 2)
    sheet.freeze_panes = "A2"
    book.save(path)
