"""A path diagram as a Matplotlib figure."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Ellipse, Rectangle
from matplotlib.textpath import text_to_path

from propersem.errors import SemError, suggestion
from propersem.output.diagram.geometry import Node, corners, shortened
from propersem.output.diagram.graph import Arrow, Graph, build_graph
from propersem.output.diagram.marks import Mark, compose
from propersem.output.figures import FLAG_COLOUR, Picture, affordable_dpi, font_families
from propersem.output.flags import FLAG_KEY, Flagged
from propersem.output.wording import printable
from propersem.results.report import wrapped

_NAME_SIZE, _LABEL_SIZE = 9, 8
_MARGIN, _LINE = 8, 11
_ROW_WIDTH = 750  # groups stand side by side up to this width


class _Panel(NamedTuple):
    """One group's diagram, and the corners of the box that holds it."""

    title: str
    shown: dict[str, str]
    nodes: dict[str, Node]
    marks: list[Mark]
    low: complex
    high: complex


def draw_diagram(
    estimates: pd.DataFrame,
    *,
    standardized: bool = True,
    groups: Mapping[int, str] | None = None,
    flagged: Flagged = (),
    flag_key: str = FLAG_KEY,
    note: str = "",
    names: Mapping[str, str] | None = None,
    digits: int = 2,
    covariate_moments: bool = False,
) -> Figure:
    """Draw the loadings, regressions, covariances and variances of each of `groups`.

    `groups` maps numbers to titles. Fixed parameters are dashed, and those fixed at zero are left
    out. `flag_key` explains the mark on the `flagged` parameters, and `note` ends the key.
    Intercepts and thresholds are not drawn.
    """
    names, known = names or {}, {*estimates["lhs"], *estimates["rhs"]}
    for name in names:
        if name not in known:
            raise SemError(f"{name!r} is not in the model.{suggestion(name, known)}")
    panels = []
    for group, title in (groups or {1: ""}).items():
        graph = build_graph(
            estimates,
            standardized=standardized,
            group=group,
            flagged=flagged,
            digits=digits,
            covariate_moments=covariate_moments,
        )
        panels.append(_panel(graph, names, printable(title)))
    arrows = [mark.arrow for panel in panels for mark in panel.marks]
    key = [
        "Standardised estimates." if standardized else "Unstandardised estimates.",
        "Dashed: fixed." * any(arrow.fixed for arrow in arrows),
        flag_key * any(arrow.flagged for arrow in arrows),
        printable(note),
    ]
    return _page(panels, " ".join(filter(None, key)))


@lru_cache(maxsize=32)
def _font(size: float, bold: bool, ascii_only: bool) -> FontProperties:
    family = list(font_families(ascii_only))
    return FontProperties(family=family, size=size, weight="bold" if bold else "normal")


@lru_cache(maxsize=4096)
def _width(text: str, size: float, bold: bool = False) -> float:
    font = _font(size, bold, text.isascii())
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def _label_size(arrow: Arrow) -> complex:
    # Wide margins, or the end of a line would read as a minus sign.
    return complex(_width(arrow.text, _LABEL_SIZE, arrow.flagged) / 2 + 2.8, 5)


def _shape_sizes(graph: Graph, shown: dict[str, str]) -> dict[str, complex]:
    """Return half-sizes that hold the names. Shapes of a kind match, apart from very wide ones."""
    widths = {name: 0.53 * _width(text, _NAME_SIZE) for name, text in shown.items()}
    halves = {}
    for kind in (graph.latent, set(shown) - graph.latent):
        usual = max((widths[name] for name in kind if widths[name] < 32), default=0)
        for name in kind:
            width = max(widths[name], usual)
            if name in graph.latent:
                halves[name] = complex(max(23, 1.1 * width + 7), max(15, min(24, 0.4 * width)))
            else:
                halves[name] = complex(max(14, width + 5), 9)
    return halves


def _panel(graph: Graph, names: Mapping[str, str], title: str) -> _Panel:
    shown = {name: printable(names.get(name, name)) for name in graph.names}
    nodes, marks = compose(graph, _shape_sizes(graph, shown), _label_size)
    boxes = [(n.centre, n.half) for n in nodes.values()] + [(m.label, m.half) for m in marks]
    centres, halves = np.array(boxes).T
    points = np.concatenate([corners(centres, halves, 0).ravel(), *(m.line for m in marks)])
    spare = max(0, 1.06 * _width(title, _NAME_SIZE, True) - np.ptp(points.real)) / 2
    low = complex(points.real.min() - spare, points.imag.min() - 18 * bool(title))
    high = complex(points.real.max() + spare, points.imag.max())
    return _Panel(title, shown, nodes, marks, low - _MARGIN * (1 + 1j), high + _MARGIN * (1 + 1j))


