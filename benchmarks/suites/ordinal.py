"""WLSMV on five-point items, from raw rows to standard errors and fit measures."""

from collections.abc import Iterator

import numpy as np
from designs import factor_model
from timing import Result
from whole_fit import against_lavaan


def measure() -> Iterator[Result]:
    """Time CFAs of 18 and of 50 items."""
    for factors, items in ((3, 6), (5, 10)):
        model, data = factor_model(factors, items, 1000)
        data = data.apply(np.digitize, bins=[-1.3, -0.4, 0.3, 1.1])
        yield against_lavaan(f"WLSMV, {factors * items} items", 10, model, data, ordered=True)
