"""The look that all plots share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from propersem.output.figures import Picture, affordable_dpi, font_families, save_figure
from propersem.output.files import FilePath
from propersem.output.wording import printable
from propersem.results.report import wrapped

BLUE, GREY = "#2166ac", "#8c8c8c"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
SIZE = 9
_LONGEST = 60


def label(text: object) -> str:
    """Return users' text in a form that Matplotlib shows as it is, cut if it is very long."""
    line = printable(text)
    if len(line) > _LONGEST:
        line = f"{line[: _LONGEST // 2]}\u2026{line[-_LONGEST // 2 :]}"
    return line.replace("$", r"\$")


def panels(count: int, across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels of this size in inches, at most `across` to a row."""
    across = min(across, count)
    down = -(-count // across)
    figure = Picture((across * width, down * height), layout="constrained", facecolor="white")
    figure.set_dpi(affordable_dpi(figure, figure.dpi))
    made = [figure.add_subplot(down, across, i + 1) for i in range(count)]
    for axes in made:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(which="both", labelsize=SIZE - 1, color=GREY)
        for text in (axes.xaxis.label, axes.yaxis.label):
            text.set_fontsize(SIZE)
    return figure, made


def title(axes: Axes, text: str, aside: str = "") -> None:
    """Name a panel, in at most as many letters as fit above it."""
    room = int(13 * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi) + 6
    lines = wrapped(printable(text), room - len(aside))[:3]
    axes.set_title("\n".join(map(label, lines)), loc="left", fontsize=SIZE, fontweight="bold")
    axes.set_title(aside, loc="right", fontsize=SIZE - 1)


def finish(figure: Figure, path: FilePath | None, *notes: str) -> Figure:
    """Write the notes under the figure, give its text fonts that can show it, and save it."""
    if note := printable(" ".join(filter(None, notes))):
        lines = wrapped(note, int(16 * figure.get_figwidth()))
        text = "\n".join(lines)
        figure.supxlabel(text, x=0.01, ha="left", fontsize=SIZE - 1, parse_math=False)
        figure.set_figheight(figure.get_figheight() + 0.14 * len(lines))
    for each in figure.findobj(Text):
        each.set_fontfamily(font_families(each.get_text().isascii()))
    if path is not None:
        save_figure(figure, path)
    return figure
