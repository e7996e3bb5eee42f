"""The draws of a posterior or a bootstrap."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from propersem.errors import SemError, suggestion
from propersem.output.files import FilePath
from propersem.output.plot.canvas import BLUE, SERIES, finish, panels, title
from propersem.output.subject import subject_of
from propersem.results.posterior import Posterior
from propersem.studies.bootstrap_result import Bootstrap
from propersem.studies.outcomes import row_names

_USUAL_PANELS, _MOST_PANELS = 24, 120
_MOST_POINTS = 2000  # of a chain


def traces(
    result: Any, path: FilePath | None = None, *, parameters: str | Sequence[str] | None = None
) -> Figure:
    """Plot each chain's draws in order.

    `parameters` lists names such as "x1 ~~ x1", or labels. By default all are shown, or the 24
    with the fewest effective draws.
    """
    if not isinstance(result, Posterior):
        raise SemError(f"Traces need a posterior, not {type(result).__name__}.")
    draws, rows = _draws_and_rows(result)
    names, note = _chosen(rows.sort_values("ess_bulk"), draws, parameters)
    figure, made = panels(len(names), 3, 3.0, 1.3)
    for axes, name in zip(made, names, strict=True):
        chains = draws[name].unstack("chain")
        axes.set_prop_cycle(color=SERIES)
        axes.plot(chains[:: -(-len(chains) // _MOST_POINTS)], lw=0.4, alpha=0.6)
        axes.margins(x=0)
        title(axes, name, f"R-hat {rows.loc[name, 'rhat']:.3f}")
    key = "Draws after the warm-up, with a colour for each chain."
    return finish(figure, path, key, note, *result.alerts)


def densities(
    result: Any, path: FilePath | None = None, *, parameters: str | Sequence[str] | None = None
) -> Figure:
    """Plot the density of a posterior's or a bootstrap's draws, with the estimate and interval.

    `parameters` lists names such as "x1 ~~ x1", or labels. By default all are shown, or the first
    24, with defined parameters and regressions before the rest.
    """
    from arviz_stats.base import array_stats

    if not isinstance(result, Posterior | Bootstrap):
        raise SemError(f"Densities need a posterior or a bootstrap, not {type(result).__name__}.")
    draws, rows = _draws_and_rows(result)
    first = rows.sort_values("op", key=lambda op: op.map({":=": 0, "~": 1}), kind="stable")
    names, note = _chosen(first, draws, parameters)
    figure, made = panels(len(names), 4, 2.25, 1.3)
    for axes, name in zip(made, names, strict=True):
        values, row = draws[name].to_numpy(), rows.loc[name]
        values = values[np.isfinite(values)]
        # A few wild draws would squeeze all the others into a line.
        low, high = np.quantile(values, [0.025, 0.975])
        inside = values[(values >= 2 * low - high) & (values <= 2 * high - low)]
        if np.ptp(inside) > 1e-9 * abs(high):
            grid, height, _ = array_stats.kde(inside)
            within = (grid >= row["ci_lower"]) & (grid <= row["ci_upper"])
            axes.fill_between(grid, height, where=within, color=BLUE, alpha=0.25, linewidth=0)
            axes.plot(grid, height, color=BLUE, linewidth=1)
        axes.axvline(row["est"], color="black", linewidth=0.7)
        axes.set(yticks=[], ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.spines["left"].set_visible(False)
        title(axes, name)
    subject = subject_of(result, "Densities")
    centre = "posterior mean" if subject.fit is None else "estimate"
    key = f"Line: the {centre}. Shaded: the {100 * subject.level:g}% interval."
    return finish(figure, path, key, note, subject.warning)


def _draws_and_rows(result: Posterior | Bootstrap) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the draws of what varies, and the rows of estimates that go with them, by name."""
    draws, rows = result.draws, result.estimates()
    rows.index = row_names(subject_of(result, "").problem, np.arange(len(rows)))
    draws = draws.loc[:, ~draws.columns.duplicated()]
    draws = draws.loc[:, np.isfinite(draws).any()]
    return draws, rows[~rows.index.duplicated()].loc[draws.columns]


def _chosen(
    rows: pd.DataFrame, draws: pd.DataFrame, wanted: str | Sequence[str] | None
) -> tuple[list[str], str]:
    """Return the names that are wanted, or else those of the first rows, and a note on the rest."""
    if wanted is None:
        first = set(rows.index[:_USUAL_PANELS])
        note = f"{len(first)} of {len(rows)} parameters are shown." * (len(first) < len(rows))
        return [name for name in draws if name in first], note
    names: list[str] = []
    for word in [wanted] if isinstance(wanted, str) else map(str, wanted):
        tight = "".join(word.split())
        plain = (rows["lhs"] + rows["op"] + rows["rhs"]).str.replace(" ", "")
        match = (rows.index == word) | (rows["label"] == word) | (plain == tight)
        if not match.any():
            raise SemError(f"There are no draws of {word!r}.{suggestion(word, rows.index)}")
        names += [name for name in draws if match[name] and name not in names]
    if not 0 < len(names) <= _MOST_PANELS:
        raise SemError(f"One figure holds 1 to {_MOST_PANELS} parameters, not {len(names)}.")
    return names, ""
