"""Running the no-U-turn sampler: the warm-up, and as many iterations as the draws need."""

import math
from typing import Any, NamedTuple

import numpy as np

from propersem.bayes.chains import Crew, Schedule, check_count, crew_for
from propersem.bayes.metric import adapted, find_mode, scattered
from propersem.bayes.target import Model
from propersem.errors import ModelError
from propersem.inference.mixing import mixes_slowly
from propersem.kernels import nuts
from propersem.kernels.arrays import Array
from propersem.kernels.density import survey
from propersem.results.posterior_run import Run

_MOST_THIN = 16  # when it is chosen from the draws
_WINDOWS = (0.15, 0.4, 0.8)  # the shares of the warm-up after which the metric is renewed
_ACCEPT, _CAUTIOUS = 0.85, 0.95
_RETRIES = 2
_HOPELESS = 100.0  # the fall in log density at which a marker's sign is not worth proposing


class Trace(NamedTuple):
    """What the chains did, each as (chains, draws, ...)."""

    points: Array
    forces: Array
    thetas: Array
    stats: Array


class Chains:
    """Chains that share a metric and a step size, and so pool what they learn in the warm-up."""

    def __init__(self, model: Model, schedule: Schedule, crew: Crew) -> None:
        self.target, self.crew, self.rngs = model.target, crew, schedule.generators()
        mode, self.root = find_mode(self.target, model.start, self.rngs[0])
        self.points = [scattered(self.target, mode, self.root, rng) for rng in self.rngs]
        self.log_step = -0.25 * math.log(self.target.size)
        flipped = np.tile(mode, (len(mode) - self.target.size + 1, 1))
        flipped[1:, self.target.size :] -= 2 * np.eye(len(flipped) - 1)
        at_mode, *others = survey(self.target, flipped)[0]
        drops = at_mode - np.array(others)
        self.flips = self.target.size + np.flatnonzero((drops < _HOPELESS) | np.isinf(drops))

    def run(self, count: int, target_accept: float = 0.0, thin: int = 1) -> Trace:
        """Advance each chain, and tune the step size if there is a target."""
        roots = np.stack([self.root, self.root.T.copy()])
        tuning = np.zeros((len(self.points), 5))
        tuning[:, [nuts.LOG_STEP, nuts.MEAN_LOG_STEP, nuts.ANCHOR]] = self.log_step
        samplers = [
            nuts.Sampler(np.ascontiguousarray(roots), self.flips, target_accept, thin, point, own)
            for point, own in zip(self.points, tuning, strict=True)
        ]
        parts = self.crew.run(
            lambda c, size: nuts.advance(self.target, samplers[c], self.rngs[c], size), count
        )
        self.log_step = float(tuning[:, nuts.MEAN_LOG_STEP].mean())
        return Trace(
            *(
                np.array([np.concatenate([p[i] for p in chain]) for chain in parts])
                for i in range(4)
            )
        )

    def warm_up(self, count: int, target_accept: float | None) -> None:
        """Learn the metric and the step size. By default, take smaller steps after a divergence."""
        done, accept = 0, target_accept or _ACCEPT
        for end in (round(share * count) for share in _WINDOWS):
            if end - done >= 10:
                trace = self.run(end - done, accept)
                pooled = (x.reshape(-1, x.shape[2]) for x in (trace.points, trace.forces))
                self.root, done = adapted(self.root, *pooled), end
                diverged = trace.stats[..., nuts.DIVERGENT].any()
        if done and diverged and target_accept is None:
            accept = _CAUTIOUS
        if count:
            self.run(count - done, accept)


def _draw(chains: Chains, count: int, thin: int, careful: bool) -> Trace:
    """Make the draws. If careful, make them again with smaller steps while any diverges."""
    trace = chains.run(count, thin=thin)
    for _ in range(_RETRIES if careful else 0):
        if trace.stats[..., nuts.DIVERGENT].any():
            chains.crew.expect(count)
            chains.log_step -= 0.5
            trace = chains.run(count, thin=thin)
    return trace


def sample_nuts(
    model: Model, schedule: Schedule, target_accept: Any, thin: Any
) -> tuple[Array, Run]:
    """Return thetas (chains, draws, k), and the record of the run.

    Without `thin`, chains that mix slowly run twice as long and keep every other draw, repeatedly.
    """
    if target_accept is not None and not (
        isinstance(target_accept, float) and 0 < target_accept < 1
    ):
        raise ModelError(f"target_accept must lie between 0 and 1, not {target_accept!r}.")
    every = 1 if thin is None else check_count("thin", thin, 1, 1000)
    with crew_for(schedule) as crew:
        chains = Chains(model, schedule, crew)
        chains.warm_up(schedule.warmup, target_accept)
        *_, thetas, stats = _draw(chains, schedule.draws, every, target_accept is None)
        while thin is None and every < _MOST_THIN and mixes_slowly(thetas):
            crew.expect(schedule.draws)
            more = chains.run(schedule.draws, thin=every)
            thetas = np.concatenate([thetas, more.thetas], axis=1)[:, 1::2].copy()
            stats = np.concatenate([stats, more.stats], axis=1)
            stats[:, 1::2, nuts.STEPS :] += stats[:, ::2, nuts.STEPS :]
            stats, every = stats[:, 1::2], 2 * every
    totals = stats.sum(axis=(0, 1))
    run = Run(
        "nuts",
        schedule.seed,
        schedule.warmup,
        model.description,
        model.priors,
        {
            "lp": stats[..., nuts.DENSITY],
            "energy": stats[..., nuts.ENERGY],
            "acceptance_rate": stats[..., nuts.ACCEPTANCE],
            "n_steps": stats[..., nuts.STEPS].astype(int),
            "diverging": stats[..., nuts.DIVERGENT] > 0,
            "step_size": np.full(stats.shape[:2], math.exp(chains.log_step)),
        },
        every,
        counts={"divergent": int(totals[nuts.DIVERGENT]), "too deep": int(totals[nuts.TOO_DEEP])},
    )
    return thetas, run
