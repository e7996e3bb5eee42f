"""Simulated data."""

from typing import Any

import numpy as np
import pandas as pd

from propersem.errors import ModelError
from propersem.studies.arguments import as_list, settled_seed
from propersem.studies.generator import as_data, make_generator
from propersem.studies.population import read_population


def simulate(
    population: str,
    n: Any,
    seed: Any = None,
    *,
    groups: Any = None,
    standardized: bool = False,
    skewness: Any = None,
    kurtosis: Any = None,
    errors: Any = None,
    missing_rate: Any = None,
    missing_on: str | None = None,
    empirical: bool = False,
) -> pd.DataFrame:
    """Return n simulated rows from a population, written in lavaan syntax with values.

    What the text leaves out is 1 for a loading or a variance and 0 otherwise. With `standardized`,
    the variances left out are those that make each variable's total variance 1. Thresholds
    (`u | -1*t1 + 0.5*t2`) make a variable ordinal.

    `c(0.5, 0.7)*`, `group:` blocks, a list for `n`, or `groups` (a count or labels) make several
    groups, each of n rows, and a column "group".

    `skewness` and `kurtosis` (excess) shape the observed variables. `errors` instead gives the
    errors the shape of a SciPy distribution. `missing_rate` is the share of cells to lose, at
    random or more often where the variable `missing_on` is high. Each takes one value, or a dict
    by variable. `empirical` makes the sample's means and covariances (divisor n) the population's.
    """
    source = read_population(population, groups, len(as_list(n)), standardized)
    generator = make_generator(source, skewness, kurtosis, errors, missing_rate, missing_on)
    sizes, rng = source.sizes(n), np.random.default_rng(settled_seed(seed))
    if not empirical:
        return as_data(source, generator.columns(rng, sizes), sizes, "group")
    if not generator.is_normal or min(sizes) <= source.p:
        raise ModelError("empirical=True needs complete normal data, and more rows than variables.")
    return as_data(source, generator.exact_columns(rng, sizes, 0), sizes, "group")
