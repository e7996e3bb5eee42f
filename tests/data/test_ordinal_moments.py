import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from propersem.data.ordinal_moments import ordinal_moments
from propersem.errors import DataError


def moments(y, categories, x=None):
    y = np.array(y, float)
    x = np.empty((y.shape[1], 0)) if x is None else x
    return ordinal_moments(y, np.array(categories), x, "abcdef"[: len(y)])


def of_table(table):
    table = np.array(table)
    return moments(np.repeat(np.indices(table.shape).reshape(2, -1), table.ravel(), 1), table.shape)


def simulated(n, categories, covariates=0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, covariates))
    y = 0.7 * rng.normal(size=n) + 0.3 * x.sum(axis=1) + 0.7 * rng.normal(size=(len(categories), n))
    for j, count in enumerate(categories):
        if count:
            y[j] = np.digitize(y[j], np.linspace(-1, 1.2, count + 1)[1:-1])
    return y, x


def gamma(found):
    return found.influence @ found.influence.T / found.influence.shape[1]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 400), st.integers(1, 400))
def test_median_splits_follow_sheppards_formula(same, other):
    rho = np.cos(np.pi * other / (same + other))
    if abs(rho) < 0.998:
        assert of_table([[same, other], [other, same]]).values[-1] == pytest.approx(rho, abs=1e-9)


@pytest.mark.parametrize(
    "table", [[[20, 9, 1], [7, 30, 8], [0, 6, 11]], [[0, 2, 90, 40], [70, 60, 3, 0]]]
)
def test_polychoric_maximises_the_likelihood_of_its_table(table):
    found = of_table(table)
    rows, columns = ([-9, *cuts, 9] for cuts in np.split(found.values[:-1], [len(table) - 1]))

    def loss(rho):
        normal = stats.multivariate_normal(cov=[[1, rho], [rho, 1]], seed=0)
        mass = np.diff(np.diff([[normal.cdf([h, k]) for k in columns] for h in rows]), axis=0)
        return -(table * np.log(np.maximum(mass, 1e-300))).sum()

    best = optimize.minimize_scalar(loss, bounds=(-0.999, 0.999), options={"xatol": 1e-8})
    assert found.values[-1] == pytest.approx(best.x, abs=1e-6)


def test_continuous_variables_give_least_squares():
    y, x = simulated(200, [0, 0], covariates=2)
    design = np.column_stack([np.ones(200), x])
    beta = np.linalg.lstsq(design, y.T)[0]
    cov = np.cov((y.T - design @ beta).T, ddof=0)
    expected = [*-beta[0], *beta[1:].ravel(), *np.diag(cov), cov[0, 1]]
    assert moments(y, [0, 0], x).values == pytest.approx(expected, abs=1e-9)


def test_gamma_predicts_the_spread_over_samples():
    categories, n = [3, 0, 2], 400
    fits = [
        moments(y, categories, x) for y, x in (simulated(n, categories, 1, s) for s in range(400))
    ]
    spread = np.cov([fit.values for fit in fits], rowvar=False) * n
    expected = np.mean([gamma(fit) for fit in fits], axis=0)
    sd = np.sqrt(np.diag(expected))
    assert np.abs((spread - expected) / np.outer(sd, sd)).max() < 0.25


def test_units_of_covariates_leave_the_correlations_alone():
    y, x = simulated(150, [4, 0, 2], covariates=2)
    plain, moved = moments(y, [4, 0, 2], x), moments(y, [4, 0, 2], 1e4 * x + 1e8)
    assert moved.cov == pytest.approx(plain.cov, abs=1e-8)
    assert moved.influence[-3:] == pytest.approx(plain.influence[-3:], abs=1e-6)


def test_an_empty_cell_of_two_binary_items_gets_half_a_case():
    found = of_table([[20, 10], [0, 30]])
    assert found.values == pytest.approx(of_table([[39, 21], [1, 59]]).values)
    assert "Half a case" in found.notes[0]


@pytest.mark.parametrize(
    "table",
    [
        [[20, 5, 0], [0, 20, 5], [0, 0, 20]],
        [[0, 0, 20], [0, 20, 0], [20, 0, 0]],
        [[9, 5, 0], [0, 9, 5]],
    ],
)
def test_a_correlation_that_runs_to_the_boundary_is_held_and_named(table):
    found = of_table(table)
    assert 0.9 < abs(found.values[-1]) <= 0.999
    assert 1e-4 < gamma(found)[-1, -1] < 1e3
    assert "perfect correlation of a with b" in found.notes[0]


def test_a_variable_cut_from_another_is_named():
    z = np.random.default_rng(0).normal(size=80)
    found = moments([z > 0, z], [2, 0])
    assert np.isfinite(found.influence).all()
    assert "perfect correlation of a with b" in found.notes[0]


def test_perfect_prediction_keeps_finite_slopes():
    y, x = simulated(60, [2, 3], covariates=1)
    y[0] = x[:, 0] > 0
    found = moments(y, [2, 3], x)
    assert np.abs(found.values).max() < 5
    assert "some categories of a perfectly" in found.notes[-1]


def test_an_indefinite_matrix_is_named():
    y, _ = simulated(300, [3, 3, 3])
    y[0, :100] = y[1, 100:200] = y[2, 200:] = np.nan
    y[2, :100] = 2 - y[2, :100]
    y[1, :70], y[0, 100:170], y[1, 200:270] = 2 - y[2, :70], y[2, 100:170], y[0, 200:270]
    assert "not positive definite" in moments(y, [3, 3, 3]).notes[-1]


def test_variables_never_seen_together_are_refused():
    y, _ = simulated(100, [3, 3])
    y[0, :50] = y[1, 50:] = np.nan
    with pytest.raises(DataError, match="a with b"):
        moments(y, [3, 3])
