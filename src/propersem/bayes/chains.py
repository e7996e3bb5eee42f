"""How many chains run, for how long, and on which threads."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from threading import Event, Lock
from typing import Any, TypeVar

import numpy as np

from propersem.errors import ModelError
from propersem.results.progress import progress_bar

MOST_CHAINS = 256
MOST_ITERATIONS = 10_000_000
MOST_VALUES = 200_000_000  # chains × draws × rows of the table: 1.6 GB
_BATCH = 125  # iterations between looks at the progress bar and at Ctrl-C

Part = TypeVar("Part")


def check_count(name: str, value: Any, least: int, most: float) -> int:
    """Return a whole number in this range, or raise a ModelError."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"from {least} to {most:,}" if most < np.inf else f"of {least} or more"
        raise ModelError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


@dataclass(frozen=True, slots=True)
class Schedule:
    """The arguments that every sampler takes."""

    chains: int
    warmup: int
    draws: int
    seed: int
    workers: int
    progress: bool | None

    @classmethod
    def of(
        cls, chains: Any, warmup: Any, draws: Any, seed: Any, n_jobs: Any, progress: Any
    ) -> "Schedule":
        """Check the arguments, and pick a seed if there is none."""
        if not (progress is None or isinstance(progress, bool)):
            raise ModelError(f"progress must be True, False or None, not {progress!r}.")
        if seed is None:
            seed = int(np.random.default_rng().integers(2**31))
        if n_jobs is None or n_jobs == -1:
            n_jobs = os.cpu_count() or 1
        return cls(
            check_count("chains", chains, 1, MOST_CHAINS),
            check_count("warmup", warmup, 0, MOST_ITERATIONS),
            check_count("draws", draws, 10, MOST_ITERATIONS),
            check_count("seed", seed, 0, np.inf),
            check_count("n_jobs (or -1 for all cores)", n_jobs, 1, np.inf),
            progress,
        )

    def check_size(self, rows: int) -> None:
        """Refuse draws that would not fit in memory."""
        if self.chains * self.draws * rows > MOST_VALUES:
            raise ModelError(
                f"{self.chains * self.draws:,} draws of {rows:,} parameters are more than the "
                f"limit of {MOST_VALUES:,} values. Ask for fewer draws."
            )

    def generators(self) -> list[np.random.Generator]:
        """Return a generator for each chain, so that the draws do not depend on the workers."""
        return np.random.default_rng(self.seed).spawn(self.chains)


class Crew:
    """Threads that advance all chains, and the bar that counts their iterations."""

    def __init__(self, chains: int, pool: ThreadPoolExecutor, bar: Any) -> None:
        self.chains, self.pool, self.bar = chains, pool, bar
        self.stopped, self.lock = Event(), Lock()

    def run(self, advance: Callable[[int, int], Part], count: int) -> list[list[Part]]:
        """Call advance(chain, size) until each chain has done `count`; return each one's parts."""

        def follow(chain: int) -> list[Part]:
            parts = []
            for done in range(0, count, _BATCH):
                if self.stopped.is_set():
                    break
                size = min(_BATCH, count - done)
                parts.append(advance(chain, size))
                with self.lock:
                    self.bar.update(size)
            return parts

        return list(self.pool.map(follow, range(self.chains)))

    def expect(self, more: int) -> None:
        """Lengthen the bar by this many iterations of each chain."""
        self.bar.total += more * self.chains


@contextmanager
def crew_for(schedule: Schedule) -> Iterator[Crew]:
    """Start the threads, and stop them soon after an error or Ctrl-C."""
    total = schedule.chains * (schedule.warmup + schedule.draws)
    with (
        progress_bar(total, "draws", schedule.progress) as bar,
        ThreadPoolExecutor(min(schedule.workers, schedule.chains)) as pool,
    ):
        crew = Crew(schedule.chains, pool, bar)
        try:
            yield crew
        finally:
            crew.stopped.set()
