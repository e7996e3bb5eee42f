"""A Sample from covariance matrices."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from propersem.data.columns import as_frame, match_names, numbers
from propersem.data.sample import (
    Sample,
    check_size,
    empty_blocks,
    in_group,
    saturated_discrepancy,
    singular_error,
)
from propersem.errors import DataError
from propersem.kernels.arrays import Array
from propersem.kernels.moments import fill_root
from propersem.model.options import Options


@dataclass(frozen=True, slots=True)
class Matrices:
    """What the user gave for each group."""

    labels: list[str]
    covs: list[pd.DataFrame]
    sizes: list[int]
    means: list[Any] | None


def gather_matrices(sample_cov: Any, sample_nobs: Any, sample_mean: Any) -> Matrices:
    """Accept one matrix or a list or dict of them, with sizes and means to match."""
    if isinstance(sample_cov, Mapping | list | tuple):
        given = (
            dict(sample_cov) if isinstance(sample_cov, Mapping) else dict(enumerate(sample_cov, 1))
        )
        sizes = _by_group(sample_nobs, given, "sample_nobs")
        means = _by_group(sample_mean, given, "sample_mean")
    else:
        given, sizes, means = {"": sample_cov}, [sample_nobs], [sample_mean]
    covs = [_matrix(cov) for cov in given.values()]
    sizes = [cov.attrs.get("nobs") if n is None else n for cov, n in zip(covs, sizes, strict=True)]
    means = [cov.attrs.get("mean") if m is None else m for cov, m in zip(covs, means, strict=True)]
    for size in sizes or [None]:
        if not (isinstance(size, Real) and float(size).is_integer()):
            raise DataError(
                f"A covariance matrix needs its number of rows as sample_nobs, not {size!r}."
            )
    complete = all(mean is not None for mean in means)
    return Matrices(list(map(str, given)), covs, list(map(int, sizes)), means if complete else None)


def _by_group(values: Any, groups: Mapping[Any, Any], name: str) -> list[Any]:
    if values is None:
        return [None] * len(groups)
    if isinstance(values, Mapping) and values.keys() == groups.keys():
        return [values[key] for key in groups]
    if isinstance(values, list | tuple | np.ndarray) and len(values) == len(groups):
        return list(values)
    raise DataError(f"sample_cov has {len(groups)} groups, so {name} needs an entry for each.")


def _matrix(cov: Any) -> pd.DataFrame:
    if isinstance(cov, str | os.PathLike):
        from propersem.data.read import read

        return read(cov, matrix=True)
    if isinstance(cov, np.ndarray | list):
        raise DataError(
            "sample_cov needs the variables' names: "
            "pd.DataFrame(matrix, index=names, columns=names)."
        )
    frame = as_frame(cov)
    if frame.shape[0] != frame.shape[1]:
        raise DataError(f"sample_cov must be square, not {frame.shape[0]} by {frame.shape[1]}.")
    return frame


def sample_from_matrices(given: Matrices, wanted: Mapping[str, int], options: Options) -> Sample:
    """Return the sample of the `wanted` variables, each given with its line in the model."""
    names, groups, sizes = tuple(wanted), len(given.covs), np.array(given.sizes)
    p, counted = len(names), sizes - options.unbiased
    blocks = empty_blocks(
        counted.sum(), np.arange(groups + 1), np.zeros((groups, p), bool), np.full(groups, p + 1)
    )
    for g, frame in enumerate(given.covs):
        where, header = in_group(given.labels, g), frame.columns.tolist()
        matched = match_names(wanted, header, "the covariance matrix")
        check_size(sizes[g], p, where)
        cov = _symmetric(frame, matched)
        blocks.cov[g] = cov * (1 - 1 / sizes[g]) if options.sample_cov_rescale else cov
        if fill_root(blocks.cov[g], blocks.roots[g * p : (g + 1) * p]) < p:
            raise singular_error(cov, names, where)
        if given.means is not None:
            blocks.mean[g] = blocks.centre[g] = _means(given.means[g], wanted, header)
    blocks.share[:] = counted / counted.sum()
    return Sample(
        names, tuple(given.labels), tuple(given.sizes), blocks, None, saturated_discrepancy(blocks)
    )


def _symmetric(frame: pd.DataFrame, names: Sequence[Any]) -> Array:
    """Return the named rows and columns, with an empty triangle filled from the other."""
    header, index = frame.columns.tolist(), frame.index.tolist()
    order = index if set(index) == set(header) else header
    cov = numbers(frame, list(names))[:, [order.index(name) for name in names]]
    cov = np.where(np.isnan(cov), cov.T, cov)
    scale = np.sqrt(np.abs(np.diagonal(cov)))
    if not (agree := np.abs(cov - cov.T) <= 1e-6 * np.outer(scale, scale)).all():
        i, j = np.argwhere(~agree)[0]
        raise DataError(
            f"sample_cov must be symmetric and finite, but has {cov[i, j]:g} and {cov[j, i]:g} "
            f"for {names[i]!r} with {names[j]!r}."
        )
    return (cov + cov.T) / 2


def _means(given: Any, wanted: Mapping[str, int], header: list[Any]) -> Array:
    try:
        named = isinstance(given, Mapping | pd.Series)
        means = pd.Series(given, index=None if named else header, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_mean needs one number for each variable: {error}.") from error
    values = means[match_names(wanted, means.index.tolist(), "sample_mean")].to_numpy()
    if not np.isfinite(values).all():
        raise DataError("sample_mean must be finite.")
    return values
