"""Polychoric, polyserial and Pearson correlations, and each case's influence on them.

Each correlation maximises its pair's likelihood with the two margins held at their own estimates
(Olsson 1979), and its influence allows for the error in those estimates (Muthén 1984).

The likelihood is a sum over units: the cells of the contingency table for two items without
covariates, and otherwise the cases. A unit has a count and a box (see `binormal`). A continuous
variable's two limits are both its standardised residual.
"""

import math
from typing import NamedTuple

import numpy as np

from .binormal import advance, corners, density, edge, interval
from .jit import inner, kernel, lean

EMPTY_CELL, BOUNDARY, NO_OVERLAP = 1, 2, 3
"""What may happen to a pair."""

# No response counts as rarer than this, so one careless case cannot rule a high correlation.
_FLOOR = 2.0**-26
_LIMIT = 0.999


class Margins(NamedTuple):
    """The univariate fits of p variables to n cases."""

    categories: np.ndarray  # (p) 0 for a continuous variable
    codes: np.ndarray  # (p, n) the category from 0, 0 if continuous, or -1 if missing
    cuts: np.ndarray  # (p, most categories + 1) thresholds between -inf and inf; 0 if continuous
    shifts: np.ndarray  # (p, n) added to a case's two cuts, these give its limits
    x: np.ndarray  # (n, covariates)
    starts: np.ndarray  # (p + 1) each variable's first row of `influence`
    influence: np.ndarray  # (parameters, n) thresholds, slopes and, if continuous, the variance


class _Units(NamedTuple):
    boxes: np.ndarray  # (units, 4)
    codes: np.ndarray  # (units, 2)
    counts: np.ndarray
    mass: np.ndarray  # each box's probability at the latest correlation
    scores: np.ndarray  # the derivative of each unit's log-likelihood in the correlation
    adjusted: bool


@lean
def _fill_empty_cell(counts: np.ndarray) -> bool:
    """Move half a case into an empty cell of a 2 x 2 table, keeping its margins, if one can."""
    falling, rising = min(counts[0], counts[3]), min(counts[1], counts[2])
    if (falling == 0) == (rising == 0):
        return False
    for u in range(4):
        counts[u] += 0.5 if (u == 0 or u == 3) == (falling == 0) else -0.5
    return True


