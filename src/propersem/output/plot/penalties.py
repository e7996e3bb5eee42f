"""What a penalty did: its criterion, the estimates along its path, and its effect."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from propersem.errors import SemError
from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.solve import solve_problem
from propersem.inference.panel import standardised_panel
from propersem.inference.rows import standardised_values
from propersem.kernels.arrays import Array
from propersem.output.figures import FLAG_COLOUR
from propersem.output.files import FilePath
from propersem.output.flags import FLAG
from propersem.output.plot.canvas import BLUE, GREY, SERIES, SIZE, finish, label, panels, title
from propersem.output.subject import Subject, subject_of
from propersem.results.fit import Fit
from propersem.results.penalty_record import PenaltyRecord

_AROUND = np.logspace(-1, 1, 21)
_DIPS = "Where the estimates jump, GBIC has false minima, which its search passes over."
_MOST_NAMED = 6
_MOST_ROWS = 40
_KINDS = {"Variances": ("variance",), "Loadings and paths": ("=~", "~"), "Covariances": ("~~",)}


class _Curve(NamedTuple):
    """The fits along one hyper-parameter, in rising order, with the others as in the result."""

    name: str
    chosen: float
    values: Array
    gbic: Array
    thetas: Array  # NaN where the fit did not converge


def gbic(result: Any, path: FilePath | None = None) -> Figure:
    """Plot GBIC against each hyper-parameter, and mark the value in use."""
    subject, fit, record = _penalised(result, "The GBIC curve")
    if np.isnan(record.gbic):
        raise SemError(f"The penalty {record.name!r} has no GBIC. Try ps.plot.penalty_path.")
    curves = list(_curves(fit, record))
    figure, made = panels(len(curves), 3, 4.2 if len(curves) == 1 else 3.2, 2.7)
    for axes, curve in zip(made, curves, strict=True):
        axes.plot(curve.values, curve.gbic, ".-", color=BLUE, linewidth=1.2, markersize=3)
        axes.plot(curve.chosen, record.gbic, "o", color=BLUE)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_ylabel("GBIC")
        _hyper_axis(axes, curve)
    note = _DIPS * any((curve.gbic < record.gbic - 0.1).any() for curve in curves)
    return finish(figure, path, _in_use(record), note, subject.warning)


def penalty_path(result: Any, path: FilePath | None = None) -> Figure:
    """Plot the standardised estimates against each hyper-parameter, and name those that move."""
    subject, fit, record = _penalised(result, "The penalty path")
    problem, curves = subject.problem, list(_curves(fit, record))
    rows = problem.slot_rows
    kinds = ["variance" if row.op == "~~" and row.lhs == row.rhs else row.op for row in rows]
    sections = {name: np.flatnonzero(np.isin(kinds, ops)) for name, ops in _KINDS.items()}
    sections = {name: slots for name, slots in sections.items() if len(slots)}
    flagged = np.array([row[:4] in subject.flagged for row in rows])
    names = [problem.table.row_name(row) + FLAG * (row[:4] in subject.flagged) for row in rows]
    figure, made = panels(len(curves) * len(sections), len(sections), 3.0, 3.3)
    for c, curve in enumerate(curves):
        values = _standardised(problem, curve.thetas)[:, problem.first_rows]
        values[np.isnan(curve.thetas)] = np.nan
        for axes, (name, slots) in zip(made[c * len(sections) :], sections.items(), strict=False):
            _lines(axes, curve.values, values[:, slots], [names[j] for j in slots], flagged[slots])
            _hyper_axis(axes, curve)
            title(axes, name)
        made[c * len(sections)].set_ylabel("Standardised estimate")
    key = subject.flag_key * bool(subject.flagged)
    return finish(figure, path, _in_use(record), key, subject.warning)


def penalty_effect(result: Any, path: FilePath | None = None) -> Figure:
    """Plot each standardised estimate in the plain fit and in the penalised one."""
    subject, fit, record = _penalised(result, "A plot of the penalty's effect")
    if not fit.plain.converged:
        raise SemError("The plain fit did not converge, so it has no estimates to compare with.")
    rows = subject.problem.table.rows
    plain, penalised = (
        _standardised(each.problem, each.theta[None])[0, : len(rows)]
        for each in (fit.plain.estimate, fit.estimate)
    )
    flagged = np.array([row[:4] in subject.flagged for row in rows])
    moved = np.where(flagged, np.inf, np.nan_to_num(np.abs(plain - penalised)))
    free = np.array([row.slot >= 0 for row in rows])
    candidates = np.flatnonzero((moved > 1e-9) | (free & (np.abs(penalised - 1) > 1e-9)))
    shown = np.sort(candidates[np.argsort(-moved[candidates], kind="stable")[:_MOST_ROWS]])
    figure, (axes,) = panels(1, 1, 5.6, 0.9 + 0.17 * len(shown))
    y, colours = np.arange(len(shown)), np.where(flagged[shown], FLAG_COLOUR, GREY)
    axes.axvline(0, color="black", linewidth=0.5)
    axes.hlines(y, plain[shown], penalised[shown], colors=list(colours), linewidth=1)
    axes.plot(plain[shown], y, "o", color=GREY, mfc="white", markersize=5, label="Plain")
    axes.plot(penalised[shown], y, "o", color=BLUE, markersize=4, label="Penalised")
    names = [subject.problem.table.row_name(rows[r]) + FLAG * bool(flagged[r]) for r in shown]
    axes.set_yticks(y, list(map(label, names)))
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel="Standardised estimate")
    axes.grid(axis="y", color="#eeeeee")
    figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=SIZE - 1)
    cut = f"The {len(shown)} that moved most are shown." * (len(shown) < len(candidates))
    gaps = "A negative variance leaves some plain values undefined." * bool(
        np.isnan(plain[shown]).any()
    )
    key = subject.flag_key * bool(subject.flagged)
    return finish(figure, path, f"Penalty: {record.name}.", cut, gaps, key, subject.warning)


def _penalised(result: Any, export: str) -> tuple[Subject, Fit, PenaltyRecord]:
    subject = subject_of(result, export)
    if subject.fit is None or subject.fit.penalty is None:
        raise SemError(f"{export} needs a penalised fit, such as one with penalty='pmle'.")
    return subject, subject.fit, subject.fit.penalty


def _standardised(problem: Problem, thetas: Array) -> Array:
    if isinstance(problem, PanelProblem):
        return standardised_panel(problem, thetas)
    return standardised_values(problem, thetas)


def _curves(fit: Fit, record: PenaltyRecord) -> Iterator[_Curve]:
    """Refit a decade either side of each hyper-parameter; a search stays too near to show much."""
    problem, penalty, hyper = fit.estimate.problem, fit.estimate.penalty, record.hyper
    assert penalty is not None
    settable = hyper.keys() <= {field.name for field in fields(penalty)}
    for name, chosen in hyper.items():
        if settable and len(record.path) < len(_AROUND) * len(hyper):
            values = (chosen or 1.0) * _AROUND
            plans = (Plan(replace(penalty, **hyper | {name: float(v)})) for v in values)
            fits = [solve_problem(problem, plan) for plan in plans]
            criteria = np.array([PenaltyRecord(each).gbic for each in fits])
            thetas = np.array(
                [each.theta if each.converged else each.theta * np.nan for each in fits]
            )
        else:
            tried = record.path.sort_values([name, "gbic"]).drop_duplicates(name)
            values, criteria = tried[name].to_numpy(), tried["gbic"].to_numpy()
            thetas = np.ascontiguousarray(tried.iloc[:, -problem.table.n_free :], float)
        yield _Curve(name, chosen, values, criteria, thetas)


def _hyper_axis(axes: Axes, curve: _Curve) -> None:
    axes.set(xscale="log", xlabel=curve.name)
    if curve.chosen > 0:
        axes.axvline(curve.chosen, color="black", linewidth=0.7, linestyle=":")


def _in_use(record: PenaltyRecord) -> str:
    hyper = ", ".join(f"{name} = {value:.3g}" for name, value in record.hyper.items())
    return f"Penalty: {record.name}. In use (dotted): {hyper}."


def _lines(axes: Axes, x: Array, values: Array, names: list[str], flagged: Array) -> None:
    """Draw a line for each column, and name the flagged ones and those that move most."""
    travel = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
    order = np.argsort(-np.where(flagged, np.inf, travel), kind="stable")
    named = order[: min(_MOST_NAMED, max(3, flagged.sum()))]
    axes.plot(x, np.delete(values, named, axis=1), color="#c4c4c4", linewidth=0.8)
    lines = [
        axes.plot(x, values[:, j], color=colour)[0]
        for j, colour in zip(named, SERIES, strict=False)
    ]
    axes.legend(
        lines,
        [label(names[j]) for j in named],
        loc="upper left",
        bbox_to_anchor=(0, -0.25),
        frameon=False,
        fontsize=SIZE - 1,
    )
