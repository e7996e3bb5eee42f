"""Where a model misses the data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from propersem.errors import SemError
from propersem.kernels.arrays import Array
from propersem.output.files import FilePath
from propersem.output.plot.canvas import SIZE, finish, label, panels, title
from propersem.output.plot.diagrams import chosen_groups
from propersem.output.subject import subject_of
from propersem.output.wording import apa_number

_CELL = 0.36  # inches, if there is room for a number in it
_MOST_NUMBERED, _MOST_NAMED = 20, 80


def residuals(
    result: Any, path: FilePath | None = None, *, type: str = "cor", group: int | str | None = None
) -> Figure:
    """Plot a fit's residuals as a triangle of coloured cells.

    `type` is that of `Fit.residuals`. `group` is one group's name or number; by default, all.
    """
    subject = subject_of(result, "A plot of residuals")
    if subject.fit is None:
        raise SemError("A plot of residuals needs a fit, not a posterior.")
    frame, groups = subject.fit.residuals(type), chosen_groups(subject, group)
    parts = [frame.loc[name] if frame.index.nlevels > 1 else frame for name in groups.values()]
    names = list(parts[0].index)
    values = np.array([part[names] for part in parts])
    # Correlations agree on the diagonal whatever the model.
    skip = int(len(names) > 1 and np.allclose(np.diagonal(values, axis1=1, axis2=2), 0))
    size = len(names) - skip
    values = np.where(np.tri(size, dtype=bool), values[:, skip:, :size], np.nan)
    # Colours keep their meaning from model to model, so that a good fit looks pale.
    usual = 0.2 if type.lower().startswith(("cor", "srmr")) else 1e-8 if type == "raw" else 3.0
    limit = np.fmax.reduce(np.abs(values), None, initial=usual)
    side = min(_CELL * size, 7.5) + 0.5 + 0.055 * max(len(label(name)) for name in names)
    figure, made = panels(len(parts), max(1, int(9.5 / side)), max(side, 1.8), max(side, 1.8))
    figure.set_figwidth(figure.get_figwidth() + 0.9)
    for axes, cells, name in zip(made, values, groups.values(), strict=True):
        image = _triangle(axes, cells, names[skip:], names[:size], limit)
        title(axes, name)
    bar = figure.colorbar(image, ax=made, shrink=min(0.8, 2.2 / figure.get_figheight()), aspect=14)
    bar.ax.tick_params(labelsize=SIZE - 1)
    kind = "correlations" if type == "cor" else f"covariances ({type})"
    return finish(figure, path, f"Sample less implied {kind}.", subject.warning)


def _triangle(
    axes: Axes, cells: Array, rows: list[str], columns: list[str], limit: float
) -> AxesImage:
    image = axes.imshow(cells, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
    ticks = range(0, len(rows), -(-len(rows) // _MOST_NAMED))
    size = min(SIZE - 1, 480 / len(ticks))
    axes.set_yticks(ticks, [label(rows[i]) for i in ticks], fontsize=size)
    axes.set_xticks(ticks, [label(columns[i]) for i in ticks], fontsize=size, rotation=90)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    digits = 2 if limit < 10 else 0
    for i, j in (
        np.argwhere(np.isfinite(cells)) if len(rows) <= _MOST_NUMBERED and limit < 1e4 else ()
    ):
        text = apa_number(cells[i, j], digits, bounded=True)
        colour = "white" if abs(cells[i, j]) > 0.6 * limit else "black"
        axes.text(j, i, text, ha="center", va="center", fontsize=7, color=colour, in_layout=False)
    return image
