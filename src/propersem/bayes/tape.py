"""Arithmetic that records itself on a tape, for the kernels to replay and differentiate.

Priors and changes of coordinates are written here as plain formulas, and need no compiling.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from propersem.kernels.arrays import Array
from propersem.kernels.expressions import OPERATIONS
from propersem.kernels.tape import STEP, Tape
from propersem.model.table import Program
from propersem.syntax.expressions import constant_value

_ONE = -1  # the node that holds 1


class Term:
    """A linear combination of a recorder's nodes, and its value at the starting point.

    Sums and multiples cost no step until something else is done with them.
    """

    __slots__ = ("recorder", "parts", "shift", "value")

    def __init__(self, recorder: "Recorder", parts: dict[int, float], shift: float, value: float):
        self.recorder, self.parts, self.shift, self.value = recorder, parts, shift, value

    def __add__(self, other: "Term | float") -> "Term":
        if not isinstance(other, Term):
            return Term(self.recorder, self.parts, self.shift + other, self.value + other)
        parts = dict(self.parts)
        for node, times in other.parts.items():
            parts[node] = parts.get(node, 0.0) + times
        parts = {node: times for node, times in parts.items() if times}
        return Term(self.recorder, parts, self.shift + other.shift, self.value + other.value)

    def __mul__(self, other: "Term | float") -> "Term":
        if isinstance(other, Term):
            if other.parts and self.parts:
                return self.recorder.product("*", self, other)
            return self * other.shift if self.parts else other * self.shift
        parts = {node: times * other for node, times in self.parts.items()} if other else {}
        return Term(self.recorder, parts, self.shift * other, self.value * other)

    def __truediv__(self, other: "Term | float") -> "Term":
        other = self.recorder.term(other)
        if other.parts:
            return self.recorder.product("/", self, other)
        return self * _number("/", 1.0, other.shift)

    def __rtruediv__(self, other: float) -> "Term":
        return self.recorder.term(other) / self

    def __neg__(self) -> "Term":
        return self * -1.0

    def __sub__(self, other: "Term | float") -> "Term":
        return self + -other

    def __rsub__(self, other: float) -> "Term":
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    def exp(self) -> "Term":
        """Return e to this power."""
        return self.recorder.apply("exp", self)

    def sqrt(self) -> "Term":
        """Return the square root. Points where this term is negative are ruled out."""
        if found := self._origin():
            times, (operation, a, b) = found
            if operation == "*" and (a.parts, a.shift) == (b.parts, b.shift):
                return a * math.sqrt(times)
        return self.recorder.apply("sqrt", self)

    def log(self) -> "Term":
        """Return the logarithm, which for products of exponentials takes no step."""
        if not (found := self._origin()):
            return self.recorder.apply("log", self)
        times, (operation, a, b) = found
        if operation in ("exp", "sqrt"):
            return (a if operation == "exp" else 0.5 * a.log()) + math.log(times)
        return a.log() + (b.log() if operation == "*" else -b.log()) + math.log(times)

    @property
    def positive(self) -> bool:
        """Whether its form shows that it cannot be negative."""
        known = self.recorder.origins
        return self.shift >= 0 and all(n in known and t > 0 for n, t in self.parts.items())

    def _origin(self) -> tuple[float, tuple[str, "Term", "Term"]] | None:
        """For a multiple of a positive node, return the multiplier and how the node was made."""
        if len(self.parts) != 1 or self.shift or not self.positive:
            return None
        ((node, times),) = self.parts.items()
        return times, self.recorder.origins[node]


def _number(operation: str, *operands: float) -> float:
    return constant_value((*(("number", x) for x in operands), (operation, 0)))


class Recorder:
    """A tape in the making."""

    def __init__(self) -> None:
        self.count = 0
        self.coordinates: dict[int, float] = {}  # each node's starting value
        self.signs: list[int] = []
        self.steps: dict[tuple[Any, ...], int] = {}  # a step that is asked for again is shared
        self.origins: dict[int, tuple[str, Term, Term]] = {}  # of the nodes known to be positive
        self.weights: dict[int, float] = defaultdict(float)

    def term(self, value: Term | float) -> Term:
        """Return a number as a term."""
        return value if isinstance(value, Term) else Term(self, {}, float(value), float(value))

    def free(self, start: float) -> Term:
        """Return a new coordinate."""
        self.coordinates[node := self._node()] = float(start)
        return Term(self, {node: 1.0}, 0.0, float(start))

    def sign(self) -> Term:
        """Return a new sign, which starts at 1."""
        self.signs.append(node := self._node())
        return Term(self, {node: 1.0}, 0.0, 1.0)

    def score(self, term: Term) -> None:
        """Add a term to the log density."""
        for node, times in term.parts.items():
            self.weights[node] += times

    def demand(self, term: Term) -> None:
        """Rule out the points where a term is negative."""
        if not term.positive:
            self.apply("sqrt", term)

    def apply(self, operation: str, a: Term, b: Term | None = None) -> Term:
        """Return the result of one of the model language's operations."""
        operands = [a] if b is None else [a, b]
        value = _number(operation, *(term.value for term in operands))
        if not any(term.parts for term in operands):
            return self.term(value)
        left, scale = self._gather(a)
        right = _ONE if b is None else self._whole(b)
        node = self._step(operation, left, right, scale, a.shift, 0.0)
        products = operation in ("*", "/") and all(term.positive for term in operands)
        if products or operation in ("exp", "sqrt"):
            self.origins[node] = (operation, a, operands[-1])
        return Term(self, {node: 1.0}, 0.0, value)

    def product(self, operation: str, a: Term, b: Term) -> Term:
        """Return a * b or a / b, with constant factors kept outside the step."""
        (a, one), (b, two) = self._unscaled(a), self._unscaled(b)
        return self.apply(operation, a, b) * (one * two if operation == "*" else one / two)

    def run(self, program: Program, theta: Sequence[Term] | Mapping[int, Term]) -> Term:
        """Return the value of a constraint or a defined parameter."""
        stack: list[Term] = []
        for operation, operand in program:
            if operation in ("number", "slot"):
                stack.append(theta[int(operand)] if operation == "slot" else self.term(operand))
            elif operation in "+-*/^":
                b, a = stack.pop(), stack.pop()
                method = {"+": a.__add__, "-": a.__sub__, "*": a.__mul__, "/": a.__truediv__}
                stack.append(self.apply("^", a, b) if operation == "^" else method[operation](b))
            else:
                a = stack.pop()
                stack.append(-a if operation == "neg" else self.apply(operation, a))
        return stack[0]

    def finish(self, theta: Sequence[Term]) -> tuple[Tape, Array]:
        """Return the tape and its starting point."""
        outputs = [self._whole(term) for term in theta]
        order = [*self.coordinates, *self.signs, _ONE, *self.steps.values()]
        place = {node: at for at, node in enumerate(order)}
        steps = [
            (OPERATIONS.index(op), place[a], place[b], *rest) for op, a, b, *rest in self.steps
        ]
        tape = Tape(
            np.array(steps, STEP),
            np.array([self.weights.get(node, 0.0) for node in order]),
            np.array([place[node] for node in outputs], np.uint64),
        )
        return tape, np.array([*self.coordinates.values(), *[1.0] * len(self.signs)])

    def _node(self) -> int:
        self.count += 1
        return self.count

    def _step(self, *step: Any) -> int:
        if step not in self.steps:
            self.steps[step] = self._node()
        return self.steps[step]

    def _unscaled(self, term: Term) -> tuple[Term, float]:
        if term.shift or len(term.parts) != 1:
            return term, 1.0
        ((node, times),) = term.parts.items()
        return Term(self, {node: 1.0}, 0.0, term.value / times), times

    def _gather(self, term: Term) -> tuple[int, float]:
        """Return a node and a multiplier that give the term but for its shift."""
        (node, scale), *others = term.parts.items() or [(_ONE, 0.0)]
        for other, times in others:
            node, scale = self._step("+", node, other, scale, 0.0, times), 1.0
        return node, scale

    def _whole(self, term: Term) -> int:
        node, scale = self._gather(term)
        plain = scale == 1.0 and not term.shift
        return node if plain else self._step("+", node, _ONE, scale, term.shift, 0.0)
