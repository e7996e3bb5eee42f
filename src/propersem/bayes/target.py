"""From a problem and its priors to the density that the sampler follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from propersem.bayes.chosen import bulk, read_priors
from propersem.bayes.coordinates import Coordinates
from propersem.bayes.priors import add_prior, all_priors
from propersem.bayes.start import first_fit, with_supports
from propersem.bayes.wiggle import loosen
from propersem.errors import ModelError
from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties import Penalty
from propersem.estimation.problem import Problem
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
    origin = np.arange(k)
    for group in wiggles:
        origin[group.slots] = group.slots[0]
    first = first_fit(with_supports(tied, chosen), chosen)
    bulks = {slot: bulk(prior, problem.unit[slot]) for slot, prior in chosen.slots.items()}
    narrow = {slot for slot, (_, spread) in bulks.items() if spread < _NARROW}
    programs = {d: problem.table.definitions[d].program for d in chosen.defined}
    joined = {int(x) for program in programs.values() for name, x in program if name == "slot"}
    joined |= {slot for group in wiggles for slot in group.slots}
    plain = joined | {slot for slot in narrow if chosen.slots[slot].scale != "cor"}
    if not likelihood:
        plain |= {slot for slot, row in enumerate(problem.slot_rows) if row.op != "~~"}
    at = Coordinates(with_supports(problem, chosen), first.theta[origin], plain)
    if likelihood:
        at.orient({slot for slot in narrow if bulks[slot][0]})
    at.add_intercepts()
    every = all_priors(at, chosen, first.rate[origin])
    texts = list(map(str, every))
    for cell in at.owners:
        if origin[cell.slot] == cell.slot:
            add_prior(at, cell, every[cell.slot])
    for slots, sd in wiggles:
        centre = sum(at.theta[slot] for slot in slots) / len(slots)
        for slot in slots:
            gap = (at.theta[slot] - centre) / sd
            at.recorder.score(-(gap * gap))
            texts[slot] = texts[slot] if slot == slots[0] else f"wiggle({sd:g})"
    for d, prior in chosen.defined.items():
        at.recorder.score(prior.log_density(at.recorder.run(programs[d], at.theta)))
    tape, start = at.recorder.finish(at.theta)
    size = len(at.recorder.coordinates)
    if not size:
        raise ModelError("The model has no free parameters to sample.")
    listed = [texts[row.slot] if row.slot >= 0 else "" for row in problem.table.rows]
    listed += [str(chosen.defined.get(d, "")) for d in range(len(problem.table.definitions))]
    target = Target(problem.ram, problem.data, tape, size, problem.data.n * likelihood)
    return Model(problem, target, start, tuple(listed), _description(problem, chosen))


def _description(problem: Problem, chosen: Any) -> str:
    rest = _SETS["hirose" if isinstance(chosen.rest, Penalty) else chosen.rest]
    text = f"{'The other priors' if chosen.slots or chosen.defined else 'The priors'} are {rest}."
    if isinstance(problem, PanelProblem):
        text += " Those of alpha apply with y and the predictors about their means."
    return text
