"""A held tuple gives its fields back, and frees its arrays when it goes."""

import tracemalloc
from typing import NamedTuple

import numba
import numpy as np

from propersem.kernels.held import hold


class Pair(NamedTuple):
    count: int
    values: np.ndarray


@numba.njit
def filled(count):
    pair = hold(Pair(count, np.zeros(count)))
    for i in range(pair.count):
        pair.values[i] = i
    return pair.values


def test_a_field_outlives_its_holder_and_nothing_leaks():
    np.testing.assert_array_equal(filled(5), np.arange(5))
    tracemalloc.start()
    kept = [filled(100_000) for _ in range(10)]
    while_kept = tracemalloc.get_traced_memory()[0]
    del kept
    afterwards = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert while_kept > 8e6 and afterwards < 1e4
