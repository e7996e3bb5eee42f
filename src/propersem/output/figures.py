"""What diagrams and plots share. Importing this module loads Matplotlib."""

import io
import threading
from functools import lru_cache
from typing import IO, Any
from unicodedata import east_asian_width

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from propersem.output.files import FIGURE_FORMATS, FilePath, file_format, whole_file

FLAG_COLOUR = "#b2182b"

_DPI = 300
_MOST_PIXELS = 40e6
_SETTINGS_LOCK = threading.Lock()  # Matplotlib's settings are global
_LATIN_FONTS = ("Arial", "Liberation Sans")
_CJK_FONTS = (
    "Noto Sans CJK JP",
    "Source Han Sans",
    "Hiragino Sans",
    "Yu Gothic",
    "IPAexGothic",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
)


class Picture(Figure):
    """A figure that a notebook shows although pyplot never held it."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", 110)


@lru_cache
def font_families(ascii_only: bool) -> tuple[str, ...]:
    """Return the installed fonts to try in turn for each character."""
    installed = {font.name for font in fontManager.ttflist}
    latin = [name for name in _LATIN_FONTS if name in installed][:1]
    cjk = [] if ascii_only else [name for name in _CJK_FONTS if name in installed]
    # The generic name is for whoever opens the SVG on another machine.
    return (*latin, "DejaVu Sans", *cjk, "sans-serif")


def save_figure(figure: Figure, path: FilePath) -> None:
    """Save a figure as SVG, PDF or PNG, by the path's suffix. SVG and PDF keep text as text."""
    kind = file_format(path, FIGURE_FORMATS)
    with whole_file(path) as draft, draft.open("wb") as stream:
        _render(figure, stream, kind, _DPI)


def rendered(figure: Figure, kind: str, dpi: float) -> bytes:
    """Return the content of the figure's file."""
    stream = io.BytesIO()
    _render(figure, stream, kind, dpi)
    return stream.getvalue()


def _render(figure: Figure, stream: IO[bytes], kind: str, dpi: float) -> None:
    # Journals dislike Type 3 fonts, but a CJK font is seldom TrueType, as Type 42 needs.
    text = "".join(label.get_text() for label in figure.findobj(Text))
    font_type = 3 if any(east_asian_width(char) in "WFH" for char in text) else 42
    settings: Any = {"svg.fonttype": "none", "pdf.fonttype": font_type}
    with _SETTINGS_LOCK, rc_context(settings):
        figure.savefig(stream, format=kind, dpi=affordable_dpi(figure, dpi))


def affordable_dpi(figure: Figure, wanted: float) -> float:
    """Return `wanted`, or less for a figure so large that its pixels would fill the memory."""
    return min(wanted, float(_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
