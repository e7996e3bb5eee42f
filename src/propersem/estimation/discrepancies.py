"""The data that each discrepancy function needs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from propersem.data.fourth_moments import bordered, moment_influence, moment_pairs, prediction
from propersem.data.sample import Sample, in_group
from propersem.errors import DataError
from propersem.kernels.arrays import DIAGONAL, FULL, KRONECKER, Array, SquaresData
from propersem.model.options import Options
from propersem.model.table import ParameterTable

MOST_WEIGHTED = 6000  # moments under a full weight matrix


def discrepancy_data(table: ParameterTable, sample: Sample, options: Options) -> tuple[Any, float]:
    """Return the kernels' data, and the factor by which their discrepancy exceeds the usual one."""
    blocks = sample.blocks
    if options.discrepancy == "ML":
        if options.unbiased:  # lavaan's Wishart fit weighs the groups by their whole sizes
            blocks = blocks._replace(share=np.divide(sample.sizes, sample.n))
        return blocks, 1.0
    pairs, gain = moment_pairs(len(sample.names), table.meanstructure), 1.0
    fixed, groups = fixed_covariates(table, options), range(len(blocks.cov))
    form, weight = DIAGONAL, np.ones((len(groups), 1, len(pairs)))
    if options.discrepancy == "GLS":
        form, weight = KRONECKER, np.linalg.inv(blocks.cov)
    elif options.discrepancy == "ULS":
        # ULS has the data's units. Without them, n times the discrepancy is of the order of a
        # chi-square, which is what a prior must be weighed against.
        gain = float(np.exp(-2 * np.log(np.diagonal(blocks.cov, axis1=1, axis2=2)).mean()))
        weight *= gain
    elif options.discrepancy == "DWLS":
        modelled = modelled_moments(pairs, fixed, len(sample.names))
        for g in groups:
            weight[g, 0, modelled] = (
                1 / _normal_variances(blocks.cov[g], pairs[modelled], fixed)
                if options.se == "robust.sem.nt"
                else diagonal_weight(sample, g, moment_influence(sample, g, pairs[modelled], fixed))
            )
        weight *= modelled
    else:
        modelled = modelled_moments(pairs, fixed, len(sample.names))
        form = FULL
        weight = np.array(
            [
                adf_weight(sample, g, moment_influence(sample, g, pairs, fixed), modelled)
                for g in groups
            ]
        )
    return SquaresData(blocks.n, blocks.cov, blocks.mean, blocks.share, pairs, form, weight), gain


def fixed_covariates(table: ParameterTable, options: Options) -> Array:
    """Return the indices of the observed variables whose moments are taken as given."""
    fixed = table.covariates if options.fixed_x else ()
    return np.array([i for i, name in enumerate(table.observed) if name in fixed], np.int64)


def modelled_moments(pairs: Array, fixed: Array, p: int) -> Array:
    """Mark the moments that are not those of fixed covariates alone."""
    return np.asarray(~np.isin(pairs, [*fixed, p]).all(axis=1))


def _normal_variances(cov: Array, pairs: Array, fixed: Array) -> Array:
    """Return the diagonal of the Γ of normal data."""
    i, j = pairs.T
    whole, explained = (
        M[i, i] * M[j, j] + M[i, j] ** 2
        for M in (bordered(cov, corner=1.0), bordered(prediction(cov, fixed) @ cov, corner=1.0))
    )
    return whole - explained


def _singular(sample: Sample, g: int) -> DataError:
    return DataError(
        f"The moments' covariance matrix is singular{in_group(sample.labels, g)}, as with a binary "
        "variable that is not ordered=, so it gives no weights. Use estimator='ULSMV'."
    )


def diagonal_weight(sample: Sample, g: int, influence: Iterable[Array]) -> Array:
    """Return the inverse of Γ's diagonal."""
    variances = np.sum([np.einsum("ij,ij->i", some, some) for some in influence], axis=0)
    if not (variances > 0).all():
        raise _singular(sample, g)
    return 1 / variances


def adf_weight(sample: Sample, g: int, influence: Iterable[Array], modelled: Array) -> Array:
    """Return Browne's weight Γ⁻¹, which is 0 for the moments that are not `modelled`."""
    where, n, m = in_group(sample.labels, g), sample.sizes[g], int(modelled.sum())
    if n <= m or m > MOST_WEIGHTED:
        raise DataError(
            f"WLS and Browne's ADF test need more rows than moments, and at most {MOST_WEIGHTED:,} "
            f"moments, but have {n} rows for {m} moments{where}. Use estimator='WLSMV' or 'MLM'."
        )
    gamma = np.zeros((m, m))
    for some in influence:
        some = some[modelled]
        gamma += some @ some.T
    scale = np.sqrt(np.diagonal(gamma))
    scale = np.outer(scale, scale)
    if not scale.all() or np.linalg.eigvalsh(gamma / scale)[0] < 1e-11:
        raise _singular(sample, g)
    weight = np.zeros((len(modelled), len(modelled)))
    weight[np.ix_(modelled, modelled)] = np.linalg.inv(gamma / scale) / scale
    return weight
