"""The recorded density against SciPy's distributions and a numerical Jacobian."""

import numpy as np
import pytest
from example_results import MODEL, SCORES
from random_models import random_case
from scipy import stats

from propersem.bayes.families import read_distribution
from propersem.bayes.target import prepare
from propersem.estimation.setup import set_up
from propersem.inference.structure import Structure
from propersem.kernels.density import survey
from propersem.kernels.deviance import scales_of

SCIPY = {
    "normal": stats.norm,
    "student_t": stats.t,
    "cauchy": stats.cauchy,
    "double_exponential": stats.laplace,
    "uniform": lambda a, b: stats.uniform(a, b - a),
    "lognormal": lambda m, s: stats.lognorm(s, scale=np.exp(m)),
    "gamma": lambda a, b: stats.gamma(a, scale=1 / b),
    "inv_gamma": lambda a, b: stats.invgamma(a, scale=b),
    "exponential": lambda b: stats.expon(scale=1 / b),
    "beta": stats.beta,
}
EVERY_FAMILY = {
    "visual =~ x2": "student_t(4, 1, 2)",
    "visual =~ x3": "cauchy(0, 3)",
    "textual =~ x5": "lognormal(0, 1)",
    "textual =~ x6": "uniform(0.2, 3)",
    "speed =~ x8": "double_exponential(0, 2)[std]",
    "speed =~ x9": "normal(1, 0.1)",
    "x1 ~~ x1": "gamma(2, 1)[prec]",
    "x2 ~~ x2": "inv_gamma(2, 1)",
    "x3 ~~ x3": "exponential(1)[sd]",
    "x4 ~~ x4": "uniform(0, 2)[sd]",
    "visual ~~ speed": "beta(3, 2)",
    "textual ~~ speed": "normal(0, 0.1)",
}
CASES = {
    "blavaan": (MODEL, {}, "blavaan"),
    "hirose": (MODEL, {"meanstructure": True}, "hirose"),
    "every family": (MODEL, {}, EVERY_FAMILY),
    "a cycle of covariances": (f"{MODEL}\nx1 ~~ x4 + x9\nx7 ~~ x4 + x9\nx2 ~~ 0.1*x7", {}, None),
    "tied covariances": (f"{MODEL}\nx1 ~~ c*x4\nx4 ~~ c*x7\nx2 ~~ v*x2\nx3 ~~ v*x3", {}, None),
    "inequalities": (
        "f =~ x1 + a*x2 + b*x3 + lower(0)*upper(2)*x9\nx1 ~~ v*x1\nx2 ~~ w*x2\n"
        "b > a\nw > v\na*b < 9",
        {},
        None,
    ),
    "free covariates": (
        "x1 ~ x4 + x5 + x7\nx2 ~ x1",
        {"fixed_x": False, "meanstructure": True},
        None,
    ),
}


def log_prior(ready, theta):
    """Return the log density of theta under the priors that the result lists."""
    problem, total = ready.problem, 0.0
    cells, p = problem.ram.cells, problem.ram.n_observed
    implied, scales = (
        Structure.at(problem.ram, theta).total,
        scales_of(problem.ram, problem.data.cov),
    )
    variances = {
        (row.lhs, row.group): theta[row.slot] if row.slot >= 0 else row.value
        for row in problem.table.rows
        if row.op == "~~" and row.lhs == row.rhs
    }
    for x, unit, r in zip(theta, problem.unit, problem.first_rows, strict=True):
        prior, row, slope = read_distribution(ready.priors[r], ""), problem.table.rows[r], 1.0
        if prior.scale == "sd":
            x, slope = np.sqrt(x), 0.5 / np.sqrt(x)
        elif prior.scale == "prec":
            x, slope = 1 / x, x**-2
        elif prior.scale == "cor":
            slope = (variances[row.lhs, row.group] * variances[row.rhs, row.group]) ** -0.5
            x = (x * slope + 1) / 2
        elif prior.scale == "std":
            g, j = row.group - 1, cells["col"][problem.cell_of_row[r]]
            slope = np.sqrt(implied[g, j, j] / scales[g, j] + 0.03 * (j >= p)) / unit
            x = x * slope
        total += SCIPY[prior.family](*prior.arguments).logpdf(x) + np.log(slope)
    return total


def check(problem, priors, seed):
    ready, rng = prepare(problem, priors, [], None), np.random.default_rng(seed)
    target, size = ready.target, ready.target.size
    nudges = 1e-6 * np.eye(size, len(ready.start))
    points = np.tile(ready.start, (200, 1))
    points[:, :size] += 0.05 * rng.standard_normal((200, size))
    points[::2, size:] = rng.choice([-1, 1], points[::2, size:].shape, p=[0.2, 0.8])
    gaps = []
    for point in points[np.isfinite(survey(target, points)[0])][:3]:
        values, gradients, thetas = survey(
            target, np.vstack([point, point + nudges, point - nudges])
        )
        slopes = np.subtract(*np.split(values[1:], 2)) / 2e-6
        np.testing.assert_allclose(gradients[0], slopes, rtol=1e-4, atol=1e-3)
        jacobian = np.subtract(*np.split(thetas[1:], 2)) / problem.unit
        likelihood = -0.5 * problem.data.n * problem.evaluate(thetas[0], 0).value
        gaps.append(
            values[0] - likelihood - log_prior(ready, thetas[0]) - np.linalg.slogdet(jacobian)[1]
        )
    assert len(gaps) == 3 and np.ptp(gaps) < 1e-4


@pytest.mark.parametrize("name", CASES)
def test_the_density_is_likelihood_times_prior_times_jacobian(name):
    model, options, priors = CASES[name]
    check(set_up("sem", model, SCORES, options).problem, priors, 0)


@pytest.mark.parametrize("seed", range(24))
def test_the_same_for_random_models(seed):
    case = random_case(seed, groups=seed % 3 == 1, missing=seed % 4 == 2)
    looped = "f0 ~ f1" in case.model  # where the default's standardising leaves out the loop
    priors = "blavaan" if looped or seed % 5 == 0 else None
    check(set_up("sem", case.model, case.data, case.options).problem, priors, seed)
