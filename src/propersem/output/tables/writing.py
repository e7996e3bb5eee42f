"""Writing any frame as a table, in the format that is asked for."""

from collections.abc import Sequence

import pandas as pd

from propersem.errors import SemError, listing
from propersem.output.files import TABLE_FORMATS, FilePath, file_format, whole_file
from propersem.output.tables.content import build_table
from propersem.output.tables.markup import to_latex, to_markdown
from propersem.output.tables.sheets import write_csv, write_excel

_TEXT_FORMATS = {"latex": to_latex, "tex": to_latex, "markdown": to_markdown, "md": to_markdown}


def table_text(
    frame: pd.DataFrame | pd.Series,
    format: str,
    *,
    title: str = "",
    notes: Sequence[str] = (),
    digits: int = 2,
) -> str:
    """Return a table as "latex" or "markdown", with the sentences in `notes` under it."""
    if format not in _TEXT_FORMATS:
        raise SemError(f"There is no text format {format!r}. Choose from {listing(_TEXT_FORMATS)}.")
    return _TEXT_FORMATS[format](build_table(frame, title, notes, digits))


def write_table(
    frame: pd.DataFrame | pd.Series,
    path: FilePath,
    *,
    title: str = "",
    notes: Sequence[str] = (),
    digits: int = 2,
) -> None:
    """Write a table as .tex, .docx, .md, .xlsx or .csv, with the sentences in `notes` under it.

    The first three round to `digits` decimals; the spreadsheets keep every digit.
    """
    kind = file_format(path, TABLE_FORMATS)
    table = build_table(frame, title, notes, digits)
    with whole_file(path) as draft:
        if kind == "docx":
            from propersem.output.tables.word import write_word

            write_word(table, draft)
        elif kind == "xlsx":
            write_excel(table, draft)
        elif kind == "csv":
            write_csv(table, draft)
        else:
            draft.write_text(_TEXT_FORMATS[kind](table), encoding="utf-8")
