"""One proximal Newton step: the exact minimum of a quadratic model plus a weighted L1 norm."""

import math

import numpy as np

from .arrays import Array
from .jit import inner, kernel, lean
from .linalg import cholesky, solve


@lean
def _factorise(H: Array, members: Array, count: int, factor: Array) -> bool:
    """Factorise the rows and columns members[:count] of H, if they are positive definite."""
    for a in range(count):
        for b in range(a + 1):
            factor[a, b] = H[members[a], members[b]]
    return cholesky(factor, count, 1e-13)


@inner
def _curvature(hessian: Array, fisher: Array, bend: Array, unit: Array, members: Array) -> Array:
    """Return the most exact Hessian that is positive definite among `members`."""
    k = len(unit)
    H, factor = np.zeros((k, k)), np.zeros((k, k))
    for attempt in range(16):
        mix = min(1.0, 4.0 ** (attempt - 4)) if attempt > 1 else 0.0
        damping = 1e-9 * 100.0 ** max(0, attempt - 4) if attempt > 1 else 0.0
        for i in members:
            for j in members:
                H[i, j] = hessian[i, j] + mix * (fisher[i, j] - hessian[i, j])
            H[i, i] += bend[i] if attempt == 0 else damping / (unit[i] * unit[i])
        if _factorise(H, members, len(members), factor):
            break
    return H


@lean
def _advance(x: Array, sign: Array, members: Array, count: int, step: Array) -> tuple[float, int]:
    """Move x along `step` until a coordinate reaches 0; return how far, and which (or -1)."""
    fraction, blocked = 1.0, -1
    for a in range(count):
        j = members[a]
        if sign[j] * (x[j] + step[a]) < 0.0 and -x[j] / step[a] < fraction:
            fraction, blocked = -x[j] / step[a], j
    for a in range(count):
        x[members[a]] += fraction * step[a]
    return fraction, blocked


@kernel
def proximal_point(
    theta: Array,
    gradient: Array,
    hessian: Array,
    fisher: Array,
    weight: Array,
    bend: Array,
    unit: Array,
) -> Array:
    """Minimise g'd + d'Hd/2 + Σ weight |theta + d| by an active-set method; return theta + d.

    A zero whose gradient is within its weight stays 0 for this step. `bend` is the curvature of
    a concave penalty. The point is NaN if no usable Hessian was found.
    """
    k = len(theta)
    x, slope, sign, step = theta.copy(), gradient.copy(), np.zeros(k), np.zeros(k)
    members, factor, count = np.zeros(k, np.int64), np.zeros((k, k)), 0
    for j in range(k):
        if weight[j] == 0.0 or x[j] != 0.0 or abs(slope[j]) > weight[j]:
            members[count], count = j, count + 1
            if weight[j] > 0.0:
                sign[j] = math.copysign(1.0, x[j] if x[j] != 0.0 else -slope[j])
    working = members[:count].copy()
    H = _curvature(hessian, fisher, bend, unit, working)
    for _ in range(10 * k + 1):
        count = 0
        for j in working:
            if weight[j] == 0.0 or sign[j] != 0.0:
                members[count], step[count] = j, -slope[j] - weight[j] * sign[j]
                count += 1
        if not _factorise(H, members, count, factor):
            return np.full(k, np.nan)
        solve(factor, step, count)
        fraction, blocked = _advance(x, sign, members, count, step)
        worst, entering = 1.0 + 1e-9, -1
        for j in working:
            for a in range(count):
                slope[j] += fraction * H[j, members[a]] * step[a]
            if sign[j] == 0.0 and weight[j] > 0.0 and abs(slope[j]) > worst * weight[j]:
                worst, entering = abs(slope[j]) / weight[j], j
        if blocked >= 0:
            x[blocked] = sign[blocked] = 0.0
        elif entering >= 0:
            sign[entering] = math.copysign(1.0, -slope[entering])
        else:
            break
    return x
