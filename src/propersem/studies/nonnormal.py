"""Variables with given skewness and kurtosis (Fleishman 1978; Vale and Maurelli 1983)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import fsolve

from propersem.errors import ModelError
from propersem.kernels.arrays import Array


def _gaps(cubic: Array, skewness: float, kurtosis: float) -> list[float]:
    b, c, d = cubic
    fourth = b * d + c**2 * (1 + b**2 + 28 * b * d)
    fourth += d**2 * (12 + 48 * b * d + 141 * c**2 + 225 * d**2)
    return [
        b**2 + 6 * b * d + 2 * c**2 + 15 * d**2 - 1,
        2 * c * (b**2 + 24 * b * d + 105 * d**2 + 2) - skewness,
        24 * fourth - kurtosis,
    ]


def fleishman(skewness: Array, kurtosis: Array, names: Sequence[str]) -> Array:
    """Return b, c, d (3, p) such that bz + c(z² - 1) + dz³ has variance 1 and this shape."""
    cubics = []
    for name, *shape in zip(names, skewness, kurtosis, strict=True):
        cubic = fsolve(_gaps, [1.0, 0.0, 0.0], tuple(shape), xtol=1e-12, full_output=True)[0]
        if np.abs(_gaps(cubic, *shape)).max() > 1e-7:
            raise ModelError(
                f"No cubic of a normal variable has skewness {shape[0]:g} and excess kurtosis "
                f"{shape[1]:g}, as asked for {name!r}. The kurtosis must be at least about "
                f"{1.64 * shape[0] ** 2 - 1.15:.2f}, and below about 100."
            )
        cubics.append(cubic)
    return np.array(cubics).T


def bend(cubics: Array, normal: Array) -> Array:
    """Apply each variable's cubic to its standard normal values (p, n)."""
    b, c, d = cubics[..., None]
    return ((d * normal + c) * normal + b) * normal - c


def intermediate_root(cubics: Array, correlation: Array) -> Array:
    """Return the Cholesky factor of the normal correlations that the cubics turn into these."""
    b, c, d = cubics
    one, two, three = np.outer(b + 3 * d, b + 3 * d), 2 * np.outer(c, c), 6 * np.outer(d, d)
    found = correlation.copy()
    for _ in range(50):
        gap = ((three * found + two) * found + one) * found - correlation
        found = np.clip(found - gap / ((3 * three * found + 2 * two) * found + one), -1, 1)
    np.fill_diagonal(found, 1.0)
    if not (np.abs(gap).max() < 1e-7 and np.linalg.eigvalsh(found)[0] > 1e-12):
        raise ModelError(
            "Variables with this skewness and kurtosis cannot have the population's "
            "correlations. Ask for less, or make the errors non-normal with errors=."
        )
    return np.linalg.cholesky(found)
