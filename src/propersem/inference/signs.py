"""Reflections of factors, which leave the likelihood as it is, and draws that agree in sign."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from propersem.estimation.problem import Problem
from propersem.kernels.arrays import COVARIANCE, INTERCEPT, Array
from propersem.model.table import Program


class Reflection(NamedTuple):
    """Latent variables that can only change sign together, as ties across groups demand."""

    variables: Array  # (G, q + 1) booleans
    slots: Array  # (k,) booleans: the parameters that change sign
    paths: Array  # the cells, fixed or free, that lead from those variables to others


def cell_groups(problem: Problem) -> Array:
    """Return each cell's group, counted from 0."""
    bounds = problem.ram.bounds
    return np.repeat(np.arange(len(bounds)), bounds[:, 2] - bounds[:, 0])


def slots_in(programs: Iterable[Program]) -> set[int]:
    """Return the slots that these expressions involve."""
    return {int(slot) for program in programs for name, slot in program if name == "slot"}


def constrained_slots(problem: Problem) -> set[int]:
    """Return the slots that a bound, an equality or an inequality involves."""
    return slots_in(constraint.program for constraint in problem.table.constraints)


def reflections(
    problem: Problem, loose: Collection[int] = (), pinned: Collection[int] = ()
) -> list[Reflection]:
    """Return independent reflections that respect fixed values, ties and constraints.

    The fixed cells in `loose` are let change sign, so a reflection that moves one is no symmetry.
    The slots in `pinned` keep theirs.
    """
    ram, cells, groups = problem.ram, problem.ram.cells, cell_groups(problem)
    p, q = ram.n_observed, ram.n_variables
    held = constrained_slots(problem).union(pinned)

    def bit(g: int, i: int) -> int:
        return 1 << (g * (q + 1) + i) if p <= i < q else 0

    # A cell changes sign if just one of its ends does. Each demand is a set that must be even.
    demands = set()
    first: dict[int, int] = {}
    for c, (g, (_, i, j, slot, _, _, value)) in enumerate(
        zip(groups.tolist(), cells.tolist(), strict=True)
    ):
        ends = bit(g, i) ^ bit(g, j)
        if slot in held or (slot < 0 and value != 0 and c not in loose):
            demands.add(ends)
        elif slot >= 0:
            demands.add(ends ^ first.setdefault(slot, ends))
    basis = [bit(g, f) for g in range(len(ram.bounds)) for f in range(p, q)]
    for demand in sorted(demands - {0}):
        odd = [member for member in basis if (member & demand).bit_count() % 2]
        basis = [m for m in basis if m not in odd] + [m ^ odd[0] for m in odd[1:]]
    found = []
    for member in basis:
        bits = [member >> at & 1 for at in range(len(ram.bounds) * (q + 1))]
        variables = np.array(bits, bool).reshape(-1, q + 1)
        source = variables[groups, cells["col"]]
        moved = source ^ variables[groups, cells["row"]]
        slots = np.zeros(ram.n_free, bool)
        slots[cells["slot"][moved & (cells["slot"] >= 0)]] = True
        paths = moved & source & ~np.isin(cells["kind"], (INTERCEPT, COVARIANCE))
        if slots.any():
            found.append(Reflection(variables, slots, np.flatnonzero(paths)))
    return found


def align(problem: Problem, thetas: Array, reference: Array) -> Array:
    """Return thetas (draws, k) with each factor pointing the way it does in `reference`."""
    aligned = thetas.copy()
    for reflection in reflections(problem):
        slots = problem.ram.cells["slot"][reflection.paths]
        slots = slots[slots >= 0]
        # Loadings that are all near 0 in the reference point the positive way.
        weights = (reference / problem.unit + 0.02) / problem.unit
        backwards = aligned[:, slots] @ weights[slots] < 0
        aligned[np.ix_(backwards, reflection.slots)] *= -1
    return aligned


def like_first_group(problem: Problem, theta: Array) -> Array:
    """Return theta with each group's factors pointing the way that the first group's do."""
    reference = theta.copy()
    first: dict[tuple[str, str, str], int] = {}
    for row in problem.table.rows:
        if row.slot >= 0:
            reference[row.slot] = reference[first.setdefault(row[:3], row.slot)]
    return theta if problem.table.n_groups == 1 else align(problem, theta[None], reference)[0]
