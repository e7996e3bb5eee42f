"""Bootstrap draws and Monte Carlo replications.

Each figure is a whole call, tables included, divided by its draws. Those of propersem have
standardised estimates (bootstrap) or intervals and a test (study). lavaan's replication is
lavSimulateData and cfa, with its estimates and intervals taken out.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from designs import factor_model
from timing import Result, process_cost, r_seconds, seconds

import propersem as ps

_EXAMPLES = Path(__file__).parents[2] / "examples"
_LAVAAN_DRAWS = 200
_LAVAAN_BOOTSTRAP = f"lavBootstrap(fit, R={_LAVAAN_DRAWS})"
_LAVAAN_REPLICATION = "parameterEstimates(cfa(model, lavSimulateData(population, sample_nobs=n)))"
_MILLION = (
    "import hirose_tables as paper, propersem as ps; "
    "s = ps.study(paper.POPULATION, paper.MODEL, 100, [None, 'pmle1'], 10**6, seed=1); "
    "s.summary(); s.parameters()"
)


def _population(model: str) -> str:
    """Give a CFA loadings of 0.7, error variances of 0.51 and factor correlations of 0.3."""
    factors = {line.split()[0]: line.split()[2::2] for line in model.splitlines()}
    lines = [f"{f} =~ 0.7*{x}; {x} ~~ 0.51*{x}" for f, items in factors.items() for x in items]
    return "\n".join(lines + [f"{f} ~~ 0.3*{g}" for f in factors for g in factors if f < g])


def _wall(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _bootstraps() -> Iterator[Result]:
    scores = ps.datasets.HOLZINGER_SWINEFORD_MODEL, ps.datasets.holzinger_swineford()
    for job, (model, data), draws, target in (
        ("9 indicators, Holzinger and Swineford", scores, 2000, 100),
        ("25 indicators, 500 rows", factor_model(5, 5, 500), 500, None),
        ("9 indicators, 50,000 rows", factor_model(3, 3, 50_000), 200, None),
    ):
        fit = ps.cfa(model, data)
        ours = seconds(lambda f=fit, d=draws: ps.bootstrap(f, d, seed=1, n_jobs=1).estimates())
        theirs = r_seconds(_LAVAAN_BOOTSTRAP, "fit <- cfa(model, data)", model=model, data=data)
        theirs = theirs and theirs / _LAVAAN_DRAWS
        yield Result(f"Bootstrap draw, {job}", ours / draws, "lavaan", theirs, target)


def _studies() -> Iterator[Result]:
    for factors, items, n, count in ((3, 3, 300, 2000), (5, 5, 500, 300)):
        model = factor_model(factors, items, n)[0]
        population = _population(model)
        theirs = r_seconds(_LAVAAN_REPLICATION, model=model, population=population, n=n)
        jobs = [("Replication", None, {}, 100), ("Tuned pmle replication", "pmle", {}, 30)]
        jobs.append(("Replication, skewed rows", None, {"skewness": 1, "kurtosis": 3}, None))
        for job, penalty, options, target in jobs:
            given = (population, model, n, [penalty], count, 1, 1)
            ours = seconds(lambda g=given, o=options: ps.study(*g, **o).parameters()) / count
            job, target = f"{job}, {factors * items} indicators", target if factors == 3 else None
            yield Result(job, ours, "lavaan, plain", theirs, target)


def _two_cores() -> Iterator[Result]:
    model, data = factor_model(3, 3, 300)
    fit, population = ps.cfa(model, data), _population(model)
    for job, work in (
        ("30,000 draws", lambda cores: ps.bootstrap(fit, 30_000, 1, cores)),
        (
            "30,000 replications",
            lambda cores: ps.study(population, model, 300, "auto", 30_000, 1, cores),
        ),
    ):
        turns = [[_wall(lambda w=work, c=cores: w(c)) for cores in (2, 1)] for _ in range(5)]
        two, one = map(median, zip(*turns, strict=True))
        yield Result(f"{job} on two cores, wall time", two, "one core", one, 1.7)


def _processes() -> Iterator[Result]:
    model, data = factor_model(3, 3, 300)
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, name)) for name in ("model.lav", "data.csv", "population.lav")]
        Path(files[0]).write_text(model)
        data.to_csv(files[1], index=False)
        Path(files[2]).write_text(_population(model))
        for job, command in (
            ("`propersem bootstrap`, 2,000 draws", ["bootstrap", *files[:2]]),
            ("`propersem study`, 2 × 1,000 fits", ["study", files[2], files[0], "--n", "300"]),
        ):
            yield Result(job, process_cost(["-m", "propersem", *command])[0])
    script = f"import sys; sys.path.append({str(_EXAMPLES)!r}); {_MILLION}"
    cpu, memory = process_cost(["-c", script])
    job = "A million samples of Hirose's design, by ML and PMLE1"
    yield Result(job, cpu)
    yield Result(f"{job}: peak memory", memory, "limit", 1000, 1, "MB")


def measure() -> Iterator[Result]:
    """Time one core beside lavaan, then two cores, then whole processes."""
    for part in (_bootstraps, _studies, _two_cores, _processes):
        yield from part()
