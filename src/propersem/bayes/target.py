"""From a problem and its priors to the density that the sampler follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from propersem.bayes.chosen import Chosen, bulk, read_priors
from propersem.bayes.coordinates import Coordinates
from propersem.bayes.families import Distribution
from propersem.bayes.priors import add_prior, all_priors, standardise_paths
from propersem.bayes.start import Start, first_fit, with_supports
from propersem.bayes.wiggle import Wiggle, loosen
from propersem.errors import ModelError
from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties import Penalty
from propersem.estimation.problem import Problem
from propersem.inference.signs import slots_in
from propersem.kernels.arrays import Array
from propersem.kernels.density import Target

MOST_PARAMETERS = 3000
_NARROW = 0.2  # a prior SD, in natural units, that shapes the posterior as much as data do
_SETS = {
    "default": "weak and in the data's own units",
    "blavaan": "blavaan's defaults",
    "hirose": "Hirose's on the error variances, with its scale chosen as in a penalised fit, and "
    "otherwise weak",
}


@dataclass(frozen=True, eq=False)
class Model:
    """A model with priors, ready to be sampled."""

    problem: Problem
    target: Target
    start: Array  # a point of the target
    priors: tuple[str, ...]  # for each row of the estimates
    description: str


def prepare(
    tied: Problem, priors: Any, wiggle: list[str], wiggle_sd: Any, likelihood: bool = True
) -> Model:
    """Return the posterior or, without the likelihood, the prior."""
    problem, wiggles = loosen(tied, wiggle, wiggle_sd)
    k = problem.table.n_free
    if k > MOST_PARAMETERS:
        raise ModelError(f"NUTS takes up to {MOST_PARAMETERS:,} free parameters, not {k:,}.")
    chosen = read_priors(tied, priors)
    origin = np.arange(k)  # the tied slot from which each comes
    for slots, _ in wiggles:
        origin[slots] = slots[0]
    first = first_fit(with_supports(tied, chosen), chosen)
    first = Start(*(values[origin] for values in first))
    at = _coordinates(problem, chosen, wiggles, first.theta, likelihood)
    every = all_priors(at, chosen, first)
    if not likelihood:
        standardise_paths(at, every)
    texts = _add_priors(at, every, chosen, wiggles)
    tape, start = at.recorder.finish(at.theta)
    size = len(at.recorder.coordinates)
    if not size:
        raise ModelError("The model has no free parameters to sample.")
    listed = [texts[row.slot] if row.slot >= 0 else "" for row in problem.table.rows]
    listed += [str(chosen.defined.get(d, "")) for d in range(len(problem.table.definitions))]
    target = Target(problem.ram, problem.data, tape, size, problem.data.n * likelihood)
    return Model(problem, target, start, tuple(listed), _description(problem, chosen))


def _coordinates(
    problem: Problem, chosen: Chosen, wiggles: list[Wiggle], start: Array, likelihood: bool
) -> Coordinates:
    """Return coordinates that suit the data, except where priors count for more."""
    bulks = {slot: bulk(prior, problem.unit[slot]) for slot, prior in chosen.slots.items()}
    narrow = {slot for slot, (_, spread) in bulks.items() if spread < _NARROW}
    plain = {slot for slot in narrow if chosen.slots[slot].scale != "cor"}
    plain |= slots_in(problem.table.definitions[d].program for d in chosen.defined)
    plain |= {slot for slots, _ in wiggles for slot in slots}
    if not likelihood:
        plain |= {slot for slot, row in enumerate(problem.slot_rows) if row.op != "~~"}
    at = Coordinates(with_supports(problem, chosen), start, plain)
    if likelihood:
        at.orient({slot for slot in narrow if bulks[slot][0]})
    at.add_intercepts()
    return at


def _add_priors(
    at: Coordinates, priors: list[Distribution], chosen: Chosen, wiggles: list[Wiggle]
) -> list[str]:
    """Add every prior to the density, and return each slot's as text."""
    followers: dict[int, str] = {}
    for slots, sd in wiggles:
        centre = sum(at.theta[slot] for slot in slots) / len(slots)
        for gap in ((at.theta[slot] - centre) / sd for slot in slots):
            at.recorder.score(-(gap * gap))
        followers |= dict.fromkeys(slots[1:], f"wiggle({sd:g})")
    for cell, prior in zip(at.owners, priors, strict=True):
        if cell.slot not in followers:
            add_prior(at, cell, prior)
    for d, prior in chosen.defined.items():
        value = at.recorder.run(at.problem.table.definitions[d].program, at.theta)
        at.recorder.score(prior.log_density(value))
    return [followers.get(slot, str(prior)) for slot, prior in enumerate(priors)]


def _description(problem: Problem, chosen: Chosen) -> str:
    rest = _SETS["hirose" if isinstance(chosen.rest, Penalty) else chosen.rest]
    text = f"{'The other priors' if chosen.slots or chosen.defined else 'The priors'} are {rest}."
    if isinstance(problem, PanelProblem):
        text += " Those of alpha apply with y and the predictors about their means."
    return text
