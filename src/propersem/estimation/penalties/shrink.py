"""The most accurate estimator in small samples: an average over how alike the indicators are."""

from dataclasses import dataclass

import numpy as np

from propersem.estimation.penalties.base import Penalty, plain_rule
from propersem.estimation.penalties.hirose import PMLE
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import BY_AVERAGING, Rule, SquaresData

# The exponents of 1 - R², of a marker's R² and of another factor's variance, and the precision of
# a standardised regression weight. docs/penalties.md has the formulas.
_SHARED = [0.75, 2.0, 0.5, 4.0]
# The standard deviations of R² between items, between factors, and of the level that all share.
_SPREADS = [[0.4, 0.0, 0.5], [0.05, 0.25, 0.5], [0.05, 0.0, 0.5]]
# Least squares, unlike the likelihood, can let a variable's whole variance vanish at little cost.
_TETHER = 2.0
_PROBABILITIES = np.array([0.92, 0.04, 0.04])
_WEAKENING = 1 / 3


@dataclass(frozen=True)
class Shrink(Penalty):
    """Weak priors on the standardised solution, averaged over three hypotheses about the R².

    The indicators' R² may differ, be alike within each factor, or all be alike. The
    hyper-parameters are the weights that the data give to these, so there is nothing to set.
    """

    name = "shrink"
    description = (
        "priors on the standardised solution, averaged over how alike the indicators' R² are"
    )
    hyper_names = ("differ", "alike_by_factor", "all_alike")
    advice = PMLE.advice

    def rule(self, problem: Problem) -> Rule:
        variances, _ = problem.error_variances
        tether = _TETHER * isinstance(problem.data, SquaresData)
        return plain_rule(len(variances))._replace(
            search=BY_AVERAGING,
            hyper=_PROBABILITIES,
            shape=variances.astype(float),
            eta=0.5,
            hypotheses=np.array([[*_SHARED, tether, *np.square(each)] for each in _SPREADS]),
            weakening=_WEAKENING,
        )
