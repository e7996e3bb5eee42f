"""Satorra's (2014) penalised minimum discrepancy."""

import math
from dataclasses import dataclass, replace

import numpy as np

from propersem.estimation.penalties.base import Penalty, check_positive, hyper_array, plain_rule
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import BY_LADDER, Array, Rule

_SHOWN = 6  # the rungs that `path` adds on a side


@dataclass(frozen=True)
class PMD(Penalty):
    """Minimise F + (a/n) ‖ψ - target‖² over the error variances ψ.

    By default `a` is the lowest half-decade that gives a proper fit, or 0 if the plain fit is.
    """

    a: float | None = None
    target: float = 0.0

    name = "pmd"
    hyper_names = ("a",)
    has_gbic = False

    def __post_init__(self) -> None:
        check_positive("a", self.a, zero=True)
        check_positive("target", self.target, zero=True)

    @property
    def description(self) -> str:  # type: ignore[override]
        """What the estimates use."""
        text = "Satorra's (2014) quadratic penalty on the error variances"
        text += f", pulling them towards {self.target:g}" if self.target else ""
        ladder = ", climbing the ladder a = 0, ..., 1, 3.162, 10, ... to the first proper fit"
        return text + ladder if self.a is None else text

    @property
    def advice(self) -> str:  # type: ignore[override]
        """What to do if the fit is not proper."""
        return ("No rung gives a proper fit. " if self.a is None else "") + Penalty.advice

    def neighbours(self, problem: Problem, tried: Array) -> list[Penalty]:
        weight = float((self.rule(problem).ridge * problem.unit**2).max(initial=0.0))
        if not weight:
            return []
        # From 0, go on where the penalty begins to be felt.
        rung = 2 * math.log10(tried.max() or 0.1 / weight)
        above = [math.floor(rung + 1e-9) + step for step in range(1, _SHOWN + 1)]
        below = [math.ceil(rung - 1e-9) - step for step in range(1, _SHOWN + 1)] if self.a else []
        return [replace(self, a=10.0 ** (0.5 * other)) for other in below + above]

    def rule(self, problem: Problem) -> Rule:
        variances, _ = problem.error_variances
        return plain_rule(len(variances))._replace(
            search=BY_LADDER,
            hyper=hyper_array([self.a]),
            ridge=variances * problem.gain,
            centre=np.where(variances, float(self.target or 0), 0.0),
        )
