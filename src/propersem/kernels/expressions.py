"""An interpreter for the postfix programs of constraints and defined parameters."""

import math

import numpy as np

from .arrays import Array, Constraints
from .jit import inner, kernel, lean

OPERATIONS = "number slot + - * / ^ neg exp log sqrt abs sin cos tan atan tanh pnorm".split()  # noqa: SIM905
NUMBER, SLOT, ADD, SUBTRACT, TIMES, DIVIDE, POWER, NEGATE, EXP = range(9)
LOG, SQRT, ABS, SIN, COS, TAN, ATAN, TANH, PNORM = range(9, 18)


@lean
def unary(operation: int, x: float) -> tuple[float, float]:
    """Return a function's value and slope."""
    if operation == NEGATE:
        return -x, -1.0
    if operation == EXP:
        return math.exp(x), math.exp(x)
    if operation == LOG:
        return math.log(x), 1.0 / x
    if operation == SQRT:
        return math.sqrt(x), 0.5 / math.sqrt(x)
    if operation == ABS:
        return abs(x), math.copysign(1.0, x)
    if operation == SIN:
        return math.sin(x), math.cos(x)
    if operation == COS:
        return math.cos(x), -math.sin(x)
    if operation == TAN:
        return math.tan(x), 1.0 + math.tan(x) * math.tan(x)
    if operation == ATAN:
        return math.atan(x), 1.0 / (1.0 + x * x)
    if operation == TANH:
        return math.tanh(x), 1.0 - math.tanh(x) * math.tanh(x)
    return 0.5 * math.erfc(-x * 0.5**0.5), math.exp(-0.5 * x * x) * (2.0 * math.pi) ** -0.5


@lean
def binary(operation: int, x: float, y: float) -> tuple[float, float, float]:
    """Return an operator's value and its slopes in x and y."""
    if operation == ADD:
        return x + y, 1.0, 1.0
    if operation == SUBTRACT:
        return x - y, 1.0, -1.0
    if operation == TIMES:
        return x * y, y, x
    if operation == DIVIDE:
        return x / y, 1.0 / y, -x / (y * y)
    return x**y, y * x ** (y - 1.0), x**y * math.log(x) if x > 0.0 else 0.0


@inner
def run_program(programs: Constraints, which: int, theta: Array, gradient: Array) -> float:
    """Return the value of one program, and write its gradient, found in one pass backwards."""
    first = programs.first[which]
    n = programs.first[which + 1] - first
    # Each step feeds exactly one later step, with some slope.
    values, slopes = np.zeros(n), np.zeros(n)
    feeds, stack = np.zeros(n, np.int64), np.zeros(n, np.int64)
    depth = 0
    for i in range(n):
        operation, operand = programs.operations[first + i], programs.operands[first + i]
        if operation <= SLOT:
            values[i] = theta[int(operand)] if operation == SLOT else operand
            depth += 1
        elif operation <= POWER:
            depth -= 1
            a, b = stack[depth - 1], stack[depth]
            values[i], slopes[a], slopes[b] = binary(operation, values[a], values[b])
            feeds[a] = feeds[b] = i
        else:
            a = stack[depth - 1]
            values[i], slopes[a] = unary(operation, values[a])
            feeds[a] = i
        stack[depth - 1] = i
    for j in range(len(gradient)):
        gradient[j] = 0.0
    slopes[n - 1], feeds[n - 1] = 1.0, n - 1
    for i in range(n - 1, -1, -1):
        slopes[i] *= slopes[feeds[i]]
        if programs.operations[first + i] == SLOT:
            gradient[int(programs.operands[first + i])] += slopes[i]
    return values[n - 1]


@kernel
def run_programs(programs: Constraints, thetas: Array) -> tuple[Array, Array]:
    """Return the values (rows, c) at each row of thetas, and the Jacobian (c, k) at the last."""
    count = len(programs.equality)
    values, jacobian = np.zeros((len(thetas), count)), np.zeros((count, thetas.shape[1]))
    for r in range(len(thetas)):
        for c in range(count):
            values[r, c] = run_program(programs, c, thetas[r], jacobian[c])
    return values, jacobian
