"""Linear algebra on the leading corner of preallocated matrices.

At the sizes of SEM a LAPACK call costs more than its work, and these loops also skip zeros.
"""

import math

import numpy as np

from .arrays import Array
from .jit import lean


@lean
def clear(a: Array, m: int, n: int) -> None:
    """Set a[:m, :n] to 0."""
    for i in range(m):
        for j in range(n):
            a[i, j] = 0.0


@lean
def copy(a: Array, out: Array, m: int, n: int) -> None:
    """Set out[:m, :n] to a[:m, :n]."""
    for i in range(m):
        for j in range(n):
            out[i, j] = a[i, j]


@lean
def assign(x: Array, out: Array) -> None:
    """Copy the vector x to the start of out."""
    for i in range(len(x)):
        out[i] = x[i]


@lean
def transpose(a: Array, out: Array, m: int, n: int) -> None:
    """Set out[:n, :m] to a[:m, :n]'."""
    for i in range(m):
        for j in range(n):
            out[j, i] = a[i, j]


@lean
def fold(a: Array) -> None:
    """Replace a by a + a'."""
    for i in range(len(a)):
        for j in range(i + 1):
            a[i, j] = a[j, i] = a[i, j] + a[j, i]


@lean
def multiply(a: Array, b: Array, out: Array, m: int, k: int, n: int) -> None:
    """Set out[:m, :n] to a[:m, :k] @ b[:k, :n], skipping the zeros of a."""
    for i in range(m):
        row = out[i]
        for j in range(n):
            row[j] = 0.0
        for triple in range(k // 3):
            t = 3 * triple
            x, y, z = a[i, t], a[i, t + 1], a[i, t + 2]
            if x != 0.0 or y != 0.0 or z != 0.0:
                for j in range(n):
                    row[j] += x * b[t, j] + y * b[t + 1, j] + z * b[t + 2, j]
        for t in range(k - k % 3, k):
            x = a[i, t]
            if x != 0.0:
                for j in range(n):
                    row[j] += x * b[t, j]


@lean
def eliminate(a: Array, pivot: int, n: int) -> None:
    """Subtract from every other row of a the multiple of row `pivot` that clears its column."""
    inverse = 1.0 / a[pivot, pivot]
    for i in range(n):
        x = a[i, pivot] * inverse
        if i != pivot and x != 0.0:
            for j in range(n):
                a[i, j] -= x * a[pivot, j]
            a[i, pivot] = -x


@lean
def invert(a: Array, n: int) -> float:
    """Invert symmetric a[:n, :n] in place. Return log|a|, or NaN if not positive definite."""
    log_det, product = 0.0, 1.0
    for i in range(n):
        pivot = a[i, i]
        if not 0.0 < pivot < np.inf:
            return np.nan
        product *= pivot
        if not 1e-100 < product < 1e100:  # logarithms are dear, so take few
            log_det, product = log_det + math.log(product), 1.0
        eliminate(a, i, n)
        inverse = 1.0 / pivot
        for j in range(n):
            a[i, j] *= inverse
        a[i, i] = inverse
    return log_det + math.log(product)


@lean
def cholesky(a: Array, n: int, least: float) -> bool:
    """Overwrite the lower triangle of a with its Cholesky factor.

    Fail at a pivot that is no more than `least` times its diagonal element.
    """
    for j in range(n):
        first = 0  # a row's leading zeros stay so, and with many groups they are most of it
        while first < j and a[j, first] == 0.0:
            first += 1
        pivot, row = a[j, j], a[j, first:j]
        for t in range(len(row)):
            pivot -= row[t] * row[t]
        if not pivot > least * abs(a[j, j]):
            return False
        a[j, j] = math.sqrt(pivot)
        inverse = 1.0 / a[j, j]
        for below in range(n - j - 1):
            i = j + 1 + below
            total, other = a[i, j], a[i, first:j]
            for t in range(len(row)):
                total -= other[t] * row[t]
            a[i, j] = total * inverse
    return True


@lean
def solve(factor: Array, x: Array, n: int) -> None:
    """Replace x by (LL')⁻¹x, given L from `cholesky`."""
    for i in range(n):
        total = x[i]
        for t in range(i):
            total -= factor[i, t] * x[t]
        x[i] = total / factor[i, i]
    for i in range(n - 1, -1, -1):
        value = x[i] / factor[i, i]
        x[i] = value
        for t in range(i):
            x[t] -= factor[i, t] * value


@lean
def _reverse(x: Array) -> None:
    for i in range(len(x) // 2):
        x[i], x[len(x) - 1 - i] = x[len(x) - 1 - i], x[i]


@lean
def solve_reversed(factor: Array, x: Array) -> None:
    """Do as `solve` does, where the matrix had its rows and columns reversed."""
    _reverse(x)
    solve(factor, x, len(x))
    _reverse(x)
