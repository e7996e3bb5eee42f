"""The sampling covariance of the free parameters."""

import numpy as np

from propersem.estimation.inverse import positive_inverse
from propersem.estimation.problem import Evaluation, Problem
from propersem.estimation.solve import Estimate
from propersem.inference.averaged import averaged_covariance, is_average
from propersem.inference.linear import moment_spread, regressions
from propersem.inference.memo import remembered
from propersem.inference.scores import normal_score_covariance, score_covariance
from propersem.inference.structure import structure_of
from propersem.kernels.arrays import Array


def parameter_covariance(estimate: Estimate) -> Array:
    """Return the covariance matrix (k, k) of theta that `se` asks for, or NaNs if there is none.

    Under a penalty the standard one is the inverse curvature of the log posterior at its mode.
    """
    problem, se = estimate.problem, estimate.problem.options.se
    if not estimate.converged or se == "none":
        return np.full((len(estimate.theta),) * 2, np.nan)
    if is_average(estimate):
        return averaged_covariance(estimate, parameter_covariance)
    observed = problem.options.information == "observed"
    if se == "standard":
        bread = _bread(estimate, observed)
        if (
            derived := problem.table.derived
        ):  # less the give of their springs, see kernels/ordinal.py
            bread[derived, derived] -= 2.0
        return bread / problem.data.n
    if se == "robust.huber.white":
        meat = score_covariance(estimate)
    else:
        meat = _normal_meat(estimate) if se == "robust.sem.nt" else moment_spread(estimate).meat
    return _sandwich(estimate, meat, observed, with_prior=True)


def sandwich_covariance(estimate: Estimate) -> Array:
    """Return the sampling covariance of theta, valid even if the model is wrong.

    It comes from the rows if there are any, and else takes them to be normal.
    """
    problem = estimate.problem
    if not estimate.converged:
        return np.full((len(estimate.theta),) * 2, np.nan)
    if problem.sample.rows is None:
        meat = _normal_meat(estimate)
    elif problem.options.discrepancy == "ML":
        meat = score_covariance(estimate)
    else:
        meat = moment_spread(estimate).meat
    return _sandwich(estimate, meat, observed=True, with_prior=False)


@remembered
def derivatives(estimate: Estimate) -> Evaluation:
    """Return the unpenalised discrepancy's derivatives, with each group weighed by its size."""
    return estimate.problem.by_size.evaluate(estimate.theta)


def inverse_information(estimate: Estimate, observed: bool) -> Array:
    """Return the inverse of one row's information, which leaves out any penalty.

    Away from the plain optimum only the expected information is sure to be positive definite.
    """
    found = derivatives(estimate)
    curvature = found.hessian if observed and estimate.penalty is None else found.fisher
    return 2.0 * constrained_inverse(estimate.problem, estimate.theta, curvature)


def _bread(estimate: Estimate, observed: bool) -> Array:
    if estimate.penalty is None:
        return inverse_information(estimate, observed)
    problem, theta = estimate.problem, estimate.theta
    hessian = problem.evaluate(theta, 2, estimate.prior).hessian
    return 2.0 * constrained_inverse(problem, theta, hessian)


def _sandwich(estimate: Estimate, meat: Array, observed: bool, with_prior: bool) -> Array:
    problem, bread = estimate.problem, _bread(estimate, observed)
    if with_prior and estimate.penalty is not None:
        # The prior's own spread keeps a variance that it holds up from looking precise.
        both = problem.by_size.evaluate(estimate.theta, 2, estimate.prior).fisher
        meat = meat + (both - derivatives(estimate).fisher) / 2
    return bread @ meat @ bread / problem.data.n


def _normal_meat(estimate: Estimate) -> Array:
    problem = estimate.problem
    if problem.options.discrepancy == "ML":
        return normal_score_covariance(estimate, structure_of(estimate).cov)
    if problem.options.discrepancy == "GLS":
        return normal_score_covariance(estimate, problem.data.cov)
    return np.sum([regression.normal_meat() for regression in regressions(estimate)], axis=0)


def constrained_inverse(problem: Problem, theta: Array, curvature: Array) -> Array:
    """Invert a Hessian in the directions that the binding constraints leave free.

    Return NaNs if it is not positive definite in those directions.
    """
    free = free_directions(problem, theta)
    if free is None:
        return positive_inverse(curvature, problem.own_slots)
    return free.T @ positive_inverse(free @ curvature @ free.T) @ free


def free_directions(problem: Problem, theta: Array, inequalities: bool = True) -> Array | None:
    """Return rows that span the directions that the constraints leave free, or None if all are."""
    if not problem.table.constraints or not len(held := problem.binding(theta, inequalities)):
        return None
    free = np.linalg.svd(held)[2][len(held) :]
    free[np.abs(free) < 1e-12] = 0.0  # so that a parameter held at a bound has no error at all
    return free * problem.unit
