"""`table`: any result as a table for a paper."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from propersem.errors import SemError
from propersem.output.files import FilePath
from propersem.output.subject import subject_of
from propersem.output.tables import paper_table, table_text, write_table
from propersem.output.tables.content import SECTION
from propersem.output.tables.paper import has_estimates
from propersem.results.verdict import fault
from propersem.studies.study_result import Study

_STANDARDISED = {"est_std": "est"}
_STUDY_COLUMNS = {
    "n": "n",
    "penalty": "Penalty",
    "converged": "Converged",
    "proper": "Proper",
    "bias": "Bias",
    "mse": "MSE",
    "coverage": "Coverage",
    "power": "Power",
    "rejection": "Rejection",
}


def table(
    result: Any,
    path: FilePath | None = None,
    *,
    format: str | None = None,
    title: str = "",
    notes: Sequence[str] = (),
    digits: int | None = None,
    level: float | None = None,
) -> str | None:
    """Write a result's estimates, or any frame, as a table in APA style.

    Args:
        result: A fit, a bootstrap, a posterior, a study, or a frame or Series.
        path: A .docx, .tex, .md, .xlsx or .csv file. Without it, the table is returned as text.
        format: "markdown" (the default) or "latex", for that text.
        notes: Sentences to print under the table, before its own.
        digits: The decimals shown: 2, or 3 for a study. Spreadsheets keep every digit.
        level: The level of a result's intervals, if not 0.95.
    """
    if path is not None and format is not None:
        raise SemError("A file's suffix gives its format. Leave out format=, or the path.")
    frame = _frame(result, level)
    if digits is None:
        digits = 3 if isinstance(result, Study) else 2
    if path is None:
        return table_text(frame, format or "markdown", title=title, notes=notes, digits=digits)
    write_table(frame, path, title=title, notes=notes, digits=digits)
    return None


def _frame(result: Any, level: float | None) -> pd.DataFrame | pd.Series:
    if not isinstance(result, pd.DataFrame | pd.Series | Study):
        return _estimates(result, level)
    if level is not None:
        raise SemError(f"level= does not apply to a {type(result).__name__}. Leave it out.")
    if isinstance(result, Study):
        return _study(result)
    if isinstance(result, pd.DataFrame) and has_estimates(result.rename(columns=_STANDARDISED)):
        frame = paper_table(result.rename(columns=_STANDARDISED), level=None)
        frame.attrs["notes"][:0] = ["All estimates are standardised."] * ("est_std" in result)
        return frame
    return result


def _estimates(result: Any, level: float | None) -> pd.DataFrame:
    subject = subject_of(result, "A table")
    level = subject.level if level is None else level
    estimates, fit = result.estimates(level=level), subject.fit
    if fit is not None and fit.penalty is not None and (why := fault(fit.plain.estimate)):
        estimates.attrs["notes"] = [f"The plain fit {why}.", *estimates.attrs.get("notes", ())]
    frame = paper_table(
        estimates,
        flagged=subject.flagged,
        flag_key=subject.flag_key,
        group_labels=subject.group_labels,
        level=level,
    )
    if subject.is_panel:
        frame[SECTION] = frame[SECTION].replace("Intercepts", "Coefficients")
        frame = frame.drop(columns="Label")
    frame.attrs["notes"].insert(0, f"N = {subject.problem.sample.n:,}.")
    return frame


def _study(study: Study) -> pd.DataFrame:
    summary = study.summary().dropna(axis=1, how="all")
    names = [name for name in _STUDY_COLUMNS if name in summary]
    errors = ", ".join(
        f"{_STUDY_COLUMNS[name]} {summary[f'{name}_mcse'].max():.2g}"
        for name in names
        if f"{name}_mcse" in summary
    )
    frame = summary[names].rename(columns=_STUDY_COLUMNS)
    frame.attrs["notes"] = [
        f"{summary['replications'].iloc[0]:,} simulated samples of each size.",
        "MSE is summed over the free parameters; absolute bias and coverage are averaged.",
        f"Largest Monte Carlo standard errors: {errors}.",
    ]
    return frame
