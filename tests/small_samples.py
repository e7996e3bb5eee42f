"""Simulated small samples of four everyday designs, each with its model and options."""

import numpy as np
import pandas as pd

GROWTH = "i =~ 1*t1 + 1*t2 + 1*t3 + 1*t4\ns =~ 0*t1 + 1*t2 + 2*t3 + 3*t4"
TWO_FACTORS = "f =~ x1 + x2 + x3\ng =~ x4 + x5 + x6"
CROSS_LAGGED = """
RIx =~ 1*x1 + 1*x2 + 1*x3
RIy =~ 1*y1 + 1*y2 + 1*y3
wx1 =~ 1*x1; wx2 =~ 1*x2; wx3 =~ 1*x3
wy1 =~ 1*y1; wy2 =~ 1*y2; wy3 =~ 1*y3
wx2 + wy2 ~ wx1 + wy1
wx3 + wy3 ~ wx2 + wy2
wx1 ~~ wy1; wx2 ~~ wy2; wx3 ~~ wy3
RIx + RIy ~~ 0*wx1 + 0*wy1
x1 ~~ 0*x1; x2 ~~ 0*x2; x3 ~~ 0*x3
y1 ~~ 0*y1; y2 ~~ 0*y2; y3 ~~ 0*y3
"""


def two_factors(rng, n, loadings=(0.85, 0.6, 0.45, 0.8, 0.55, 0.5), correlation=0.5):
    loadings = np.array(loadings)
    factors = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n)
    values = np.repeat(factors, 3, axis=1) * loadings
    values += rng.normal(size=(n, 6)) * np.sqrt(1 - loadings**2)
    return pd.DataFrame(values, columns=[f"x{i}" for i in range(1, 7)])


def two_group_growth(rng):
    """25 people a group, whose slopes hardly vary."""
    site = np.repeat([0, 1], 25)
    level, slope = rng.normal(size=(2, 50, 1)) * [[[1.0]], [[0.15]]]
    values = level + (slope + 0.3 * site[:, None]) * np.arange(4) + 0.8 * rng.normal(size=(50, 4))
    data = pd.DataFrame(values, columns=["t1", "t2", "t3", "t4"]).assign(site=site)
    return "growth", GROWTH, data, {"group": "site"}


def incomplete_cfa(rng):
    """50 rows, with a fifth of the cells missing."""
    data = two_factors(rng, 50)
    return "cfa", TWO_FACTORS, data.mask(rng.random(data.shape) < 0.2), {"missing": "ml"}


def cross_lagged_panel(rng):
    """Three waves of 80 people, with small stable differences."""
    stable, within = 0.5 * rng.normal(size=(80, 2)), rng.normal(size=(80, 2))
    waves = []
    for _ in range(3):
        waves.append(stable + within)
        within = within @ [[0.4, 0.1], [0.15, 0.4]] + 0.9 * rng.normal(size=(80, 2))
    data = pd.DataFrame(np.hstack(waves), columns=["x1", "y1", "x2", "y2", "x3", "y3"])
    return "sem", CROSS_LAGGED, data, {"meanstructure": True}


def ordinal_cfa(rng):
    """60 rows of items with two to five categories, all of which occur."""
    cuts = [[-1.2, -0.4, 0.4, 1.2], [0.5], [-0.5, 0.8], [-0.8], [-1.5, -0.5, 0.7], [0.0, 1.2]]
    while True:
        data = two_factors(rng, 60)
        for name, bins in zip(data, cuts, strict=True):
            data[name] = np.digitize(data[name], bins)
        if data.nunique().tolist() == [len(bins) + 1 for bins in cuts]:
            return "cfa", TWO_FACTORS, data, {"ordered": True}
