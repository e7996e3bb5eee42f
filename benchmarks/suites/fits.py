"""Whole fits.

Each call gets model text that it has not seen and raw data, and gives estimates with standard
errors, standardised estimates and fit measures.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count

import pandas as pd
import semopy
from designs import factor_model
from timing import Result, in_turns, r_seconds
from whole_fit import fit_and_list

_SERIAL = count()
_LAVAAN = "f <- cfa(model, data); parameterEstimates(f, standardized=TRUE); fitMeasures(f)"


def _unseen(model: str) -> str:
    return model.replace("f1 ", f"g{next(_SERIAL)} ")


def by_propersem(model: str, data: pd.DataFrame, penalty: str = "auto") -> None:
    """Do the whole job."""
    fit_and_list(_unseen(model), data, penalty=penalty)


def by_semopy(model: str, data: pd.DataFrame) -> None:
    """Do the same job, with no penalty."""
    fit = semopy.Model(_unseen(model))
    fit.fit(data)
    fit.inspect(std_est=True)
    semopy.calc_stats(fit)


def measure() -> Iterator[Result]:
    """Time CFAs of three sizes."""
    for factors, items, n, target in ((3, 3, 300, 10), (5, 5, 500, 15), (10, 10, 1000, 30)):
        model, data = factor_model(factors, items, n)
        plain = partial(by_propersem, model, data)
        ours, tuned, theirs = in_turns(
            plain, partial(plain, "pmle"), partial(by_semopy, model, data)
        )
        job = f"{factors * items} indicators"
        yield Result(f"ML, {job}", ours, "semopy", theirs, target)
        yield Result(f"ML, {job}", ours, "lavaan", r_seconds(_LAVAAN, model=model, data=data))
        yield Result(f"Tuned pmle, {job}", tuned, "semopy, plain", theirs, 5)
