"""Small samples.

The time of a whole "shrink" fit and, where the stored small samples lie beside the repository,
the error and coverage on them. benchmarks/accuracy.py measures the project's own designs.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from designs import factor_model
from suites.fits import by_propersem, by_semopy
from timing import Result, in_turns

_CHECK = Path(__file__).parents[3] / "shared/small-samples/check.py"
_TARGETS = {"shrink": (0.6, 1.3), "auto": (0.92, 1.15)}  # the most error: on average, and worst


def measure() -> Iterator[Result]:
    """Time CFAs of two sizes, and score the stored samples."""
    for factors, items, n, target in ((3, 3, 50, 1), (5, 5, 100, None)):
        model, data = factor_model(factors, items, n)
        job = f"shrink, {factors * items} indicators, n = {n}"
        ours, theirs = in_turns(
            partial(by_propersem, model, data, "shrink"), partial(by_semopy, model, data)
        )
        yield Result(job, ours, "semopy, plain", theirs, target)
    for penalty, targets in _TARGETS.items() if _CHECK.exists() else ():
        last = subprocess.check_output([sys.executable, _CHECK, penalty], text=True).splitlines()[
            -1
        ]
        _, *errors, _, least = map(float, re.findall(r"\d\.\d+", last))
        for which, error, most in zip(("mean", "worst"), errors, targets, strict=True):
            yield Result(f"{penalty}, {which} error", error, "bounded ML", 1.0, 1 / most, unit="")
        yield Result(f"{penalty}, least cell's misses", 1 - least, "the limit", 0.1, 1, unit="")
