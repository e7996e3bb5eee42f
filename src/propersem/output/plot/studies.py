"""The results of a Monte Carlo study."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from propersem.errors import SemError, listing
from propersem.output.files import FilePath
from propersem.output.plot.canvas import GREY, SERIES, SIZE, finish, label, panels, title
from propersem.studies.study_result import Study

_TITLES = {
    "proper": "Share of proper fits",
    "bias": "Mean absolute bias",
    "mse": "Mean squared error",
    "coverage": "Coverage",
    "power": "Power",
    "rejection": "Rejections of the model",
}
_MARKERS = "os^Dv<>"
_WIDE = 20  # errors that differ by more than this factor get a log scale


def study(
    result: Any, path: FilePath | None = None, *, measures: str | Sequence[str] | None = None
) -> Figure:
    """Plot a study's figures against n for each penalty, with their Monte Carlo errors.

    `measures` names columns of `result.summary()`.
    """
    if not isinstance(result, Study):
        raise SemError(f"This plot needs a study, as ps.study gives, not {type(result).__name__}.")
    summary = result.summary()
    known = [name for name in summary if f"{name}_mcse" in summary and summary[name].notna().any()]
    if measures is None:
        measures = [name for name in _TITLES if name in known]
    names = [measures] if isinstance(measures, str) else list(measures)
    if not names or not set(names) <= set(known):
        raise SemError(f"measures cannot be {measures!r}. Choose from {listing(known, 99)}.")
    sizes = sorted(set(summary["n"]), key=np.sum)
    penalties = list(summary.groupby("penalty", sort=False))
    figure, made = panels(len(names), 3, 3.0, 2.4)
    for axes, name in zip(made, names, strict=True):
        styles = zip(penalties, cycle(SERIES), cycle(_MARKERS))
        for k, ((penalty, rows), colour, marker) in enumerate(styles):
            rows = rows.set_index(rows["n"].map(sizes.index)).sort_index()
            x = rows.index + 0.25 * (k - (len(penalties) - 1) / 2) / len(penalties)
            style: dict[str, Any] = {"color": colour, "marker": marker, "ms": 4, "lw": 1}
            axes.errorbar(x, rows[name], 2 * rows[f"{name}_mcse"], label=label(penalty), **style)
        if nominal := {"coverage": result.level, "rejection": 1 - result.level}.get(name):
            axes.axhline(nominal, color=GREY, linewidth=0.8, linestyle=":")
        if name in ("mse", "bias") and summary[name].max() > _WIDE * summary[name].min() > 0:
            axes.set_yscale("log")
            axes.set_ylim(bottom=summary[name].min() / 2)
        axes.set_xticks(range(len(sizes)), list(map(str, sizes)), rotation=45 * (len(sizes) > 7))
        axes.set(xlabel="n", xlim=(-0.4, len(sizes) - 0.6))
        title(axes, _TITLES.get(name, name))
    entries, across = made[0].get_legend_handles_labels(), min(len(names), 3) + 1
    figure.legend(*entries, loc="outside upper center", ncols=across, frameon=False, fontsize=SIZE)
    count = summary["replications"].iloc[0]
    note = f"{count:,} simulated samples of each size. Bars: two Monte Carlo standard errors."
    return finish(figure, path, note)
