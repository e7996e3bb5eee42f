"""What a fitted panel implies: its rows' values, likelihood, unit effects and standard errors."""

import math

import numpy as np

from propersem.estimation.inverse import positive_inverse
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


def _weighed(problem: PanelProblem, theta: Array) -> tuple[Array, Array, Array]:
    """Return G, and for each unit K = V⁻¹ and its residuals, as in kernels/panel.py."""
    m, r = len(problem.names), problem.data.tops.shape[1]
    G, Z = np.zeros((r, r)), problem.data.tops[:, :, :r]
    G[np.tril_indices(r)] = G.T[np.tril_indices(r)] = theta[m:-1]
    residuals = problem.tops @ np.append(problem.data.origin - theta[:m], 1.0)
    return G, np.linalg.inv(Z @ G @ Z.mT + theta[-1] * np.eye(r)), residuals[:, :, None]


def unit_effects(problem: PanelProblem, theta: Array) -> Array:
    """Return each unit's coefficients (n, r): their conditional means, if they are random."""
    (G, K, residuals), r = _weighed(problem, theta), problem.tops.shape[1]
    Z = problem.tops[:, :, :r]
    shifts = residuals / Z if problem.effects == "within" else G @ Z.mT @ K @ residuals
    return problem.reported(theta)[:r] + shifts[:, :, 0] @ problem.recoding[:r, :r].T


def _unit_scores(problem: PanelProblem, theta: Array) -> Array:
    """Return the gradient (n, k) of each unit's log likelihood."""
    (_, K, residuals), m, variance = _weighed(problem, theta), len(problem.names), theta[-1]
    v, T = np.append(problem.data.origin - theta[:m], 1.0), problem.data.tops[:, :, :m]
    cross, scores = problem.rest @ v / variance, np.zeros((len(T), len(theta)))
    scores[:, :m] = cross[:, :m]
    scores[:, -1] = (cross @ v - problem.sizes + problem.tops.shape[1]) / (2 * variance)
    if problem.effects == "within":
        scores[:, 0] = problem.tops[:, 0, 0] * residuals[:, 0, 0] / variance
        return scores
    u, (i, j) = K @ residuals, np.tril_indices(T.shape[1])
    g = (T.mT @ u)[:, :, 0]
    scores[:, :m] += g
    scores[:, m:-1] = np.where(i == j, 0.5, 1.0) * (g[:, i] * g[:, j] - (T.mT @ K @ T)[:, i, j])
    scores[:, -1] += np.trace(u @ u.mT - K, axis1=1, axis2=2) / 2
    return scores


def panel_covariance(estimate: Estimate, robust: bool) -> Array:
    """Return the reported parameters' covariance matrix; if robust, a sandwich over the units."""
    problem, theta = estimate.problem, estimate.theta
    assert isinstance(problem, PanelProblem)
    if not estimate.converged:
        return np.full((len(theta),) * 2, np.nan)
    found, n = problem.evaluate(theta, 2, estimate.prior), problem.data.n
    exact = estimate.penalty is not None or problem.options.information == "observed"
    bread = positive_inverse(found.hessian if exact else found.fisher) * (2.0 / n)
    if robust:
        meat = np.cov(_unit_scores(problem, theta).T)
        if estimate.penalty is not None:  # the prior's own spread, as in covariance.py
            meat += (found.fisher - problem.evaluate(theta).fisher) / 2
        bread = n * bread @ meat @ bread
    return problem.recoding @ bread @ problem.recoding.T
