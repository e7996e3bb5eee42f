"""What every suite uses: CPU timers for Python and R, and one kind of result."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pandas as pd

_R_TIMER = """
suppressMessages(library(lavaan))
{setup}
work <- function() {{ {call} }}
cpu <- function() sum(proc.time()[1:2])
start <- cpu(); invisible(suppressWarnings(work())); first <- cpu() - start
times <- if (first > {budget}) first else sapply(1:3, function(round) {{
  start <- cpu(); count <- 0
  while (cpu() - start < {budget} / 3) {{ suppressWarnings(work()); count <- count + 1 }}
  (cpu() - start) / count
}})
cat("\\n", median(times), "\\n")
"""

# A child's peak memory starts at its parent's, so the measured process gets a small parent.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Result(NamedTuple):
    """One line of the benchmark. `ratio` is what the target is about, if there is one."""

    job: str
    ours: float  # seconds, unless `unit` says otherwise
    peer: str = ""
    theirs: float | None = None
    target: float | None = None  # the least theirs / ours
    unit: str = "s"

    @property
    def ratio(self) -> float | None:
        """How many times less we take than the peer."""
        return None if self.theirs is None else self.theirs / self.ours


def seconds(work: Callable[[], Any], budget: float = 1.0) -> float:
    """Return the median CPU seconds of a call, after one to warm up, spending about `budget`."""
    work()
    times: list[float] = []
    while sum(times) < budget:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times)


def in_turns(*works: Callable[[], Any], rounds: int = 5) -> list[float]:
    """Return each call's `seconds`, timed in turns so that a drift in speed hits all alike."""
    times = [[seconds(work, 0.2) for work in works] for _ in range(rounds)]
    return [median(each) for each in zip(*times, strict=True)]


def r_seconds(call: str, setup: str = "", budget: float = 1.5, **values: Any) -> float | None:
    """Return the CPU seconds of R code, with lavaan loaded and `values` as variables.

    A value is a frame, a string or a number. Return None where RSCRIPT or Rscript is not found.
    """
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for name, value in values.items():
            if isinstance(value, pd.DataFrame):
                value.to_csv(Path(folder, f"{name}.csv"), index=False)
                lines.append(f'{name} <- read.csv("{name}.csv")')
            else:
                lines.append(f"{name} <- {json.dumps(value)}")
        script = _R_TIMER.format(setup="\n".join([*lines, setup]), call=call, budget=budget)
        Path(folder, "time.R").write_text(script, encoding="utf-8")
        try:
            command = [os.environ.get("RSCRIPT", "Rscript"), "time.R"]
            return float(subprocess.check_output(command, cwd=folder, text=True).split()[-1])
        except FileNotFoundError:
            return None


def process_cost(arguments: Sequence[str], **environment: str) -> tuple[float, float]:
    """Run Python with these arguments; return its CPU seconds and its peak memory in MB."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *arguments]
    cpu, peak = map(float, subprocess.check_output(command, env=os.environ | environment).split())
    return cpu, peak / (2**20 if sys.platform == "darwin" else 2**10)
