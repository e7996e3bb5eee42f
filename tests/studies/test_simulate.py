"""Simulated data have the population's moments and shapes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import propersem as ps

FACTOR = "f =~ 0.8*x1 + 0.6*x2 + 0.5*x3"
LOADINGS = np.array([0.8, 0.6, 0.5])
COV = np.outer(LOADINGS, LOADINGS) + np.eye(3)
MANY = 100_000


def moments(population, **options):
    frame = ps.simulate(population, 50, seed=1, empirical=True, **options)
    return frame.mean(), frame.cov(ddof=0)


def test_what_is_left_out_takes_the_defaults_of_lavaan():
    with pytest.warns(ps.SemWarning, match="no value for y ~ w"):
        mean, cov = moments("f =~ x1 + start(0.5)*x2; g =~ z; y ~ 2*f + w; y ~ 3*1; x1 ~~ x2")
    expected = [
        [2, 0.5, 0, 2, 0],
        [0.5, 1.25, 0, 1, 0],
        [0, 0, 2, 0, 0],
        [2, 1, 0, 5, 0],
        [0, 0, 0, 0, 1],
    ]
    assert list(cov) == ["x1", "x2", "z", "y", "w"]
    np.testing.assert_allclose(cov, expected, atol=1e-12)
    np.testing.assert_allclose(mean, [0, 0, 0, 3, 0], atol=1e-12)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(*[st.floats(-0.55, 0.55).map(lambda x: round(x, 3))] * 3)
def test_standardized_populations_have_unit_variances(a, b, c):
    _, cov = moments(f"m ~ {a}*x; y ~ {b}*m + {c}*x", standardized=True)
    np.testing.assert_allclose(np.diag(cov), 1)
    assert cov.loc["y", "x"] == pytest.approx(c + a * b)


def test_a_seed_repeats_the_rows():
    first, again, other = (ps.simulate(FACTOR, 20, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_groups_come_from_the_text_or_the_sizes():
    frame = ps.simulate("y ~ c(0.2, -0.7)*x; y ~ c(0, 5)*1", [30, 40], seed=1, empirical=True)
    second = frame[frame["group"] == 2]
    assert frame["group"].value_counts().to_dict() == {1: 30, 2: 40}
    np.testing.assert_allclose(np.polyfit(second["x"], second["y"], 1), [-0.7, 5])
    blocks = ps.simulate("group: a\ny ~ 1*x\ngroup: b\ny ~ 2*x", 2, seed=1)
    assert blocks["group"].tolist() == ["a", "a", "b", "b"]
    assert len(ps.simulate(FACTOR, 5, groups=3)) == 15


def test_skewness_and_kurtosis_keep_the_covariances():
    frame = ps.simulate(FACTOR, 4 * MANY, seed=1, skewness={"x1": 1, "x2": -1}, kurtosis=2)
    np.testing.assert_allclose(frame.cov(), COV, atol=0.02)
    np.testing.assert_allclose(frame.skew(), [1, -1, 0], atol=0.04)
    np.testing.assert_allclose(frame.kurt(), 2, atol=0.2)


def test_an_error_takes_the_shape_of_its_distribution():
    frame = ps.simulate(FACTOR, MANY, seed=1, errors={"x1": stats.chi2(8)})
    np.testing.assert_allclose(frame.cov(), COV, atol=0.03)
    np.testing.assert_allclose(frame.skew(), [1 / 1.64**1.5, 0, 0], atol=0.04)


def test_thresholds_cut_a_variable_of_unit_variance():
    frame = ps.simulate(FACTOR + "\nx1 | -1*t1 + 0.5*t2", MANY, seed=1)
    shares = frame["x1"].value_counts(normalize=True).sort_index()
    assert shares.index.tolist() == [1, 2, 3]
    np.testing.assert_allclose(shares.cumsum()[:2], stats.norm.cdf([-1, 0.5]), atol=0.005)


def test_cells_go_missing_at_random_or_by_another_variable():
    frame = ps.simulate(FACTOR, MANY, seed=1, missing_rate={"x2": 0.3})
    np.testing.assert_allclose(frame.isna().mean(), [0, 0.3, 0], atol=0.005)
    assert abs(frame["x1"].corr(frame["x2"].isna())) < 0.01
    frame = ps.simulate(FACTOR, MANY, seed=1, missing_rate=0.2, missing_on="x1")
    np.testing.assert_allclose(frame.isna().mean(), [0, 0.2, 0.2], atol=0.005)
    assert frame["x1"].corr(frame["x2"].isna()) > 0.4


def test_an_improper_population_is_allowed_with_a_warning():
    with pytest.warns(ps.SemWarning, match="improper.*x1"):
        assert isinstance(ps.simulate(FACTOR + "; x1 ~~ -0.01*x1", 5), pd.DataFrame)


@pytest.mark.parametrize(
    ("population", "options", "message"),
    [
        ("x ~~ 2*y", {}, "not positive definite.*x, y"),
        ("x ~ 1*y; y ~ 1*x", {}, "no equilibrium"),
        ("y ~ 1.2*x", {"standardized": True}, "paths to y explain more"),
        ("y ~ a*x + start(0.5)*x; a < 0", {}, "break"),
        ("f =~ .5*u + .5*v; u | 1*t1 + 0*t2", {}, "must rise"),
        ("y ~ c(1, 2)*x", {"n": [5, 5, 5]}, "2 modifiers"),
        (FACTOR, {"n": 0}, "n must be a whole number"),
        (FACTOR, {"n": 10**9}, "too large"),
        (FACTOR, {"seed": -1}, "seed must be"),
        (FACTOR, {"skewness": 3}, "kurtosis must be at least"),
        (FACTOR, {"skewness": {"x4": 1}}, "'x4'.*Did you mean"),
        (FACTOR, {"errors": stats.t(2)}, "finite variance"),
        (FACTOR, {"missing_rate": 1}, "from 0 to below 1"),
        (FACTOR, {"missing_on": "x1"}, "needs a missing_rate"),
        (FACTOR, {"empirical": True, "kurtosis": 1}, "complete normal data"),
    ],
)
def test_bad_input_is_named(population, options, message):
    with pytest.raises(ps.ModelError, match=message):
        ps.simulate(population, **{"n": 10} | options)
