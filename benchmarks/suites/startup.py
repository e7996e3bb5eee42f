"""Starting up, and the command line.

Each figure is a whole process. The yardstick is a process that only imports pandas, numba and
scipy.linalg. The two run in turns.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from designs import factor_model
from timing import Result, process_cost

_IMPORTS = ["-c", "import pandas, numba, scipy.linalg"]
_POPULATION = "f =~ 0.8*x1 + 0.7*x2 + 0.6*x3 + 0.5*x4"


def _warm(job: str, arguments: Sequence[str], target: float | None = None) -> Result:
    process_cost(arguments)
    times = [(process_cost(arguments)[0], process_cost(_IMPORTS)[0]) for _ in range(5)]
    ours, theirs = map(median, zip(*times, strict=True))
    return Result(job, ours, "the three imports", theirs, target)


def measure() -> Iterator[Result]:
    """Time each command on a small job, `fit` on large ones, and the first compile."""
    with tempfile.TemporaryDirectory() as folder:

        def files(*size: int) -> list[str]:
            model, data = factor_model(*size)
            Path(folder, "model.lav").write_text(model, encoding="utf-8")
            data.assign(half=data.index % 2).to_csv(Path(folder, "data.csv"), index=False)
            return [f"{folder}/model.lav", f"{folder}/data.csv"]

        def command(*words: str) -> list[str]:
            return ["-m", "propersem", *words]

        small = files(3, 3, 300)
        yield _warm("fit, 9 indicators", command("fit", *small), 1 / 1.5)
        cold = process_cost(command("fit", *small), NUMBA_CACHE_DIR=f"{folder}/cache")
        yield Result("fit, the first ever", cold[0])
        yield Result("fit, the first ever: peak memory", cold[1], unit="MB")
        Path(folder, "population.lav").write_text(_POPULATION, encoding="utf-8")
        Path(folder, "one.lav").write_text("f =~ x1 + x2 + x3 + x4", encoding="utf-8")
        study = [f"{folder}/population.lav", f"{folder}/one.lav"]
        for job, words in {
            "--version": ["--version"],
            "fit --report": ["fit", *small, "--report", f"{folder}/report.html"],
            "diagnose": ["diagnose", *small],
            "invariance": ["invariance", *small, "--group", "half"],
            "bootstrap, 2,000 draws": ["bootstrap", *small, "--draws", "2000"],
            "posterior, 4,000 draws": ["posterior", *small],
            "study, 1,000 replications": ["study", *study, "--n", "100", "--replications", "1000"],
        }.items():
            yield _warm(job, command(*words))
        for job, size in {
            "200 indicators": (20, 10, 1000),
            "a million rows": (3, 3, 10**6),
        }.items():
            large = command("fit", *files(*size))
            yield _warm(f"fit, {job}", large)
            yield Result(f"fit, {job}: peak memory", process_cost(large)[1], unit="MB")
