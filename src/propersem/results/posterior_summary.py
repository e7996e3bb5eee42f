"""The summary of a posterior, and the alerts that stand at its top."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from propersem.errors import listing
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import Array
from propersem.results.listing import counted, interval_text, parameter_blocks, sample_blocks
from propersem.results.posterior_run import Run
from propersem.results.report import Block, Heading, Paragraph, Report, number
from propersem.version import __version__

MOST_RHAT = 1.01
LEAST_ESS = 400
_NAMES = {"nuts": "NUTS", "gibbs": "Gibbs-then-fit"}
_MISHAPS = {
    "divergent": (
        "{count:,} of {iterations:,} iterations diverged, so a narrow part of the posterior may be "
        "missed. Raise target_accept towards 1, or use tighter priors."
    ),
    "too deep": (
        "{count:,} of {iterations:,} iterations were cut short at the longest trajectory. The data "
        "and priors hardly determine some parameters: tighten their priors."
    ),
    "improper": "{count:,} of {iterations:,} draws are improper. penalty='auto' makes them proper.",
    "failed": (
        "The fit did not converge in {count:,} further draws, which were replaced, so the "
        "intervals may be too narrow. Try penalty='pmle' or sampler='nuts'."
    ),
}


def mishaps(run: Run, shape: Sequence[int]) -> list[str]:
    """Say what went wrong in single iterations, and what to do."""
    iterations = shape[0] * shape[1] * run.thin
    return [
        text.format(count=run.counts[name], iterations=iterations)
        for name, text in _MISHAPS.items()
        if run.counts.get(name)
    ]


def alerts(run: Run, shape: Sequence[int], names: Array, mixing: Mapping[str, Array]) -> list[str]:
    """Say what went wrong, poor mixing first, and what to do."""
    found, rhat, ess = [], mixing["rhat"], mixing["ess_bulk"]
    if (apart := rhat >= MOST_RHAT).any():
        found.append(
            f"The chains disagree: R-hat is 1.01 or more for {listing(names[apart], 5)} (at most "
            f"{rhat[apart].max():.3f}). Do not use these results. Raise warmup and draws; if that "
            "fails, the posterior has several modes, and needs tighter priors or better markers."
        )
    elif (few := ess < LEAST_ESS).any():
        found.append(
            f"There are under {LEAST_ESS} effective draws of {listing(names[few], 5)} (at least "
            f"{ess[few].min():.0f}), too few for the intervals. Raise draws."
        )
    return found + mishaps(run, shape)


def summarise_posterior(
    problem: Problem,
    run: Run,
    shape: Sequence[int],
    troubles: Sequence[str],
    ppp: float,
    columns: Mapping[str, Any],
    level: float,
) -> Report:
    """Return the alerts, the sampling, the sample, the fit and the estimates, in that order."""
    blocks: list[Block] = [Heading(f"propersem {__version__}: posterior by {_NAMES[run.sampler]}")]
    blocks += [Paragraph(text, alert=True) for text in troubles]
    if not troubles:
        text = (
            f"The chains agree: R-hat is at most {np.nanmax(columns['rhat']):.3f}, with at least "
            f"{np.nanmin(columns['ess_bulk']):,.0f} effective draws of each parameter."
        )
        blocks.append(Paragraph(text))
    blocks += [*_sampling(run, shape), *sample_blocks(problem)]
    if not np.isnan(ppp):
        reading = "The model does not fit." if ppp < 0.05 else "A good model gives about 0.5."
        blocks.append(Paragraph(f"Posterior predictive p-value: {ppp:.3f}. {reading}"))
    return Report([*blocks, *draw_blocks(problem, columns, level)])


def _sampling(run: Run, shape: Sequence[int]) -> Iterator[Block]:
    thinned = f", keeping 1 iteration in {run.thin}" if run.thin > 1 else ""
    yield Paragraph(
        f"{counted(shape[0], 'chain')} of {shape[1]:,} draws after a warm-up of {run.warmup:,}"
        f"{thinned}; seed {run.seed}. {run.description}"
    )
    if run.sampler == "gibbs":
        yield Paragraph(
            f"The plain fit was improper or did not converge in {run.improper:.1%} of the draws. "
            f"{counted(run.counts['penalised'], 'draw')} took the penalty."
        )


def draw_blocks(problem: Problem, columns: Mapping[str, Any], level: float) -> Iterator[Block]:
    """Yield the tables of parameters."""
    cells = {
        "Mean": list(map(number, columns["est"])),
        "SD": [number(sd) if sd else "" for sd in columns["se"]],
        f"{100 * level:g}% interval": list(
            map(interval_text, columns["ci_lower"], columns["ci_upper"])
        ),
        "Std.": list(map(number, columns["std_all"])),
        "R-hat": list(map(number, columns["rhat"])),
        "ESS": [number(ess, 0) for ess in columns["ess_bulk"]],
    }
    if "prior" in columns:
        cells["Prior"] = columns["prior"]
    yield from parameter_blocks(problem, cells)