def _page(panels: list[_Panel], key: str) -> Figure:
    """Set the panels in rows, at one point to a unit, with the key written under them."""
    sizes = np.array([panel.high - panel.low for panel in panels])
    cell = complex(sizes.real.max() + 12 * (len(panels) > 1), sizes.imag.max())
    across = min(len(panels), max(1, int(_ROW_WIDTH / cell.real), int(len(panels) ** 0.5)))
    down = -(-len(panels) // across)
    lines = wrapped(key, int(max(across * cell.real, 220) / 4.1))
    key_width = 1.06 * max(_width(line, _LABEL_SIZE) for line in lines) + 2 * _MARGIN
    width = max(across * cell.real, key_width)
    height = down * cell.imag + _LINE * len(lines) + _MARGIN + 4
    figure = Picture(figsize=(width / 72, height / 72), facecolor="white")
    figure.set_layout_engine("none")
    figure.set_dpi(affordable_dpi(figure, figure.dpi))
    for i, (panel, size) in enumerate(zip(panels, sizes, strict=True)):
        left = width / 2 + (i % across + 0.5 - across / 2) * cell.real - size.real / 2
        bottom = height - i // across * cell.imag - size.imag
        axes = figure.add_axes(
            (left / width, bottom / height, size.real / width, size.imag / height)
        )
        _draw_panel(axes, panel)
    for i, line in enumerate(lines, 1):
        baseline = _MARGIN + (len(lines) - i) * _LINE
        _write(figure, complex(0.5, baseline / height), line, _LABEL_SIZE)
    return figure


def _draw_panel(axes: Axes, panel: _Panel) -> None:
    low, high = panel.low, panel.high
    axes.set(xlim=(low.real, high.real), ylim=(high.imag, low.imag), aspect="equal")
    axes.set_axis_off()
    if panel.title:
        place = complex((low.real + high.real) / 2, low.imag + _MARGIN + 8)
        _write(axes, place, panel.title, _NAME_SIZE, bold=True)
    _draw_arrows(axes, panel.marks)
    for name, node in panel.nodes.items():
        _draw_node(axes, node, panel.shown[name])


def _write(
    on: Axes | Figure,
    baseline: complex,
    text: str,
    size: float,
    bold: bool = False,
    colour: str = "black",
) -> None:
    on.text(
        baseline.real,
        baseline.imag,
        text,
        fontproperties=_font(size, bold, text.isascii()),
        color=colour,
        horizontalalignment="center",
        parse_math=False,
        usetex=False,
        zorder=5,
    )


def _draw_node(axes: Axes, node: Node, text: str) -> None:
    width, height, corner = 2 * node.half.real, 2 * node.half.imag, node.centre - node.half
    shape = (
        Ellipse((node.centre.real, node.centre.imag), width, height)
        if node.oval
        else Rectangle((corner.real, corner.imag), width, height)
    )
    shape.set(facecolor="white", edgecolor="black", linewidth=0.8, zorder=4)
    axes.add_artist(shape)
    _write(axes, node.centre + 0.34j * _NAME_SIZE, text, _NAME_SIZE)


def _xy(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def _draw_arrows(axes: Axes, marks: list[Mark]) -> None:
    """Draw the lines, then a white patch under each label, then the heads and the labels."""
    if not marks:
        return
    shafts, heads, head_colours = [], [], []
    colours = [FLAG_COLOUR if mark.arrow.flagged else "black" for mark in marks]
    for mark, colour in zip(marks, colours, strict=True):
        line = mark.line
        size = 6.5 if mark.arrow.flagged else 4.2 if mark.arrow.tail == mark.arrow.head else 5.2
        for _ in range(1 + mark.two_headed):
            # The shaft stops inside the head, or its square end would blunt the point.
            tip, line = line[-1], shortened(line, size)[::-1]
            heads.append(_xy(line[0] + (tip - line[0]) * np.array([1, 0.36j, -0.36j])))
            head_colours.append(colour)
        shafts.append(_xy(line))
        baseline = mark.label + 0.34j * _LABEL_SIZE
        _write(axes, baseline, mark.arrow.text, _LABEL_SIZE, mark.arrow.flagged, colour)
    lines = LineCollection(
        shafts,
        colors=colours,
        linewidths=[1.7 if mark.arrow.flagged else 0.65 for mark in marks],
        linestyles=[(0, (3.5, 2.5)) if mark.arrow.fixed else "solid" for mark in marks],
        zorder=1,
    )
    patches = corners(np.array([m.label for m in marks]), np.array([m.half for m in marks]), -0.2)
    for collection in (
        lines,
        PolyCollection(list(_xy(patches)), facecolors="white", linewidths=0, zorder=2),
        PolyCollection(heads, facecolors=head_colours, linewidths=0, zorder=3),
    ):
        axes.add_collection(collection, autolim=False)
