"""Whole fits.

Each call gets model text that it has not seen and raw data, and gives estimates with standard
errors, standardised estimates and fit measures.
"""

from collections.abc import Iterator
from itertools import count

import pandas as pd
import semopy
from designs import factor_model
from timing import Result, r_seconds, seconds

import propersem as ps

_SERIAL = count()
_LAVAAN = "f <- cfa(model, data); parameterEstimates(f, standardized=TRUE); fitMeasures(f)"


def _unseen(model: str) -> str:
    return model.replace("f1 ", f"g{next(_SERIAL)} ")


def time_ours(model: str, data: pd.DataFrame, penalty: str = "auto") -> float:
    def work() -> None:
        fit = ps.cfa(_unseen(model), data, penalty=penalty)
        fit.estimates()
        fit.fit_measures()

    return seconds(work)


def time_semopy(model: str, data: pd.DataFrame) -> float:
    def work() -> None:
        fit = semopy.Model(_unseen(model))
        fit.fit(data)
        fit.inspect(std_est=True)
        semopy.calc_stats(fit)

    return seconds(work)


def measure() -> Iterator[Result]:
    """Time CFAs of three sizes."""
    for factors, items, n, target in ((3, 3, 300, 10), (5, 5, 500, 15), (10, 10, 1000, 30)):
        model, data = factor_model(factors, items, n)
        job, ours, theirs = (
            f"{factors * items} indicators",
            time_ours(model, data),
            time_semopy(model, data),
        )
        yield Result(f"ML, {job}", ours, "semopy", theirs, target)
        yield Result(f"ML, {job}", ours, "lavaan", r_seconds(_LAVAAN, model=model, data=data))
        yield Result(
            f"Tuned pmle, {job}", time_ours(model, data, "pmle"), "semopy, plain", theirs, 5
        )
