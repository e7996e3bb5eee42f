"""The mode of a posterior, and the metric that makes its neighbourhood round."""

import numpy as np

from propersem.bayes.bounds import NO_ROOM
from propersem.errors import ModelError
from propersem.kernels.arrays import Array
from propersem.kernels.density import Target, survey

_ITERATIONS = 40
_NEAR = 0.1  # twice the gain in log density that a further step promises
_FRACTIONS = 0.5 ** np.arange(12)
_TRIES = 40


def _moved(point: Array, steps: Array) -> Array:
    """Return a point after each of these steps, which leave its signs alone."""
    points = np.tile(point, (len(steps), 1))
    points[:, : steps.shape[1]] += steps
    return points


def _laplace_root(target: Target, point: Array) -> Array:
    """Return R, with RR' the inverse of the curvature, made positive where it is not."""
    width = 0.3 / np.sqrt(max(target.n, 100))  # wide enough to step over a kink in a prior
    nudges = width * np.eye(target.size)
    gradients = survey(target, _moved(point, np.vstack([-nudges, nudges])))[1]
    curvature = np.nan_to_num(np.subtract(*np.split(gradients, 2)), posinf=0, neginf=0) / width
    curvature = (curvature + curvature.T) / 4
    scale = np.sqrt(np.maximum(np.abs(np.diagonal(curvature)), 1e-4))
    values, vectors = np.linalg.eigh(curvature / scale / scale[:, None])
    return vectors / np.sqrt(np.maximum(np.abs(values), 1e-8)) / scale[:, None]


def find_mode(target: Target, point: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Climb by Newton's method from a point, or from near it if it is ruled out.

    Return the point reached, and the root of the Laplace metric there.
    """
    (value,), (gradient,), _ = survey(target, point[None])
    for radius in np.geomspace(0.01, 3, _TRIES) if value == -np.inf else ():
        points = _moved(point, radius * rng.standard_normal((_TRIES, target.size)))
        values, gradients, _ = survey(target, points)
        if (value := values.max()) > -np.inf:
            point, gradient = points[values.argmax()], gradients[values.argmax()]
            break
    if value == -np.inf:
        raise ModelError(f"{NO_ROOM} Or the values that the model fixes allow no proper solution.")
    for _ in range(_ITERATIONS):
        root = _laplace_root(target, point)
        whitened = root.T @ gradient
        if not whitened @ whitened > _NEAR:
            break
        step = root @ whitened
        step /= max(1.0, np.abs(step).max() / (1 + np.abs(point).max()))
        points = _moved(point, _FRACTIONS[:, None] * step)
        values, gradients, _ = survey(target, points)
        if not values[best := values.argmax()] > value:
            break
        point, value, gradient = points[best], values[best], gradients[best]
    return point, root


def scattered(target: Target, mode: Array, root: Array, rng: np.random.Generator) -> Array:
    """Return a chain's start: a draw from the Laplace approximation that is not far downhill."""
    steps = rng.standard_normal((_TRIES, target.size)) @ root.T
    points = _moved(mode, np.append(0.8 ** np.arange(_TRIES - 1), 0)[:, None] * steps)
    values = survey(target, points)[0]
    return points[np.argmax(values >= values[-1] - target.size - 5)].copy()


def adapted(root: Array, points: Array, forces: Array) -> Array:
    """Return the root of a better metric, given draws and their gradients whitened by `root`.

    For a normal posterior the draws' covariance and the inverse of the gradients' are both right,
    and their geometric mean cancels the sampling error. Both are shrunk towards the old metric.
    """
    size = len(root)
    whitened = np.linalg.solve(root, points[:, :size].T)
    weight = len(points) / (len(points) + size + 10)
    spread, steepness = (
        weight * np.atleast_2d(np.cov(x)) + (1 - weight) * np.eye(size)
        for x in (whitened, forces.T)
    )
    factor = np.linalg.cholesky(spread)
    values, vectors = np.linalg.eigh(factor.T @ steepness @ factor)
    return root @ factor @ (vectors * values**-0.25)
