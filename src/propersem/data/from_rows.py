"""A Sample from raw rows."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from propersem.data.categories import count_categories, ranked
from propersem.data.codes import suspect_columns
from propersem.data.columns import bad_cell, levels, match_names, numbers
from propersem.data.sample import (
    Rows,
    Sample,
    check_size,
    empty_blocks,
    in_group,
    saturated_discrepancy,
    singular_error,
)
from propersem.errors import DataError, ModelError, listing, suggestion
from propersem.kernels.arrays import Array, NormalData
from propersem.kernels.moments import saturate, summarise
from propersem.model.options import Options

MOST_GROUPS = 1000


def design_column(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return the column that an option such as `group` names."""
    return frame[match_names({name: 0}, frame.columns.tolist())[0]]


def group_levels(
    frame: pd.DataFrame, group: str | None, chosen: Sequence[str] = ()
) -> tuple[Array | None, list[str]]:
    """Return each row's group (None if there is no grouping), and the groups' labels.

    A row with no group has -1, and one whose group is not among the `chosen` has -2.
    """
    if group is None:
        return None, [""]
    codes, labels = levels(design_column(frame, group))
    if chosen:
        for label in chosen:
            if label not in labels:
                near = suggestion(label, labels) or f" Its values are {listing(labels)}."
                raise DataError(f"group_label: {label!r} is not a value of {group!r}.{near}")
        place = {label: g for g, label in enumerate(dict.fromkeys(chosen))}
        codes = np.array([*(place.get(label, -2) for label in labels), -1])[codes]
        labels = list(place)
    if not 0 < len(labels) <= MOST_GROUPS:
        raise DataError(
            f"The column {group!r} makes {len(labels):,} groups; "
            f"from 1 to {MOST_GROUPS:,} can be fitted."
        )
    return codes, labels


def sample_from_frame(
    frame: pd.DataFrame,
    wanted: Mapping[str, Any],
    covariates: Collection[str],
    ordered: Collection[str],
    groups: tuple[Array | None, list[str]],
    options: Options,
) -> Sample:
    """Return the sample of the `wanted` variables, each given with its name in the frame."""
    names, (group, labels) = tuple(wanted), groups
    if options.group in wanted:
        raise ModelError(f"{options.group!r} makes the groups, so it cannot also be in the model.")
    if ordered:
        read = [
            ranked(frame, c) if n in ordered else numbers(frame, [c])[0] for n, c in wanted.items()
        ]
        columns = np.array(read)
    else:
        columns = numbers(frame, list(wanted.values()))
    weights = _weights(frame, options.sampling_weights)
    clusters = levels(design_column(frame, options.cluster))[0] if options.cluster else None
    reasons = {"in other groups": group == -2} if options.group_label else {}
    reasons |= _reasons_to_drop(columns, names, covariates, options)
    for values, what in ((group, "group"), (clusters, "cluster"), (weights, "weight")):
        if values is not None:
            reasons[f"with no {what}"] = ~(values >= 0)
    keep, dropped = np.ones(len(frame), bool), []
    for reason, lost in reasons.items():
        if count := int((keep & lost).sum()):
            dropped.append((count, reason))
            keep &= ~lost
    positions = np.flatnonzero(keep)
    try:
        rows, sizes, blocks = arrange(
            columns, positions, group, len(labels), weights, clusters, frame.index, options
        )
        warnings = code_warnings(columns, names)
        recode(rows, sizes, names, options)
        saturated = fill_blocks(rows, sizes, blocks, names, labels, options)
    except DataError as error:
        if not dropped:
            raise
        raise DataError(
            f"{error} Dropped: {listing(f'{n} {why}' for n, why in dropped)}."
        ) from None
    notes = () if options.ordered else _gaps(blocks, saturated, names)
    if coded := [name for name in ordered if name not in options.ordered]:
        notes += (f"The ordered covariates {listing(coded)} enter as numbers.",)
    return Sample(
        names, tuple(labels), sizes, blocks, rows, saturated, tuple(dropped), notes, warnings
    )


def recode(rows: Rows, sizes: Sequence[int], names: tuple[str, ...], options: Options) -> None:
    """Count the items' categories from 0, and standardise the other variables if asked to."""
    if options.ordered:
        count_categories(rows.columns, names, options.ordered)
    if options.std_ov:
        numeric = [name not in options.ordered for name in names]
        for part in np.split(rows.columns, np.cumsum(sizes)[:-1], axis=1):
            values = pd.DataFrame(part[numeric].T)
            part[numeric] = ((values - values.mean()) / values.std().where(lambda sd: sd > 0, 1)).T


def _weights(frame: pd.DataFrame, name: str | None) -> Array | None:
    if name is None:
        return None
    weights = numbers(frame, match_names({name: 0}, frame.columns.tolist()))[0]
    if (bad := (weights < 0) | np.isinf(weights)).any():
        raise bad_cell(name, int(bad.argmax()), float(weights[bad][0]), "cannot be a weight")
    return weights


def _reasons_to_drop(
    columns: Array, names: tuple[str, ...], covariates: Collection[str], options: Options
) -> dict[str, Array]:
    """Return the rows that missing cells rule out, by reason. Refuse infinite cells."""
    if np.isfinite(columns).all():
        return {}
    if (infinite := np.isinf(columns)).any():
        j, row = np.argwhere(infinite)[0]
        raise bad_cell(names[j], int(row), float(columns[j, row]), "is not finite")
    missing = np.isnan(columns)
    if (absent := missing.all(axis=1)).any():
        raise DataError(f"Column {names[int(absent.argmax())]!r} has no values.")
    reasons: dict[str, Any] = {"empty": missing.all(axis=0)}
    if options.missing == "listwise":
        mend = "pairwise" if options.ordered else "ml"
        reasons[f"with a missing value (missing={mend!r} keeps them)"] = missing.any(axis=0)
    elif options.fixed_x and options.missing != "ml.x":
        fixed = [name in covariates for name in names]
        reasons["with a missing covariate (fixed_x=False keeps them)"] = missing[fixed].any(axis=0)
    return reasons


