"""The data that each discrepancy function needs."""

from typing import Any

import numpy as np

from propersem.data.fourth_moments import moment_influence, moment_pairs
from propersem.data.sample import Sample, in_group
from propersem.errors import DataError
from propersem.kernels.arrays import DIAGONAL, FULL, KRONECKER, Array, SquaresData
from propersem.model.options import Options
from propersem.model.table import ParameterTable


def discrepancy_data(table: ParameterTable, sample: Sample, options: Options) -> tuple[Any, float]:
    """Return the kernels' data, and the factor by which their discrepancy exceeds the usual one."""
    blocks = sample.blocks
    if options.discrepancy == "ML":
        return blocks, 1.0
    pairs, gain = moment_pairs(len(sample.names), table.meanstructure), 1.0
    if options.discrepancy == "GLS":
        form, weight = KRONECKER, np.linalg.inv(blocks.cov)
    elif options.discrepancy == "ULS":
        # ULS has the data's units. Without them, n times the discrepancy is of the order of a
        # chi-square, which is what a prior must be weighed against.
        gain = float(np.diagonal(blocks.cov, axis1=1, axis2=2).mean() ** -2)
        form, weight = DIAGONAL, np.full((len(blocks.cov), 1, len(pairs)), gain)
    else:
        fixed = fixed_covariates(table, options)
        form = FULL
        weight = np.array([_adf_weight(sample, g, pairs, fixed) for g in range(len(blocks.cov))])
    return SquaresData(blocks.n, blocks.cov, blocks.mean, blocks.share, pairs, form, weight), gain


def fixed_covariates(table: ParameterTable, options: Options) -> Array:
    """Return the indices of the observed variables whose moments are taken as given."""
    fixed = table.covariates if options.fixed_x else ()
    return np.array([i for i, name in enumerate(table.observed) if name in fixed], np.int64)


def _adf_weight(sample: Sample, g: int, pairs: Array, fixed: Array) -> Array:
    """Return Browne's weight Γ⁻¹, which is 0 for the moments of fixed covariates."""
    modelled = ~np.isin(pairs, [*fixed, len(sample.names)]).all(axis=1)
    where, n, m = in_group(sample.labels, g), sample.sizes[g], int(modelled.sum())
    if n <= m:
        raise DataError(
            f"WLS needs more rows than moments, but has {n} rows for {m} moments{where}. "
            "Use estimator='MLM' or 'ULSMV'."
        )
    influence = moment_influence(sample, g, pairs[modelled], fixed)
    gamma = influence @ influence.T / n
    scale = np.sqrt(np.diagonal(gamma))
    scale = np.outer(scale, scale)
    if not scale.all() or np.linalg.eigvalsh(gamma / scale)[0] < 1e-11:
        raise DataError(
            f"The fourth moments are singular{where}, as with a binary variable, so WLS has no "
            "weight matrix. Use estimator='MLM' or 'ULSMV'."
        )
    weight = np.zeros((len(pairs), len(pairs)))
    weight[np.ix_(modelled, modelled)] = np.linalg.inv(gamma / scale) / scale
    return weight
