"""The prior of "shrink", which is on the standardised solution and so has no units.

With ψ a variable's error variance, C its implied variance and u = ψ/C = 1 - R², every term is a
function of the log u and the log C. A term adds its slopes in these to a tally, with its own
curvature; `_chain` then turns the tally into derivatives in theta.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .arrays import COVARIANCE, LOADING, REGRESSION, Array, Prior, Ram, Scratch
from .jit import inner, lean
from .linalg import clear, invert, multiply
from .ram import add_bending, imply

# Places in Prior.standard: three exponents, a precision, a weight, and three variances of R².
RESIDUAL, MARKER, FACTOR, PATH, TETHER, BY_ITEM, BY_FACTOR, COMMON = range(8)


class _Tally(NamedTuple):
    """One group's variables, and what the terms have asked of each."""

    error: Array  # (q,): ψ, or 0 where the user has ruled out a positive one
    slot: Array  # (q,): that of ψ, or -1
    parents: Array  # (q,): the number of paths in
    markers: Array  # (q,): the number of fixed paths out
    indicators: Array  # (q,): the number of free loadings out
    by_u: Array  # (q,): the slope in log u
    by_total: Array  # (q,): the slope in log C
    u: Array  # (q, k): the gradients of log u
    total: Array  # (q, k): the gradients of log C
    weight: float  # 2/n
    order: int


@lean
def _is_path(cell: Any) -> bool:
    """Return whether a cell is a loading or a regression weight, and not fixed at 0."""
    return cell.kind <= REGRESSION and (cell.slot >= 0 or cell.value != 0.0)


@lean
def _add_outer(x: Array, y: Array, exact: float, safe: float, s: Scratch) -> None:
    """Add multiples of (xy' + yx')/2 to the two Hessians. x is mostly zeros."""
    for a in range(len(x)):
        if x[a] != 0.0:
            for b in range(len(y)):
                half = 0.5 * x[a] * y[b]
                s.hessian[a, b] += exact * half
                s.fisher[a, b] += safe * half


@lean
def _survey(ram: Ram, g: int, guarded: Array, theta: Array, t: _Tally, s: Scratch) -> bool:
    """Describe the variables; return whether theta is in the prior's support."""
    Bt, C = s.effects, s.total
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        cell = ram.cells[c]
        i, j, slot = cell.row, cell.col, cell.slot
        if _is_path(cell):
            t.parents[i] += 1.0
            t.markers[j] += slot < 0
            t.indicators[j] += slot >= 0 and cell.kind == LOADING
        elif cell.kind == COVARIANCE and i == j:
            if slot < 0:
                t.error[i] = max(cell.value, 0.0)
            elif guarded[slot] > 0.0:
                t.error[i], t.slot[i] = theta[slot], slot
                if not theta[slot] > 0.0:
                    return False
    for i in range(ram.n_variables):
        if t.error[i] > 0.0 and not C[i, i] > 0.0:
            return False
        if t.order > 0 and C[i, i] > 0.0:
            for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
                cell = ram.cells[c]
                other = Bt[cell.col, i] if cell.kind == COVARIANCE else C[cell.col, i]
                change = 2.0 * cell.weight * Bt[cell.row, i] * other / C[i, i]
                t.total[i, cell.slot] += change
                t.u[i, cell.slot] -= change
            if t.slot[i] >= 0:
                t.u[i, t.slot[i]] += 1.0 / t.error[i]
    return True


@lean
def _barriers(ram: Ram, g: int, standard: Array, t: _Tally, s: Scratch) -> float:
    """Keep each u from 0, and each factor's variance from 0 relative to its markers'."""
    C, value = s.total, 0.0
    for i in range(ram.n_variables):
        power = 0.0
        if t.error[i] > 0.0 and t.parents[i]:
            value -= standard[RESIDUAL] * math.log(t.error[i] / C[i, i])
            t.by_u[i] -= standard[RESIDUAL]
        if i >= ram.n_observed and t.markers[i] and t.indicators[i] and C[i, i] > 0.0:
            power = standard[MARKER] if t.error[i] > 0.0 or t.parents[i] else 0.0
        elif t.slot[i] >= 0 and (i >= ram.n_observed or not t.parents[i]):
            power = standard[FACTOR]
        if power > 0.0:
            value -= power * math.log(C[i, i])
            t.by_total[i] -= power
            for c in range(ram.bounds[g, 1], ram.bounds[g, 2]):
                j = ram.cells[c].row
                if _is_path(ram.cells[c]) and ram.cells[c].col == i and C[j, j] > 0.0:
                    value += power / t.markers[i] * math.log(C[j, j])
                    t.by_total[j] += power / t.markers[i]
            if not t.markers[i] and ram.anchors[g, i] > 0.0:
                # Another group sets the scale, and its variance must not vanish beside this one.
                share = C[i, i] / (C[i, i] + ram.anchors[g, i])
                value -= 2.0 * power * math.log(1.0 - share)
                t.by_total[i] += 2.0 * power * share
                if t.order > 1:
                    bend = 2.0 * t.weight * power * share * (1.0 - share)
                    _add_outer(t.total[i], t.total[i], bend, bend, s)
    return value


