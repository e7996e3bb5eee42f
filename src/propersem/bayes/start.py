"""A first fit, from which the chains start, and the check that priors and data identify a model."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from propersem.bayes.chosen import Chosen, bulk, limits
from propersem.errors import ModelError
from propersem.estimation.identification import check_identified
from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties import Penalty, Plan
from propersem.estimation.penalties.hirose import PMLE
from propersem.estimation.problem import Problem
from propersem.estimation.solve import solve_problem
from propersem.inference.signs import like_first_group, reflections
from propersem.kernels.arrays import Array
from propersem.model.ram import encode
from propersem.model.table import FIXED, Constraint, ParameterTable, Program

# A prior stands in for a fixed value if its SD, in natural units, is at most one of these.
_TIGHT, _INFORMATIVE = 0.5, 2.0


class Start(NamedTuple):
    """What the first fit found."""

    theta: Array
    se: Array  # rough standard errors, which are 0 for the parameters that were held
    rate: Array  # the scale of Hirose's prior on each variance, or 0


def with_supports(problem: Problem, chosen: Chosen) -> Problem:
    """Return the problem with the bounds that the priors imply among its constraints."""
    table = problem.table
    added: list[Program] = []
    bounded: list[tuple[Program, tuple[float, float]]]
    bounded = [((("slot", slot),), limits(prior)) for slot, prior in chosen.slots.items()]
    bounded += [(table.definitions[d].program, p.support) for d, p in chosen.defined.items()]
    for program, (lower, upper) in bounded:
        if lower > -math.inf:
            added.append((*program, ("number", lower), ("-", 0)))
        if upper < math.inf:
            added.append((("number", upper), *program, ("-", 0)))
    if not added:
        return problem
    every = (*table.constraints, *(Constraint("a prior's range", False, p, 0) for p in added))
    programs = encode([c.program for c in every], (c.equality for c in every))
    return replace(problem, table=replace(table, constraints=every), constraints=programs)


def first_fit(problem: Problem, chosen: Chosen) -> Start:
    """Fit the model with a penalty, and with the parameters that have tight priors held."""
    bulks = {slot: bulk(prior, problem.unit[slot]) for slot, prior in chosen.slots.items()}
    held, reduced = (
        ({}, problem) if isinstance(problem, PanelProblem) else _identified(problem, chosen, bulks)
    )
    theta, se, rate = np.zeros((3, problem.table.n_free))
    theta[list(held)] = list(held.values())
    free = [slot for slot in range(len(theta)) if slot not in held]
    hirose = chosen.rest if isinstance(chosen.rest, Penalty) else None
    if free:
        estimate = solve_problem(reduced, Plan(hirose or PMLE()))
        theta[free], se[free] = estimate.theta, _errors(reduced, estimate.theta)
        if hirose and estimate.prior is not None:
            rate[free] = estimate.prior.rate * (estimate.prior.shape > 0)
    theta = like_first_group(problem, theta)
    for reflection in reflections(problem):
        slots = problem.ram.cells["slot"][reflection.paths]
        if np.abs(theta / problem.unit)[slots].sum() < 0.1:  # at 0 a factor points nowhere
            theta[slots] = 0.1 * problem.unit[slots]
        moved = [(slot, *bulks[slot]) for slot in bulks if reflection.slots[slot]]
        if sum(theta[j] * centre / (sd * problem.unit[j]) ** 2 for j, centre, sd in moved) < 0:
            theta[reflection.slots] *= -1
    return Start(theta, se, rate)


def _errors(problem: Problem, theta: Array) -> Array:
    """Return standard errors by the expected information, which are huge where it is singular."""
    held = problem.binding(theta, inequalities=False) / problem.unit
    information = np.nan_to_num(problem.evaluate(theta).fisher) + held.T @ held
    scale = np.sqrt(np.maximum(np.diagonal(information), (1e-8 / problem.unit) ** 2))
    values, vectors = np.linalg.eigh(information / scale / scale[:, None])
    return np.sqrt(2 / problem.data.n * (vectors**2 @ (1 / np.maximum(values, 1e-16)))) / scale


def _identified(
    problem: Problem, chosen: Chosen, bulks: dict[int, tuple[float, float]]
) -> tuple[dict[int, float], Problem]:
    """Return the values to hold and the identified model that is left, or raise a ModelError."""
    table = problem.table
    equalities = tuple(
        Constraint("", True, (*table.definitions[d].program, ("number", p.bulk[0]), ("-", 0)), 0)
        for d, p in chosen.defined.items()
    )

    def attempt(most: float, extra: tuple[Constraint, ...]) -> tuple[dict[int, float], Problem]:
        held = {slot: centre for slot, (centre, spread) in bulks.items() if spread <= most}
        reduced = problem.with_table(_holding(table, held, extra)) if held or extra else problem
        if reduced.table.n_free:
            check_identified(reduced)
        return held, reduced

    if bulks or equalities:
        for most, extra in (
            (_TIGHT, ()),
            (0.0, ()),
            (_TIGHT, equalities),
            (_INFORMATIVE, equalities),
        ):
            with suppress(ModelError):
                return attempt(most, extra)
    return attempt(0.0, ())


def _holding(
    table: ParameterTable, held: dict[int, float], extra: tuple[Constraint, ...]
) -> ParameterTable:
    """Return the table with these slots fixed. Rows of 0 go, as they would mislead the start."""
    free = [slot for slot in range(table.n_free) if slot not in held]
    renumbered = {slot: new for new, slot in enumerate(free)}

    def rewritten(program: Program) -> Program:
        return tuple(
            (name, x)
            if name != "slot"
            else ("number", held[int(x)])
            if x in held
            else (name, renumbered[int(x)])
            for name, x in program
        )

    rows = tuple(
        row._replace(slot=FIXED, value=held[row.slot])
        if row.slot in held
        else row._replace(slot=renumbered.get(row.slot, row.slot))
        for row in table.rows
        if held.get(row.slot) != 0
    )
    constraints = (c._replace(program=rewritten(c.program)) for c in (*table.constraints, *extra))
    kept = tuple(c for c in constraints if any(name == "slot" for name, _ in c.program))
    return replace(table, rows=rows, n_free=len(free), constraints=kept, definitions=())
