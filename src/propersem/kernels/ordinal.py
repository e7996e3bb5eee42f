"""Least squares on thresholds, probit slopes and polychoric correlations.

Given the covariates, each statistic is d_i d_j (±M_ij + τ), where M holds the implied means,
slopes and covariances, d the items' scales, and τ a threshold. An item's d² M_ii is 1, which
determines its error variance (the delta parameterisation) or its scale (theta).

That derived value has a slot of its own, so that priors and checks treat it like any parameter.
`settle` sets it before each evaluation, and the chain rule passes its derivatives on to the
others. What is left in its place is a unit spring that keeps a Newton step on the surface.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import COVARIANCE, INTERCEPT, Array, Prior, Ram, Scratch
from .jit import inner, kernel, lean
from .linalg import clear, invert, multiply
from .ram import add_bending, add_jacobian, fill_basis, imply, new_scratch, project
from .squares import add_gauss_newton, weigh


class OrdinalData(NamedTuple):
    """A sample's m statistics, and where the model keeps its r items' thresholds and scales."""

    n: float
    cov: Array  # of the latent responses and the covariates
    mean: Array
    share: Array  # (G,)
    form: int
    weight: Array
    values: Array  # (G, m)
    pairs: Array  # (m + r, 2): each statistic's variables (p for a threshold), then each item twice
    covariates: Array
    delta: bool
    derived: Array  # (G, r): slots
    cut_slot: Array  # (G, m + r): -1 where τ is fixed, at cut_value
    cut_value: Array
    scale_slot: Array  # (G, p + 1), likewise
    scale_value: Array


@lean
def _condition(ram: Ram, data: OrdinalData, g: int, theta: Array, s: Scratch) -> None:
    """Fill in B' and C, with the covariances and means taken at covariates of 0."""
    q = ram.n_variables
    imply(ram, g, theta, s.effects, s.total)
    for x in data.covariates:
        for a in range(q):
            s.effects[q, a] -= s.effects[x, a] * data.mean[g, x]
            for y in data.covariates:
                part = s.effects[x, a] * data.cov[g, x, y]
                for b in range(q if part != 0.0 else 0):
                    s.total[a, b] -= part * s.effects[y, b]


@lean
def _scale(data: OrdinalData, g: int, i: int, theta: Array) -> float:
    return theta[data.scale_slot[g, i]] if data.scale_slot[g, i] >= 0 else data.scale_value[g, i]


@inner
def _derive(ram: Ram, data: OrdinalData, g: int, theta: Array, s: Scratch) -> None:
    """Set group g's derived slots, to NaN if they have no value."""
    slots, items = data.derived[g], data.pairs[data.values.shape[1] :, 0]
    r = len(slots)
    reach = np.zeros((r, r))
    for a in range(r):
        theta[slots[a]] = 0.0
    _condition(ram, data, g, theta, s)
    for a in range(r):
        for b in range(r):
            reach[a, b] = s.effects[items[b], items[a]] ** 2
        if not data.delta:
            theta[slots[a]] = 1.0 / math.sqrt(s.total[items[a], items[a]])
    if data.delta:  # the items' variances are linear in those of their errors
        regular = not math.isnan(invert(reach, r))
        for b in range(r):
            d = _scale(data, g, items[b], theta)
            lack = 1.0 / (d * d) - s.total[items[b], items[b]] if regular and d > 0.0 else np.nan
            for a in range(r):
                theta[slots[a]] += reach[a, b] * lack


@inner
def _start(ram: Ram, data: OrdinalData, theta: Array, s: Scratch) -> None:
    """Start the thresholds and scales, which the general starting values all leave at 0."""
    for slots in (data.cut_slot, data.scale_slot):
        for slot in slots.flat:
            if slot >= 0 and theta[slot] != 0.0:
                return
    for g in range(len(ram.bounds)):
        for slot in data.scale_slot[g]:
            if slot >= 0:
                theta[slot] = 1.0
        _derive(ram, data, g, theta, s)
        for m in range(data.values.shape[1]):
            slot, i = data.cut_slot[g, m], data.pairs[m, 0]
            if slot >= 0:
                mean = s.effects[ram.n_variables, i]
                theta[slot] = data.values[g, m] / _scale(data, g, i, theta) + mean


