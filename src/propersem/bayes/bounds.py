"""Coordinates for the parameters that constraints involve.

Each linear equality is solved for one parameter, and each linear inequality becomes a bound on
the last of its parameters. Any other inequality is a wall at which trajectories stop.
"""

import math
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from propersem.bayes.tape import Recorder, Term
from propersem.errors import ModelError
from propersem.estimation.problem import Problem
from propersem.inference.signs import constrained_slots
from propersem.kernels.arrays import Array
from propersem.model.table import Constraint

_ROUNDING = 1e-10
_INSIDE = 0.05  # in natural units: how far from a bound to start
NO_ROOM = "No parameter values meet all the constraints and lie in all the priors' ranges."


def plain_value(recorder: Recorder, start: float, unit: float, is_variance: bool) -> Term:
    """Return a parameter with a coordinate of its own: itself in natural units, or a log SD."""
    if not is_variance:
        return unit * recorder.free(start / unit)
    log_sd = recorder.free(0.5 * math.log(start / unit))
    recorder.score(2 * log_sd)
    sd = log_sd.exp()
    return unit * (sd * sd)


def constrained_values(
    recorder: Recorder, problem: Problem, start: Array, variances: Collection[int]
) -> dict[int, Term]:
    """Return the value of every slot that a constraint involves."""
    slots = sorted(constrained_slots(problem))
    unit, is_variance = problem.unit[slots], np.array([slot in variances for slot in slots])
    equalities, inequalities, walls = _linear_rows(problem, slots)
    solved = _eliminate(equalities, is_variance)
    bounds: dict[int, list[Array]] = defaultdict(list)
    for row in [*inequalities, *np.eye(len(slots), len(slots) + 1)[is_variance > 0]]:
        for pivot, equality in solved.items():
            row = row - row[pivot] * equality
        involved = np.flatnonzero(np.abs(row[:-1]) > _ROUNDING)
        if len(involved):
            bounds[involved[-1]].append(row / abs(row[involved[-1]]))
        elif row[-1] < -_ROUNDING:
            raise ModelError(NO_ROOM)
    values: dict[int, Term] = {}

    def rest(row: Array, own: int) -> Term:
        others = (values[j] * row[j] for j in values if j != own and abs(row[j]) > _ROUNDING)
        return sum(others, recorder.term(row[-1] * (abs(row[-1]) > _ROUNDING)))

    for j in (j for j in range(len(slots)) if j not in solved):
        lowers = [-rest(row, j) for row in bounds[j] if row[j] > 0]
        uppers = [rest(row, j) for row in bounds[j] if row[j] < 0]
        values[j] = _between(recorder, start[slots[j]] / unit[j], lowers, uppers)
    values |= {pivot: -rest(row, pivot) for pivot, row in solved.items()}
    found = {slot: values[j] * unit[j] for j, slot in enumerate(slots)}
    for wall in walls:
        recorder.demand(recorder.run(wall.program, found))
    return found


def _linear_rows(
    problem: Problem, slots: list[int]
) -> tuple[list[Array], list[Array], list[Constraint]]:
    """Return the linear equalities and inequalities, and the constraints that are not linear.

    A row holds the coefficients of the slots in natural units, and then the constant.
    """
    scratch = Recorder()
    theta = {slot: problem.unit[slot] * scratch.free(1.0) for slot in slots}
    equalities: list[Array] = []
    inequalities: list[Array] = []
    walls = []
    for constraint in problem.table.constraints:
        term = scratch.run(constraint.program, theta)
        if term.parts.keys() <= scratch.coordinates.keys():
            row = np.array([*(term.parts.get(node, 0) for node in scratch.coordinates), term.shift])
            row /= np.abs(row[:-1]).max() or 1.0
            (equalities if constraint.equality else inequalities).append(row)
        elif constraint.equality:
            raise ModelError(
                f"line {constraint.line}: NUTS cannot sample '{constraint.text}', because a "
                "nonlinear equality leaves the prior undefined. Use sampler='gibbs', or define "
                "the difference with := and give it a tight prior."
            )
        else:
            walls.append(constraint)
    return equalities, inequalities, walls


def _eliminate(equalities: list[Array], is_variance: Array) -> dict[int, Array]:
    """Solve each equality for one slot, a variance if there is no other, in terms of free ones."""
    solved: dict[int, Array] = {}
    for row in equalities:
        for pivot, other in solved.items():
            row = row - row[pivot] * other
        size = np.abs(row[:-1])
        if size.max() > _ROUNDING:
            new = int(np.argmax(size * np.where(is_variance, 1e-3, 1.0)))
            row = row / row[new]
            solved = {pivot: other - other[new] * row for pivot, other in solved.items()}
            solved[new] = row
        elif abs(row[-1]) > _ROUNDING:
            raise ModelError(NO_ROOM)
    return solved


def _between(recorder: Recorder, start: float, lowers: list[Term], uppers: list[Term]) -> Term:
    """Return a new parameter within the bounds that are tightest at first; others are walls."""
    lower = max(lowers, key=lambda term: term.value, default=None)
    upper = min(uppers, key=lambda term: term.value, default=None)
    if lower is not None and upper is not None:
        width = upper - lower
        if not width.parts and width.shift < _ROUNDING:
            if width.shift < -_ROUNDING:
                raise ModelError(NO_ROOM)
            return lower
        recorder.demand(width)
        margin = _INSIDE / max(1.0, width.value)
        share = np.clip((start - lower.value) / max(width.value, _ROUNDING), margin, 1 - margin)
        logit = recorder.free(math.log(share / (1 - share)))
        odds = logit.exp()
        recorder.score(width.log() + logit - 2 * (1 + odds).log())
        value = lower + width * (odds / (1 + odds))
    elif bound := lower or upper:
        way = 1.0 if upper is None else -1.0
        log_gap = recorder.free(math.log(max(way * (start - bound.value), _INSIDE)))
        recorder.score(log_gap)
        value = bound + way * log_gap.exp()
    else:
        return recorder.free(start)
    for gap in (
        *(value - b for b in lowers if b is not lower),
        *(b - value for b in uppers if b is not upper),
    ):
        recorder.demand(gap)
    return value
