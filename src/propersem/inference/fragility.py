"""The parameters that make a solution proper only on paper, each with a sentence that says how."""

import numpy as np

from propersem.estimation.penalties import loosest_error
from propersem.estimation.solve import Estimate
from propersem.inference.covariance import constrained_inverse
from propersem.inference.offences import Offence
from propersem.inference.rows import standardised_values
from propersem.kernels.arrays import FRAGILE
from propersem.kernels.soundness import CLEAR, yardsticks


def find_fragilities(estimate: Estimate) -> list[Offence]:
    """Return what kernels/soundness.py found wanting in a proper solution, the worst first.

    The kinds are "loose", whose value is a standard error, and "edge", whose is a correlation.
    """
    if estimate.state != FRAGILE:
        return []
    return (_loose_paths(estimate) if estimate.penalty is None else []) or _edge(estimate)


def _loose_paths(estimate: Estimate) -> list[Offence]:
    problem, theta = estimate.problem, estimate.theta
    inverse = constrained_inverse(problem, theta, problem.evaluate(theta).hessian)
    se = np.sqrt(np.abs(np.diagonal(inverse)) * 2.0 / problem.data.n)
    size = loosest_error(problem) * yardsticks(problem.ram, problem.unit, theta)
    excess = se / np.maximum(size, np.abs(theta) / CLEAR)
    found = []
    for slot in np.argsort(-excess):
        if excess[slot] > 0.999:  # the solver's Hessian is from one step short of the end
            r = int(problem.first_rows[slot])
            name = problem.table.row_name(problem.table.rows[r])
            text = f"the data hardly determine {name} ({theta[slot]:.3g} ± {se[slot]:.3g})"
            found.append(Offence("loose", (r,), float(se[slot]), text))
    return found


def _edge(estimate: Estimate) -> list[Offence]:
    problem, table = estimate.problem, estimate.problem.table
    values = standardised_values(problem, estimate.theta[None])[0]
    pairs = [
        r
        for r, row in enumerate(table.rows)
        if row.op == "~~" and row.lhs != row.rhs and row.slot >= 0
    ]
    if not pairs:
        return []
    r = max(pairs, key=lambda r: np.nan_to_num(abs(values[r])))
    text = (
        "the correlations are all but singular "
        f"(the strongest is {table.row_name(table.rows[r])}, {values[r]:.4f})"
    )
    return [Offence("edge", (r,), float(values[r]), text)]
