"""Time propersem beside its peers, and print a Markdown table for each suite.

Usage: python benchmarks/run.py [SUITE ...]. Set RSCRIPT to an Rscript that has lavaan.
A suite is a file in suites/ with a docstring and a generator `measure()` of Results.
"""

import compileall
import os
import sys
import warnings
from importlib import import_module, resources
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")


def shown(value: float | None, unit: str) -> str:
    """Write a figure to three significant digits, and a time in its natural unit."""
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{float(f'{value:.3g}'):,g} {unit}".strip()


def main(names: list[str]) -> None:
    """Run the named suites, or all."""
    warnings.simplefilter("ignore")
    compileall.compile_dir(str(resources.files("propersem")), quiet=1)  # as pip does for the peers
    for name in names or sorted(path.stem for path in Path(__file__).parent.glob("suites/*.py")):
        suite = import_module(f"suites.{name}")
        title, _, method = str(suite.__doc__).partition("\n")
        print(f"\n## {title.rstrip('.')} (`{name}`)\n{method}")
        print(
            "| Job | propersem | Peer | Peer's figure | Ratio | Target |\n|---|--:|---|--:|--:|--:|"
        )
        for result in suite.measure():
            missed = result.target and result.ratio and result.ratio < result.target
            cells = (
                result.job,
                shown(result.ours, result.unit),
                result.peer,
                shown(result.theirs, result.unit),
                shown(result.ratio, ""),
                shown(result.target, "") + (" (missed)" if missed else ""),
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
