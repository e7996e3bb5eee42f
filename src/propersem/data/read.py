"""Data files and model files, whatever program wrote them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import DataError, ModelError, SemError, suggestion
from .cells import tidy
from .codes import blank_codes
from .layout import Options
from .read_text import as_utf8, read_text
from .read_workbook import read_workbook

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_READSTAT = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_PARQUET = {".parquet", ".pq"}
_UNREAD = {".rds", ".rda", ".rdata", ".json", ".zip", ".gz", ".pdf", ".docx", ".mat", ".numbers"}


class _Shared(dict):
    """A dict for `attrs`, which pandas would otherwise copy whole for each column taken."""

    def __deepcopy__(self, memo: object) -> "_Shared":
        return self


def read(
    path: str | os.PathLike[str],
    *,
    missing_values: float | str | Iterable[float | str] | Mapping[str, Any] | None = None,
    sheet: str | int | None = None,
    matrix: bool | None = None,
    names: Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a text, Excel, SPSS, Stata, SAS or Parquet file into a frame.

    A printed covariance or correlation matrix comes back as the square covariance frame, with
    `attrs["matrix"]` true, and `attrs["mean"]` and `attrs["nobs"]` if the file gives them.
    Labelled numbers stay numbers, and `attrs["value_labels"]` holds their labels by column.

    Args:
        missing_values: Codes that mean missing, such as -999, or a dict of them by column.
        sheet: A workbook's sheet, by name or by position from 0.
        matrix: Whether the file is a matrix; by default its shape decides.
        names: The column names of a file that has no header.
        decimal: The decimal mark, "." or ",", where the file leaves it unclear.
        encoding: The encoding of a text, SPSS, Stata or SAS file.
    """
    if decimal not in (None, ".", ","):
        raise ModelError(f"decimal must be '.' or ',', not {decimal!r}.")
    if isinstance(names, str):
        names = names.split()
    options = Options(names, decimal, matrix)
    with _opening(path, DataError) as file:
        suffix = file.suffix.lower()
        if suffix in _UNREAD:
            raise DataError(f"{suffix} files cannot be read. Export the data as CSV.")
        if suffix in _WORKBOOKS:
            _refuse(suffix, encoding=encoding)
            frame = read_workbook(file, options, sheet)
        elif suffix in _READSTAT or suffix in _PARQUET:
            _refuse(suffix, sheet=sheet, names=names, decimal=decimal, matrix=matrix or None)
            frame = _read_typed(file, suffix, encoding)
        else:
            _refuse("text", sheet=sheet)
            frame = read_text(file, options, encoding)
        if missing_values is None or frame.attrs.get("matrix"):
            return frame
        return blank_codes(frame, missing_values)


def read_model(path: str | os.PathLike[str]) -> str:
    """Return the text of a model file, with Unix line ends."""
    with _opening(path, ModelError) as file:
        text = as_utf8(file.read_bytes()).decode()
        if not text.strip():
            raise ModelError("the file is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def _opening(path: str | os.PathLike[str], error: type[SemError]) -> Iterator[Path]:
    """Yield the path of a file that exists, and name it in any error from reading it."""
    file = Path(path).expanduser()
    try:
        if file.is_dir():
            raise error("this is a folder. Name a file in it.")
        if not file.exists():
            beside = os.listdir(file.parent) if file.parent.is_dir() else []
            raise error("there is no such file." + suggestion(file.name, beside))
        if file.is_file() and not file.stat().st_size:
            raise error("the file is empty.")
        yield file
    except OSError as cause:
        raise error(f"{file}: {cause.strerror or cause}.") from cause
    except UnicodeError as cause:
        raise error(
            f"{file}: its text cannot be decoded ({cause}). Save it as UTF-8, or name its encoding "
            "with ps.read(path, encoding=...) or --encoding."
        ) from cause
    except SemError as cause:
        raise error(f"{file}: {cause}") from None


def _refuse(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise DataError(f"{name}= does not apply to {kind} files. Leave it out.")


def _read_typed(file: Path, suffix: str, encoding: str | None) -> pd.DataFrame:
    """Read a format that stores each column's type."""
    if suffix in _PARQUET:
        from pyarrow import ArrowException

        _refuse(suffix, encoding=encoding)
        try:
            frame = pd.read_parquet(file)
        except ArrowException as error:
            raise _damaged(suffix, error) from error
        frame = frame.reset_index(drop=not any(frame.index.names))
    else:
        import pyreadstat

        extra = {"encoding": encoding} if encoding else {}
        try:
            frame, about = getattr(pyreadstat, _READSTAT[suffix])(str(file), **extra)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise _damaged(suffix, error) from error
        frame = frame.replace("", float("nan"))  # These programs' way to leave text missing.
        if about.variable_value_labels:
            frame.attrs["value_labels"] = _Shared(about.variable_value_labels)
    return frame.rename(columns=tidy)


def _damaged(suffix: str, error: Exception) -> DataError:
    return DataError(
        f"this cannot be read as a {suffix} file ({error}). Save it again, or give it the suffix "
        "of its real format."
    )
