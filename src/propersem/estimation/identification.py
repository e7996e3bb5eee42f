"""Whether a model's parameters could be told apart by any sample.

The test is the rank of the information at random values, not at the estimate: a model that is
only weakly identified in this sample is what a penalty is for.
"""

from dataclasses import replace

import numpy as np

from propersem.data.fourth_moments import bordered
from propersem.errors import ModelError, listing
from propersem.estimation.inverse import is_positive
from propersem.estimation.problem import Problem
from propersem.kernels import probes
from propersem.kernels.arrays import Array

_TRIALS = 4
_NULL = 1e-11  # an eigenvalue of the information, scaled to a unit diagonal


def check_identified(problem: Problem) -> None:
    """Raise a ModelError that names the parameters that are not identified, if there are any."""
    null, problem = np.zeros((problem.table.n_free, 0)), _unit_free(problem)
    for trial in range(_TRIALS):
        theta, information = _generic_information(problem, trial)
        if information is None:  # no admissible values, which the fit will report
            continue
        information = information * problem.unit * problem.unit[:, None]
        if problem.table.constraints:
            held = problem.binding(theta, inequalities=False)
            information += held.T @ held
        scale = np.sqrt(np.maximum(np.diagonal(information), 1e-18))
        information /= scale * scale[:, None]
        information.flat[:: len(theta) + 1] -= _NULL
        if is_positive(information, problem.own_slots):
            return
        values, vectors = np.linalg.eigh(information)
        null = vectors[:, values < _NULL]
    if null.size:
        raise _not_identified(problem, null)


def _unit_free(problem: Problem) -> Problem:
    """Weigh the moments of ULS as if standardised, or those of small columns would seem absent."""
    if problem.options.discrepancy != "ULS" or problem.options.ordered:
        return problem
    data = problem.data
    variances = np.diagonal(bordered(data.cov.mean(axis=0), corner=1.0))
    weight = np.ones_like(data.weight) / variances[data.pairs].prod(axis=1)
    return replace(problem, data=data._replace(weight=weight))


def _generic_information(problem: Problem, seed: int) -> tuple[Array, Array | None]:
    """Return random admissible values, and the expected Hessian there."""
    if problem.table.covariates and problem.ram.has_means:  # a large mean would cost digits
        sd = np.sqrt(np.diagonal(problem.data.cov, axis1=1, axis2=2))
        mean = sd * np.random.default_rng(seed).uniform(1, 3, sd.shape)
        problem = replace(problem, data=problem.data._replace(mean=mean))
    for retreats in (0, 1, 2, 4, 8, 16, 32, 64):
        theta = probes.generic_values(problem.ram, problem.unit, seed, retreats)
        found = problem.evaluate(theta)
        if found.value < np.inf:
            return theta, found.fisher
    return theta, None


def _not_identified(problem: Problem, null: Array) -> ModelError:
    table = problem.table
    involved = np.abs(null).max(axis=1) > 1e-4
    involved[list(table.derived)] = False
    names = [
        table.row_name(row) for row, bad in zip(problem.slot_rows, involved, strict=True) if bad
    ]
    count = null.shape[1]
    free = (
        table.n_free
        - len(table.derived)
        - sum(constraint.equality for constraint in table.constraints)
    )
    excess = f" It has {free} free parameters for {problem.n_moments} moments."
    return ModelError(
        f"The model is not identified: no data could tell apart the values of {listing(names, 24)}."
        f"{excess if free > problem.n_moments else ''} Fix or equate at least {count} of them. "
        "Each factor needs a fixed loading or variance, and three indicators unless it is "
        "related to another variable."
    )
