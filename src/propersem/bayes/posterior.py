"""posterior."""

from typing import Any

from propersem.bayes import gibbs
from propersem.bayes.chains import Schedule
from propersem.errors import warn
from propersem.estimation.penalties import resolve_penalty
from propersem.estimation.setup import set_up
from propersem.model.options import choice
from propersem.results.posterior import Posterior
from propersem.results.posterior_summary import mishaps


def posterior(
    model: Any,
    data: Any = None,
    sampler: str = "gibbs",
    chains: int = 4,
    warmup: int = 500,
    draws: int = 1000,
    *,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Posterior:
    """Draw from the posterior distribution of a model's parameters."""
    choice("sampler", sampler, ("gibbs",))
    schedule = Schedule.of(chains, warmup, draws, seed, n_jobs, progress)
    own = {n: v for n in gibbs.OPTIONS if (v := options.pop(n, None)) is not None}
    plan = resolve_penalty(options.pop("penalty", "auto"))
    problem = set_up(options.pop("kind", "sem"), model, data, options).problem
    schedule.check_size(len(problem.table.rows))
    found = gibbs.sample_gibbs(problem, plan, own, schedule)
    for text in mishaps(found.run, found.thetas.shape):
        warn(text)
    return found