@inner
def _units(margins: Margins, i: int, j: int, unit_of: np.ndarray) -> _Units:
    """Gather the cases that have both variables, and note each case's unit, or -1."""
    rows, columns, n = margins.categories[i], margins.categories[j], len(unit_of)
    tabled = rows > 0 and columns > 0 and margins.x.shape[1] == 0
    size = rows * columns if tabled else n
    boxes, codes, counts = np.zeros((size, 4)), np.zeros((size, 2), np.int64), np.zeros(size)
    for case in range(n):
        a, b = margins.codes[i, case], margins.codes[j, case]
        unit_of[case] = -1 if a < 0 or b < 0 else a * columns + b if tabled else case
        if unit_of[case] >= 0:
            counts[unit_of[case]] += 1
    adjusted = tabled and size == 4 and _fill_empty_cell(counts)
    for u in range(size):
        codes[u, 0] = u // columns if tabled else margins.codes[i, u]
        codes[u, 1] = u % columns if tabled else margins.codes[j, u]
        for side in range(4):
            variable = j if side > 1 else i
            boxes[u, side] = math.inf  # an empty box, which costs nothing
            if counts[u] > 0:
                shift = 0.0 if tabled else margins.shifts[variable, u]
                boxes[u, side] = margins.cuts[variable, codes[u, side // 2] + side % 2] + shift
    return _Units(boxes, codes, counts, np.zeros(size), np.zeros(size), adjusted)


@lean
def _score(units: _Units, items: int, rho: float, u: int) -> float:
    """Return unit u's score. `items` counts the pair's ordinal variables, which come first."""
    v = 1 - rho * rho
    sd = math.sqrt(v)
    if items == 2:
        return corners(units.boxes, u, rho) / (2 * math.pi * sd * max(units.mass[u], _FLOOR))
    y, z = units.boxes[u, 0], units.boxes[u, 2]
    if items == 0:
        return (rho * v + y * z * (1 + rho * rho) - rho * (y * y + z * z)) / (v * v)
    total = 0.0
    for side in range(2):
        cut = units.boxes[u, side]
        if abs(cut) < math.inf:
            total += (2 * side - 1) * density((cut - rho * z) / sd) * (rho * cut - z)
    units.mass[u] = interval((y - rho * z) / sd, (units.boxes[u, 1] - rho * z) / sd)
    return total / (v * sd * max(units.mass[u], 1e-300))


@lean
def _solve(units: _Units, items: int, prior: float) -> float:
    """Maximise the log-likelihood plus prior * log(1 - rho^2) / 2 by bracketed secants.

    The units' masses and scores are left at the answer.
    """
    boxes = units.boxes
    for u in range(len(units.mass)):
        units.mass[u] = interval(boxes[u, 0], boxes[u, 1]) * interval(boxes[u, 2], boxes[u, 3])
    limit = _LIMIT if items else 1 - 1e-9
    low, high = -limit, limit
    rho = last = last_gradient = 0.0
    for iteration in range(200):
        if items == 2:
            advance(boxes, units.mass, last, rho)
        gradient, curvature = -prior * rho / (1 - rho * rho), 1e-300
        for u in range(len(units.mass)):
            if units.counts[u] > 0:
                units.scores[u] = _score(units, items, rho, u)
                gradient += units.counts[u] * units.scores[u]
                curvature += units.counts[u] * units.scores[u] ** 2
        if iteration:
            curvature = (last_gradient - gradient) / (rho - last)
        low, high = (rho, high) if gradient > 0 else (low, rho)
        step = gradient / curvature
        if gradient == 0 or high - low < 1e-11 or (curvature > 0 and abs(step) < 1e-11):
            break
        last, last_gradient = rho, gradient
        # Near ±1 the likelihood is flat and the floor hides its cliffs, so approach by halves.
        reach = 0.5 * (1 - abs(rho))
        rho += max(-reach, min(step, reach))
        if iteration > 40 or not low < rho < high:
            rho = max(last - reach, min(0.5 * (low + high), last + reach))
    return rho


@lean
def _limit_scores(units: _Units, items: int, rho: float, u: int, side: int) -> tuple[float, float]:
    """Return the derivatives of unit u's log-likelihood in one variable's two limits.

    For a continuous variable they are those in its residual and in its log variance instead.
    """
    lower, upper = units.boxes[u, 2 * side], units.boxes[u, 2 * side + 1]
    other, other_upper = units.boxes[u, 2 - 2 * side], units.boxes[u, 3 - 2 * side]
    if items == 2:
        mass = max(units.mass[u], _FLOOR)
        below, above = edge(lower, other, other_upper, rho), edge(upper, other, other_upper, rho)
        return -below / mass, above / mass
    v = 1 - rho * rho
    if items == 0:
        slope = (rho * other - lower) / v
    else:
        sd, z = math.sqrt(v), units.boxes[u, 2]
        mass = sd * max(units.mass[u], 1e-300)
        below = density((units.boxes[u, 0] - rho * z) / sd) / mass
        above = density((units.boxes[u, 1] - rho * z) / sd) / mass
        if side == 0:
            return -below, above
        slope = -z - rho * (above - below)
    return slope, -0.5 * (1 + slope * lower)


@inner
def _subtract_margin(
    margins: Margins,
    variable: int,
    units: _Units,
    items: int,
    rho: float,
    side: int,
    out: np.ndarray,
) -> None:
    """Take from a pair's casewise scores what the error in one variable's estimates explains."""
    start = margins.starts[variable]
    cross = np.zeros(margins.starts[variable + 1] - start)
    cuts = max(margins.categories[variable] - 1, 1)
    for u in range(len(units.counts)):
        if units.counts[u] == 0:
            continue
        weight, code = units.counts[u] * units.scores[u], units.codes[u, side]
        first, second = _limit_scores(units, items, rho, u, side)
        if side >= items:
            cross[0] += weight * first
            cross[-1] += weight * second
        else:
            cross[max(code - 1, 0)] += weight * first
            cross[min(code, cuts - 1)] += weight * second
            first += second
        for s in range(margins.x.shape[1]):
            cross[cuts + s] -= weight * first * margins.x[u, s]
    for k in range(len(cross)):
        row, weight = margins.influence[start + k], cross[k]
        for case in range(len(out)):
            out[case] -= weight * row[case]


@lean
def _is_flat(units: _Units) -> bool:
    """Say whether the search stopped because every score had faded away on the road to ±1."""
    information = 0.0
    for u in range(len(units.counts)):
        information += units.counts[u] * units.scores[u] ** 2
    return information < 1e-3


@kernel
def correlate(
    margins: Margins, rhos: np.ndarray, influence: np.ndarray, events: np.ndarray
) -> None:
    """Estimate every pair's correlation, in the order (0, 1), (0, 2), ..., (1, 2), ...

    `influence` (pairs, n) gets each case's share of the estimate's error, and `events`, which must
    come in as zeros, what happened to the pair.
    """
    p, n = margins.codes.shape
    unit_of = np.empty(n, np.int64)
    pair = -1
    for first in range(p):
        for second in range(first + 1, p):
            pair += 1
            i, j = (first, second) if margins.categories[first] else (second, first)
            items = int(margins.categories[i] > 0) + int(margins.categories[j] > 0)
            units = _units(margins, i, j, unit_of)
            rho = _solve(units, items, 0.0)
            if units.adjusted:
                events[pair] = EMPTY_CELL
            if items and (abs(rho) > _LIMIT - 1e-6 or _is_flat(units)):
                rho, events[pair] = _solve(units, items, 1.0), BOUNDARY
            rhos[pair], out, information = rho, influence[pair], 0.0
            for u in range(len(units.counts)):
                units.counts[u] = 0  # from here on, only real cases count
            for case in range(n):
                out[case] = 0.0
                if unit_of[case] >= 0:
                    units.counts[unit_of[case]] += 1
                    out[case] = units.scores[unit_of[case]]
                    information += out[case] ** 2
            if information == 0:
                events[pair] = NO_OVERLAP
                continue
            for side in range(2):
                _subtract_margin(margins, j if side else i, units, items, rho, side, out)
            for case in range(n):
                out[case] /= information
