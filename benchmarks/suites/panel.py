"""Panel regressions.

Unbalanced simulated data with 3 to 8 rows a unit, a random intercept and a random slope. Each call
starts from the long frame and gives estimates with standard errors.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.regression.mixed_linear_model import MixedLM
from timing import Result, process_cost, r_seconds, seconds

import propersem as ps

_NLME = "summary(nlme::lme(y ~ x, data, ~ x | id, method='ML'))"


def _long(units: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(units), rng.integers(3, 9, units))
    (x, noise), (a, b) = rng.normal(size=(2, len(unit))), rng.normal(size=(2, units))[:, unit]
    return pd.DataFrame({"id": unit, "x": x, "y": 5 + a + (0.5 + 0.5 * b) * x + noise})


def _ours(data: pd.DataFrame, penalty: str = "auto") -> float:
    return seconds(
        lambda: ps.panel(data, "y", "x", "id", "random_slopes", penalty=penalty).estimates()
    )


def _mixed(data: pd.DataFrame) -> float:
    design = data.assign(one=1.0)[["one", "x"]]
    return seconds(lambda: MixedLM(data.y, design, data.id, design).fit(reml=False).bse)


def measure() -> Iterator[Result]:
    """Time random slopes at three sizes, and the command."""
    data = _long(1000)
    job, ours = "Random slopes, 1,000 units", _ours(data)
    yield Result(job, ours, "MixedLM", _mixed(data), 10)
    yield Result(job, ours, "nlme", r_seconds(_NLME, data=data))
    yield Result("The same with tuned pmle", _ours(data, "pmle"))
    yield Result("Random slopes, 10,000 units", _ours(_long(10_000)))
    data = _long(100_000)
    yield Result(
        "Random slopes, 100,000 units", _ours(data), "100 times 1,000 units", 100 * ours, 1
    )
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "long.csv"), index=False)
        options = ["--y", "y", "--x", "x", "--effects", "random_slopes"]
        cpu, memory = process_cost(["-m", "propersem", "panel", str(path), *options])
    yield Result("`propersem panel`, 100,000 units", cpu)
    yield Result("Its peak memory", memory, unit="MB")
