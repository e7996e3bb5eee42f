"""Lasso paths.

A path of 50 strengths on simulated data, with the choice of a model. regsem gets the same
candidates and range of strengths, and its lavaan fit is not timed. Set REGSEM_RSCRIPT if regsem is
not under RSCRIPT.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from subprocess import CalledProcessError
from unittest.mock import patch

import pandas as pd
from designs import factor_model
from timing import Result, r_seconds, seconds

import propersem as ps

# regsem starts from a lavaan fit, which must be identified, so markers do not cross-load.
_CANDIDATES = [
    f"f{f} =~ x{i}" for f in (1, 2, 3) for i in range(1, 13) if (i + 3) // 4 != f and i % 4 != 1
]
_SETUP = "suppressMessages(library(regsem)); fit <- cfa(model, data)"
_REGSEM = """cv_regsem(fit, n.lambda=50, lambda.start=least, jump=(most - least) / 49, type='lasso',
  pars_pen=paste0('c', seq_len(count)), metric='BIC', verbose=FALSE)"""


def _regsem(model: str, data: pd.DataFrame, strengths: pd.Series) -> float | None:
    lines = (name.replace("=~ ", f"=~ c{j + 1}*") for j, name in enumerate(_CANDIDATES))
    values = {"model": "\n".join([model, *lines]), "data": data, "count": len(_CANDIDATES)}
    rscript = os.environ.get("REGSEM_RSCRIPT", os.environ.get("RSCRIPT", "Rscript"))
    with patch.dict(os.environ, RSCRIPT=rscript), suppress(CalledProcessError):
        return r_seconds(_REGSEM, _SETUP, least=strengths.min(), most=strengths.max(), **values)
    return None


def _ours(model: str, data: pd.DataFrame, lasso: ps.Lasso) -> float:
    return seconds(lambda: ps.cfa(model, data, penalty=lasso).estimates())


def measure() -> Iterator[Result]:
    """Time paths with few and with many candidates."""
    model, data = factor_model(3, 4, 500)
    for item, other in (("x6", "x2"), ("x11", "x7"), ("x4", "x10")):
        data[item] += 0.4 * data[other]
    lasso = ps.Lasso(_CANDIDATES, kind="lasso")
    theirs = _regsem(model, data, ps.cfa(model, data, penalty=lasso).penalty.path.lam)
    yield Result(
        "Lasso, 12 indicators, 18 candidates", _ours(model, data, lasso), "regsem", theirs, 50
    )
    yield Result("MCP, 12 indicators, 24 candidates", _ours(model, data, ps.Lasso()))
    both = ps.Lasso(["cross_loadings", "residual_covariances"])
    yield Result("MCP, 12 indicators, 90 candidates", _ours(model, data, both))
    yield Result("MCP, 50 indicators, 1,425 candidates", _ours(*factor_model(5, 10, 1000), both))
