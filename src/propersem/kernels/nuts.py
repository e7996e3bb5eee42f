"""The no-U-turn sampler (Hoffman and Gelman, 2014) with multinomial draws (Betancourt, 2017).

The metric is R R'. Momenta live where it is the identity, and a step moves the point by R times
the momentum. The whole trajectory is kept in a ring, so that doubling needs no recursion.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .density import Target, Work, locate, log_density, new_work
from .jit import inner, kernel, lean
from .linalg import assign

MOST_DEPTH = 10
RING = 2**MOST_DEPTH
DIVERGENCE = 1000.0  # of the energy
POINT, WHITENED, MOMENTUM, FORCE = range(4)  # the parts of a state
DENSITY, ENERGY, ACCEPTANCE, STEPS, DIVERGENT, TOO_DEEP = range(6)  # the columns of the statistics
LOG_STEP, MEAN_LOG_STEP, ANCHOR, SHORTFALL, TUNED = range(5)  # the places in Sampler.tuning


class Sampler(NamedTuple):
    """One chain's settings and state."""

    root: Array  # (2, size, size): R and R'
    flips: Array  # the places in the point of the signs that may change
    target_accept: float  # or 0 to leave the step size alone
    thin: int
    point: Array
    tuning: Array


@lean
def _apply(matrix: Array, x: Array, out: Array) -> None:
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(matrix)):
            total += matrix[i, j] * x[j]
        out[i] = total


@lean
def _leap(
    target: Target, root: Array, step: float, old: Array, new: Array, work: Work
) -> tuple[float, float, bool]:
    """Take a leapfrog step. Return the log density, the energy, and whether it is allowed."""
    size = target.size
    for j in range(size):
        new[MOMENTUM, j] = old[MOMENTUM, j] + 0.5 * step * old[FORCE, j]
        new[WHITENED, j] = old[WHITENED, j] + step * new[MOMENTUM, j]
    _apply(root[0], new[MOMENTUM], new[POINT])
    for j in range(old.shape[1]):
        new[POINT, j] = old[POINT, j] + (step * new[POINT, j] if j < size else 0.0)
    density, allowed = log_density(target, new[POINT], 1, work)
    _apply(root[1], work.pulls, new[FORCE])
    energy = -density
    for j in range(size):
        new[MOMENTUM, j] += 0.5 * step * new[FORCE, j]
        energy += 0.5 * new[MOMENTUM, j] * new[MOMENTUM, j]
    return density, energy, allowed


@lean
def _turned(ring: Array, size: int, early: int, late: int) -> bool:
    """Whether either end of this stretch of the trajectory moves towards the other."""
    one, two = ring[early & (RING - 1)], ring[late & (RING - 1)]
    first = last = 0.0
    for j in range(size):
        gap = two[WHITENED, j] - one[WHITENED, j]
        first += gap * one[MOMENTUM, j]
        last += gap * two[MOMENTUM, j]
    return first <= 0.0 or last <= 0.0


@lean
def _tree_turned(ring: Array, size: int, early: int, count: int) -> bool:
    """Check a tree, and each half with the next state, lest a whole turn go unseen."""
    middle, late = early + count // 2, early + count - 1
    if _turned(ring, size, early, late):
        return True
    return count > 2 and (
        _turned(ring, size, early, middle) or _turned(ring, size, middle - 1, late)
    )


