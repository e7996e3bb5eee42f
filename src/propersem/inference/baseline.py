"""The independence model, against which CFI and its kin measure a fit."""

import math
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, solve_problem
from propersem.inference.chi_square import ChiSquare, test_against
from propersem.inference.memo import remembered
from propersem.model.table import FROM_SAMPLE, ParameterTable, Row


def independence_table(table: ParameterTable, fixed_x: bool) -> ParameterTable:
    """Return the model in which only the covariates covary."""
    keys = [(name, "~~", name) for name in table.observed if name not in table.covariates]
    keys += [(a, "~~", b) for a, b in combinations_with_replacement(table.covariates, 2)]
    keys += [(name, "~1", "") for name in table.observed if table.meanstructure]
    rows, slots = [], 0
    for group in range(1, table.n_groups + 1):
        for key in keys:
            given = fixed_x and key[0] in table.covariates
            rows.append(Row(*key, group, "", FROM_SAMPLE if given else slots, math.nan))
            slots += not given
    return replace(table, rows=tuple(rows), latent=(), n_free=slots, definitions=(), constraints=())


@remembered
def baseline_fit(problem: Problem) -> Estimate:
    """Return the independence model's plain fit to the same sample."""
    table = independence_table(problem.table, problem.options.fixed_x)
    return solve_problem(problem.with_table(table), Plan(None))


def baseline_test(problem: Problem) -> ChiSquare:
    """Return the independence model's test, of the same kind as the model's."""
    options, sample = problem.options, problem.sample
    if options.discrepancy != "ML" or options.test != "standard" or not sample.complete:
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
