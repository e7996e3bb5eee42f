"""The normal discrepancy, log|Σ| + tr(Σ⁻¹S), summed over groups and missing-data patterns."""

import math

import numpy as np

from .arrays import Array, NormalData, Ram, Scratch
from .jit import lean
from .linalg import clear, copy, eliminate, invert, multiply, transpose
from .ram import add_bending, add_curvature, add_gradient, fill_basis, imply, project

INVERSE, BLOCK_K, BLOCK_KSK, SLOPE = range(4)  # places in Scratch.small


@lean
def drop_missing(K: Array, missing: Array) -> float:
    """Turn Σ⁻¹ into the zero-padded inverse of Σ's observed part; return the gain in log|Σ|."""
    p = len(missing)
    gain = 0.0
    for j in range(p):
        if missing[j]:
            gain += math.log(K[j, j])
            eliminate(K, j, p)
            for i in range(p):
                K[i, j] = K[j, i] = 0.0
    return gain


@lean
def _fill_rows(data: NormalData, b: int, has_means: int, mean: Array, T: Array) -> int:
    """Write rows whose T'T is block b's second moments about `mean`; return their number."""
    p = data.centre.shape[1]
    first = data.first_root[b]
    count = data.first_root[b + 1] - first
    for r in range(count):
        for i in range(p):
            T[r, i] = data.roots[first + r, i]
        T[r, p] = 0.0
    if has_means:
        for i in range(p):
            T[count, i] = 0.0 if data.missing[b, i] else data.centre[b, i] - mean[i]
        T[count, p] = 1.0
    return count + has_means


@lean
def add_block(
    data: NormalData, b: int, has_means: int, mean: Array, order: int, small: Array
) -> float:
    """Return block b's discrepancy less log|Σ|, given Σ⁻¹ in small[INVERSE].

    From order 1, also leave its K and KSK in `small`, and add its share of K - KSK to the slope.
    """
    p = data.centre.shape[1]
    size = p + has_means
    K, KSK, slope = small[BLOCK_K], small[BLOCK_KSK], small[SLOPE]
    T, TK, KT = small[4], small[5], small[6]
    copy(small[INVERSE], K, size, size)
    K[p, p] = 1.0
    term = drop_missing(K, data.missing[b])
    rows = _fill_rows(data, b, has_means, mean, T)
    multiply(T, K, TK, rows, size, size)
    for r in range(rows):
        for i in range(p):
            term += T[r, i] * TK[r, i]
    if order > 0:
        transpose(TK, KT, rows, size)
        multiply(KT, TK, KSK, size, rows, size)
        share = data.share[b]
        for i in range(size):
            for j in range(size):
                slope[i, j] += share * (K[i, j] - KSK[i, j])
    return term


@lean
def normal_discrepancy(ram: Ram, data: NormalData, theta: Array, order: int, s: Scratch) -> float:
    """Return the discrepancy, or infinity where Σ is not positive definite."""
    p, mean = ram.n_observed, s.effects[ram.n_variables]
    W, V, spare = s.wide[0], s.wide[1], s.wide[2]
    value = 0.0
    for g in range(len(ram.bounds)):
        imply(ram, g, theta, s.effects, s.total)
        copy(s.total, s.small[INVERSE], p, p)
        log_det = invert(s.small[INVERSE], p)
        if math.isnan(log_det):
            return np.inf
        if order > 0:
            fill_basis(ram, s.effects, s.total, s.basis)
            clear(s.small[SLOPE], p + 1, p + 1)
        for b in range(data.first_block[g], data.first_block[g + 1]):
            share = data.share[b]
            if share > 0.0:
                value += share * (log_det + add_block(data, b, ram.has_means, mean, order, s.small))
            if share > 0.0 and order > 1:
                project(ram, s.basis, s.small[BLOCK_K], W, spare)
                project(ram, s.basis, s.small[BLOCK_KSK], V, spare)
                add_curvature(ram, g, share, W, V, s.hessian, s.fisher)
        if order > 0:
            project(ram, s.basis, s.small[SLOPE], W, spare)
            add_gradient(ram, g, W, s.gradient)
        if order > 1:
            add_bending(ram, g, W, 1.0, s)
    return value
