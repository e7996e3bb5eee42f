"""Starting values.

A rough standardised solution is built from the bottom up, then put in the data's units. So
rescaling or reversing a column moves the start exactly as it moves the solution.
"""

import math

import numpy as np

from .arrays import COVARIANCE, INTERCEPT, LOADING, REGRESSION, Array, Ram, Scratch
from .jit import inner, lean
from .linalg import cholesky, solve
from .ram import imply
from .scales import variable_scales


@lean
def noise(seed: int, index: int) -> float:
    """Return a number in (-1, 1) that looks random but depends on the arguments alone."""
    x = 43758.5453 * math.sin(12.9898 * (index + 1) + 78.233 * seed)
    return 2.0 * (x - math.floor(x)) - 1.0


@lean
def _find(ram: Ram, g: int, kind: int, row: int, col: int, out: Array) -> int:
    """List group g's cells of one kind that have this row or this col; return their number."""
    count = 0
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        cell = ram.cells[c]
        if cell.kind == kind and (cell.row == row or cell.col == col):
            out[count] = c
            count += 1
    return count


@inner
def _principal_axis(r: Array, items: Array, n: int) -> Array:
    """Return rough standardised loadings of one factor on the variables items[:n]."""
    loading, pulled = np.zeros(n), np.zeros(n)
    best, lead = -1.0, 0
    for a in range(n):
        strength = 0.0
        for b in range(n):
            strength += abs(r[items[a], items[b]])
        if strength > best * (1.0 + 1e-9):
            best, lead = strength, a
    for a in range(n):
        loading[a] = math.copysign(0.7, r[items[a], items[lead]])
    for _ in range(8 if n > 1 else 0):
        for a in range(n):
            cross = square = 0.0
            for b in range(n):
                if a != b:
                    cross += r[items[a], items[b]] * loading[b]
                    square += loading[b] * loading[b]
            pulled[a] = cross / square
        for a in range(n):
            mixed = 0.5 * (loading[a] + pulled[a])
            loading[a] = math.copysign(min(0.95, max(0.05, abs(mixed))), mixed)
    return loading


@inner
def _measure_factors(ram: Ram, g: int, attempt: int, r: Array, std: Array, used: Array) -> None:
    """Put standardised loadings in std (by cell), extend r to the factors, and add up `used`."""
    q = ram.n_variables
    found, items = np.zeros(q, np.int64), np.zeros(q, np.int64)
    parents = np.zeros(q)
    for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
        if ram.cells[c].kind == LOADING:
            parents[ram.cells[c].row] += 1.0
    for f in ram.upwards:
        n = _find(ram, g, LOADING, -1, f, found)
        for a in range(n):
            items[a] = ram.cells[found[a]].row
        loading = _principal_axis(r, items, n)
        square = 0.0
        for a in range(n):
            square += loading[a] * loading[a]
        for v in range(q if n else 0):
            cross = 0.0
            for a in range(n):
                pair = loading[a] * loading[a] if items[a] == v else r[items[a], v]
                cross += loading[a] * pair
            r[f, v] = r[v, f] = 1.0 if v == f else min(0.9, max(-0.9, cross / square))
        for a in range(n):
            size = abs(loading[a])
            if attempt == 1:
                size = 0.6
            elif attempt > 1:  # a weak loading may change its sign
                size = min(0.9, 0.7 * size + 0.6 * noise(attempt, found[a]) + 0.1)
            if ram.cells[found[a]].slot < 0:  # the other loadings are divided by this one
                size = math.copysign(max(0.25, abs(size)), size)
            size /= math.sqrt(parents[items[a]])
            std[found[a]] = size if loading[a] > 0.0 else -size
            used[items[a]] += size * size


@inner
def _regress(ram: Ram, g: int, attempt: int, r: Array, std: Array, used: Array) -> None:
    """Put standardised regression weights in std, and add each R² to `used`."""
    p, q = ram.n_observed, ram.n_variables
    found, beta, gram = np.zeros(q, np.int64), np.zeros(q), np.zeros((q, q))
    for y in range(q):
        n = _find(ram, g, REGRESSION, y, -1, found) if used[y] == 0.0 else 0
        for a in range(n):
            x = ram.cells[found[a]].col
            beta[a] = r[x, y]
            for b in range(n):
                gram[a, b] = r[x, ram.cells[found[b]].col]
            gram[a, a] += (0.0 if x < p and y < p else 0.3) + 0.5 * attempt
        if n and cholesky(gram, n, 1e-12):
            solve(gram, beta, n)
            for a in range(n):
                used[y] += beta[a] * r[ram.cells[found[a]].col, y]
                # A phantom's paths correlate with nothing, and at 0 they are at a saddle.
                std[found[a]] = beta[a] if beta[a] != 0.0 else 0.2
            used[y] = max(1e-9, min(0.9 if y >= p or n > 1 else 0.999, used[y]))