@lean
def _transition(
    target: Target, sampler: Sampler, ring: Array, rng: Any, work: Work, stats: Array
) -> None:
    """Move ring[0], whose point and force are set, to the next draw, and update `stats`."""
    size, step = target.size, math.exp(sampler.tuning[LOG_STEP])
    start = -stats[DENSITY]
    for j in range(size):
        ring[0, WHITENED, j], ring[0, MOMENTUM, j] = 0.0, rng.standard_normal()
        start += 0.5 * ring[0, MOMENTUM, j] * ring[0, MOMENTUM, j]
    stats[ENERGY] = start
    low = high = chosen = steps = 0
    weight, accepted, stopped = 1.0, 0.0, False
    while not stopped and high - low + 1 < RING:
        count, way = high - low + 1, 1 if rng.random() < 0.5 else -1
        at = high if way > 0 else low
        gained, pick, pick_density, pick_energy = 0.0, at, 0.0, 0.0
        for leaf in range(1, count + 1):
            old, new = ring[at & (RING - 1)], ring[(at + way) & (RING - 1)]
            density, energy, allowed = _leap(target, sampler.root, way * step, old, new, work)
            at, steps = at + way, steps + 1
            stopped = not (allowed and energy - start < DIVERGENCE)
            if stopped:
                stats[DIVERGENT] += allowed
                break
            share = math.exp(min(start - energy, 500.0))
            gained, accepted = gained + share, accepted + min(share, 1.0)
            if rng.random() * gained <= share:
                pick, pick_density, pick_energy = at, density, energy
            width = 2
            while leaf % width == 0 and not stopped:
                stopped = _tree_turned(ring, size, at - width + 1 if way > 0 else at, width)
                width *= 2
            if stopped:
                break
        if not stopped:
            if rng.random() * weight < gained:  # favours the new half, which lies farther away
                chosen, stats[DENSITY], stats[ENERGY] = pick, pick_density, pick_energy
            weight, low, high = weight + gained, min(low, at), max(high, at)
            stopped = _tree_turned(ring, size, low, 2 * count)
    assign(ring[chosen & (RING - 1), POINT], ring[0, POINT])
    assign(ring[chosen & (RING - 1), FORCE], ring[0, FORCE])
    stats[ACCEPTANCE] = accepted / steps
    stats[STEPS] += steps
    stats[TOO_DEEP] += not stopped


@lean
def _settle(target: Target, root: Array, state: Array, work: Work) -> float:
    """Set the force at the state's point, and return the log density."""
    density, _ = log_density(target, state[POINT], 1, work)
    _apply(root[1], work.pulls, state[FORCE])
    return density


@lean
def _flip(
    target: Target, sampler: Sampler, state: Array, density: float, rng: Any, work: Work
) -> float:
    """Propose each change of sign by Metropolis's rule, and return the log density."""
    point, moved = state[POINT], False
    for j in sampler.flips:
        point[j] = -point[j]
        proposed, allowed = log_density(target, point, 0, work)
        if allowed and rng.random() < math.exp(proposed - density):
            density, moved = proposed, True
        else:
            point[j] = -point[j]
    return _settle(target, sampler.root, state, work) if moved else density


@lean
def _tune(tuning: Array, shortfall: float) -> None:
    """Update the step size by dual averaging."""
    tuning[TUNED] += 1.0
    count = tuning[TUNED]
    tuning[SHORTFALL] += (shortfall - tuning[SHORTFALL]) / (count + 10.0)
    tuning[LOG_STEP] = tuning[ANCHOR] - 5.0 * math.sqrt(count) * tuning[SHORTFALL]
    tuning[MEAN_LOG_STEP] += count**-0.75 * (tuning[LOG_STEP] - tuning[MEAN_LOG_STEP])


@inner
def _new_ring(point: Array) -> Array:
    ring = np.empty((RING, 4, len(point)))
    assign(point, ring[0, POINT])
    return ring


@kernel
def advance(
    target: Target, sampler: Sampler, rng: Any, count: int
) -> tuple[Array, Array, Array, Array]:
    """Make `count` draws. Return their coordinates, whitened gradients, thetas and statistics."""
    size, work, ring = target.size, new_work(target), _new_ring(sampler.point)
    points, forces = np.zeros((count, len(sampler.point))), np.zeros((count, size))
    thetas, stats = np.zeros((count, len(work.theta))), np.zeros((count, 6))
    state = ring[0]
    density = _settle(target, sampler.root, state, work)
    for draw in range(count):
        for _ in range(sampler.thin):
            stats[draw, DENSITY] = _flip(target, sampler, state, density, rng, work)
            _transition(target, sampler, ring, rng, work, stats[draw])
            density = stats[draw, DENSITY]
            if sampler.target_accept > 0.0:
                _tune(sampler.tuning, sampler.target_accept - stats[draw, ACCEPTANCE])
        locate(target.tape, state[POINT], work)
        assign(work.theta, thetas[draw])
        assign(state[POINT], points[draw])
        assign(state[FORCE, :size], forces[draw])
    assign(state[POINT], sampler.point)
    return points, forces, thetas, stats
