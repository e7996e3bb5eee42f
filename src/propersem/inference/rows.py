"""From values of theta to the rows that users see: the table's, then the defined parameters.

Fits, bootstraps, posteriors and studies all list their parameters through this module.
"""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from propersem.estimation.problem import Problem
from propersem.inference.frames import frame_of
from propersem.kernels.arrays import Array
from propersem.kernels.expressions import run_programs
from propersem.kernels.probes import structure
from propersem.kernels.standardise import standardise
from propersem.model.ram import encode
from propersem.model.table import ParameterTable

Key = tuple[str, str, str, int]
"""A row's lhs, op, rhs and group."""


def row_keys(table: ParameterTable) -> dict[str, Any]:
    """Return the columns that name each row: lhs, op, rhs, group, label and free."""
    defined = [(d.name, ":=", d.text, 0, d.name, -1) for d in table.definitions]
    lhs, op, rhs, group, label, slot = list(zip(*table.rows, *defined, strict=False))[:6]
    columns = {"lhs": lhs, "op": op, "rhs": rhs, "group": np.array(group), "label": label}
    slots = np.array(slot)
    free = (slots >= 0) & ~np.isin(slots, table.derived) if table.derived else slots >= 0
    return columns | {"free": free}


def row_frame(table: ParameterTable, columns: Mapping[str, Array]) -> pd.DataFrame:
    """Return a frame of the rows' names followed by copies of `columns`."""
    return frame_of({**row_keys(table), **columns})


@singledispatch
def row_values(problem: Problem, thetas: Array) -> Array:
    """Return every row's value (draws, rows) for thetas (draws, k)."""
    table, cells = problem.table, problem.cell_of_row
    given = problem.ram.cells["value"][cells]
    for r in np.flatnonzero(cells < 0):
        given[r] = table.rows[r].value
    values = given[None].repeat(len(thetas), axis=0)
    free = problem.slot_of_row >= 0
    values[:, free] = thetas[:, problem.slot_of_row[free]]
    return _with_defined(table, values, thetas)


@singledispatch
def standardised_values(problem: Problem, thetas: Array) -> Array:
    """Return every row's completely standardised value (draws, rows).

    A defined parameter is its expression in the standardised values.
    """
    values = standardise(problem.ram, thetas)[:, problem.cell_of_row]
    values[:, problem.cell_of_row < 0] = 0.0
    if problem.options.ordered:
        _standardise_ordinal(problem, thetas, values)
    if not problem.table.definitions:
        return values
    return _with_defined(problem.table, values, values[:, problem.first_rows])


def _standardise_ordinal(problem: Problem, thetas: Array, values: Array) -> None:
    """Divide each threshold by its latent response's standard deviation, and set scales to 1."""
    table = problem.table
    ops = np.array([row.op for row in table.rows])
    cuts = np.flatnonzero(ops == "|")
    groups = [table.rows[r].group - 1 for r in cuts]
    items = [table.observed.index(table.rows[r].lhs) for r in cuts]
    variances = np.array(
        [structure(problem.ram, theta)[1][groups, items, items] for theta in thetas]
    )
    values[:, cuts] = row_values(problem, thetas)[:, cuts] / np.sqrt(variances)
    values[:, ops == "~*~"] = 1.0


def row_errors(problem: Problem, theta: Array, covariance: Array) -> Array:
    """Return every row's standard error: 0 if it is fixed, and by the delta method if defined."""
    variances = np.append(np.diagonal(covariance), 0.0)[np.maximum(problem.slot_of_row, -1)]
    if problem.table.definitions:
        jacobian = defined_values(problem.table, theta[None])[1]
        variances = np.append(variances, ((jacobian @ covariance) * jacobian).sum(axis=1))
    return np.sqrt(np.maximum(variances, 0.0))


def defined_values(table: ParameterTable, thetas: Array) -> tuple[Array, Array]:
    """Return the defined parameters (draws, d), and their Jacobian (d, k) at the last draw."""
    programs = encode([d.program for d in table.definitions], (True for _ in table.definitions))
    return run_programs(programs, np.ascontiguousarray(thetas))


def _with_defined(table: ParameterTable, values: Array, thetas: Array) -> Array:
    return np.hstack([values, defined_values(table, thetas)[0]]) if table.definitions else values
