"""A first look at a panel: what it can estimate, and starts and scales for the solver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from propersem.data.panel_rows import PanelRows
from propersem.errors import DataError, listing
from propersem.kernels.arrays import Array
from propersem.kernels.panel_units import reduce_units

MOST_RANDOM_SLOPES = 20
_RATIOS = np.append(0.0, 10.0 ** np.arange(-2.0, 16.0, 0.5))  # of alpha's variance to σ²
_NOTHING = 1e-14  # a share of a column's variance


@dataclass(frozen=True, slots=True)
class Guess:
    """Rough values, which rescaling or shifting a column moves as it moves the solution."""

    origin: Array  # (m,): the coefficients
    residual: float
    scales: Array  # (m,): the variance of each coefficient's estimate from one unit
    variances: Array  # (m,): the part of that which is not noise
    notes: tuple[str, ...]

    def refined(self, tops: Array, rest: Array, sizes: Array) -> "Guess":
        """Let the units have slopes of their own, given rows reduced about `origin`."""
        r = tops.shape[1]
        if r < 2:
            return self
        spare = sizes.sum() - np.count_nonzero(np.diagonal(tops, axis1=1, axis2=2))
        pooled, residual = rest.sum(axis=0)[r:, r:], self.residual
        if spare > len(pooled):
            # The ridge keeps out a predictor of which only rounding errors are left.
            ridge = np.diag(_NOTHING * sizes.sum() * residual / self.scales[r:])
            cross = pooled[:-1, -1]
            explained = cross @ np.linalg.solve(pooled[:-1, :-1] + ridge, cross)
            residual = (pooled[-1, -1] - explained) / (spare - len(cross))
            if residual < _NOTHING * self.residual:
                raise DataError("Each unit's rows lie exactly on a line, so nothing is left over.")
        scales, variances = self.scales.copy(), self.variances.copy()
        for j in range(1, r):
            x, y = tops[:, 1:, j], tops[:, 1:, -1]
            squares, cross = (x * x).sum(axis=1), (x * y).sum(axis=1)
            squares, cross = squares[squares > 0], cross[squares > 0]
            # A unit counts by how much its x varies, but no unit far more than the median one.
            weight = (squares / (squares + np.median(squares))) ** 2
            noise = residual * np.average(1 / squares, weights=weight)
            scales[j] = max(np.average((cross / squares) ** 2, weights=weight), noise)
            variances[j] = scales[j] - 0.9 * noise
        return replace(self, residual=float(residual), scales=scales, variances=variances)


def reduced(rows: PanelRows, origin: Array, r: int) -> tuple[Array, Array]:
    """Return `reduce_units` for r random coefficients, with y less its fit at `origin`."""
    columns = rows.columns.copy()
    columns[-1] -= origin[0] + origin[1:] @ columns[:-1]
    return reduce_units(columns, rows.unit, len(rows.ids), 1e-11 * np.append(1.0, rows.sd)[:r])


def first_guess(
    rows: PanelRows, sizes: Array, effects: str, random: Sequence[str] | None
) -> tuple[PanelRows, int, Guess]:
    """Return the rows with random slopes first, the number of random coefficients, and a guess."""
    tops, rest = reduced(rows, np.zeros(len(rows.names)), 1)
    size = np.append(1.0, rows.sd)
    within = rest.sum(axis=0) / size / size[:, None]
    varies = np.diagonal(within)[1:] > _NOTHING * len(rows.unit)
    if effects != "pooled":
        _check_within(rows.names, within[1:, 1:], varies, sizes, effects)
    ratios = {"pooled": _RATIOS[:1], "within": _RATIOS[-1:]}.get(effects, _RATIOS)
    origin, residual, ratio = _profile(tops[:, 0] / size, within, sizes, ratios)
    origin, residual = origin * size[-1] / size[:-1], residual * size[-1] ** 2
    scales = variances = residual / size[:-1] ** 2
    if effects.startswith("random"):
        variances, noise = scales.copy(), 1.0 / sizes.mean()
        scales[0], variances[0] = residual * (ratio + noise), residual * (ratio + 0.1 * noise)
    slopes, notes = _random_slopes(rows.names, varies, effects, random)
    if single := int((sizes == 1).sum()) if effects != "pooled" else 0:
        role = "only to alpha" if effects == "within" else "only to what differs between units"
        notes += (f"Units with one row: {single:,}. They are kept, and add {role}.",)
    order = np.array([*slopes, *(j for j in range(len(rows.names)) if j not in slopes)])
    if (np.diff(order) < 0).any():
        names = tuple(rows.names[j] for j in order)
        rows = replace(
            rows,
            names=names,
            columns=rows.columns[order],
            centre=rows.centre[order],
            sd=rows.sd[order],
        )
    order = np.append(0, order[:-1] + 1)
    guess = Guess(origin[order], float(residual), scales[order], variances[order], notes)
    return rows, effects.startswith("random") + len(slopes), guess


def _profile(
    means: Array, within: Array, sizes: Array, ratios: Array
) -> tuple[Array, float, float]:
    """Return the best random-intercept fit on a grid: its coefficients, σ² and variance ratio.

    This likelihood can have one mode near the within slopes and another near the between slopes.
    """
    distinct, kind, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    between = np.array([[np.bincount(kind, a * b) for a in means.T] for b in means.T])
    inflation = 1.0 + np.outer(distinct, ratios)
    crossed = within + np.moveaxis(between @ (1.0 / inflation), 2, 0)
    scale = np.sqrt(np.diagonal(crossed, axis1=1, axis2=2)[:, :-1, None])
    gram = crossed[:, :-1, :-1] / scale / scale.mT + 1e-15 * np.eye(len(within) - 1)
    beta = (np.linalg.solve(gram, crossed[:, :-1, -1:] / scale) / scale)[..., 0]
    squares = crossed[:, -1, -1] - (beta * crossed[:, :-1, -1]).sum(axis=1)
    squares = np.maximum(squares, _NOTHING * crossed[:, -1, -1])
    best = np.argmin(sizes.sum() * np.log(squares) + counts @ np.log(inflation))
    return beta[best], squares[best] / sizes.sum(), ratios[best]


def _check_within(
    names: Sequence[str], within: Array, varies: Array, sizes: Array, effects: str
) -> None:
    """Refuse data whose variation within units cannot carry a model with unit effects."""
    if len(sizes) < 2:
        raise DataError("There is only one unit. Check id=, or use effects='pooled'.")
    if sizes.max() < 2:
        raise DataError(
            "Every unit has one row, so its effect cannot be told from the residual. The data must "
            "be long, with a row for each unit and occasion. Check id=, or use effects='pooled'."
        )
    if not varies[-1]:
        raise DataError(f"{names[-1]!r} does not vary within any unit.")
    if effects == "within" and not varies.all():
        raise DataError(
            f"The unit effects absorb {listing(np.array(names)[~varies])}, which does not vary "
            "within any unit. Leave it out, or use effects='random_intercept'."
        )
    spare, sd = sizes.sum() - len(sizes), np.sqrt(np.diagonal(within)[varies])
    if spare < len(sd):
        if effects == "within":
            raise DataError(f"{spare} rows beyond the units' first are too few for these slopes.")
        return
    values, vectors = np.linalg.eigh(within[np.ix_(varies, varies)] / sd / sd[:, None])
    involved = (np.abs(vectors[:, values < 1e-12]) > 1e-4).any(axis=1)
    if involved[-1] or (involved.any() and effects == "within"):
        raise DataError(
            f"Within units, the columns {listing(np.array(names)[varies][involved])} are linearly "
            "dependent: one is an exact combination of the others. Leave one out."
        )


def _random_slopes(
    names: Sequence[str], varies: Array, effects: str, random: Sequence[str] | None
) -> tuple[list[int], tuple[str, ...]]:
    """Return the predictors that get random slopes, and a note on any that cannot."""
    if effects != "random_slopes":
        return [], ()
    asked = [j for j, name in enumerate(names[:-1]) if random is None or name in random]
    slopes, constant = [j for j in asked if varies[j]], [names[j] for j in asked if not varies[j]]
    why = f"A predictor that varies within no unit cannot have a random slope: {listing(constant)}."
    if constant and (random is not None or not slopes):
        raise DataError(f"{why} Name others in random=, or use effects='random_intercept'.")
    if len(slopes) > MOST_RANDOM_SLOPES:
        raise DataError(
            f"{len(slopes)} random slopes are more than the limit of {MOST_RANDOM_SLOPES}. "
            "Name those that you need in random=."
        )
    return slopes, (f"{why} Its slope is the same for all units.",) if constant else ()
