"""Long data reduced to a few rows a unit, in one pass and in any order of rows."""

import math

import numpy as np

from .arrays import Array
from .jit import kernel


@kernel
def reduce_units(columns: Array, unit: Array, n: int, tiny: Array) -> tuple[Array, Array]:
    """Rotate each unit's rows [1, columns] so that only r of them reach the first r columns.

    `columns` is (m, rows), with y last. `tiny` (r,) is what counts as 0 in each of those columns.
    Return the r rows (n, r, m + 1), and the cross-products of the others (n, m + 1, m + 1).
    """
    size, r = len(columns) + 1, len(tiny)
    tops, rest, row = np.zeros((n, r, size)), np.zeros((n, size, size)), np.zeros(size)
    for t in range(len(unit)):
        i = unit[t]
        row[0] = 1.0
        for c in range(1, size):
            row[c] = columns[c - 1, t]
        for a in range(r):
            if abs(row[a]) > tiny[a]:
                length = math.sqrt(tops[i, a, a] * tops[i, a, a] + row[a] * row[a])
                cosine, sine = tops[i, a, a] / length, row[a] / length
                for c in range(a, size):
                    top = tops[i, a, c]
                    tops[i, a, c] = cosine * top + sine * row[c]
                    row[c] = cosine * row[c] - sine * top
        for c in range(r, size):
            for d in range(r, size):
                rest[i, c, d] += row[c] * row[d]
    return tops, rest
