"""A recorded calculation of theta and the log prior from free coordinates, and its gradient."""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .expressions import ADD, DIVIDE, POWER, SQRT, TIMES, binary, unary
from .jit import lean

# A step applies its operation to A = scale * values[a] + shift and, if binary, to values[b].
STEP = np.dtype(
    [
        ("operation", "i8"),
        ("a", "u8"),
        ("b", "u8"),
        ("scale", "f8"),
        ("shift", "f8"),
        ("times", "f8"),  # ADD gives A + times * values[b]
    ]
)


class Tape(NamedTuple):
    """Its values are the inputs, then the constant 1, then the result of each step."""

    steps: Array
    weights: Array  # the log prior, with the Jacobian, is weights @ values
    outputs: Array  # (k,): theta is values[outputs]


@lean
def play(tape: Tape, point: Array, values: Array, slopes: Array) -> tuple[float, bool]:
    """Fill in the values and each step's two slopes. Return the log prior.

    Also return whether the point is allowed, as it is unless a square root's argument is negative.
    """
    first, allowed = len(point) + 1, True
    for j in range(len(point)):
        values[j] = point[j]
    values[len(point)] = 1.0
    for i in range(len(tape.steps)):
        step = tape.steps[i]
        operation = step.operation
        x, y = step.scale * values[step.a] + step.shift, values[step.b]
        if operation == ADD:
            value, by_x, by_y = x + step.times * y, 1.0, step.times
        elif operation == TIMES:
            value, by_x, by_y = x * y, y, x
        elif operation == DIVIDE:
            by_x = 1.0 / y
            value, by_y = x * by_x, -x * by_x * by_x
        elif operation == POWER:
            value, by_x, by_y = binary(operation, x, y)
        else:
            if operation == SQRT and x < 0.0:
                x, allowed = -x, False
            value, by_x = unary(operation, x)
            by_y = 0.0
        values[np.uintp(first + i)] = value
        slopes[i, 0], slopes[i, 1] = by_x * step.scale, by_y
    total = 0.0
    for i in range(len(values)):
        total += tape.weights[i] * values[i]
    return total, allowed


@lean
def rewind(tape: Tape, slopes: Array, pulls: Array) -> None:
    """Turn `pulls`, the direct derivatives of a function by the values, into total derivatives."""
    count, first = len(tape.steps), len(pulls) - len(tape.steps)
    for done in range(count):
        i = np.uintp(count - 1 - done)
        step, pull = tape.steps[i], pulls[np.uintp(first + count - 1 - done)]
        if pull != 0.0:
            pulls[step.a] += pull * slopes[i, 0]
            pulls[step.b] += pull * slopes[i, 1]
