"""Random rows from a population: normal or not, cut into categories, with cells missing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from propersem.errors import ModelError
from propersem.kernels.arrays import Array
from propersem.studies.arguments import MOST_VALUES, by_variable, check_names
from propersem.studies.population import Population

GENERATOR_OPTIONS = ("skewness", "kurtosis", "errors", "missing_rate", "missing_on")
_DEPENDENCE = 0.7  # the correlation of `missing_on` with the tendency to be missing


@dataclass(frozen=True, eq=False)
class Generator:
    """Rows are mean + root @ z, for independent z of variance 1, and then perhaps altered."""

    mean: Array  # (G, p)
    sd: Array  # (G, p)
    root: Array  # (G, p, shocks); of the correlations if there are cubics
    thresholds: tuple[dict[int, Array], ...] = ()
    cubics: Array | None = None
    errors: dict[int, tuple[Any, float, float]] = field(default_factory=dict)  # law, mean and SD
    missing_rate: Array | None = None  # (p,)
    missing_on: int | None = None

    @classmethod
    def normal(cls, mean: Array, cov: Array) -> "Generator":
        """Return the generator of complete normal rows with these moments by group."""
        return cls(mean, np.sqrt(np.diagonal(cov, axis1=1, axis2=2)), np.linalg.cholesky(cov))

    @property
    def is_normal(self) -> bool:
        """Whether the rows are complete and normal, so that their moments say everything."""
        altered = self.errors or any(self.thresholds)
        return not altered and self.cubics is None and self.missing_rate is None

    def columns(self, rng: np.random.Generator, sizes: tuple[int, ...]) -> Array:
        """Return the values (p, n), group after group."""
        if sum(sizes) * self.root.shape[2] > MOST_VALUES:
            raise ModelError(f"n is too large: a sample may hold {MOST_VALUES:,} values.")
        return np.hstack([self._group(rng, g, n) for g, n in enumerate(sizes)])

    def _group(self, rng: np.random.Generator, g: int, n: int) -> Array:
        shocks = rng.standard_normal((self.root.shape[2], n))
        for i, (law, mean, sd) in self.errors.items():
            shocks[i] = (law.rvs(size=n, random_state=rng) - mean) / sd
        values = self.root[g] @ shocks
        if self.cubics is not None:
            from propersem.studies.nonnormal import bend

            values = bend(self.cubics, values) * self.sd[g, :, None]
        lost = self._lost(rng, g, values)
        values = self._located(g, values)
        if lost is not None:
            values[lost] = np.nan
        return values

    def _located(self, g: int, values: Array) -> Array:
        """Add the means, and cut the ordinal variables into categories counted from 1."""
        values += self.mean[g, :, None]
        for i, cuts in (self.thresholds[g] if self.thresholds else {}).items():
            values[i] = np.searchsorted(cuts, values[i]) + 1
        return values

    def _lost(self, rng: np.random.Generator, g: int, centred: Array) -> Array | None:
        if self.missing_rate is None:
            return None
        tendency = rng.standard_normal(centred.shape)
        if self.missing_on is not None:
            cause = centred[self.missing_on] / self.sd[g, self.missing_on]
            tendency = _DEPENDENCE * cause + (1 - _DEPENDENCE**2) ** 0.5 * tendency
        return tendency > -ndtri(self.missing_rate)[:, None]

    def exact_columns(self, rng: np.random.Generator, sizes: tuple[int, ...], ddof: int) -> Array:
        """Return normal values whose sample moments, before any cuts, are the population's."""
        parts = []
        for g, n in enumerate(sizes):
            shocks = rng.standard_normal((self.root.shape[2], n))
            shocks -= shocks.mean(axis=1, keepdims=True)
            white = np.linalg.solve(np.linalg.cholesky(shocks @ shocks.T / (n - ddof)), shocks)
            parts.append(self._located(g, self.root[g] @ white))
        return np.hstack(parts)


def make_generator(
    population: Population,
    skewness: Any = None,
    kurtosis: Any = None,
    errors: Any = None,
    missing_rate: Any = None,
    missing_on: str | None = None,
) -> Generator:
    """Return the generator that `simulate`'s options of these names ask for."""
    names, (mean, cov) = population.observed, population.moments()
    normal = Generator.normal(mean, cov)
    root, cubics, laws = normal.root, None, _laws(errors, population.names)
    if skewness is not None or kurtosis is not None:
        from propersem.studies.nonnormal import fleishman, intermediate_root

        if laws:
            raise ModelError("Give either errors, or skewness and kurtosis, but not both.")
        cubics = fleishman(
            by_variable("skewness", 0 if skewness is None else skewness, names),
            by_variable("kurtosis", 0 if kurtosis is None else kurtosis, names),
            names,
        )
        correlations = cov / normal.sd[:, None] / normal.sd[..., None]
        root = np.array([intermediate_root(cubics, group) for group in correlations])
    if laws:
        root = population.effects @ np.array([_error_root(omega) for omega in population.omega])
    rates, cause = _missingness(missing_rate, missing_on, names)
    return Generator(mean, normal.sd, root, population.thresholds, cubics, laws, rates, cause)


def _laws(errors: Any, names: tuple[str, ...]) -> dict[int, tuple[Any, float, float]]:
    if errors is None:
        return {}
    given = errors if isinstance(errors, Mapping) else dict.fromkeys(names, errors)
    check_names("errors", given, names)
    for law in given.values():
        if not (hasattr(law, "dist") and hasattr(law, "rvs") and 0 < law.std() < np.inf):
            raise ModelError(
                "errors must be a SciPy distribution with a finite variance, such as "
                "scipy.stats.chi2(3), or a dict of them by variable."
            )
    return {i: (law, law.mean(), law.std()) for i, n in enumerate(names) if (law := given.get(n))}


def _error_root(omega: Array) -> Array:
    """Return a root of Ω that favours no variable, and leaves an uncorrelated error alone."""
    sd = np.sqrt(np.abs(np.diagonal(omega)))
    safe = np.where(sd > 0, sd, 1.0)
    values, vectors = np.linalg.eigh(omega / safe / safe[:, None])
    if values[0] < -1e-10:
        raise ModelError("errors= needs a proper population: no errors have these covariances.")
    return sd[:, None] * (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


def _missingness(rate: Any, on: str | None, names: tuple[str, ...]) -> tuple[Any, int | None]:
    rates = by_variable("missing_rate", 0 if rate is None else rate, names)
    if ((rates < 0) | (rates >= 1)).any():
        raise ModelError(f"missing_rate must be from 0 to below 1, not {rate!r}.")
    if on is None:
        return (rates if rates.any() else None), None
    check_names("missing_on", [on], names)
    if rate is None:
        raise ModelError("missing_on needs a missing_rate.")
    if np.isscalar(rate):
        rates[names.index(on)] = 0.0
    return rates, names.index(on)


def as_data(population: Population, columns: Array, sizes: tuple[int, ...], group: Any) -> Any:
    """Return generated columns as a frame, with the column `group` if there are several."""
    frame = pd.DataFrame(columns.T, columns=list(population.observed), copy=False)
    for i in population.thresholds[0]:
        if not np.isnan(columns[i]).any():
            frame[population.names[i]] = columns[i].astype(np.int64)
    if len(sizes) > 1:
        if group in population.observed:
            raise ModelError(f"The groups' column is {group!r}, so no variable can have that name.")
        frame[group] = np.repeat(population.labels, sizes)
    return frame
