"""A path diagram as a Matplotlib figure."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.patches import Ellipse, Rectangle
from matplotlib.textpath import text_to_path

from propersem.errors import SemError, suggestion
from propersem.output.diagram.geometry import Node, corners, shortened
from propersem.output.diagram.graph import Arrow, Graph, build_graph
from propersem.output.diagram.marks import Mark, compose
from propersem.output.files import affordable_dpi
from propersem.output.flags import FLAG_KEY, Flagged
from propersem.output.wording import printable

_NAME_SIZE, _LABEL_SIZE = 9, 8
_MARGIN = 8
_FLAG_COLOUR = "#b2182b"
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


def draw_diagram(
    estimates: pd.DataFrame,
    *,
    standardized: bool = True,
    group: int = 1,
    flagged: Flagged = (),
    names: Mapping[str, str] | None = None,
    digits: int = 2,
    covariate_moments: bool = False,
) -> Figure:
    """Draw one group's loadings, regressions, covariances and variances.

    Fixed parameters are dashed, and those fixed at zero are left out. `flagged` lists the
    parameters that were improper in the plain fit. `names` gives variables other names to show.
    `covariate_moments` adds the variances and covariances of fixed covariates, which are the
    sample's own. Intercepts and thresholds are not drawn.
    """
    graph = build_graph(
        estimates,
        standardized=standardized,
        group=group,
        flagged=flagged,
        digits=digits,
        covariate_moments=covariate_moments,
    )
    names = names or {}
    known = {*estimates["lhs"], *estimates["rhs"]}
    for name in names:
        if name not in known:
            raise SemError(f"{name!r} is not in the model.{suggestion(name, graph.names)}")
    shown = {name: printable(names.get(name, name)) for name in graph.names}
    nodes, marks = compose(graph, _shape_sizes(graph, shown), _label_size)
    axes = _page(nodes, marks, _key(marks, standardized))
    _draw_arrows(axes, marks)
    for name, node in nodes.items():
        _draw_node(axes, node, shown[name])
    assert isinstance(axes.figure, Figure)
    return axes.figure


@lru_cache(maxsize=32)
def _font(size: float, bold: bool, ascii_only: bool) -> FontProperties:
    """Return the installed fonts to try in turn for each character."""
    installed = {font.name for font in fontManager.ttflist}
    latin = [name for name in _LATIN_FONTS if name in installed][:1]
    cjk = [] if ascii_only else [name for name in _CJK_FONTS if name in installed]
    # The generic name is for whoever opens the SVG on another machine.
    family = [*latin, "DejaVu Sans", *cjk, "sans-serif"]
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


def _key(marks: list[Mark], standardized: bool) -> str:
    sentences = ["Standardised estimates." if standardized else "Unstandardised estimates."]
    if any(mark.arrow.fixed for mark in marks):
        sentences.append("Dashed: fixed.")
    if any(mark.arrow.flagged for mark in marks):
        sentences.append(FLAG_KEY)
    return " ".join(sentences)


def _page(nodes: dict[str, Node], marks: list[Mark], key: str) -> Axes:
    """Return axes in points that just hold the diagram, with the key written under it."""
    boxes = [(n.centre, n.half) for n in nodes.values()] + [(m.label, m.half) for m in marks]
    centres, halves = np.array(boxes).T
    points = np.concatenate([corners(centres, halves, 0).ravel(), *(m.line for m in marks)])
    key_width = 1.06 * _width(key, _LABEL_SIZE)
    width = max(np.ptp(points.real), key_width) + 2 * _MARGIN
    middle = (points.real.min() + points.real.max()) / 2
    top, bottom = points.imag.min() - _MARGIN, points.imag.max() + 20 + _MARGIN
    figure = Figure(figsize=(width / 72, (bottom - top) / 72), facecolor="white")
    figure.set_layout_engine("none")
    figure.set_dpi(affordable_dpi(figure, figure.dpi))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(middle - width / 2, middle + width / 2), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    _write(axes, complex(middle, bottom - _MARGIN - 4), key, _LABEL_SIZE)
    return axes


def _write(axes: Axes, centre: complex, text: str, size: float, flagged: bool = False) -> None:
    axes.text(
        centre.real,
        centre.imag + 0.34 * size,
        text,
        fontproperties=_font(size, flagged, text.isascii()),
        color=_FLAG_COLOUR if flagged else "black",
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
    _write(axes, node.centre, text, _NAME_SIZE)


def _xy(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def _draw_arrows(axes: Axes, marks: list[Mark]) -> None:
    """Draw the lines, then a white patch under each label, then the heads and the labels."""
    if not marks:
        return
    shafts, heads, head_colours = [], [], []
    colours = [_FLAG_COLOUR if mark.arrow.flagged else "black" for mark in marks]
    for mark, colour in zip(marks, colours, strict=True):
        line = mark.line
        size = 6.5 if mark.arrow.flagged else 4.2 if mark.arrow.tail == mark.arrow.head else 5.2
        for _ in range(1 + mark.two_headed):
            # The shaft stops inside the head, or its square end would blunt the point.
            tip, line = line[-1], shortened(line, size)[::-1]
            heads.append(_xy(line[0] + (tip - line[0]) * np.array([1, 0.36j, -0.36j])))
            head_colours.append(colour)
        shafts.append(_xy(line))
        _write(axes, mark.label, mark.arrow.text, _LABEL_SIZE, mark.arrow.flagged)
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
