"""The objective against dense formulas, and its derivatives against finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import random_case

import propersem as ps
from propersem.estimation.setup import set_up
from propersem.kernels import probes

SEEDED = settings(max_examples=25, deadline=None, derandomize=True, database=None)
SEEDS = st.integers(0, 10**6)


def random_point(problem, seed, prior=None):
    """Return admissible values away from the optimum, where the gradient is not 0."""
    for retreats in range(60):
        theta = probes.generic_values(problem.ram, problem.unit, seed, retreats)
        if np.isfinite(problem.evaluate(theta, 0, prior).value):
            return theta
    raise AssertionError("no admissible values")


def standardised(case):
    """Finite differences need moments of a like size."""
    data = case.data.copy()
    columns = data.columns.difference(["group"])
    data[columns] = (data[columns] - data[columns].mean()) / data[columns].std() + 0.5
    return data


def assert_derivatives(problem, theta, prior=None):
    found = problem.evaluate(theta, 2, prior)
    steps = np.diag(1e-5 * problem.unit)
    up = [problem.evaluate(theta + step, 1, prior) for step in steps]
    down = [problem.evaluate(theta - step, 1, prior) for step in steps]
    width = 2 * np.diagonal(steps)
    gradient = np.array([a.value - b.value for a, b in zip(up, down, strict=True)]) / width
    hessian = np.array([a.gradient - b.gradient for a, b in zip(up, down, strict=True)]).T / width
    np.testing.assert_allclose(found.gradient, gradient, atol=1e-6 * np.abs(gradient).max())
    np.testing.assert_allclose(found.hessian, hessian, atol=1e-6 * np.abs(hessian).max())


@SEEDED
@given(SEEDS, st.booleans(), st.booleans())
def test_likelihood_derivatives(seed, groups, missing):
    case = random_case(seed, 200, groups, missing)
    problem = set_up("sem", case.model, standardised(case), case.options).problem
    assert_derivatives(problem, random_point(problem, seed))


@pytest.mark.parametrize("estimator", ["GLS", "ULS", "WLS"])
@settings(SEEDED, max_examples=8)
@given(SEEDS, st.booleans())
def test_least_squares_derivatives(estimator, seed, groups):
    case = random_case(seed, 900, groups)
    options = case.options | {"estimator": estimator}
    problem = set_up("sem", case.model, standardised(case), options).problem
    assert_derivatives(problem, random_point(problem, seed))


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
@pytest.mark.parametrize("penalty", ["pmle", "pmle2", "shrink", ps.PMD(a=3.0, target=0.2)])
@settings(SEEDED, max_examples=8)
@given(SEEDS, st.booleans())
def test_penalised_derivatives(penalty, seed, groups):
    case = random_case(seed, 200, groups)
    estimate = ps.sem(case.model, standardised(case), penalty=penalty, **case.options).estimate
    problem = estimate.problem
    assert_derivatives(problem, random_point(problem, seed, estimate.prior), estimate.prior)


@settings(SEEDED, max_examples=6)
@given(SEEDS)
def test_shrinkage_derivatives_under_least_squares_with_no_marker(seed):
    case = random_case(seed, 200)
    options = case.options | {"estimator": "GLS", "std_lv": True}
    estimate = ps.sem(case.model, standardised(case), penalty="shrink", **options).estimate
    problem = estimate.problem
    assert_derivatives(problem, random_point(problem, seed, estimate.prior), estimate.prior)


@SEEDED
@given(SEEDS)
def test_value_is_the_dense_formula(seed):
    case = random_case(seed, 100)
    data, options = standardised(case), {"fixed_x": False, "std_lv": case.options["std_lv"]}
    problem = set_up("sem", case.model, data, options).problem
    theta, table = random_point(problem, seed), problem.table
    place = {name: i for i, name in enumerate(table.observed + table.latent)}
    paths, omega = np.zeros((2, len(place), len(place)))
    for row in table.rows:
        i, j, value = (
            place[row.lhs],
            place[row.rhs],
            theta[row.slot] if row.slot >= 0 else row.value,
        )
        if row.op == "~~":
            omega[i, j] = omega[j, i] = value
        else:
            paths[(j, i) if row.op == "=~" else (i, j)] = value
    effects = np.linalg.inv(np.eye(len(place)) - paths)[: len(table.observed)]
    sigma, sample = effects @ omega @ effects.T, data[list(table.observed)].cov(ddof=0)
    expected = np.linalg.slogdet(sigma)[1] + np.trace(np.linalg.solve(sigma, sample))
    assert problem.evaluate(theta, 0).value == pytest.approx(expected, rel=1e-10)
