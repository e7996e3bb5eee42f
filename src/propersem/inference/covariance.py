"""The sampling covariance of the free parameters."""

import numpy as np
from scipy.linalg import lapack

from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate
from propersem.kernels.arrays import Array


def parameter_covariance(estimate: Estimate) -> Array:
    """Return the covariance matrix (k, k) of theta, or NaNs if there is none.

    Under a penalty it is the inverse curvature of the log posterior at its mode.
    """
    problem, theta = estimate.problem, estimate.theta
    if not estimate.converged or problem.options.se == "none":
        return np.full((len(theta), len(theta)), np.nan)
    found = problem.evaluate(theta, 2, estimate.prior)
    exact = estimate.penalty is not None or problem.options.information == "observed"
    curvature = found.hessian if exact else found.fisher
    return constrained_inverse(problem, theta, curvature) * (2.0 / problem.data.n)


def constrained_inverse(problem: Problem, theta: Array, curvature: Array) -> Array:
    """Invert a Hessian in the directions that the binding constraints leave free.

    Return NaNs if it is not positive definite in those directions.
    """
    if not problem.table.constraints or not len(held := problem.binding(theta)):
        return _inverse(curvature)
    free = np.linalg.svd(held)[2][len(held) :]
    free[np.abs(free) < 1e-12] = 0.0  # so that a parameter held at a bound has no error at all
    free = free * problem.unit
    return free.T @ _inverse(free @ curvature @ free.T) @ free


def _inverse(matrix: Array) -> Array:
    if not len(matrix):
        return matrix
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        return np.full_like(matrix, np.nan)
    root = lapack.dtrtri(factor)[0]
    return root @ root.T