@lean
def _tether(cov: Array, weight: float, t: _Tally, s: Scratch) -> float:
    """Hold each observed variable's implied variance near that of the sample's `cov`."""
    value = 0.0
    for i in range(len(cov)):
        if not s.total[i, i] > 0.0:
            return np.inf
        ratio = cov[i, i] / s.total[i, i]
        value += weight * (ratio - math.log(ratio) - 1.0)
        t.by_total[i] += weight * (1.0 - ratio)
        if t.order > 1:
            bend = t.weight * weight * ratio
            _add_outer(t.total[i], t.total[i], bend, bend, s)
    return value


@inner
def _paths(ram: Ram, g: int, precision: float, theta: Array, t: _Tally, s: Scratch) -> float:
    """Give each free standardised regression weight a normal prior about 0."""
    C, value, slope = s.total, 0.0, np.zeros(len(theta))
    for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
        i, j, slot = ram.cells[c].row, ram.cells[c].col, ram.cells[c].slot
        if ram.cells[c].kind == REGRESSION and C[i, i] > 0.0 and C[j, j] > 0.0:
            ratio = math.sqrt(C[j, j] / C[i, i])
            beta, bend = theta[slot] * ratio, t.weight * precision
            term = 0.5 * precision * beta * beta
            value += term
            t.by_total[j] += term
            t.by_total[i] -= term
            s.gradient[slot] += bend * beta * ratio
            if t.order > 1:
                for a in range(len(theta)):
                    slope[a] = 0.5 * beta * (t.total[j, a] - t.total[i, a])
                slope[slot] += ratio
                _add_outer(slope, slope, 2.0 * bend, bend, s)
                s.hessian[slot, slot] -= 0.5 * bend * ratio * ratio
    return value


@inner
def _levels(ram: Ram, g: int, standard: Array, k: int, t: _Tally, s: Scratch) -> float:
    """Offset all but one of the barriers on a factor's indicators, as their mean u nears 0.

    Together they would shrink the variance of a well measured factor. The term is flat where the
    mean is ½. An indicator with several parents counts for each in part. A factor with no marker
    also gets a barrier against a mean of 1, where it would vanish.
    """
    p, q, value = ram.n_observed, ram.n_variables, 0.0
    part, size, total, slope = np.zeros((q, p)), np.zeros(q), np.zeros(q), np.zeros(k)
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        cell = ram.cells[c]
        i, f = cell.row, cell.col
        if cell.kind == LOADING and _is_path(cell) and i < p and t.error[i] > 0.0:
            part[f, i] = t.error[i] / s.total[i, i] / t.parents[i]
            size[f] += 1.0 / t.parents[i]
            total[f] += part[f, i]
    for f in range(p, q):
        power = standard[RESIDUAL] * (size[f] - 1.0)
        if power > 0.0:
            mean, lift, odds = total[f] / size[f], 0.0, 0.0
            value += power * (math.log(mean) - 2.0 * mean)
            if not t.markers[f]:
                lift, odds = standard[FACTOR], mean / (1.0 - mean)
                value -= lift * math.log(1.0 - mean)
            for a in range(k):
                slope[a] = 0.0
            for i in range(p):
                share = part[f, i] / total[f]
                force = share * (power * (1.0 - 2.0 * mean) + lift * odds)
                t.by_u[i] += force
                if t.order > 1 and share > 0.0:
                    _add_outer(t.u[i], t.u[i], t.weight * force, 0.0, s)
                    for a in range(k):
                        slope[a] += share * t.u[i, a]
            if t.order > 1:
                bend = t.weight * lift * odds * odds
                _add_outer(slope, slope, bend - t.weight * power, bend, s)
    return value


