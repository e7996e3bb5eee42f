"""Posteriors.

NUTS is timed per effective draw: the whole call and its table of estimates, over the least bulk
ESS. blavaan needs Stan, so it is not run. blavaan 0.5-10 gave 47 effective draws a CPU second on
the 301 rows and 11 on the first 50, on a machine where the 47 made 1.6 in the time of one lavaan
fit without standard errors or tests. That fit is timed here, and carries those figures over.
"""

import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
from designs import factor_model
from timing import Result, process_cost, r_seconds, seconds

import propersem as ps

_MODEL = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9"
_BARE = 'cfa(model, data, se="none", test="none")'
_DRAWS_A_FIT = {301: 1.6, 50: 1.6 * 11 / 47}


def _per_effective_draw(model: str, data: pd.DataFrame, seeds: int, **options: Any) -> float:
    costs = []
    for seed in range(seeds):
        start = time.process_time()
        with warnings.catch_warnings(action="ignore", category=ps.SemWarning):
            least = ps.posterior(model, data, seed=seed, **options).estimates().ess_bulk.min()
        costs.append((time.process_time() - start) / least)
    return median(costs)


def measure() -> Iterator[Result]:
    """Time both samplers, a larger model, and the command."""
    data = ps.datasets.holzinger_swineford().filter(regex=r"^x\d")
    bare = r_seconds(_BARE, model=_MODEL, data=data)
    gibbs = seconds(lambda: ps.posterior(_MODEL, data, "gibbs", seed=1).estimates()) / 4000
    yield Result("Gibbs-then-fit, a draw", gibbs, "lavaan, a bare fit", bare, 100)
    ps.posterior(_MODEL, data, seed=1)  # loads the kernels
    for n, target in ((301, 100), (50, 50)):
        theirs = bare and bare / _DRAWS_A_FIT[n]
        for priors in ("blavaan", "default"):
            ours = _per_effective_draw(_MODEL, data[:n], 7, priors=priors)
            job = f"NUTS, an effective draw, {n} rows, {priors} priors"
            yield Result(job, ours, "blavaan, by the yardstick", theirs, target)
    yield Result(
        "NUTS, an effective draw, 25 indicators", _per_effective_draw(*factor_model(5, 5, 500), 1)
    )
    with tempfile.TemporaryDirectory() as folder:
        model, scores = Path(folder, "model.lav"), Path(folder, "scores.csv")
        model.write_text(_MODEL, encoding="utf-8")
        data.to_csv(scores, index=False)
        cost, _ = process_cost(["-m", "propersem", "posterior", str(model), str(scores)])
    yield Result("propersem posterior, the whole process", cost)
