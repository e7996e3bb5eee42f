"""Running a plan on a problem."""

import math
from dataclasses import dataclass, field, replace

from propersem.estimation.penalties import Penalty, Plan
from propersem.estimation.problem import Problem
from propersem.estimation.setup import Setup
from propersem.kernels.arrays import FRAGILE, NOT_CONVERGED, SOUND, Array, Prior
from propersem.kernels.procedure import estimate


@dataclass(frozen=True, eq=False)
class Selection:
    """How a penalty chose a model. Parameters go by their names, such as "f1 =~ x4"."""

    full: Problem  # with every candidate free; the path's thetas are this problem's
    units: dict[str, float]  # for each candidate, the size whose standardised value is 1
    kept: tuple[str, ...]
    criterion: Array  # for each row of the path
    setup: Setup | None = None  # the model as written


@dataclass(frozen=True, eq=False)
class Estimate:
    """A solution of a problem."""

    problem: Problem
    theta: Array
    state: int  # SOUND, FRAGILE, IMPROPER or NOT_CONVERGED
    penalty: Penalty | None = None
    prior: Prior | None = None  # the penalty at the chosen hyper-parameters
    path: Array | None = field(default=None, repr=False)  # see kernels/tuning.py
    chosen: int = 0
    plain: "Estimate | None" = None  # the plain fit, if it was tried first and found wanting
    selection: Selection | None = None  # then `problem` has the written rows, and more after them

    @property
    def converged(self) -> bool:
        """Whether a minimum was reached."""
        return self.state != NOT_CONVERGED

    @property
    def proper(self) -> bool:
        """Whether it has positive variances and a positive definite error covariance matrix."""
        return self.state <= FRAGILE


def solve_problem(problem: Problem, plan: Plan) -> Estimate:
    """Run the plan with the problem's markers."""
    if plan.penalty is not None and not plan.penalty.compiled:
        return plan.penalty.solve(problem)
    found = estimate(problem.ram, problem.data, problem.constraints, plan.rule(problem))
    if not found.penalised:
        return Estimate(problem, found.theta, found.state)
    plain = Estimate(problem, found.plain_theta, found.plain_state) if plan.only_if_needed else None
    path = found.path.copy()  # a view would keep the room for a far longer path
    return Estimate(
        problem,
        found.theta.copy(),
        found.state,
        plan.penalty,
        found.prior,
        path,
        found.chosen,
        plain,
    )


def unpenalised(found: Estimate) -> Estimate:
    """Return the plain fit of an estimate's problem."""
    if found.penalty is None:
        return found
    return found.plain or solve_problem(found.problem, Plan(None))


def solve(setup: Setup, plan: Plan) -> Estimate:
    """Run the plan, and let a plain fit move a poor marker as lavaan does.

    A penalised fit keeps the markers as written: its mode depends on them, and lavaan's rule
    changes when a column is rescaled or reversed.
    """
    moved = setup.with_moved_markers() if plan.penalty is None or plan.only_if_needed else None
    if moved is not None:
        plain = solve_problem(moved, Plan(None))
        if plain.state == SOUND or (plain.converged and plan.penalty is None):
            return plain
        if plain.converged:
            return replace(solve_problem(setup.problem, Plan(plan.penalty)), plain=plain)
    found = solve_problem(setup.problem, plan)
    if found.selection is None:
        return found
    return replace(found, selection=replace(found.selection, setup=setup))


def likelihood_constant(problem: Problem) -> float:
    """Return what n times the kernels' discrepancy lacks to be -2 log likelihood (0 if not ML)."""
    if problem.options.discrepancy != "ML":
        return 0.0
    blocks = problem.sample.blocks
    return blocks.n * math.log(2 * math.pi) * float(blocks.share @ (~blocks.missing).sum(axis=1))
