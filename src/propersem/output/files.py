"""Writing an output file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from propersem.errors import SemError, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 300
_MOST_PIXELS = 40e6


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which becomes `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    try:
        if target.is_dir():
            raise SemError(f"Cannot write '{path}': it is a folder. Give a file name inside it.")
        if not target.parent.is_dir():
            raise SemError(f"Cannot write '{path}': there is no folder '{target.parent}'.")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise SemError(f"Cannot write '{path}': it is read-only or not an ordinary file.")
        # A folder, not a file: the draft then has the usual permissions and the right suffix.
        with tempfile.TemporaryDirectory(prefix=".propersem-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise SemError(f"Cannot write '{path}': {error.strerror or error}.") from error


def file_format(path: str | os.PathLike[str], known: Collection[str]) -> str:
    """Return the path's suffix in lower case and without its dot, which must be a known one."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in known:
        endings = listing(f".{name}" for name in known)
        raise SemError(f"Cannot tell the format of '{path}'. End its name with one of {endings}.")
    return suffix


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Save a figure as SVG, PDF or PNG, by the path's suffix. SVG and PDF keep text as text."""
    from matplotlib import rc_context
    from matplotlib.text import Text

    kind = file_format(path, ("svg", "pdf", "png"))
    # Journals dislike Type 3 fonts, but a CJK font is seldom TrueType, as Type 42 needs.
    text = "".join(label.get_text() for label in figure.findobj(Text))
    font_type = 3 if any(east_asian_width(char) in "WFH" for char in text) else 42
    with rc_context({"svg.fonttype": "none", "pdf.fonttype": font_type}), whole_file(path) as draft:
        figure.savefig(draft, format=kind, dpi=affordable_dpi(figure, _DPI))


def affordable_dpi(figure: "Figure", wanted: float) -> float:
    """Return `wanted`, or less for a figure so large that its pixels would fill the memory."""
    return min(wanted, float(_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
