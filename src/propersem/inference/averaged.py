"""The uncertainty of an estimate that is an average of modes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from propersem.estimation.penalties.shrink import Shrink
from propersem.estimation.solve import Estimate
from propersem.inference.signs import align
from propersem.kernels.arrays import Array
from propersem.kernels.averaging import WEAKENED, about_average


def is_average(estimate: Estimate) -> bool:
    """Return whether theta is an average, and so not the mode of `estimate.prior`."""
    return isinstance(estimate.penalty, Shrink) and estimate.path is not None


def averaged_covariance(estimate: Estimate, at_mode: Callable[[Estimate], Array]) -> Array:
    """Return the mean squared error of theta under the weakened prior, which takes in its bias.

    `at_mode` gives the covariance matrix of an estimate that is a mode.
    """
    assert estimate.path is not None
    problem, theta = estimate.problem, estimate.theta
    mode = align(problem, estimate.path[None, WEAKENED, -len(theta) :], theta)[0]
    covariance = np.array(at_mode(replace(estimate, theta=mode, path=None)), order="C")
    about_average(covariance, mode, theta, problem.data.n)
    return covariance