@inner
def settle_ordinal(
    ram: Ram, data: OrdinalData, prior: Prior, theta: Array, order: int, s: Scratch
) -> None:
    """Set the derived slots.

    A point from which a step is to be taken must lie where the prior is finite. So if it leaves
    no room for a variance that the prior guards, the common parts shrink until it does.
    """
    _start(ram, data, theta, s)
    for _ in range(40 if order > 1 else 1):
        room = True
        for g in range(len(ram.bounds)):
            _derive(ram, data, g, theta, s)
            for slot in data.derived[g]:
                guarded = prior.shape[slot] > 0.0 or prior.guarded[slot] > 0.0
                room = room and not (guarded and theta[slot] <= 0.0)
        if room or order < 2:
            return
        before = theta.copy()
        for c in range(len(ram.cells)):
            cell = ram.cells[c]
            unique = cell.kind == COVARIANCE and cell.row == cell.col < ram.n_observed
            if cell.slot >= 0 and cell.kind != INTERCEPT and not unique:
                theta[cell.slot] = 0.9 * before[cell.slot]


@inner
def _unscaled(
    ram: Ram, data: OrdinalData, g: int, theta: Array, order: int, s: Scratch
) -> tuple[Array, Array]:
    """Return ±M + τ for each pair and, from order 1, its Jacobian."""
    p, q, pairs = ram.n_observed, ram.n_variables, data.pairs
    _condition(ram, data, g, theta, s)
    fill_basis(ram, s.effects, s.total, s.basis)
    for x in data.covariates:  # a slope moves with the paths as a mean does
        for source in range(len(ram.sources)):
            s.basis[q + source, x] = s.effects[x, ram.sources[source]]
    base, slopes = np.zeros(len(pairs)), np.zeros((len(pairs) if order else 0, ram.n_free))
    if order:
        add_jacobian(ram, g, s.basis, pairs, slopes)
    for m in range(len(pairs)):
        i, j, slot = pairs[m, 0], pairs[m, 1], data.cut_slot[g, m]
        if j < p:
            base[m] = s.total[i, j]
            for x in data.covariates:
                base[m] = s.effects[x, i] if x == j else base[m]
            continue
        base[m] = (theta[slot] if slot >= 0 else data.cut_value[g, m]) - s.effects[q, i]
        for a in range(ram.n_free if order else 0):
            slopes[m, a] = (1.0 if a == slot else 0.0) - slopes[m, a]
    return base, slopes


@inner
def _scaled(
    data: OrdinalData, g: int, theta: Array, base: Array, slopes: Array
) -> tuple[Array, Array]:
    """Return the implied statistics, and their Jacobian if `slopes` has rows."""
    implied, jacobian = np.zeros(len(base)), np.zeros(slopes.shape)
    for m in range(len(base)):
        i, j = data.pairs[m, 0], data.pairs[m, 1]
        di, dj = _scale(data, g, i, theta), _scale(data, g, j, theta)
        implied[m] = di * dj * base[m]
        if len(slopes):
            for a in range(slopes.shape[1]):
                jacobian[m, a] = di * dj * slopes[m, a]
            for slot, other in ((data.scale_slot[g, i], dj), (data.scale_slot[g, j], di)):
                if slot >= 0:
                    jacobian[m, slot] += other * base[m]
    return implied, jacobian


@inner
def _normals(slots: Array, jacobian: Array) -> tuple[Array, Array]:
    """Return N = D⁻¹C and D⁻¹, where C is the items' rows of the Jacobian and D its derived part.

    On the surface, a derived slot moves by -N times the move of the others.
    """
    r, (end, k) = len(slots), jacobian.shape
    inverse, normals = np.zeros((r, r)), np.zeros((r, k))
    for a in range(r):
        for b in range(r):
            inverse[a, b] = jacobian[end - r + a, slots[b]]
    invert(inverse, r)
    multiply(inverse, jacobian[end - r :], normals, r, r, k)
    return normals, inverse


