"""What a penalty did: its criterion, the estimates along its path, and its effect."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from propersem.errors import SemError
from propersem.estimation.penalties.lasso import Lasso
from propersem.estimation.solve import Estimate
from propersem.inference.averaged import is_average
from propersem.inference.rows import Key
from propersem.kernels.arrays import Array
from propersem.model.table import Row
from propersem.output.figures import FLAG_COLOUR
from propersem.output.files import FilePath
from propersem.output.flags import FLAG
from propersem.output.plot.canvas import BLUE, GREY, SERIES, SIZE, finish, label, panels, title
from propersem.output.plot.curves import HYPOTHESES, Curve, curves_of, standardised
from propersem.output.subject import Subject, subject_of
from propersem.results.fit import Fit
from propersem.results.penalty_record import PenaltyRecord

_DIPS = "Where the estimates jump, GBIC has false minima, which its search passes over."
_GAPS = "A negative variance leaves some plain values undefined."
_LEAST_NAMED = 3
_MOST_ROWS = 40


def gbic(result: Any, path: FilePath | None = None) -> Figure:
    """Plot GBIC against each hyper-parameter, and mark the value in use.

    For "shrink" it plots the weights that GBIC gives, and for the lasso its own criterion.
    """
    subject, fit, record = _penalised(result, "The GBIC curve")
    penalty = fit.estimate.penalty
    if is_average(fit.estimate):
        note = f"Penalty: {record.name}. GBIC of the average: {record.gbic:.2f}."
        return finish(_weights(record), path, note, subject.warning)
    if np.isnan(record.gbic) and not isinstance(penalty, Lasso):
        raise SemError(f"This fit with {record.name!r} has no GBIC. Try ps.plot.penalty_path.")
    curves = curves_of(fit.estimate)
    figure, made = panels(len(curves), 3, 4.2 if len(curves) == 1 else 3.2, 2.7)
    for axes, curve in zip(made, curves, strict=True):
        axes.plot(curve.x, curve.criterion, ".-", color=BLUE, linewidth=1.2, markersize=3)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_ylabel(penalty.criterion.upper() if isinstance(penalty, Lasso) else "GBIC")
        _x_axis(axes, curve)
    tuned = [curve for curve in curves if getattr(penalty, curve.name) is None]
    note = _DIPS * any((curve.criterion < record.gbic - 0.1).any() for curve in tuned)
    return finish(figure, path, _in_use(record, curves), note, subject.warning)


def _weights(record: PenaltyRecord) -> Figure:
    figure, (axes,) = panels(1, 1, 4.2, 2.3)
    names = [HYPOTHESES.get(name, name) for name in record.hyper]
    bars = axes.bar(names, list(record.hyper.values()), width=0.55, color=BLUE)
    axes.bar_label(bars, fmt="{:.2f}", fontsize=SIZE - 1, padding=2)
    axes.set(xlabel="The indicators' R²", ylabel="Weight", ylim=(0, 1.1))
    return figure


def penalty_path(result: Any, path: FilePath | None = None) -> Figure:
    """Plot the standardised estimates against each hyper-parameter, and name those that move.

    For "shrink" they are plotted under each hypothesis. For the lasso they are its candidates.
    """
    subject, fit, record = _penalised(result, "The penalty path")
    curves, selection = curves_of(fit.estimate), fit.estimate.selection
    table, rows = curves[0].problem.table, curves[0].problem.slot_rows
    sections: dict[str, list[int]] = {}
    for slot in curves[0].slots:
        trivial = np.allclose(curves[0].estimates[:, slot], 1)  # as an exogenous variance is
        if (kind := _kind(rows[slot], subject.is_panel)) and not trivial:
            sections.setdefault(kind, []).append(slot)
    if not sections:
        raise SemError("No standardised estimate of this model depends on the penalty.")
    names = np.array([table.row_name(row) + FLAG * (row[:4] in subject.flagged) for row in rows])
    notable = np.isin(names, selection.kept) if selection else np.char.endswith(names, FLAG)
    width = 3.0 if len(sections) > 1 else 4.6
    figure, made = panels(len(curves) * len(sections), len(sections), width, 3.3)
    for c, curve in enumerate(curves):
        for axes, (kind, slots) in zip(made[c * len(sections) :], sections.items(), strict=False):
            _lines(axes, curve, slots, names, notable)
            _x_axis(axes, curve)
            title(axes, kind)
        made[c * len(sections)].set_ylabel("Standardised estimate")
    key = subject.flag_key * bool(subject.flagged and not selection)
    return finish(figure, path, _in_use(record, curves), key, subject.warning)


def _kind(row: Row, in_panel: bool) -> str:
    if row.op == "~~":
        return "Variances" if row.lhs == row.rhs else "Covariances"
    return "Coefficients" if in_panel else "Loadings and paths" * (row.op in ("=~", "~"))


def _lines(axes: Axes, curve: Curve, slots: list[int], names: Array, notable: Array) -> None:
    """Draw a line for each slot, and name the notable ones and those that move most."""
    values, notable = curve.estimates[:, slots], notable[slots]
    travel = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
    named = np.lexsort((-travel, ~notable))[: np.clip(notable.sum(), _LEAST_NAMED, len(SERIES))]
    style: dict[str, Any] = {"marker": "o" * bool(curve.ticks), "markersize": 3}
    axes.plot(curve.x, np.delete(values, named, axis=1), color="#c4c4c4", linewidth=0.8, **style)
    # Later lines are thinner, so that one which runs along another leaves it in sight.
    axes.set_prop_cycle(color=SERIES, linewidth=(2.6, 1.9, 1.1, 1.1, 1.1, 1.1, 1.1))
    axes.legend(
        axes.plot(curve.x, values[:, named], **style),
        list(map(label, names[slots][named])),
        loc="upper left",
        bbox_to_anchor=(0, 0),
        borderpad=0,
        borderaxespad=0,
        bbox_transform=axes.transAxes + ScaledTranslation(0, -0.62, axes.figure.dpi_scale_trans),
        frameon=False,
        fontsize=SIZE - 1,
    )


def penalty_effect(result: Any, path: FilePath | None = None) -> Figure:
    """Plot each standardised estimate in the plain fit and in the penalised one."""
    subject, fit, record = _penalised(result, "A plot of the penalty's effect")
    if not fit.plain.converged:
        raise SemError("The plain fit did not converge, so it has no estimates to compare with.")
    table, by_key = subject.problem.table, _by_key(fit.plain.estimate)
    penalised = np.array(list(_by_key(fit.estimate).values()))
    plain = np.array([by_key.get(row[:4], 0.0) for row in table.rows])
    flagged = np.array([row[:4] in subject.flagged for row in table.rows])
    moved = np.where(flagged, np.inf, np.nan_to_num(np.abs(plain - penalised)))
    free = subject.problem.slot_of_row >= 0
    drawn = np.array([bool(_kind(row, subject.is_panel)) for row in table.rows])
    candidates = np.flatnonzero(drawn & ((moved > 1e-9) | (free & (np.abs(penalised - 1) > 1e-9))))
    shown = np.sort(candidates[np.argsort(-moved[candidates], kind="stable")[:_MOST_ROWS]])
    figure, (axes,) = panels(1, 1, 5.6, 0.9 + 0.17 * len(shown))
    y, colours = np.arange(len(shown)), np.where(flagged[shown], FLAG_COLOUR, GREY)
    axes.axvline(0, color="black", linewidth=0.5)
    axes.hlines(y, plain[shown], penalised[shown], colors=list(colours), linewidth=1)
    axes.plot(plain[shown], y, "o", color=GREY, mfc="white", markersize=5, label="Plain")
    axes.plot(penalised[shown], y, "o", color=BLUE, markersize=4, label="Penalised")
    axes.set_yticks(
        y, [label(table.row_name(table.rows[r]) + FLAG * int(flagged[r])) for r in shown]
    )
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel="Standardised estimate")
    axes.grid(axis="y", color="#eeeeee")
    figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=SIZE - 1)
    cut = f"The {len(shown)} that moved most are shown." * (len(shown) < len(candidates))
    gaps = _GAPS * bool(np.isnan(plain[shown]).any())
    key = subject.flag_key * bool(subject.flagged)
    return finish(figure, path, f"Penalty: {record.name}.", cut, gaps, key, subject.warning)


def _by_key(estimate: Estimate) -> dict[Key, float]:
    values = standardised(estimate.problem, estimate.theta[None])[0]
    return {row[:4]: v for row, v in zip(estimate.problem.table.rows, values, strict=False)}


def _penalised(result: Any, export: str) -> tuple[Subject, Fit, PenaltyRecord]:
    subject = subject_of(result, export)
    if subject.fit is None or subject.fit.penalty is None:
        raise SemError(f"{export} needs a penalised fit, such as one with penalty='pmle'.")
    return subject, subject.fit, subject.fit.penalty


def _x_axis(axes: Axes, curve: Curve) -> None:
    axes.set_xlabel(curve.name)
    if curve.ticks:
        axes.set_xticks(curve.x, curve.ticks)
    else:
        axes.set_xscale("log")
        if curve.x.max() < 50 * curve.x.min():
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    if curve.chosen > 0:
        axes.axvline(curve.chosen, color="black", linewidth=0.7, linestyle=":")


def _in_use(record: PenaltyRecord, curves: list[Curve]) -> str:
    values = ("the average" if c.ticks else f"{c.name} = {c.chosen:.3g}" for c in curves)
    return f"Penalty: {record.name}. In use (dotted): {', '.join(values)}."
