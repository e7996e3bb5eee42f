"""Priors as terms of the objective: -2/n times their log density."""

import math
from typing import Any

import numpy as np

from .arrays import COVARIANCE, Array, Prior, Ram, Scratch
from .jit import inner, lean
from .linalg import clear, invert
from .shrinkage import COMMON, add_shrinkage


@inner
def flat_prior(k: int) -> Prior:
    """Return the prior that adds nothing."""
    v = np.zeros((5, k))
    return Prior(v[0], v[1], v[2], v[3], np.zeros(1), np.zeros(COMMON + 1), v[4])


@lean
def fill_linked(ram: Ram, g: int, theta: Array, out: Array) -> int:
    """Write the part of Ω that must be positive definite; return its size."""
    place = ram.linked[g]
    size = 0
    for i in range(len(place)):
        size = max(size, place[i] + 1)
    clear(out, size, size)
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        cell = ram.cells[c]
        if cell.kind == COVARIANCE and place[cell.row] >= 0 and place[cell.col] >= 0:
            i, j = place[cell.row], place[cell.col]
            out[i, j] = out[j, i] = theta[cell.slot] if cell.slot >= 0 else cell.value
    return size


@lean
def _add_correlations(
    ram: Ram, g: int, weight: float, theta: Array, order: int, s: Scratch
) -> float:
    """Return -weight * log|R|, where log|R| = log|Ω| - Σ log Ω_ii, and add its derivatives."""
    P, place = s.wide[0], ram.linked[g]
    size = fill_linked(ram, g, theta, P)
    log_det = 0.0
    for i in range(size):
        log_det -= math.log(P[i, i])
    log_det += invert(P, size)
    if math.isnan(log_det):
        return np.inf
    first, end = ram.bounds[g, 0], ram.bounds[g, 1] if order > 0 else 0
    for a in range(first, end):
        one = ram.cells[a]
        if one.kind != COVARIANCE or place[one.row] < 0 or place[one.col] < 0:
            continue
        i, j = place[one.row], place[one.col]
        s.gradient[one.slot] -= weight * 2.0 * one.weight * P[i, j]
        if i == j:
            s.gradient[one.slot] += weight / theta[one.slot]
        if order < 2:
            continue
        if i == j:
            s.hessian[one.slot, one.slot] -= 0.5 * weight / (theta[one.slot] * theta[one.slot])
        for b in range(first, end):
            two = ram.cells[b]
            if two.kind == COVARIANCE and place[two.row] >= 0 and place[two.col] >= 0:
                x, y = place[two.row], place[two.col]
                half = weight * one.weight * two.weight * (P[i, x] * P[j, y] + P[i, y] * P[j, x])
                s.hessian[one.slot, two.slot] += half
                s.fisher[one.slot, two.slot] += half
    return -weight * log_det


@lean
def add_prior(ram: Ram, prior: Prior, data: Any, theta: Array, order: int, s: Scratch) -> float:
    """Return the prior's term, or infinity outside its support, and add its derivatives.

    The inverse gamma keeps its normalising constant, on which GBIC depends.
    """
    n, total = data.n, 0.0
    for j in range(len(theta)):
        x, shape, rate = theta[j], prior.shape[j], prior.rate[j]
        gap = x - prior.centre[j]
        slope, bend = prior.precision[j] * gap, prior.precision[j]
        total += 0.5 * slope * gap
        safe_bend = bend
        if shape > 0.0:
            if not x > 0.0:
                return np.inf
            ratio = rate / x
            total += ratio - shape * math.log(ratio) + math.log(x)
            if shape != 1.0:
                total += math.lgamma(shape)
            slope += (shape + 1.0 - ratio) / x
            bend += (2.0 * ratio - shape - 1.0) / (x * x)
            safe_bend = max(bend, safe_bend + ratio / (x * x))
        if order > 0:
            s.gradient[j] += 2.0 * slope / n
        if order > 1:
            s.hessian[j, j] += bend / n
            s.fisher[j, j] += safe_bend / n
    total *= 2.0 / n
    for g in range(len(ram.bounds)):
        if prior.standard[0] > 0.0:
            total += add_shrinkage(ram, g, data.cov[g], prior, 2.0 / n, theta, order, s)
        if prior.eta[0] > 0.0:
            total += _add_correlations(ram, g, 2.0 * prior.eta[0] / n, theta, order, s)
    return total
