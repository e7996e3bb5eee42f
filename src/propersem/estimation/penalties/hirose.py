"""The inverse exponential prior of Hirose, Kawano, Miike and Konishi (2010), tuned by GBIC."""

from dataclasses import dataclass

import numpy as np

from propersem.estimation.penalties.base import Penalty, check_positive, hyper_array, plain_rule
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import BY_GBIC, Rule


@dataclass(frozen=True)
class PMLE1(Penalty):
    """The paper's PMLE1: each error variance σ has the prior (Nλ/σ²) exp(-Nλ/σ)."""

    lam: float | None = None

    name = "pmle1"
    description = "the prior of Hirose et al. (2010) on the error variances"
    hyper_names = ("lam",)

    def __post_init__(self) -> None:
        check_positive("lam", self.lam)

    def rule(self, problem: Problem) -> Rule:
        variances, _ = problem.error_variances
        return plain_rule(len(variances))._replace(
            search=BY_GBIC, hyper=hyper_array([self.lam]), shape=variances.astype(float)
        )


@dataclass(frozen=True)
class PMLE2(Penalty):
    """The paper's PMLE2: one λ for the errors of observed variables, and one for latent ones."""

    lam_observed: float | None = None
    lam_latent: float | None = None

    name = "pmle2"
    description = "the priors of Hirose et al. (2010) on observed and on latent error variances"
    hyper_names = ("lam_observed", "lam_latent")

    def __post_init__(self) -> None:
        check_positive("lam_observed", self.lam_observed)
        check_positive("lam_latent", self.lam_latent)

    def rule(self, problem: Problem) -> Rule:
        _, latent = problem.error_variances
        hyper = hyper_array([self.lam_observed, self.lam_latent])
        return PMLE1().rule(problem)._replace(hyper=hyper, family=latent.astype(np.int64))


@dataclass(frozen=True)
class PMLE(Penalty):
    """PMLE1 with each variance on its own variable's scale, and ½ log|R| to guard correlations."""

    lam: float | None = None

    name = "pmle"
    description = (
        "a unit-free prior on the error variances and correlations (after Hirose et al., 2010)"
    )
    hyper_names = ("lam",)
    advice = "Check whether the values that the model fixes allow a proper solution."

    def __post_init__(self) -> None:
        check_positive("lam", self.lam)

    def rule(self, problem: Problem) -> Rule:
        return PMLE1(self.lam).rule(problem)._replace(unit_free=True, eta=0.5)