def arrange(
    columns: Array,
    positions: Array,
    group: Array | None,
    n_groups: int,
    weights: Array | None,
    clusters: Array | None,
    index: object,
    options: Options,
) -> tuple[Rows, tuple[int, ...], NormalData]:
    """Sort the rows at `positions` into blocks. Return them, the sizes, and room for moments."""
    (p, everyone), n = columns.shape, len(positions)
    if group is None and options.missing == "listwise":
        sizes, first_row, first_block = np.array([n]), np.array([0, n]), np.array([0, 1])
        columns = columns if n == everyone else columns.take(positions, axis=1)
        missing = np.zeros((1, p), bool)
    else:
        keys = [np.zeros(n, np.int16) if group is None else group[positions].astype(np.int16)]
        if options.missing != "listwise":
            keys[:0] = np.packbits(np.isnan(columns), axis=0)[:, positions]
        order = np.lexsort(keys)
        changes = np.zeros(max(n - 1, 0), bool)
        for key in keys:
            changes |= np.diff(key[order]) != 0
        positions, sizes = positions[order], np.bincount(keys[-1], minlength=n_groups)
        columns = columns.take(positions, axis=1)
        first_row = np.concatenate([[0], np.flatnonzero(changes) + 1, [n]] if n else [[0]])
        first_block = np.searchsorted(first_row, np.concatenate([[0], np.cumsum(sizes)]))
        missing = np.ascontiguousarray(np.isnan(columns[:, first_row[:-1]]).T)
    rows = Rows(
        columns,
        np.ones(n) if weights is None else _normalised(weights[positions], sizes),
        None if clusters is None else np.unique(clusters[positions], return_inverse=True)[1],
        first_row,
        positions,
        index,
    )
    counts = np.maximum(first_row[1:] - first_row[:-1], 1)
    blocks = empty_blocks(n - options.unbiased * n_groups, first_block, missing, counts)
    return rows, tuple(sizes.tolist()), blocks


def _normalised(weights: Array, sizes: Array) -> Array:
    """Scale the weights of each group to sum to its number of rows."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    totals = np.bincount(group, weights, len(sizes))
    if ((totals == 0) & (sizes > 0)).any():
        raise DataError("All the sampling weights of a group are 0.")
    return weights * sizes[group] / totals[group]


def fill_blocks(
    rows: Rows,
    sizes: tuple[int, ...],
    blocks: NormalData,
    names: Sequence[str],
    labels: Sequence[str],
    options: Options,
) -> float:
    """Fill in the moments, refuse singular ones, and return the saturated discrepancy."""
    for g, size in enumerate(sizes):
        check_size(size, len(names), in_group(labels, g))
    if options.ordered:  # their statistics are taken from the rows, and checked there
        return np.nan
    if summarise(rows.columns, rows.weights, rows.first_row, int(options.unbiased), blocks):
        return saturated_discrepancy(blocks)
    incomplete = blocks.missing.any()
    saturated = saturate(blocks) if incomplete else np.nan
    for g in range(len(sizes) if np.isnan(saturated) else 0):
        where, b, cov = in_group(labels, g), blocks.first_block[g], blocks.cov[g]
        if (unseen := blocks.missing[b : blocks.first_block[g + 1]].all(axis=0)).any():
            raise DataError(f"Column {names[int(unseen.argmax())]!r} has no values{where}.")
        if not (np.diagonal(cov) > 0).all():
            raise singular_error(cov, names, where)
        # The complete rows come first. A dependence among enough of them is no accident.
        root, count = (
            blocks.roots[blocks.first_root[b] : blocks.first_root[b + 1]],
            np.diff(rows.first_row)[b],
        )
        telling = not incomplete or (count > 2 * len(names) and not blocks.missing[b].any())
        if telling and not root[-1].any():
            raise singular_error(root.T @ root if incomplete else cov, names, where)
    return saturated


def _gaps(blocks: NormalData, saturated: float, names: Sequence[str]) -> tuple[str, ...]:
    """Say what missing cells keep the saturated model from estimating."""
    notes = []
    if np.isnan(saturated):
        notes.append(
            "Too few rows are complete to fit the saturated model, so there is no chi-square."
        )
    for g in range(len(blocks.cov) if blocks.missing.any() else 0):
        seen = ~blocks.missing[blocks.first_block[g] : blocks.first_block[g + 1]] * 1.0
        if pairs := [
            f"{names[i]} and {names[j]}" for i, j in np.argwhere(np.triu(seen.T @ seen == 0))
        ]:
            notes.append(
                f"No row has both of {listing(pairs, 4)}. The degrees of freedom still count "
                "those covariances, as in lavaan."
            )
    return tuple(dict.fromkeys(notes))


def code_warnings(columns: Array, names: Sequence[str]) -> tuple[str, ...]:
    by_code: dict[float, list[str]] = {}
    for j, code in suspect_columns(columns.T).items():
        by_code.setdefault(code, []).append(names[j])
    return tuple(
        f"{code:g} in {listing(where)} looks like a missing-value code, but was used as a number. "
        f"If it is one, give missing_values={code:g}."
        for code, where in by_code.items()
    )
