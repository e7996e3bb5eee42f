"""Measure each penalty's error and coverage in small samples, beside lavaan's bounded ML.

Usage: python benchmarks/accuracy.py [SAMPLES]. Set RSCRIPT to an Rscript that has lavaan and
jsonlite. It prints the Markdown tables of docs/estimators.md.
"""

import json
import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
from populations import DEVELOPMENT, HELD_OUT, Design, fit_to, free_rows

PENALTIES = ("pmle", "auto", "shrink")
_BOUNDED = """
job <- jsonlite::fromJSON(file("stdin"))
free <- function(S, ...) {
  dimnames(S) <- list(job$names, job$names)
  table <- suppressWarnings(lavaan::sem(
    job$model, sample.cov = S, sample.nobs = job$n, sample.cov.rescale = FALSE, se = "none",
    test = "none", baseline = FALSE, h1 = FALSE, bad.marker.crit = 0, ...))@ParTable
  table$est[table$free > 0]
}
truth <- free(job$population)
cat(mean(apply(job$samples, 1, function(S) sum((free(S, bounds = "standard") - truth)^2))))
"""


def bounded_error(design: Design, n: int, samples: list[pd.DataFrame]) -> float:
    """Return the mean summed squared error of lavaan's bounded ML."""
    population = design.covariance()
    job = {
        "model": design.model,
        "n": n,
        "names": list(population),
        "population": population.to_numpy().tolist(),
        "samples": np.array(samples).tolist(),
    }
    command = [os.environ.get("RSCRIPT", "Rscript"), "-e", _BOUNDED]
    return float(subprocess.check_output(command, input=json.dumps(job), text=True))


def measure_cell(design: Design, n: int, samples: list[pd.DataFrame]) -> dict[str, float]:
    """Return each penalty's error ratio and coverage, and how often "auto" took the penalty."""
    truth, mark, found = design.truth(), bounded_error(design, n, samples), {}
    for penalty in PENALTIES:
        fits = [fit_to(design.model, sample, n, penalty) for sample in samples]
        tables = [free_rows(fit)[["est", "ci_lower", "ci_upper"]] for fit in fits]
        est, lower, upper = np.array(tables).transpose(2, 0, 1)
        found[f"Error, {penalty}"] = ((est - truth) ** 2).sum(axis=1).mean() / mark
        found[f"Coverage, {penalty}"] = ((lower <= truth) & (truth <= upper)).mean()
        found[f"Proper, {penalty}"] = np.mean([fit.proper for fit in fits])
        if penalty == "auto":
            found["Switched"] = np.mean([fit.penalty is not None for fit in fits])
    return found


def main(count: int) -> None:
    """Print a table for each set of designs."""
    warnings.simplefilter("ignore")
    errors, coverages = (
        [f"{what}, {name}" for name in PENALTIES] for what in ("Error", "Coverage")
    )
    columns = [*errors, *coverages, "Switched"]

    def line(first: str, second: object, values: pd.Series | dict[str, float]) -> None:
        cells = [f"{values[name]:.2f}" if name in values else "" for name in columns]
        print(f"| {first} | {second} | {' | '.join(cells)} |", flush=True)

    for title, designs in (("Held out", HELD_OUT), ("Development", DEVELOPMENT)):
        print(f"\n{title}\n\n| Design | n | {' | '.join(columns)} |\n|---|{'--:|' * 8}")
        cells = []
        for seed, (name, design) in enumerate(designs.items()):
            for n, samples in design.samples(count, seed).items():
                cells.append(measure_cell(design, n, samples))
                line(name.capitalize(), n, cells[-1])
        table = pd.DataFrame(cells)
        typical = {**np.exp(np.log(table[errors]).mean()), **table[coverages].mean()}
        line("**Mean**", "", typical)
        line("**Worst**", "", {**table[errors].max(), **table[coverages].min()})
        print("\nShare of proper fits:", table.filter(like="Proper").mean().round(4).to_dict())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 80)
