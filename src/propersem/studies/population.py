"""A population written in lavaan syntax, and the moments that it implies."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from propersem.data.from_rows import MOST_GROUPS
from propersem.data.sample import in_group
from propersem.errors import ModelError, listing, warn
from propersem.kernels.arrays import Array
from propersem.kernels.expressions import run_programs
from propersem.model.build import TableSpec, build_table
from propersem.model.ram import encode
from propersem.model.table import DERIVED, ParameterTable, Row
from propersem.studies.arguments import as_list, whole
from propersem.syntax.parser import parse
from propersem.syntax.statements import Syntax


@dataclass(frozen=True, eq=False)
class Population:
    """RAM matrices by group, over the q variables `names`, of which the first p are observed."""

    names: tuple[str, ...]
    p: int
    labels: tuple[Any, ...]  # of the groups
    paths: Array  # (G, q, q), from column to row
    omega: Array  # (G, q, q)
    intercepts: Array  # (G, q)
    thresholds: tuple[dict[int, Array], ...]  # for each group, by ordinal variable

    @property
    def observed(self) -> tuple[str, ...]:
        """The names of the columns."""
        return self.names[: self.p]

    @property
    def effects(self) -> Array:
        """What each error does to each observed variable, (G, p, q)."""
        return np.linalg.inv(np.eye(len(self.names)) - self.paths)[:, : self.p]

    def moments(self) -> tuple[Array, Array]:
        """Return the observed variables' means (G, p) and covariances (G, p, p)."""
        effects = self.effects
        return (effects @ self.intercepts[..., None])[..., 0], effects @ self.omega @ effects.mT

    def sizes(self, n: Any) -> tuple[int, ...]:
        """Return each group's number of rows, given one for all or one for each."""
        sizes, groups = [whole("n", size, most=10**9) for size in as_list(n)], len(self.labels)
        if len(sizes) not in (1, groups):
            raise ModelError(f"n={n!r} has {len(sizes)} sizes for {groups} group(s).")
        return tuple(sizes * (groups // len(sizes)))


def read_population(text: str, groups: Any, n_sizes: int, standardized: bool) -> Population:
    """Read a population. `groups` is a count, labels, or None to leave it to the text and sizes."""
    if not isinstance(standardized, bool):
        raise ModelError(f"standardized must be True or False, not {standardized!r}.")
    syntax = parse(text)
    labels = _labels(syntax, groups, n_sizes)
    cuts = {(s.lhs, s.rhs) for s in syntax.statements if s.op == "|"}
    categories = {name: count + 1 for name, count in Counter(name for name, _ in cuts).items()}
    spec = TableSpec("sem", len(labels), True, std_lv=True, fixed_x=False, categories=categories)
    table = build_table(syntax, spec)
    if not table.observed:
        raise ModelError("The population has no observed variables.")
    population, open_variances = _matrices(table, _values(table), labels)
    for g in range(len(labels)):
        where = in_group(labels, g)
        if np.abs(np.linalg.eigvals(population.paths[g]) - 1).min() < 1e-10:
            raise ModelError(f"The population's feedback loop has no equilibrium{where}.")
        totals = open_variances[g] if standardized else {}
        _fill_variances(population, g, totals | _ordinal_variances(table, g))
        _check_possible(population, g)
    return population


def _labels(syntax: Syntax, groups: Any, n_sizes: int) -> tuple[Any, ...]:
    if groups is None and syntax.blocks:
        return tuple(int(name) if name.isdecimal() else name for name in syntax.blocks)
    if groups is None:
        written = [len(field) for s in syntax.statements for field in s.modifiers or ()]
        groups = max([n_sizes, *written])
    labels = as_list(groups)
    if labels == [groups]:
        return tuple(range(1, whole("groups", groups, most=MOST_GROUPS) + 1))
    if not 0 < len(labels) == len(set(map(str, labels))) <= MOST_GROUPS:
        raise ModelError("groups must be a count, or a list of different labels.")
    return tuple(labels)


def _values(table: ParameterTable) -> list[float]:
    """Return each row's value: as written, or else 1 for a loading or variance, or else 0."""
    starts = {r.slot: r.value for r in table.rows if r.slot >= 0 and not math.isnan(r.value)}
    values, unset, theta = [], [], np.zeros(table.n_free)
    for row in table.rows:
        value = starts.get(row.slot, row.value)
        # A fit gives a lone indicator no error by default, but a population does.
        if math.isnan(value) or (_is_variance(row) and not row.line):
            value = float(row.op in ("=~", "~*~") or _is_variance(row))
            if row.op in ("~", "|"):
                unset.append(row.name)
        if row.slot >= 0:
            theta[row.slot] = value
        values.append(value)
    if unset:
        warn(f"The population gives no value for {listing(dict.fromkeys(unset))}, so 0 is used.")
    for constraint in table.constraints:
        gap = run_programs(encode([constraint.program], [True]), theta[None])[0][0, 0]
        if not (abs(gap) < 1e-8 or (gap > 0 and not constraint.equality)):
            raise ModelError(
                f"line {constraint.line}: the population's values break {constraint.text}."
            )
    return values


def _is_variance(row: Row) -> bool:
    return row.op == "~~" and row.lhs == row.rhs


def _matrices(
    table: ParameterTable, values: list[float], labels: tuple[Any, ...]
) -> tuple[Population, list[dict[int, float]]]:
    """Return the population, and for each group a total of 1 for each variance left unwritten."""
    names = table.observed + table.latent
    index, shape = {name: i for i, name in enumerate(names)}, (len(labels), len(names))
    paths, omega = np.zeros((2, *shape, len(names)))
    intercepts = np.zeros(shape)
    cuts: list[dict[int, dict[int, float]]] = [{} for _ in labels]
    unwritten: list[dict[int, float]] = [{} for _ in labels]
    for row, value in zip(table.rows, values, strict=True):
        g, i, j = row.group - 1, index[row.lhs], index.get(row.rhs, -1)
        if row.op == "~":
            paths[g, i, j] = value
        elif row.op == "=~" and i != j:
            paths[g, j, i] = value
        elif row.op == "~~":
            omega[g, i, j] = omega[g, j, i] = value
            if i == j and (not row.line or math.isnan(row.value)):
                unwritten[g][i] = 1.0
        elif row.op == "~1":
            intercepts[g, i] = value
        elif row.op == "|":
            cuts[g].setdefault(i, {})[int(row.rhs[1:])] = value
    thresholds = tuple(
        {i: np.array([found[t] for t in sorted(found)]) for i, found in group.items()}
        for group in cuts
    )
    p = len(table.observed)
    return Population(names, p, labels, paths, omega, intercepts, thresholds), unwritten


def _ordinal_variances(table: ParameterTable, g: int) -> dict[int, float]:
    """Return the total variance, set by its scale, of what underlies each ordinal variable."""
    rows = [row for row in table.rows if row.group == g + 1]
    derived = {row.lhs for row in rows if row.slot == DERIVED}
    return {
        table.observed.index(row.lhs): row.value**-2 if row.value > 0 else 1.0
        for row in rows
        if row.op == "~*~" and row.lhs in derived
    }


def _fill_variances(population: Population, g: int, totals: dict[int, float]) -> None:
    """Set the error variances that give these variables these total variances."""
    if not totals:
        return
    omega, chosen = population.omega[g], list(totals)
    effects = np.linalg.inv(np.eye(len(omega)) - population.paths[g])[chosen]
    omega[chosen, chosen] = 0.0
    left = np.array(list(totals.values())) - ((effects @ omega) * effects).sum(axis=1)
    omega[chosen, chosen] = np.linalg.lstsq(effects[:, chosen] ** 2, left)[0]
    if over := [population.names[i] for i in chosen if omega[i, i] < -1e-12]:
        raise ModelError(
            f"The paths to {listing(over)} explain more than all of the variance"
            f"{in_group(population.labels, g)}. Make them smaller."
        )


def _check_possible(population: Population, g: int) -> None:
    where = in_group(population.labels, g)
    for i, cuts in population.thresholds[g].items():
        if (np.diff(cuts) <= 0).any():
            raise ModelError(f"The thresholds of {population.names[i]!r} must rise{where}.")
    least, involved = _least_eigenvalue(population.omega[g], population.names)
    effects = np.linalg.inv(np.eye(len(population.names)) - population.paths[g])[: population.p]
    observed, columns = _least_eigenvalue(
        effects @ population.omega[g] @ effects.T, population.observed
    )
    if observed < 1e-10:
        raise ModelError(
            f"The population's covariance matrix is not positive definite{where}. "
            f"Check the variances and covariances of {involved if least < -1e-10 else columns}."
        )
    if least < -1e-10:
        warn(f"The population is itself improper{where}: see the (co)variances of {involved}.")


def _least_eigenvalue(cov: Array, names: tuple[str, ...]) -> tuple[float, str]:
    """Return the least eigenvalue of the correlations, and the variables that it involves."""
    sd = np.sqrt(np.abs(np.diagonal(cov)))
    sd = np.where(sd > 0, sd, 1.0)
    values, vectors = np.linalg.eigh(cov / sd / sd[:, None])
    weight = np.abs(vectors[:, 0])
    return values[0], listing(np.array(names)[weight > 0.3 * weight.max()])
