"""What a sampler did, apart from its draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from propersem.kernels.arrays import Array


@dataclass(frozen=True, eq=False)
class Run:
    """A sampler's settings and what befell it."""

    sampler: str  # nuts or gibbs
    seed: int
    warmup: int
    description: str
    priors: tuple[str, ...] = ()  # for each row of the estimates, if priors are on parameters
    stats: Mapping[str, Array] = field(default_factory=dict)  # each (chains, draws), as in ArviZ
    thin: int = 1  # iterations a draw
    improper: float = 0.0  # the share of draws whose plain fit was improper or did not converge
    counts: Mapping[str, int] = field(default_factory=dict)  # of draws or iterations, by mishap
