"""Missing data, robust statistics, groups and a million rows.

Each call gives estimates with standard errors, standardised estimates and fit measures.
"""

from collections.abc import Iterator

import numpy as np
from designs import factor_model
from timing import Result, seconds
from whole_fit import against_lavaan, fit_and_list


def measure() -> Iterator[Result]:
    """Time each feature on a small and a larger CFA."""
    rng = np.random.default_rng(1)
    for factors, items, n in ((3, 3, 1000), (5, 5, 1000)):
        model, data = factor_model(factors, items, n)
        size = f"{factors * items} indicators"
        gaps = data.mask(rng.random(data.shape) < (0.25 if items == 3 else 0.05))
        patterns = f"{size}, {len(gaps.isna().drop_duplicates())} patterns"
        grouped = data.assign(site=np.arange(n) % 4)
        scalar = ["loadings", "intercepts"]
        yield against_lavaan(f"FIML, {patterns}", 20, model, gaps, missing="ml")
        yield against_lavaan(f"MLR, {size}", 20, model, data, estimator="MLR")
        yield against_lavaan(f"MLM, {size}", None, model, data, estimator="MLM")
        yield against_lavaan(
            f"4 groups, {size}", 20, model, grouped, group="site", group_equal=scalar
        )
    model, data = factor_model(3, 3, 1_000_000)
    one_pass = seconds(lambda: np.cov(data, rowvar=False))
    ours = seconds(lambda: fit_and_list(model, data))
    yield Result("ML, 9 indicators, a million rows", ours, "numpy.cov alone", one_pass)
