"""What a fitted panel implies: its rows' values, its likelihood and its units' effects."""

import math

import numpy as np

from propersem.estimation.panel import PanelProblem
from propersem.estimation.solve import Estimate, likelihood_constant
from propersem.inference.rows import row_values, standardised_values
from propersem.kernels.arrays import Array


@row_values.register
def reported_values(problem: PanelProblem, thetas: Array) -> Array:
    """Return the rows' values (draws, k), with the intercept at x = 0."""
    return problem.reported(thetas)


@standardised_values.register
def standardised_panel(problem: PanelProblem, thetas: Array) -> Array:
    """Return the rows' values with y and x in standard deviations. Covariances are correlations."""
    values, m = problem.reported(thetas), len(problem.names)
    size = np.append(1.0, problem.sd[:-1]) / problem.sd[-1]
    i, j = np.tril_indices(problem.data.tops.shape[1])
    block = values[:, m:-1]
    variances = block[:, i == j]
    sd = np.sqrt(np.where(variances > 0, variances, np.nan))
    block[:] = np.where(i == j, block * size[i] ** 2, block / (sd[:, i] * sd[:, j]))
    values[:, :m] *= size
    values[:, -1] *= size[0] ** 2
    return values


def panel_measures(estimate: Estimate) -> dict[str, float]:
    """Return the counts and, unless the units' effects were swept out, the likelihood."""
    problem, k = estimate.problem, len(estimate.theta)
    assert isinstance(problem, PanelProblem)
    n = problem.sample.n
    measures: dict[str, float] = {"npar": k, "ntotal": n, "nclusters": len(problem.ids)}
    if not estimate.converged or problem.effects == "within":
        return measures
    value = problem.data.n * problem.evaluate(estimate.theta, 0).value
    deviance = value + likelihood_constant(problem)
    criteria = {"aic": deviance + 2 * k, "bic": deviance + math.log(n) * k}
    return measures | {"logl": -0.5 * deviance, **criteria}


def unit_effects(problem: PanelProblem, theta: Array) -> Array:
    """Return each unit's coefficients (n, r): their conditional means, if they are random."""
    m, r = len(problem.names), problem.tops.shape[1]
    Z = problem.tops[:, :, :r]
    residuals = problem.tops @ np.append(problem.data.origin - theta[:m], 1.0)
    if problem.effects == "within":
        shifts = residuals / Z[:, 0]
    else:
        G = np.zeros((r, r))
        G[np.tril_indices(r)] = G.T[np.tril_indices(r)] = theta[m:-1]
        V = Z @ G @ Z.mT + theta[-1] * np.eye(r)
        shifts = (G @ Z.mT @ np.linalg.solve(V, residuals[:, :, None]))[:, :, 0]
    return problem.reported(theta)[:r] + shifts @ problem.recoding[:r, :r].T
