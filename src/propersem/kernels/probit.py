"""The ordered probit regression of one item on the covariates."""

import math

import numpy as np

from .binormal import density, interval
from .jit import kernel


@kernel
def probit_terms(
    codes: np.ndarray,
    x: np.ndarray,
    theta: np.ndarray,
    scores: np.ndarray,
    curvature: np.ndarray,
) -> float:
    """Return the log-likelihood at theta, the thresholds and then the slopes, and fill the rest.

    codes (n) counts categories from 0, with -1 for missing, and x is (n, covariates). The casewise
    `scores` (k, n) must come in as zeros, and so must `curvature` (k, k), which added to the
    scores' cross-products gives the observed information.
    """
    k = len(theta)
    cuts = k - x.shape[1]
    loglik = 0.0
    for case in range(len(codes)):
        code = codes[case]
        if code < 0:
            continue
        mean = 0.0
        for s in range(cuts, k):
            mean += theta[s] * x[case, s - cuts]
        lower = theta[code - 1] - mean if code > 0 else -math.inf
        upper = theta[code] - mean if code < cuts else math.inf
        mass = interval(lower, upper)
        if not mass > 0:
            return -math.inf
        loglik += math.log(mass)
        bend = 0.0
        for side in range(2):
            cut, limit = code - 1 + side, upper if side else lower
            if 0 <= cut < cuts:
                slope = (2 * side - 1) * density(limit) / mass
                curve = limit * slope
                bend += curve
                scores[cut, case] = slope
                curvature[cut, cut] += curve
                for s in range(cuts, k):
                    scores[s, case] -= slope * x[case, s - cuts]
                    curvature[cut, s] -= curve * x[case, s - cuts]
                    curvature[s, cut] -= curve * x[case, s - cuts]
        for s in range(cuts, k):
            for t in range(cuts, k):
                curvature[s, t] += bend * x[case, s - cuts] * x[case, t - cuts]
    return loglik
