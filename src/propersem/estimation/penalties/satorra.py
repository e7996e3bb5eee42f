"""Satorra's (2014) penalised minimum discrepancy."""

from dataclasses import dataclass

import numpy as np

from propersem.estimation.penalties.base import Penalty, check_positive, hyper_array, plain_rule
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import BY_LADDER, Rule


@dataclass(frozen=True)
class PMD(Penalty):
    """Minimise F + (a/n) ‖ψ - target‖² over the error variances ψ.

    By default `a` is the lowest half-decade that gives a proper fit, or 0 if the plain fit is.
    """

    a: float | None = None
    target: float = 0.0

    name = "pmd"
    description = "Satorra's (2014) quadratic penalty on the error variances"
    hyper_names = ("a",)
    has_gbic = False

    def __post_init__(self) -> None:
        check_positive("a", self.a, zero=True)
        check_positive("target", self.target, zero=True)

    def rule(self, problem: Problem) -> Rule:
        variances, _ = problem.error_variances
        return plain_rule(len(variances))._replace(
            search=BY_LADDER,
            hyper=hyper_array([self.a]),
            ridge=variances * problem.gain,
            centre=np.where(variances, float(self.target or 0), 0.0),
        )
