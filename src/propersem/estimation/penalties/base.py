"""What every penalty provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from propersem.errors import ModelError
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import NO_SEARCH, Array, Rule

if TYPE_CHECKING:
    from propersem.estimation.solve import Estimate


@dataclass(frozen=True)
class Penalty(ABC):
    """A term added to the discrepancy. A hyper-parameter left at None is chosen from the data."""

    name: ClassVar[str]
    description: ClassVar[str]  # completes "The estimates use ..."
    hyper_names: ClassVar[tuple[str, ...]]
    has_gbic: ClassVar[bool] = True
    compiled: ClassVar[bool] = True  # if not, `solve` takes the place of `rule`
    advice: ClassVar[str] = "penalty='pmle' guards both variances and correlations."  # if improper

    @abstractmethod
    def rule(self, problem: Problem) -> Rule:
        """Return the arrays that tell the kernels how to penalise this problem."""

    def solve(self, problem: Problem) -> "Estimate":
        """Return the estimate, for a penalty that is not `compiled`."""
        raise NotImplementedError

    def neighbours(self, problem: Problem, tried: Array) -> list["Penalty"]:
        """Return this penalty at other strengths, for `path` to show beside those `tried`."""
        return []


def plain_rule(k: int) -> Rule:
    """Return the rule that adds nothing, for penalties to amend with `_replace`."""
    zeros = np.zeros(k)
    return Rule(
        NO_SEARCH, False, np.zeros(1), np.zeros(k, np.int64), zeros, False, zeros, zeros, 0.0
    )


def hyper_array(values: Sequence[float | None]) -> Any:
    """Return hyper-parameters as the kernels take them, with NaN for those to be chosen."""
    return np.array([math.nan if value is None else value for value in values], float)


def check_positive(name: str, value: Any, zero: bool = False) -> None:
    """Refuse a hyper-parameter that is neither None nor a positive number (or 0, if allowed)."""
    if value is None:
        return
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and 0 <= value < math.inf and (zero or value > 0)):
        least = "0 or more" if zero else "positive"
        raise ModelError(f"{name} must be a number that is {least}, or None; got {value!r}.")
