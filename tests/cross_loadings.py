"""Simulated data from three factors of four indicators, with three cross-loadings."""

import numpy as np
import pandas as pd

MODEL = "f1 =~ x1 + x2 + x3 + x4\nf2 =~ x5 + x6 + x7 + x8\nf3 =~ x9 + x10 + x11 + x12"
CROSS = ((1, 6), (2, 11), (3, 4))


def cross_loaded(n, seed, cross=CROSS, size=0.3, main=0.7, correlation=0.3):
    """Return n rows of standardised indicators."""
    loadings = np.kron(np.eye(3), np.full(4, main))
    for factor, item in cross:
        loadings[factor - 1, item - 1] = size
    cov = loadings.T @ (correlation + (1 - correlation) * np.eye(3)) @ loadings
    np.fill_diagonal(cov, 1.0)
    values = np.random.default_rng(seed).normal(size=(n, 12)) @ np.linalg.cholesky(cov).T
    return pd.DataFrame(values, columns=[f"x{i + 1}" for i in range(12)])
