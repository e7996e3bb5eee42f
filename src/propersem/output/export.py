"""`table`: any result as a table for a paper."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from propersem.errors import SemError
from propersem.output.files import FilePath
from propersem.output.subject import subject_of
from propersem.output.tables import paper_table, table_text, write_table
from propersem.output.tables.paper import has_estimates


def table(
    result: Any,
    path: FilePath | None = None,
    *,
    format: str | None = None,
    title: str = "",
    notes: Sequence[str] = (),
    digits: int = 2,
    level: float | None = None,
) -> str | None:
    """Write a result's estimates, or any frame, as a table in APA style.

    Args:
        result: A fit, a bootstrap, a posterior, a study, or a frame or Series.
        path: A .docx, .tex, .md, .xlsx or .csv file. Without it, the table is returned as text.
        format: "markdown" (the default) or "latex", for that text.
        notes: Sentences to print under the table, before its own.
        digits: The decimals shown. Spreadsheets keep every digit.
        level: The level of a result's intervals, if not 0.95.
    """
    if path is not None and format is not None:
        raise SemError("A file's suffix gives its format. Leave out format=, or the path.")
    frame = _frame(result, level)
    if path is None:
        return table_text(frame, format or "markdown", title=title, notes=notes, digits=digits)
    write_table(frame, path, title=title, notes=notes, digits=digits)
    return None


def _frame(result: Any, level: float | None) -> pd.DataFrame | pd.Series:
    if isinstance(result, pd.DataFrame | pd.Series):
        if level is not None:
            raise SemError("level= applies to a result; a frame's intervals are already set.")
        return paper_table(result, level=None) if has_estimates(result) else result
    subject = subject_of(result, "A table")
    level = 0.95 if level is None else level
    estimates = result.estimates(level=level)
    estimates.attrs["notes"] = [*filter(None, [subject.warning]), *subject.notes]
    frame = paper_table(
        estimates,
        flagged=subject.flagged,
        flag_key=subject.flag_key,
        group_labels=subject.group_labels,
        level=level,
    )
    frame.attrs["notes"].insert(0, f"N = {subject.problem.sample.n:,}.")
    return frame
