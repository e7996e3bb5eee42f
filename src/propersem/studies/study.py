"""Monte Carlo studies."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from propersem.errors import ModelError, listing
from propersem.estimation.penalties import Plan, resolve_penalty
from propersem.inference.estimates import check_level
from propersem.studies.arguments import as_list, settled_seed, whole
from propersem.studies.design import Design, make_design
from propersem.studies.executor import Executor, chunks_of
from propersem.studies.fitting import Procedure, chunk_size, fit_samples, is_compiled
from propersem.studies.sources import Source
from propersem.studies.study_result import Study
from propersem.studies.tally import Scored, Tally

MOST_FITS = 10**8
MOST_KEPT = 2 * 10**7  # estimates, so 160 MB


def study(
    population: str,
    model: str,
    n: Any,
    penalties: Any = (None, "auto"),
    replications: int = 1000,
    seed: Any = None,
    n_jobs: int | None = None,
    *,
    level: float = 0.95,
    keep_estimates: bool | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Study:
    """Fit `model` to samples from `population`, with every penalty on the same samples.

    `n` lists the sample sizes; with groups, an entry is each group's size, or a tuple of sizes.
    `penalties` lists values of `penalty=`, or is a dict that gives them names of your own.
    `level` is that of the intervals and of the tests.

    `options` are those of `simulate` and of `sem`, and two more. `kind` is "sem", "cfa" or
    "growth". `truth` is "population", or "limit" to judge estimates against their large-sample
    values. Every replication's estimates are kept if `keep_estimates`, and by default if they fit
    in 160 MB.

    The work uses `n_jobs` cores (all by default), or the Dask `client`. Neither changes a result.
    """
    check_level(level)
    executor, seed = Executor(n_jobs, client, progress), settled_seed(seed)
    plans, replications = _named_plans(penalties), whole("replications", replications)
    sizes = [_size(entry) for entry in as_list(n)]
    if not sizes or len(set(sizes)) < len(sizes):
        raise ModelError(f"n must list one or more different sample sizes, not {n!r}.")
    if (fits := len(sizes) * len(plans) * replications) > MOST_FITS:
        raise ModelError(f"That is {fits:,} fits, and a study may have {MOST_FITS:,}. Split it.")
    design = make_design(population, model, max(len(as_list(size)) for size in sizes), options)
    sources = [design.source(size, seed) for size in sizes]
    if keep_estimates is None:
        table = design.problem.table
        keep_estimates = fits * (table.n_free + len(table.definitions)) <= MOST_KEPT
    work = StudyWork.of(design, sources, list(plans.values()), level, bool(keep_estimates))
    tallies = work.run(replications, executor)
    cells = {
        (size, name): tally
        for size, row in zip(sizes, tallies, strict=True)
        for name, tally in zip(plans, row, strict=True)
    }
    return Study(design, work.scored, cells, level, seed)


def _size(entry: Any) -> int | tuple[int, ...]:
    sizes = tuple(whole("n", size, most=10**9) for size in as_list(entry))
    return sizes[0] if len(sizes) == 1 else sizes


def _named_plans(penalties: Any) -> dict[str, Plan]:
    if isinstance(penalties, Mapping):
        names, plans = list(map(str, penalties)), list(map(resolve_penalty, penalties.values()))
    else:
        plans = list(map(resolve_penalty, as_list(penalties)))
        short = [plan.name for plan in plans]
        names = [plan.name if short.count(plan.name) == 1 else _long_name(plan) for plan in plans]
    if not names or len(set(names)) < len(names):
        raise ModelError(f"penalties must list different penalties, not [{listing(names)}].")
    return dict(zip(names, plans, strict=True))


def _long_name(plan: Plan) -> str:
    """Name a plan with the arguments that differ from their defaults, as in pmle(lam=0.01)."""
    given = [
        f"{field.name}={value!r}"
        for field in (fields(plan.penalty) if plan.penalty else ())
        if (value := getattr(plan.penalty, field.name)) != field.default
    ]
    return f"{plan.name}({', '.join(given)})" if given else plan.name


@dataclass(frozen=True, eq=False)
class StudyWork:
    """All that a worker needs to run and score any chunk of a study."""

    sources: list[Source]
    procedures: list[Procedure]
    scored: Scored
    level: float
    keep: bool

    @classmethod
    def of(
        cls, design: Design, sources: list[Source], plans: list[Plan], level: float, keep: bool
    ) -> "StudyWork":
        """Put every plan with every source."""
        problem, truth = design.problem, design.truth.values
        reference = np.nan_to_num(truth[problem.first_rows])
        procedures = [Procedure(problem, plan, reference, test=True, level=level) for plan in plans]
        return cls(sources, procedures, Scored.of(problem, truth), level, keep)

    def __call__(self, part: int, replications: range) -> list[Tally]:
        found = fit_samples(self.sources[part], self.procedures, replications)
        return [Tally.of(fits, self.scored, self.level, self.keep) for fits in found]

    def run(self, replications: int, executor: Executor) -> list[list[Tally]]:
        """Return a tally for each source and plan."""
        chunks = [
            chunk
            for part, source in enumerate(self.sources)
            for chunk in chunks_of(part, replications, chunk_size(source, self.procedures))
        ]
        compiled = is_compiled(self.sources[0], self.procedures)
        totals: list[list[Tally]] = []
        for (part, numbers), tallies in executor.map(self, chunks, compiled, "samples"):
            if not numbers.start:
                totals.append([tally.with_room(replications) for tally in tallies])
                continue
            for total, tally in zip(totals[part], tallies, strict=True):
                total.add(tally, numbers.start)
        return totals
