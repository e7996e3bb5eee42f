"""The independence model, against which CFI and its kin measure a fit."""

import math
from itertools import combinations_with_replacement, count

import numpy as np

from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, solve_problem
from propersem.inference.chi_square import ChiSquare, test_against
from propersem.inference.memo import remembered
from propersem.model.options import Options
from propersem.model.table import DERIVED, FIXED, FROM_SAMPLE, ParameterTable, Row

_FREE = 0


def independence_table(table: ParameterTable, options: Options) -> ParameterTable:
    """Return the model in which only the covariates covary.

    With ordinal items the statistics are given the covariates, so their slopes are free.
    """
    x, items = table.covariates, options.ordered
    given, scale = FROM_SAMPLE if options.fixed_x else _FREE, (FIXED, DERIVED)
    spread = scale if options.parameterization == "theta" else scale[::-1]
    modelled = [name for name in table.observed if name not in x]
    rows = [(y, "~~", y, spread[0] if y in items else _FREE) for y in modelled]
    rows += [(y, "~*~", y, spread[1]) for y in items]
    rows += [(a, "~~", b, given) for a, b in combinations_with_replacement(x, 2)]
    rows += [(*row[:3], _FREE) for row in table.rows if row.op == "|" and row.group == 1]
    if items and options.fixed_x:
        rows += [(y, "~", z, _FREE) for y in modelled for z in x]
    if table.meanstructure:
        rows += [
            (y, "~1", "", given if y in x else _FREE) for y in table.observed if y not in items
        ]
    slots = count()
    numbered = tuple(
        Row(
            lhs,
            op,
            rhs,
            group,
            "",
            next(slots) if slot == _FREE else slot,
            1.0 if slot == FIXED else math.nan,
        )
        for group in range(1, table.n_groups + 1)
        for lhs, op, rhs, slot in rows
    )
    return ParameterTable(
        numbered, table.observed, (), x, table.n_groups, next(slots), table.meanstructure
    )


@remembered
def baseline_fit(problem: Problem) -> Estimate:
    """Return the independence model's plain fit to the same sample."""
    table = independence_table(problem.table, problem.options)
    return solve_problem(problem.with_table(table), Plan(None))


def baseline_test(problem: Problem) -> ChiSquare:
    """Return the independence model's test, of the same kind as the model's."""
    options, sample = problem.options, problem.sample
    if options.discrepancy != "ML" or options.scaled or not sample.complete:
        fit = baseline_fit(problem)
        test = test_against(fit, problem)
        return test if fit.converged else test._replace(minimum=math.nan, statistic=math.nan)
    blocks, table = sample.blocks, problem.table
    p, x = len(table.observed), len(table.covariates)
    logs = np.log(blocks.cov.diagonal(0, 1, 2))
    log_det = logs.sum(axis=1)
    if x > 1:
        at = [table.observed.index(name) for name in table.covariates]
        log_det += np.linalg.slogdet(blocks.cov[:, at][:, :, at])[1] - logs[:, at].sum(axis=1)
    statistic = max(0.0, blocks.n * (float(blocks.share @ log_det) + p - sample.saturated))
    return ChiSquare(statistic, statistic, table.n_groups * (p * (p - 1) - x * (x - 1)) // 2)
