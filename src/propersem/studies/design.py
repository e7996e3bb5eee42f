"""A population and a model to fit to samples from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from propersem.data.sample import check_size
from propersem.errors import ModelError, listing, suggestion, warn
from propersem.estimation.problem import Problem
from propersem.estimation.setup import set_up
from propersem.model.options import choice, resolve_options
from propersem.studies.generator import GENERATOR_OPTIONS, Generator, as_data, make_generator
from propersem.studies.outcomes import reported_rows, row_names
from propersem.studies.population import Population, read_population
from propersem.studies.sources import Source, simulated_source
from propersem.studies.truth import Truth, find_truth
from propersem.syntax.parser import parse

_PILOT_NUMBERS = 10**7
_REFUSED = {
    "std_ov": "Give the population unit variances with standardized=True.",
    "group_label": "Name the groups with groups=[...].",
    "penalty": "Name the penalties with penalties=[...].",
    "bad_marker_crit": "A study keeps the markers as written, so that estimates can be compared.",
    **dict.fromkeys(
        ("cluster", "sampling_weights", "missing_values", "sample_cov_rescale"),
        "Its samples are simple random rows.",
    ),
}


@dataclass(frozen=True, eq=False)
class Design:
    """What a study draws from, and the problem of a sample that has the population's moments."""

    population: Population
    generator: Generator
    problem: Problem
    truth: Truth

    def source(self, n: Any, seed: int, shared: bool = False) -> Source:
        """Return the samples of size n. `shared` ones use the same random numbers at every n."""
        problem, sizes = self.problem, self.population.sizes(n)
        check_size(min(sizes), problem.ram.n_observed, "")
        used = [self.population.observed.index(name) for name in problem.sample.names]
        key = (seed,) if shared else (seed, *sizes)
        return simulated_source(problem, key, self.generator, used, sizes)


def make_design(population: str, model: str, n_sizes: int, given: dict[str, Any]) -> Design:
    """Read both texts. `given` holds `kind`, `truth`, and the options of `simulate` and `sem`."""
    given = dict(given)
    kind = choice("kind", given.pop("kind", "sem"), ("sem", "cfa", "growth"))
    target = choice("truth", given.pop("truth", "population"), ("population", "limit"))
    try:
        source = read_population(
            population, given.pop("groups", None), n_sizes, given.pop("standardized", False)
        )
    except ModelError as error:
        raise ModelError(f"In the population: {error}") from None
    generator = make_generator(source, **{n: given.pop(n) for n in GENERATOR_OPTIONS if n in given})
    for name, why in _REFUSED.items():
        if given.get(name) or (name == "penalty" and name in given):
            raise ModelError(f"A study does not take {name}. {why}")
    if len(source.labels) > 1:
        given["group"] = given.get("group") or "group"
    elif given.get("group"):
        raise ModelError("The population has one group. Give groups=2, or values such as c(1, 2)*.")
    for name, line in parse(model).variables().items():
        if name not in source.observed:
            hint = suggestion(name, source.observed)
            raise ModelError(f"line {line}: {name!r} is not observed in the population.{hint}")
    problem = _population_problem(source, kind, model, given)
    truth, rows = find_truth(source, problem), reported_rows(problem)
    if target == "limit":
        truth = truth._replace(values=truth.limit)
    if len(unknown := rows[np.isnan(truth.values[rows])]):
        warn(
            f"The population gives no true value for {listing(row_names(problem, unknown))}, "
            "perhaps because a marker's loading is 0. The overall figures leave them out."
        )
    return Design(source, generator, problem, truth)


def _population_problem(
    source: Population, kind: str, model: str, given: dict[str, Any]
) -> Problem:
    """Return the problem of a sample with the population's moments, or nearly so if it is cut."""
    p, ddof = source.p, 0
    if any(source.thresholds):
        rows = int(np.clip(_PILOT_NUMBERS // (p * (p + 10) * len(source.labels)), 5000, 200_000))
    else:
        options = resolve_options(kind, given)
        rows, ddof = 100 + 2 * p + 2 * p * p * (options.discrepancy == "WLS"), options.unbiased
    sizes = (rows,) * len(source.labels)
    normal = replace(Generator.normal(*source.moments()), thresholds=source.thresholds)
    columns = normal.exact_columns(np.random.default_rng(0), sizes, ddof)
    return set_up(kind, model, as_data(source, columns, sizes, given.get("group")), given).problem
