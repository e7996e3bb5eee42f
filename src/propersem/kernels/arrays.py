"""The tuples of arrays that kernels exchange.

Sizes: G groups, p observed variables, q variables in all, k free parameters. Variables are
numbered observed first. Number q is the constant 1, whose paths are the intercepts.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LOADING, REGRESSION, INTERCEPT, COVARIANCE = range(4)
FIXED, FROM_SAMPLE = -1, -2

CELL = np.dtype(
    [
        ("kind", "i8"),
        ("row", "i8"),  # a path runs from col to row
        ("col", "i8"),
        ("slot", "i8"),  # the index in theta, or FIXED or FROM_SAMPLE
        ("v", "i8"),  # a free cell moves Σ by weight * (z_row z_v' + z_v z_row'), see ram.py
        ("weight", "f8"),
        ("value", "f8"),  # the fixed value, or a free cell's given start, or NaN
    ]
)


class Ram(NamedTuple):
    """The cells of the path matrix A and of the error covariance matrix Ω, by group."""

    n_observed: int
    n_variables: int
    n_free: int
    has_means: int  # 0 or 1, so that it adds to a size
    cells: Array  # of CELL; in each group the free ones come first
    bounds: Array  # (G, 3): a group's first cell, first fixed cell, and end
    sources: Array  # the variables that free paths leave
    upwards: Array  # the latent variables, each after its indicators
    anchors: Array  # (G, q): the fixed variance that sets a latent variable's scale, or 0
    linked: Array  # (G, q): a variable's place in the part of Ω to keep positive definite, or -1


class Constraints(NamedTuple):
    """Expressions of theta that must be 0 or, if not equalities, at least 0."""

    operations: Array  # the steps of all programs, end to end
    operands: Array
    first: Array  # (c + 1,): where each program starts
    equality: Array  # (c,)


class Scratch(NamedTuple):
    """One thread's working memory, and the derivatives of the last evaluation."""

    effects: Array  # (q + 1, q + 1): B', so row j is what j does to all; row q holds the means
    total: Array  # (q + 1, q + 1): C = BΩB'
    basis: Array  # Z'
    small: Array  # matrices over the observed variables and the constant
    wide: Array  # matrices over the columns of Z
    gradient: Array  # (k,)
    hessian: Array  # (k, k), exact
    fisher: Array  # (k, k): the expected Hessian, which is never indefinite


class NormalData(NamedTuple):
    """A sample for the normal likelihood, in blocks of rows that share a group and a pattern.

    Every kind of data starts with the same three fields, which set starts and scales.
    """

    n: float  # what turns the discrepancy into -2 log likelihood
    cov: Array  # (G, p, p)
    mean: Array  # (G, p)
    first_block: Array  # (G + 1,)
    share: Array  # (blocks,), summing to 1
    missing: Array  # (blocks, p)
    centre: Array  # (blocks, p): the means, with 0 where missing
    first_root: Array  # (blocks + 1,)
    roots: Array  # (rows, p): at most p rows T a block, with T'T its covariance matrix


DIAGONAL, FULL, KRONECKER = range(3)


class SquaresData(NamedTuple):
    """A sample for least squares on the m means and covariances."""

    n: float
    cov: Array
    mean: Array
    share: Array  # (G,)
    pairs: Array  # (m, 2): each moment's two variables; a mean pairs with p
    form: int
    weight: Array  # (G, 1, m) if DIAGONAL, (G, m, m) if FULL, S⁻¹ (G, p, p) if KRONECKER


class Prior(NamedTuple):
    """The terms added to the discrepancy, as a log prior on theta."""

    shape: Array  # (k,): inverse gamma, where positive
    rate: Array
    precision: Array  # (k,): normal, where positive
    centre: Array
    eta: Array  # (1,): the weight of log|R|, R being the correlation matrix of Ω
    standard: Array = np.zeros(1)  # the constants of shrinkage.py, or 0 first if it is not in use
    guarded: Array = np.zeros(0)  # (k,): 1 for the variances that it keeps positive


NO_SEARCH, BY_GBIC, BY_LADDER, BY_AVERAGING = range(4)


class Rule(NamedTuple):
    """How hyper-parameters make a Prior, and how the missing ones are chosen."""

    search: int  # NO_SEARCH asks for the plain fit
    only_if_needed: bool  # keep a plain fit that is sound
    hyper: Array  # (h,), NaN where it is to be chosen
    family: Array  # (k,): the hyper-parameter that governs each slot
    shape: Array  # (k,); the rate is n * hyper, times the variable's scale if unit_free
    unit_free: bool
    ridge: Array  # (k,): the precision is ridge * hyper
    centre: Array
    eta: float
    # BY_AVERAGING: a Prior.standard for each hypothesis, whose prior probability is in `hyper`,
    # and the power that weakens the first. `shape` only marks the variances.
    hypotheses: Array = np.zeros((0, 0))
    weakening: float = 1.0
    loosest: float = 1.0  # the largest standard error of a sound plain fit, see soundness.py


SOUND, FRAGILE, IMPROPER, NOT_CONVERGED, NOT_TRIED = range(5)


class Solution(NamedTuple):
    """What the whole procedure found in one sample."""

    theta: Array
    state: int  # SOUND, FRAGILE (proper only on paper), IMPROPER or NOT_CONVERGED
    penalised: bool
    prior: Prior
    plain_theta: Array
    plain_state: int
    path: Array  # a row for each value tried: see tuning.py for the columns
    chosen: int  # the row of path
