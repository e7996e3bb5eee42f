"""The parameters that make a solution improper, each with a sentence that says how."""

from typing import NamedTuple

import numpy as np

from propersem.errors import listing
from propersem.estimation.solve import Estimate
from propersem.inference.rows import Key, row_values
from propersem.kernels.arrays import IMPROPER, Array
from propersem.kernels.soundness import ZERO
from propersem.model.table import FIXED, Row


class Offence(NamedTuple):
    """One way in which a solution is improper."""

    kind: str  # "variance", "correlation", or "matrix" if only several together are impossible
    rows: tuple[int, ...]  # in the parameter table
    value: float  # the variance, the correlation, or the least eigenvalue of the correlations
    text: str


def find_offences(estimate: Estimate) -> list[Offence]:
    """Return what is improper in a converged solution."""
    if estimate.state != IMPROPER:
        return []
    problem, table = estimate.problem, estimate.problem.table
    values = row_values(problem, estimate.theta[None])[0]
    found = []
    for r, row in enumerate(table.rows):
        least = -ZERO * problem.unit[row.slot] if row.slot >= 0 and table.constraints else 0.0
        if row.op == "~~" and row.lhs == row.rhs and row.slot != FIXED and values[r] < least:
            text = f"the variance {table.row_name(row)} is negative ({values[r]:.3g})"
            found.append(Offence("variance", (r,), float(values[r]), text))
    for g in range(table.n_groups):
        found += _joint_offences(estimate, g, values)
    return found


def offending_keys(estimate: Estimate) -> list[Key]:
    """Return the rows that offend, by lhs, op, rhs and group."""
    rows = estimate.problem.table.rows
    return [rows[r][:4] for offence in find_offences(estimate) for r in offence.rows]


def _joint_offences(estimate: Estimate, g: int, values: Array) -> list[Offence]:
    """Check the correlations among group g's errors that have a positive variance."""
    table, linked = estimate.problem.table, estimate.problem.ram.linked[g]
    guarded = {name for i, name in enumerate(table.observed + table.latent) if linked[i] >= 0}
    rows: dict[int, Row] = {
        r: row
        for r, row in enumerate(table.rows)
        if row.op == "~~" and row.group == g + 1 and {row.lhs, row.rhs} <= guarded
    }
    sd = {
        row.lhs: values[r] ** 0.5 for r, row in rows.items() if row.lhs == row.rhs and values[r] > 0
    }
    place = {name: i for i, name in enumerate(sd)}
    pairs = {
        r: row for r, row in rows.items() if row.lhs != row.rhs and {row.lhs, row.rhs} <= sd.keys()
    }
    correlation, found = np.eye(len(sd)), []
    for r, row in pairs.items():
        i, j, value = place[row.lhs], place[row.rhs], values[r] / (sd[row.lhs] * sd[row.rhs])
        correlation[i, j] = correlation[j, i] = value
        if abs(value) >= 1:
            text = f"the correlation {table.row_name(row)} is out of range ({value:.3f})"
            found.append(Offence("correlation", (r,), float(value), text))
    if found or not pairs:
        return found
    eigenvalues, vectors = np.linalg.eigh(correlation)
    if eigenvalues[0] > 0:
        return []
    weight = np.abs(vectors[:, 0]) / np.abs(vectors[:, 0]).max()
    involved = [
        r for r, row in pairs.items() if min(weight[place[row.lhs]], weight[place[row.rhs]]) > 0.1
    ]
    names = listing(table.row_name(pairs[r]) for r in involved)
    text = f"the correlations {names} cannot all hold (their matrix is not positive definite)"
    return [Offence("matrix", tuple(involved), float(eigenvalues[0]), text)]
