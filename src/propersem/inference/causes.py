"""Why a plain fit is unsound: sampling error, a wrong model, or too little information.

Each offence is a direction v with v'Ωv < 0: one error for a variance, and a weighted sum of
errors for correlations. That is linear in the parameters, so one one-sided Wald test with
sandwich errors serves all. For a variance it is the test of Kolenikov and Bollen (2012).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from propersem.estimation.solve import Estimate
from propersem.inference.covariance import constrained_inverse, sandwich_covariance
from propersem.inference.offences import Offence, find_offences
from propersem.inference.rows import row_values
from propersem.kernels.arrays import IMPROPER, INTERCEPT, LOADING, SOUND, Array

LEVEL = 0.05


class Trial(NamedTuple):
    """The test that an offending value is admissible in the population."""

    offence: Offence
    se: float  # of v'Ωv, which for a correlation r equals 1 - |r|
    z: float
    pvalue: float  # one-sided, times the number of offences
    vague: bool  # the sample says next to nothing about it: see `_without_weak_links`


def try_offences(plain: Estimate) -> list[Trial]:
    """Test each offence of a plain fit."""
    offences = find_offences(plain)
    if not offences:
        return []
    problem, covariance = plain.problem, _robust_covariance(plain)
    values, trials = row_values(problem, plain.theta[None])[0], []
    panel = problem.options.kind == "panel"  # whose coefficients lean on no links
    unaided = np.zeros_like(covariance) if panel else _without_weak_links(plain, covariance)
    for offence in offences:
        weights = _quadratic_form(plain, offence, values)
        slots = problem.slot_of_row
        slope = np.bincount(slots[slots >= 0], weights[slots >= 0], len(plain.theta))
        se = float(np.sqrt(np.maximum(slope @ covariance @ slope, 0.0)))
        z = float(weights @ np.nan_to_num(values[: len(weights)])) / se if se else np.nan
        span = problem.unit[slots[offence.rows[0]]] if offence.kind == "variance" else 1.0
        pvalue = float(np.minimum(len(offences) * ndtr(z), 1.0))
        trials.append(Trial(offence, se, z, pvalue, bool(slope @ unaided @ slope > span**2)))
    return trials


def _robust_covariance(plain: Estimate) -> Array:
    if plain.problem.options.kind != "panel":
        return sandwich_covariance(plain)
    from propersem.inference.panel import panel_covariance

    return panel_covariance(plain, robust=True)


def _without_weak_links(plain: Estimate, covariance: Array) -> Array:
    """Return theta's expected covariance if the links between factors that may be 0 were 0.

    A factor with two indicators is identified only through such links. An estimate is vague if
    its standard error then exceeds its whole admissible range.
    """
    problem, cells = plain.problem, plain.problem.ram.cells
    links = cells["slot"][
        (cells["slot"] >= 0)
        & (np.maximum(cells["row"], cells["col"]) >= problem.ram.n_observed)
        & (cells["row"] != cells["col"])
        & ~np.isin(cells["kind"], (LOADING, INTERCEPT))
    ]
    theta = plain.theta.copy()
    theta[links[theta[links] ** 2 < 4 * np.diagonal(covariance)[links]]] = 0.0
    found = problem.evaluate(theta)
    fisher = found.fisher if found.value < np.inf else problem.evaluate(plain.theta).fisher
    fisher = fisher + np.diag(1e-9 / problem.unit**2 + 1e-12 * np.diagonal(fisher))
    return constrained_inverse(problem, plain.theta, fisher) * (2.0 / problem.data.n)


def _quadratic_form(plain: Estimate, offence: Offence, values: Array) -> Array:
    """Return the weights on the table's rows that make v'Ωv, for the most negative direction v."""
    rows = plain.problem.table.rows
    named = (name for r in offence.rows for name in (rows[r].lhs, rows[r].rhs))
    place = {name: i for i, name in enumerate(dict.fromkeys(named))}
    cells = {
        r: (place[row.lhs], place[row.rhs])
        for r, row in enumerate(rows)
        if row.op == "~~" and row.group == rows[offence.rows[0]].group
        if row.lhs in place and row.rhs in place
    }
    omega, v, weights = np.zeros((len(place),) * 2), np.ones(1), np.zeros(len(rows))
    for r, (i, j) in cells.items():
        omega[i, j] = omega[j, i] = values[r]
    if len(place) > 1:
        sd = np.sqrt(np.diagonal(omega))
        v = np.linalg.eigh(omega / sd / sd[:, None])[1][:, 0] / sd
    for r, (i, j) in cells.items():
        weights[r] = v[i] * v[j] * (1 if i == j else 2)
    return weights


def cause_of(plain: Estimate, trials: list[Trial]) -> str | None:
    """Return None for a sound fit, else "misspecification", "identification" or "sampling"."""
    if plain.state == SOUND:
        return None
    if any(trial.pvalue < LEVEL for trial in trials):
        return "misspecification"
    if plain.state == IMPROPER and not any(trial.vague for trial in trials):
        return "sampling"
    return "identification"


def weakest_parameters(plain: Estimate, most: int = 4) -> list[str]:
    """Name the parameters that the sample pins down least, the worst first.

    They have the largest standard errors in natural units or, without convergence, ran furthest.
    """
    problem = plain.problem
    spread = np.sqrt(np.abs(np.diagonal(_robust_covariance(plain))))
    size = (spread if np.isfinite(spread).all() else np.abs(plain.theta)) / problem.unit
    cells = problem.ram.cells
    size[cells["slot"][(cells["kind"] == INTERCEPT) & (cells["slot"] >= 0)]] = 0.0
    worst = [j for j in np.argsort(-size)[:most] if size[j] > 0.2 * size.max()]
    return [problem.table.row_name(problem.slot_rows[j]) for j in worst]
