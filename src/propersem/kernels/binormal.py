"""Normal probabilities of intervals, and bivariate normal probabilities of rectangles.

By Plackett's identity the bivariate CDF's derivative in the correlation is the density. So a
rectangle's probability is the product of its margins plus an integral over the correlation, and a
search over the correlation only ever integrates from its last trial to the next.

A box is (lower 1, upper 1, lower 2, upper 2), and its limits may be infinite.
"""

import math

import numpy as np

from .jit import lean

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
# Gauss-Legendre rules of 2, 5 and 12 points, end to end.
_NODES, _WEIGHTS = np.hstack([np.polynomial.legendre.leggauss(n) for n in (2, 5, 12)])


@lean
def density(z: float) -> float:
    """Return the standard normal density."""
    return math.exp(-0.5 * z * z) / _ROOT_TWO_PI


@lean
def interval(lower: float, upper: float) -> float:
    """Return P(lower < Z < upper), to full relative precision in either tail."""
    if lower > 0:
        lower, upper = -upper, -lower
    return 0.5 * (math.erfc(-upper * _ROOT_HALF) - math.erfc(-lower * _ROOT_HALF))


@lean
def corners(boxes: np.ndarray, u: int, rho: float) -> float:
    """Return the derivative of box u's probability in rho, times 2 pi sqrt(1 - rho^2)."""
    scale = -0.5 / (1 - rho * rho)
    total = 0.0
    for a in range(2):
        for b in range(2):
            h, k = boxes[u, a], boxes[u, 2 + b]
            if abs(h) < math.inf and abs(k) < math.inf:
                term = math.exp(scale * (h * h + k * k - 2 * rho * h * k))
                total += term if a == b else -term
    return total


@lean
def advance(boxes: np.ndarray, mass: np.ndarray, start: float, stop: float) -> None:
    """Move `mass`, the boxes' probabilities, from the correlation `start` to `stop`."""
    # In the angle asin(rho) the integrand is smooth up to its poles at ±pi/2. Each panel is no
    # wider than its distance from a pole, and a much narrower one needs fewer points.
    here, end = math.asin(start), math.asin(stop)
    while here != end:
        room = 0.5 * (0.5 * math.pi - abs(here))
        there = end if abs(end - here) <= room else here + math.copysign(room, end - here)
        half = 0.5 * (there - here)
        share = abs(half) / room
        first, last = (0, 2) if share < 5e-4 else (2, 7) if share < 0.04 else (7, 19)
        for node in range(first, last):
            rho = math.sin(here + half * (1 + _NODES[node]))
            weight = _WEIGHTS[node] * half / (2 * math.pi)
            for u in range(len(mass)):
                mass[u] += weight * corners(boxes, u, rho)
        here = there


@lean
def edge(limit: float, lower: float, upper: float, rho: float) -> float:
    """Return the density at Z1 = limit jointly with lower < Z2 < upper."""
    if abs(limit) == math.inf:
        return 0.0
    sd = math.sqrt(1 - rho * rho)
    return density(limit) * interval((lower - rho * limit) / sd, (upper - rho * limit) / sd)
