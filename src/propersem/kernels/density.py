"""The log posterior density in the sampler's coordinates."""

from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Ram, Scratch
from .discrepancy import discrepancy
from .jit import inner, kernel, lean
from .linalg import assign
from .ram import new_scratch
from .tape import Tape, play, rewind


class Target(NamedTuple):
    """A posterior. A point holds `size` real coordinates and then signs, each 1 or -1."""

    ram: Ram
    data: Any
    tape: Tape
    size: int
    n: float  # the data's n, or 0 to sample the prior


class Work(NamedTuple):
    """One thread's working memory."""

    scratch: Scratch
    theta: Array
    values: Array
    slopes: Array
    pulls: Array  # starts with the gradient of the last evaluation


@inner
def new_work(target: Target) -> Work:
    """Allocate what one thread needs to evaluate this target."""
    count = len(target.tape.weights)
    theta, slopes = np.zeros(target.ram.n_free), np.zeros((count, 2))
    return Work(new_scratch(target.ram, 0), theta, np.zeros(count), slopes, np.zeros(count))


@lean
def locate(tape: Tape, point: Array, work: Work) -> tuple[float, bool]:
    """Fill in theta. Return the log prior, and whether the point is allowed."""
    found = play(tape, point, work.values, work.slopes)
    for j in range(len(work.theta)):
        work.theta[j] = work.values[tape.outputs[j]]
    return found


@lean
def log_density(target: Target, point: Array, order: int, work: Work) -> tuple[float, bool]:
    """Return the log density but for a constant, and whether the point is allowed."""
    tape, s = target.tape, work.scratch
    value, allowed = locate(tape, point, work)
    for j in range(len(work.theta)):
        s.gradient[j] = 0.0
    if target.n > 0.0:
        value -= 0.5 * target.n * discrepancy(target.ram, target.data, work.theta, order, s)
    if order > 0:
        assign(tape.weights, work.pulls)
        for j in range(len(work.theta)):
            work.pulls[tape.outputs[j]] -= 0.5 * target.n * s.gradient[j]
        rewind(tape, work.slopes, work.pulls)
    return value if value < np.inf else -np.inf, allowed


@kernel
def survey(target: Target, points: Array) -> tuple[Array, Array, Array]:
    """Return the log density at each point (-inf if it is not allowed), its gradient and theta."""
    work, count = new_work(target), len(points)
    values, gradients = np.zeros(count), np.zeros((count, target.size))
    thetas = np.zeros((count, len(work.theta)))
    for r in range(count):
        value, allowed = log_density(target, points[r], 1, work)
        values[r] = value if allowed else -np.inf
        assign(work.pulls[: target.size], gradients[r])
        assign(work.theta, thetas[r])
    return values, gradients, thetas
