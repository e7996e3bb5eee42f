"""A whole CFA with given options, timed here and in lavaan."""

import json
from typing import Any

import pandas as pd
from timing import Result, r_seconds, seconds

import propersem as ps


def fit_and_list(model: str, data: pd.DataFrame, **options: Any) -> None:
    """Fit, and work out the estimates' table and the fit measures."""
    fit = ps.cfa(model, data, **options)
    fit.estimates()
    fit.fit_measures()


def against_lavaan(
    job: str, target: float | None, model: str, data: pd.DataFrame, **options: Any
) -> Result:
    """Time the same job in both."""
    written = "".join(f", {name.replace('_', '.')}={_in_r(v)}" for name, v in options.items())
    call = (
        f"f <- cfa(model, data{written}); parameterEstimates(f, standardized=TRUE); fitMeasures(f)"
    )
    ours = seconds(lambda: fit_and_list(model, data, **options))
    return Result(job, ours, "lavaan", r_seconds(call, model=model, data=data), target)


def _in_r(value: Any) -> str:
    if isinstance(value, list):
        return f"c({', '.join(map(_in_r, value))})"
    return str(value).upper() if isinstance(value, bool) else json.dumps(value)
