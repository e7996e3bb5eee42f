"""Growth with ten times the input.

The "peer" is the same whole fit at ten times the size, so a ratio of 10 is linear growth. Memory is
the peak of what Python, NumPy and the kernels allocate during the fit.
"""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from designs import factor_model
from timing import Result, seconds
from whole_fit import fit_and_list


def _rows(times: int, **options: str) -> Callable[[], None]:
    return partial(fit_and_list, *factor_model(3, 3, 20_000 * times), **options)


def _variables(times: int, **options: str) -> Callable[[], None]:
    return partial(fit_and_list, *factor_model(2 * times, 10, 2000), **options)


def _groups(times: int, **options: list[str]) -> Callable[[], None]:
    model, data = factor_model(3, 3, 1200 * times)
    return partial(
        fit_and_list, model, data.assign(g=data.index % (4 * times)), group="g", **options
    )


def _patterns(times: int) -> Callable[[], None]:
    model, data = factor_model(4, 5, 1000 * times)
    patterns = np.random.default_rng(0).random((100 * times, 20)) < 0.25
    return partial(fit_and_list, model, data.mask(patterns.repeat(10, axis=0)), missing="ml")


def _peak(work: Callable[[], None]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def measure() -> Iterator[Result]:
    """Time and weigh each job at its usual size and at ten times that."""
    jobs: dict[str, Callable[[int], Callable[[], None]]] = {
        "20,000 rows": _rows,
        "20,000 rows, MLR": partial(_rows, estimator="MLR"),
        "20 variables": _variables,
        "20 variables, shrink": partial(_variables, penalty="shrink"),
        "4 groups": _groups,
        "4 groups, equal loadings": partial(_groups, group_equal=["loadings"]),
        "100 missing-data patterns": _patterns,
    }
    for job, make in jobs.items():
        usual, large = make(1), make(10)
        yield Result(job, seconds(usual, 0.5), "ten times", seconds(large, 0.5))
        yield Result(f"{job}: memory", _peak(usual), "ten times", _peak(large), unit="MB")