@lean
def _deviations(ram: Ram, g: int, std: Array, used: Array, theta: Array, sd: Array) -> None:
    """Turn sd from scales into standard deviations, signed so that each factor points right."""
    for f in ram.upwards:
        by_marker = np.inf
        agreement = first = 0.0
        for c in range(ram.bounds[g, 0], ram.bounds[g, 2]):
            cell = ram.cells[c]
            if cell.kind == LOADING and cell.col == f:
                raw = std[c] * sd[cell.row]
                if cell.slot < 0:
                    if abs(raw / cell.value) < abs(by_marker):
                        by_marker = raw / cell.value
                else:  # follow a given start, or a tied loading in an earlier group
                    guide = theta[cell.slot] if math.isnan(cell.value) else cell.value
                    agreement += guide * std[c] / sd[cell.row]
                    first = raw if first == 0.0 else first
        if by_marker < np.inf:
            sd[f] = by_marker
        else:
            sd[f] = math.sqrt(sd[f] * sd[f] / max(0.2, 1.0 - used[f]))
            sd[f] = math.copysign(sd[f], agreement if agreement != 0.0 else first)


@inner
def _fit_intercepts(ram: Ram, cov: Array, mean: Array, theta: Array, s: Scratch) -> None:
    """Move the intercepts to where they best fit the means, which are linear in them."""
    q, k, place = ram.n_variables, 0, np.zeros(len(theta), np.int64)
    for c in range(len(ram.cells)):
        if ram.cells[c].kind == INTERCEPT and ram.cells[c].slot >= 0:
            place[ram.cells[c].slot] = 1
    for j in range(len(theta) - 1, -1, -1):  # backwards, so that shared ones come last
        place[j], k = k if place[j] else -1, k + place[j]
    gram, step, slope = np.zeros((k, k)), np.zeros(k), np.zeros(k)
    for g in range(len(ram.bounds)):
        imply(ram, g, theta, s.effects, s.total)
        for i in range(ram.n_observed):
            for j in range(k):
                slope[j] = 0.0
            for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
                cell = ram.cells[c]
                if cell.kind == INTERCEPT:
                    slope[place[cell.slot]] += s.effects[cell.row, i]
            for a in range(k):
                if slope[a] != 0.0:
                    weight = slope[a] / cov[g, i, i]
                    step[a] += weight * (mean[g, i] - s.effects[q, i])
                    for b in range(k):
                        gram[a, b] += weight * slope[b]
    for j in range(k):
        gram[j, j] = gram[j, j] * (1.0 + 1e-12) if gram[j, j] > 0.0 else 1.0
    if cholesky(gram, k, 0.0):
        solve(gram, step, k)
        for j in range(len(theta)):
            theta[j] += step[place[j]] if place[j] >= 0 else 0.0


@inner
def starting_values(ram: Ram, cov: Array, mean: Array, attempt: int, s: Scratch) -> Array:
    """Return a start. Attempt 0 is the best guess, 1 has equal loadings, later ones scatter."""
    p, q = ram.n_observed, ram.n_variables
    theta, count = np.zeros(ram.n_free), np.zeros(ram.n_free)
    std = np.zeros(len(ram.cells))
    scales = variable_scales(ram, cov)
    for g in range(len(ram.bounds)):
        r, used, sd = np.zeros((q, q)), np.zeros(q), scales[g]
        for i in range(q):
            sd[i], r[i, i] = math.sqrt(sd[i]), 1.0
        for i in range(p):
            for j in range(p):
                r[i, j] = cov[g, i, j] / (sd[i] * sd[j])
        _measure_factors(ram, g, attempt, r, std, used)
        _regress(ram, g, attempt, r, std, used)
        _deviations(ram, g, std, used, theta, sd)
        for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
            cell = ram.cells[c]
            i, j = cell.row, cell.col
            if not math.isnan(cell.value):
                theta[cell.slot], count[cell.slot] = cell.value, np.inf
            if cell.kind != COVARIANCE:
                value = std[c] * sd[i] / sd[j]
            elif i == j:
                value = max(0.001, 1.0 - used[i]) * sd[i] * sd[i]
            elif used[i] == 0.0 and used[j] == 0.0:
                value = (1.0 if i < p and j < p else 0.85) * r[i, j] * sd[i] * sd[j]
            else:
                value = 0.0
            count[cell.slot] += 1.0
            theta[cell.slot] += (value - theta[cell.slot]) / count[cell.slot]
    if ram.has_means:
        _fit_intercepts(ram, cov, mean, theta, s)
    return theta


@lean
def retreat(ram: Ram, unit: Array, theta: Array) -> None:
    """Move theta a step towards uncorrelated variables, where every objective is finite."""
    for g in range(len(ram.bounds)):
        for c in range(ram.bounds[g, 0], ram.bounds[g, 1]):
            cell = ram.cells[c]
            if cell.kind == COVARIANCE and cell.row == cell.col:
                theta[cell.slot] = 1.1 * max(theta[cell.slot], 0.0) + 0.05 * unit[cell.slot]
            elif cell.kind != INTERCEPT:
                theta[cell.slot] *= 0.7 if cell.kind == COVARIANCE else 0.95
