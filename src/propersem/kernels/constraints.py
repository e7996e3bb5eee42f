"""Equalities and inequalities as terms of an augmented Lagrangian."""

import math

import numpy as np

from .arrays import Array, Constraints, Scratch
from .expressions import SLOT, run_program
from .jit import inner
from .linalg import assign, invert, solve_reversed


@inner
def add_constraints(
    constraints: Constraints, pull: Array, theta: Array, unit: Array, order: int, s: Scratch
) -> float:
    """Return the sum of -μc + ρc²/2 and add its derivatives. pull (2, c) holds μ and ρ."""
    k = len(theta)
    slope, nudged = np.zeros(k), np.zeros(k)
    total = 0.0
    for c in range(len(constraints.equality)):
        multiplier, stiffness = pull[0, c], pull[1, c]
        value = run_program(constraints, c, theta, slope)
        force = multiplier - stiffness * value
        if force <= 0.0 and not constraints.equality[c]:
            total -= 0.5 * multiplier * multiplier / stiffness
            continue
        total += value * (0.5 * stiffness * value - multiplier)
        if order > 0:
            for a in range(k):
                s.gradient[a] -= force * slope[a]
        if order < 2:
            continue
        used = np.zeros(k)
        for step in range(constraints.first[c], constraints.first[c + 1]):
            if constraints.operations[step] == SLOT:
                used[int(constraints.operands[step])] = 1.0
        for a in range(k):
            if used[a]:  # the constraint's own curvature comes from differencing its gradient
                held = theta[a]
                nudge = 1e-8 * (abs(held) + 1e-3 * unit[a])
                theta[a] = held + nudge
                run_program(constraints, c, theta, nudged)
                theta[a] = held
                for b in range(k):
                    half = 0.5 * stiffness * slope[a] * slope[b]
                    s.fisher[a, b] += half
                    s.hessian[a, b] += half - 0.5 * force * (nudged[b] - slope[b]) / nudge
    return total


@inner
def tighten(
    constraints: Constraints, pull: Array, theta: Array, unit: Array, stiffness: float
) -> float:
    """Update the multipliers, set a new stiffness, and return the worst violation in units."""
    slope = np.zeros(len(theta))
    worst = 0.0
    for c in range(len(constraints.equality)):
        value = run_program(constraints, c, theta, slope)
        size = 0.0
        for a in range(len(theta)):
            size += slope[a] * unit[a] * slope[a] * unit[a]
        if not 0.0 < size < np.inf:
            size = 1.0
        if pull[1, c] > 0.0:
            if not constraints.equality[c] and pull[0, c] <= pull[1, c] * value:
                value, pull[0, c] = pull[0, c] / pull[1, c], 0.0
            else:
                pull[0, c] -= pull[1, c] * value
        pull[1, c] = stiffness / size
        worst = max(worst, abs(value) / math.sqrt(size))
    return worst


@inner
def restriction(
    constraints: Constraints, pull: Array, theta: Array, factor: Array
) -> tuple[int, float]:
    """Return the number of binding constraints, and what they add to log|H|.

    On an orthonormal basis of the directions that the Jacobian A leaves free, the determinant
    is |H| |AH⁻¹A'| / |AA'|. `factor` is the Cholesky factor of H, reversed.
    """
    k, most = len(theta), len(constraints.equality)
    A, solved = np.zeros((most, k)), np.zeros(k)
    curved, flat = np.zeros((most, most)), np.zeros((most, most))
    count = 0
    for c in range(most):
        if constraints.equality[c] or pull[0, c] > 0.0:
            run_program(constraints, c, theta, A[count])
            assign(A[count], solved)
            solve_reversed(factor, solved)
            for d in range(count + 1):
                ridge = 1.0 + 1e-9 if d == count else 1.0  # a constraint may repeat others
                for a in range(k):
                    curved[count, d] += ridge * A[d, a] * solved[a]
                    flat[count, d] += ridge * A[d, a] * A[count, a]
                curved[d, count], flat[d, count] = curved[count, d], flat[count, d]
            if flat[count, count] > 0.0:
                count += 1
    return count, invert(curved, count) - invert(flat, count)
