"""Checks on the arguments that simulations and bootstraps share."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from propersem.errors import ModelError, suggestion
from propersem.kernels.arrays import Array

MOST_REPLICATIONS = 10**8
MOST_VALUES = 5 * 10**8  # in one array, so 4 GB


def whole(name: str, value: Any, least: int = 1, most: int = MOST_REPLICATIONS) -> int:
    """Return a count, which may be written as 1e6."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and least <= value <= most and value == int(value)):
        raise ModelError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def share(name: str, value: Any) -> float:
    """Return a number between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ModelError(f"{name} must lie between 0 and 1, such as 0.8; got {value!r}.")
    return float(value)


def settled_seed(seed: Any) -> int:
    """Return the seed as a number that a result can report, choosing one if there is none."""
    if seed is None:
        return secrets.randbits(48)
    if isinstance(seed, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**48))
    if not isinstance(seed, Integral) or isinstance(seed, bool) or int(seed) < 0:
        raise ModelError(f"seed must be a whole number of 0 or more, or None; got {seed!r}.")
    return int(seed)


def as_list(given: Any) -> list[Any]:
    """Return the entries of a collection, or a lone value as the only entry."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def check_names(option: str, given: Iterable[Any], names: Sequence[str]) -> None:
    """Refuse a name that the population lacks."""
    for name in given:
        if name not in names:
            hint = suggestion(str(name), names)
            raise ModelError(f"{option}: {name!r} is not a variable that it can apply to.{hint}")


def by_variable(option: str, given: Any, names: Sequence[str]) -> Array:
    """Spread one number, a list, or a dict by name over the variables, with 0 for the rest."""
    if isinstance(given, Mapping):
        check_names(option, given, names)
        given = [given.get(name, 0.0) for name in names]
    entries = as_list(given)
    finite = all(isinstance(entry, Real) and np.isfinite(float(entry)) for entry in entries)
    if not finite or len(entries) not in (1, len(names)):
        raise ModelError(
            f"{option} must be a number, a dict by variable, or a list of {len(names)} numbers."
        )
    return np.zeros(len(names)) + np.array(entries, float)
