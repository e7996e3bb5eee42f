"""Read arithmetic, with R's precedence, into postfix order."""

import math
import operator
from collections.abc import Callable

from propersem.errors import listing, suggestion
from propersem.syntax import limits
from propersem.syntax.statements import Expression
from propersem.syntax.tokens import Run, is_name, is_number, unquoted

_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "exp": math.exp,
    "log": math.log,
    "sqrt": math.sqrt,
    "abs": abs,
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
    "atan": math.atan,
    "tanh": math.tanh,
    "pnorm": lambda x: 0.5 * math.erfc(-x / math.sqrt(2)),
}
_BINARY: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
}
CONSTANTS = {"pi": math.pi}


def read_expression(run: Run, first: int, end: int) -> Expression:
    """Read the tokens from `first` up to `end` as one expression."""
    reader = _Reader(run, first, end)
    reader.sum(0)
    if reader.at < end:
        raise run.unexpected(reader.at, "one of + - * / ^")
    return tuple(reader.steps)


def constant_value(expression: Expression) -> float:
    """Return the value of arithmetic on numbers; NaN if it has a label or is undefined."""
    stack: list[float] = []
    try:
        for step, argument in expression:
            if step == "number":
                stack.append(float(argument))
            elif step == "label":
                stack.append(CONSTANTS[str(argument)])
            elif step in _BINARY:
                right = stack.pop()
                stack[-1] = _BINARY[step](stack[-1], right)
            else:
                stack[-1] = -stack[-1] if step == "neg" else _FUNCTIONS[step](stack[-1])
    except (ArithmeticError, KeyError, ValueError):
        return math.nan
    return stack[0]


class _Reader:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, run: Run, first: int, end: int) -> None:
        self.run, self.at, self.end = run, first, end
        self.steps: list[tuple[str, float | str]] = []

    def take(self, *wanted: str) -> str:
        """Pass and return the next token if it is one of `wanted`; otherwise return ""."""
        if self.at < self.end and self.run.tokens[self.at] in wanted:
            self.at += 1
            return self.run.tokens[self.at - 1]
        return ""

    def sum(self, depth: int) -> None:
        self.product(depth)
        while sign := self.take("+", "-"):
            self.product(depth)
            self.steps.append((sign, 0))

    def product(self, depth: int) -> None:
        self.power(depth)
        while sign := self.take("*", "/"):
            self.power(depth)
            self.steps.append((sign, 0))

    def power(self, depth: int) -> None:
        if depth > limits.DEPTH:
            raise self.run.error(self.at, f"this is nested more than {limits.DEPTH} deep.")
        limits.check(len(self.steps), limits.PROGRAM_STEPS, "steps in one expression")
        if sign := self.take("+", "-"):
            self.power(depth + 1)
            if sign == "-":
                self.steps.append(("neg", 0))
            return
        self.atom(depth)
        if self.take("^"):
            self.power(depth + 1)
            self.steps.append(("^", 0))

    def atom(self, depth: int) -> None:
        if self.take("("):
            self.bracketed(depth)
            return
        at = self.at
        token = self.run.tokens[at] if at < self.end else ""
        self.at += 1
        if is_number(token):
            if math.isinf(float(token)):
                raise self.run.error(at, f"{token} is too large a number.")
            self.steps.append(("number", float(token)))
        elif not is_name(token):
            raise self.run.unexpected(at, "a number or a label")
        elif not self.take("("):
            self.steps.append(("label", unquoted(token)))
        elif token in _FUNCTIONS:
            self.bracketed(depth)
            self.steps.append((token, 0))
        else:
            raise self.run.error(
                at,
                f"{token}() is not supported.{suggestion(token, _FUNCTIONS)} "
                f"The functions are {listing(_FUNCTIONS)}.",
            )

    def bracketed(self, depth: int) -> None:
        self.sum(depth + 1)
        if not self.take(")"):
            raise self.run.unexpected(self.at, "a closing bracket")
