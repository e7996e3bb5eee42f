"""Writing an output file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from propersem.errors import SemError, listing

FIGURE_FORMATS = ("svg", "pdf", "png")
TABLE_FORMATS = ("tex", "docx", "md", "xlsx", "csv")
REPORT_FORMATS = ("html", "htm")

FilePath = str | os.PathLike[str]


@contextmanager
def _draft(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """Yield a temporary path and the real one, or say why nothing can be written there."""
    try:
        target = Path(os.path.realpath(os.path.expanduser(path)))
        if target.is_dir():
            raise SemError(f"Cannot write '{path}': it is a folder. Give a file name inside it.")
        if not target.parent.is_dir():
            raise SemError(f"Cannot write '{path}': there is no folder '{target.parent}'.")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise SemError(f"Cannot write '{path}': it is read-only or not an ordinary file.")
        # A folder, not a file: the draft then has the usual permissions and the right suffix.
        with tempfile.TemporaryDirectory(prefix=".propersem-", dir=target.parent) as folder:
            yield Path(folder, target.name), target
    except OSError as error:
        raise SemError(f"Cannot write '{path}': {error.strerror or error}.") from error


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path to write to, which becomes `path` only if the block succeeds."""
    with _draft(path) as (draft, target):
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def check_writable(path: FilePath, known: Collection[str]) -> None:
    """Raise now the error that writing this file would raise after the work."""
    file_format(path, known)
    with _draft(path) as (draft, _):
        draft.touch()


def file_format(path: FilePath, known: Collection[str]) -> str:
    """Return the path's suffix in lower case and without its dot, which must be a known one."""
    if not isinstance(path, str | os.PathLike):
        raise SemError(f"The path must be a file's name, not {type(path).__name__}.")
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in known:
        endings = listing(f".{name}" for name in known)
        raise SemError(f"Cannot tell the format of '{path}'. End its name with one of {endings}.")
    return suffix