@inner
def _pool(ram: Ram, g: int, standard: Array, k: int, t: _Tally, s: Scratch) -> float:
    """Give the indicators' R² a joint normal prior about ½, with its normalising constant.

    Left out are those with a fixed or tied error variance, whose R² cannot move on their own.
    """
    p, q, C = ram.n_observed, ram.n_variables, s.total
    uses, loads, P = np.zeros(k), np.zeros((p, q)), np.zeros((p, p))
    count, u, pulled = np.zeros(p), np.zeros(p), np.zeros((1, k))
    for c in range(len(ram.cells)):
        if ram.cells[c].slot >= 0:
            uses[ram.cells[c].slot] += 1.0
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        cell = ram.cells[c]
        i = cell.row
        pooled = i < p and t.slot[i] >= 0 and uses[t.slot[i]] == 1.0
        if pooled and cell.kind == LOADING and _is_path(cell):
            loads[i, cell.col], u[i] = 1.0, t.error[i] / C[i, i]
            count[i] += 1.0
    for i in range(p):
        for j in range(p):
            if count[i] and count[j]:
                shared = 0.0
                for f in range(p, q):
                    shared += loads[i, f] * loads[j, f]
                shared /= math.sqrt(count[i] * count[j])
                P[i, j] = standard[COMMON] + standard[BY_FACTOR] * shared
        P[i, i] += standard[BY_ITEM] if count[i] else 1.0
    value = 0.5 * invert(P, p)
    for i in range(p):
        if count[i]:
            force = 0.0
            for j in range(p):
                force += P[i, j] * (u[j] - 0.5)
            value += 0.5 * force * (u[i] - 0.5)
            t.by_u[i] += force * u[i]
            if t.order > 1:
                for j in range(p):
                    P[i, j] *= u[i] * u[j]
                multiply(P[i : i + 1], t.u, pulled, 1, p, k)
                _add_outer(t.u[i], pulled[0], t.weight, t.weight, s)
                _add_outer(t.u[i], t.u[i], t.weight * force * u[i], 0.0, s)
    return value


@lean
def _chain(ram: Ram, g: int, residual: float, t: _Tally, s: Scratch) -> None:
    """Add the tally's slopes times the first and second derivatives of log ψ and log C."""
    q, Bt, C, R = ram.n_variables, s.effects, s.total, s.wide[0]
    clear(R, len(R), len(R))
    for i in range(q):
        by_error, by_total = t.weight * t.by_u[i], t.weight * (t.by_total[i] - t.by_u[i])
        slot = t.slot[i]
        if slot >= 0:
            s.gradient[slot] += by_error / t.error[i]
        for a in range(len(s.gradient)):
            s.gradient[a] += by_total * t.total[i, a]
        if t.order < 2 or not C[i, i] > 0.0:
            continue
        if slot >= 0 and t.parents[i]:
            s.hessian[slot, slot] -= 0.5 * by_error / (t.error[i] * t.error[i])
            s.fisher[slot, slot] += 0.5 * t.weight * residual / (t.error[i] * t.error[i])
        _add_outer(t.total[i], t.total[i], -by_total, t.weight * max(-t.by_total[i], 0.0), s)
        for a in range(q):  # R = Z' diag(∂/∂C) Z, with a row of Z for every variable
            if Bt[a, i] != 0.0:
                x = by_total * Bt[a, i] / C[i, i]
                for b in range(q):
                    R[a, b] += x * Bt[b, i]
                for b in range(len(ram.sources)):
                    R[a, q + b] += x * C[ram.sources[b], i]
    if t.order > 1:
        add_bending(ram, g, R, 0.0, s)


@inner
def add_shrinkage(
    ram: Ram, g: int, cov: Array, prior: Prior, weight: float, theta: Array, order: int, s: Scratch
) -> float:
    """Return `weight` times group g's negative log prior, or infinity, and add its derivatives."""
    q, k, standard = ram.n_variables, len(theta), prior.standard
    v, rows = np.zeros((6, q)), np.zeros((2, q, k))
    t = _Tally(
        v[0], np.zeros(q, np.int64), v[1], v[2], v[3], v[4], v[5], rows[0], rows[1], weight, order
    )
    for i in range(q):
        t.slot[i] = -1
    imply(ram, g, theta, s.effects, s.total)
    if not _survey(ram, g, prior.guarded, theta, t, s):
        return np.inf
    value = _barriers(ram, g, standard, t, s) + _paths(ram, g, standard[PATH], theta, t, s)
    value += _levels(ram, g, standard, k, t, s) + _pool(ram, g, standard, k, t, s)
    if standard[TETHER] > 0.0:
        value += _tether(cov, standard[TETHER], t, s)
    if order > 0:
        _chain(ram, g, standard[RESIDUAL], t, s)
    return weight * value
