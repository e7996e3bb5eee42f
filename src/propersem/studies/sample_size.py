"""The sample size that gives a power, or a share of proper plain fits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from propersem.errors import ModelError, suggestion
from propersem.estimation.penalties import Plan, resolve_penalty
from propersem.inference.estimates import check_level
from propersem.inference.rows import row_keys
from propersem.results.listing import counted
from propersem.results.plain_data import plain_data
from propersem.results.report import Grid, Heading, Paragraph, Report, number
from propersem.studies.arguments import as_list, settled_seed, share, whole
from propersem.studies.design import Design, make_design
from propersem.studies.executor import Executor
from propersem.studies.outcomes import reported_rows, row_names
from propersem.studies.study import StudyWork
from propersem.version import __version__

_START = 100
_RESOLUTION = 0.01  # of n; Monte Carlo error is larger


@dataclass(frozen=True, eq=False, repr=False)
class SampleSize:
    """`n`, for each group, is the least size found to meet every goal, or None if none did.

    Monte Carlo error could put it anywhere in `interval`, whose upper end may be None too.
    """

    n: int | None
    interval: tuple[int | None, int | None]
    goals: dict[str, float]
    replications: int
    seed: int
    _rates: dict[int, list[float]]
    _groups: int

    @property
    def path(self) -> pd.DataFrame:
        """A row for each n tried and each goal, with the rate reached and its Monte Carlo error."""
        frame = pd.DataFrame(
            {"n": n, "goal": goal, "target": target, "rate": rate}
            for n, rates in sorted(self._rates.items())
            for (goal, target), rate in zip(self.goals.items(), rates, strict=True)
        )
        return frame.assign(mcse=np.sqrt(frame["rate"] * (1 - frame["rate"]) / self.replications))

    def summary(self) -> Report:
        """Return the answer and the sizes tried, as text to print."""
        goals = " and ".join(f"{100 * target:g}% {goal}" for goal, target in self.goals.items())
        answer = Paragraph(f"No n up to {max(self._rates):,} gives {goals}.", alert=True)
        if self.n is not None:
            low, high = self.interval
            each = f" in each of {self._groups} groups" * (self._groups > 1)
            answer = Paragraph(
                f"n = {self.n:,}{each} gives {goals}. Allowing for Monte Carlo error, it is "
                + (f"between {low:,} and {high:,}." if high else f"at least {low:,}.")
            )
        rows = [[f"{n:,}", *map(number, rates)] for n, rates in sorted(self._rates.items())]
        basis = f"{counted(self.replications, 'simulated sample')} of each size, seed {self.seed}."
        heading = Heading(f"propersem {__version__}: sample size")
        return Report([heading, answer, Paragraph(basis), Grid(rows, ["n", *self.goals])])

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        names = ("n", "interval", "goals", "replications", "seed", "path")
        return plain_data({"version": __version__, **{name: getattr(self, name) for name in names}})

    def __repr__(self) -> str:
        return f"<SampleSize n={self.n}, interval={self.interval}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def sample_size(
    population: str,
    model: str,
    *,
    parameter: Any = None,
    power: float | None = None,
    proper: float | None = None,
    penalty: Any = "auto",
    replications: int = 2000,
    level: float = 0.95,
    max_n: int = 100_000,
    seed: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> SampleSize:
    """Find by simulation the least n, for each group, that meets the goals.

    `power` (0.8 by default) is wanted for `parameter`: a label, a defined parameter, a name such
    as "y ~ x", or a list of them. It is that of a fit with `penalty`, and a failed fit finds
    nothing. `proper` is the share of plain fits that should be proper. `options` are as in `study`.
    """
    check_level(level)
    if parameter is None and (power is not None or proper is None):
        raise ModelError("Give a goal: parameter='y ~ x' with power=0.8, or proper=0.95, or both.")
    executor, seed = Executor(n_jobs, client, progress), settled_seed(seed)
    replications, plan = whole("replications", replications, 20), resolve_penalty(penalty)
    if parameter is None and not plan.only_if_needed and plan.penalty is not None:
        raise ModelError("proper is about plain fits, so penalty needs a parameter to apply to.")
    design = make_design(population, model, 1, options)
    places = _places(design, [] if parameter is None else as_list(parameter))
    power = share("power", 0.8 if power is None else power)
    goals = {f"power for {name}": power for name in places}
    goals |= {} if proper is None else {"proper plain fits": share("proper", proper)}
    plans = [plan] * bool(places) + [Plan(None)] * (proper is not None)
    least = design.problem.ram.n_observed + 1
    most = whole("max_n", max_n, least, 10**9)
    rates: dict[int, list[float]] = {}
    targets = np.array(list(goals.values()))
    margin = 1.96 * np.sqrt(targets * (1 - targets) / replications)

    def meets(n: int, margins: int) -> bool:
        if n not in rates:
            work = StudyWork.of(design, [design.source(n, seed, shared=True)], plans, level, False)
            tallies = work.run(replications, executor)[0]
            found = tallies[0].by_row["power"]
            rates[n] = (found.mean * found.count / replications)[list(places.values())].tolist()
            rates[n] += [float(tallies[-1].overall["proper"].mean)] * (proper is not None)
        return bool((rates[n] >= np.minimum(targets + margins * margin, 1) - 1e-9).all())

    n = _search(lambda n: meets(n, 0), _START, least, most)
    low = n and _search(lambda n: meets(n, -1), n, least, n)
    high = n and _search(lambda n: meets(n, 1), n, n, most)
    return SampleSize(
        n, (low, high), goals, replications, seed, rates, design.problem.table.n_groups
    )


def _places(design: Design, wanted: list[Any]) -> dict[str, int]:
    """Return where each parameter is among the reported rows."""
    problem = design.problem
    rows, keys = reported_rows(problem), row_keys(problem.table)
    known: dict[str, int] = {}
    for place, (r, name) in enumerate(zip(rows, row_names(problem, rows), strict=True)):
        lhs, rhs = keys["lhs"][r], keys["rhs"][r]
        flipped = name.replace(f"{lhs} ~~ {rhs}", f"{rhs} ~~ {lhs}")
        for spelling in filter(None, (name, flipped, keys["label"][r])):
            known.setdefault(spelling, place)
    squeezed = {"".join(name.split()): place for name, place in known.items()}
    if wanted and problem.options.se == "none":
        raise ModelError("Power needs standard errors, so se cannot be 'none'.")
    places = {}
    for name in map(str, wanted):
        if (place := squeezed.get("".join(name.split()), -1)) < 0:
            hint = suggestion(name, known)
            raise ModelError(f"{name!r} is not a free or defined parameter of the model.{hint}")
        if design.truth.limit[rows[place]] == 0:
            raise ModelError(f"{name!r} is 0 in the population, so no n gives power for it.")
        places[name] = place
    return places


def _search(meets: Callable[[int], bool], start: int, least: int, most: int) -> int | None:
    """Return the least n that meets a goal, by doubling or halving and then by bisection."""
    low = high = min(max(start, least), most)
    while not meets(high):
        if high == most:
            return None
        low, high = high, min(2 * high, most)
    while meets(low):
        if low == least:
            return least
        low, high = max(low // 2, least), low
    while high - low > max(1, _RESOLUTION * high):
        middle = max(low + 1, math.isqrt(low * high))
        low, high = (low, middle) if meets(middle) else (middle, high)
    return high
