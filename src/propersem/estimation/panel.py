"""A panel regression as a Problem.

It is solved, penalised and judged with y and x about their means, where the random intercept is
a unit's level. So nothing depends on where x has its zero, except how the intercept is reported.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from propersem.data.panel_rows import PanelRows
from propersem.errors import ModelError, listing
from propersem.estimation.identification import check_identified
from propersem.estimation.panel_start import Guess, first_guess, reduced
from propersem.estimation.problem import Problem
from propersem.estimation.setup import Setup
from propersem.kernels.arrays import Array
from propersem.kernels.panel import PanelData
from propersem.model.options import Options
from propersem.model.ram import build_ram, encode
from propersem.model.spec import TableSpec
from propersem.model.table import ParameterTable, Row
from propersem.syntax.statements import Syntax

EFFECTS = ("pooled", "within", "random_intercept", "random_slopes")


@dataclass(frozen=True, eq=False)
class PanelProblem(Problem):
    """A panel. Its RAM arrays hold only the coefficients' means and covariances, and σ²."""

    effects: str
    names: tuple[str, ...]  # the predictors, those with random slopes first, and then y
    centre: Array  # their means
    sd: Array
    ids: pd.Index
    sizes: Array  # each unit's number of rows
    tops: Array  # see kernels/panel_units.py; for "within", the unit means times √size
    rest: Array

    @cached_property
    def error_variances(self) -> tuple[Array, Array]:
        """Mark the variances, and those of them that are random coefficients'."""
        variance = np.array([row.lhs == row.rhs for row in self.slot_rows])
        return variance, variance & (np.arange(len(variance)) < len(variance) - 1)

    def resampled(self, units: Array) -> PanelData:
        """Return the data of these units, numbered from 0, each as often as it is listed."""
        tops, rows = self.tops[units], float(self.sizes[units].sum())
        pooled = np.tensordot(np.bincount(units, minlength=len(self.rest)), self.rest, 1)
        spare = rows - tops.shape[0] * tops.shape[1]
        if self.effects == "within":  # alpha fits the grand mean, and each slope costs a row
            total = tops[:, 0, 0] @ tops[:, 0]
            pooled += np.outer(total, total) / rows
            tops, spare = tops[:, :0].copy(), spare - (len(self.names) - 1)
        return self.data._replace(n=float(len(units)), tops=tops, pooled=pooled, spare=spare)

    @cached_property
    def recoding(self) -> Array:
        """The derivatives (k, k) of the reported parameters, whose intercept is that at x = 0."""
        m, r = len(self.names), self.data.tops.shape[1]
        move = np.eye(m)
        move[0, 1:] = -self.centre[:-1]
        out, (i, j) = np.eye(self.table.n_free), np.tril_indices(r)
        out[:m, :m] = move
        both = move[np.ix_(i, i)] * move[np.ix_(j, j)] + move[np.ix_(i, j)] * move[np.ix_(j, i)]
        out[m:-1, m:-1] = both * np.where(i == j, 0.5, 1.0)
        return out

    def reported(self, thetas: Array) -> Array:
        """Return thetas (..., k) as users see them."""
        values = thetas @ self.recoding.T
        values[..., 0] += self.centre[-1]
        return values


def set_up_panel(
    rows: PanelRows, effects: str, random: Sequence[str] | None, options: Options
) -> Setup:
    """Return the identified problem. `random` names the random slopes; None is all that can be."""
    sizes = np.bincount(rows.unit)
    rows, r, guess = first_guess(rows, sizes, effects, random)
    tops, rest = reduced(rows, guess.origin, 1 if effects == "within" else r)
    guess = guess.refined(tops[:, :r], rest, sizes)
    table = _table(rows.names[:-1], r, guess)
    ram, cell_of_row = build_ram(table)
    ram.anchors[0, 1:] = guess.scales
    empty = PanelData(
        0.0, np.full((1, 1, 1), guess.residual), np.zeros((1, 1)), guess.origin, tops, rest[0], 0.0
    )
    problem = PanelProblem(
        *(table, rows.sample, options, ram, cell_of_row, encode([], []), empty, 1.0),
        *(effects, rows.names, rows.centre, rows.sd, rows.ids, sizes, tops, rest),
    )
    problem = replace(problem, data=problem.resampled(np.arange(len(sizes))))
    try:
        check_identified(problem)
    except ModelError:
        raise ModelError(
            "The model is not identified: no data could tell the random effects from the residual "
            f"variance, with at most {sizes.max()} rows a unit at these values of the predictors. "
            "Use fewer random slopes (random=), or effects='random_intercept'."
        ) from None
    return Setup(problem, Syntax((), (), (), ()), TableSpec())


def _table(predictors: Sequence[str], r: int, guess: Guess) -> ParameterTable:
    """Return the rows in the order of kernels/panel.py, each with its start."""
    latent = ("alpha", *(f"beta_{name}" for name in predictors))
    entries = [(name, "~1", "", name, guess.origin[c]) for c, name in enumerate(latent)]
    for i, name in enumerate(latent[:r]):
        entries += [(other, "~~", name, f"{other}_{name}_cov", 0.0) for other in latent[:i]]
        entries.append((name, "~~", name, f"{name}_var", guess.variances[i]))
    entries.append(("residual", "~~", "residual", "residual_var", guess.residual))
    labels = [entry[3] for entry in entries]
    if twice := {label for label in labels if labels.count(label) > 1}:
        raise ModelError(f"Two parameters would have the label {listing(twice)}. Rename a column.")
    rows = tuple(
        Row(lhs, op, rhs, 1, label, slot, float(start))
        for slot, (lhs, op, rhs, label, start) in enumerate(entries)
    )
    return ParameterTable(rows, ("residual",), latent, (), 1, len(rows), True, notes=guess.notes)