@lean
def _eliminate(slots: Array, normals: Array, half: Array) -> None:
    """Restrict half a Hessian to the surface, and add half of the springs N'N."""
    k = len(half)
    for d in range(len(slots)):
        slot, normal = slots[d], normals[d]
        for a in range(k):
            if normal[a] != 0.0 and a != slot:
                for b in range(k):
                    half[a, b] -= normal[a] * half[slot, b]
        for a in range(k):
            half[slot, a], through = 0.0, 0.0 if a == slot else half[a, slot]
            for b in range(k if through != 0.0 else 0):
                half[a, b] -= through * normal[b]
            half[a, slot] = 0.0
    for d in range(len(slots)):
        for a in range(k):
            if normals[d, a] != 0.0:
                for b in range(k):
                    half[a, b] += 0.5 * normals[d, a] * normals[d, b]


@inner
def _add_second_order(
    ram: Ram,
    data: OrdinalData,
    g: int,
    theta: Array,
    force: Array,
    base: Array,
    slopes: Array,
    s: Scratch,
) -> None:
    """Add half of Σ force times each pair's second derivatives."""
    p, slope = ram.n_observed, s.small[1]
    clear(slope, p + 1, p + 1)
    for m in range(len(force)):
        i, j = data.pairs[m, 0], data.pairs[m, 1]
        di, dj = _scale(data, g, i, theta), _scale(data, g, j, theta)
        one, two = data.scale_slot[g, i], data.scale_slot[g, j]
        half = 0.5 * force[m] * di * dj * (-1.0 if j == p else 1.0)
        slope[i, j] += half
        slope[j, i] += half
        for slot, other in ((one, dj), (two, di)):
            for a in range(ram.n_free if slot >= 0 else 0):
                s.hessian[slot, a] += force[m] * other * slopes[m, a]
        if one >= 0 and two >= 0:
            s.hessian[one, two] += force[m] * base[m]
    project(ram, s.basis, slope, s.wide[0], s.wide[1])
    add_bending(ram, g, s.wide[0], 0.0, s)


@inner
def ordinal_discrepancy(ram: Ram, data: OrdinalData, theta: Array, order: int, s: Scratch) -> float:
    """Return the weighted sum of squared residuals. The scratch holds the prior's derivatives."""
    m, k, value = data.values.shape[1], ram.n_free, 0.0
    for g in range(len(ram.bounds)):
        share, slots = data.share[g], data.derived[g]
        base, slopes = _unscaled(ram, data, g, theta, order, s)
        implied, jacobian = _scaled(data, g, theta, base, slopes)
        residuals, force = np.zeros((m, 1)), np.zeros(len(base))
        for i in range(m):
            residuals[i, 0] = data.values[g, i] - implied[i]
        weighted = weigh(data.weight[g], data.form, residuals)
        for i in range(m):
            value += share * residuals[i, 0] * weighted[i, 0]
            force[i] = -2.0 * share * weighted[i, 0]
            for a in range(k if order else 0):
                s.gradient[a] += force[i] * jacobian[i, a]
        if not order:
            continue
        normals, inverse = _normals(slots, jacobian)
        for d in range(len(slots)):
            pull = s.gradient[slots[d]]
            for a in range(len(slots)):  # the multipliers of the items' unit variances
                force[m + a] -= pull * inverse[d, a]
            for a in range(k):
                s.gradient[a] -= pull * normals[d, a]
        if order > 1:
            add_gauss_newton(data.weight[g], data.form, share, jacobian[:m], s)
            _add_second_order(ram, data, g, theta, force, base, slopes, s)
            _eliminate(slots, normals, s.hessian)
            _eliminate(slots, normals, s.fisher)
    return value


@kernel
def linearise(ram: Ram, data: OrdinalData, g: int, theta: Array) -> tuple[Array, Array]:
    """Return group g's implied statistics (m,), and their Jacobian (m, k) along the surface."""
    m, slots = data.values.shape[1], data.derived[g]
    base, slopes = _unscaled(ram, data, g, theta, 1, new_scratch(ram, 0))
    implied, jacobian = _scaled(data, g, theta, base, slopes)
    normals, _ = _normals(slots, jacobian)
    for i in range(m):
        for d in range(len(slots)):
            through = jacobian[i, slots[d]]
            for a in range(ram.n_free if through != 0.0 else 0):
                jacobian[i, a] -= through * normals[d, a]
    return implied[:m], jacobian[:m]
