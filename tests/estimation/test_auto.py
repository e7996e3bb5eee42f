"""When the default leaves the plain fit, and that what it gives instead is proper."""

import numpy as np
import pandas as pd
import pytest
from random_models import random_case

import propersem as ps
from propersem.inference.fragility import find_fragilities

ONE = "f =~ x1 + x2 + x3 + x4"


def one_factor(loadings):
    cov, names = np.outer(loadings, loadings), [f"x{i + 1}" for i in range(len(loadings))]
    np.fill_diagonal(cov, 1)
    return pd.DataFrame(cov, names, names)


def test_undetermined_loadings_make_it_switch_and_are_named():
    fit = ps.cfa(ONE, sample_cov=one_factor([0.2, 0.7, 0.7, 0.6]), sample_nobs=50)
    assert fit.plain.proper
    assert fit.penalty.name == "shrink"
    found = find_fragilities(fit.plain.estimate)
    table = fit.plain.estimates()
    assert {table["rhs"][each.rows[0]] for each in found} == {"x2", "x3", "x4"}
    for each in found:
        assert each.value == pytest.approx(table["se"][each.rows[0]], rel=1e-4)


@pytest.mark.parametrize(("n", "options"), [(5000, {}), (50, {"std_lv": True})])
def test_a_weak_marker_is_no_reason_if_the_loadings_are_determined(n, options):
    fit = ps.cfa(ONE, sample_cov=one_factor([0.2, 0.7, 0.7, 0.6]), sample_nobs=n, **options)
    assert fit.penalty is None


def test_a_nearly_singular_correlation_makes_it_switch_and_is_named():
    cov = one_factor([0.8] * 6)
    cov.iloc[:3, 3:] *= 0.9995
    cov.iloc[3:, :3] *= 0.9995
    fit = ps.cfa("f =~ x1 + x2 + x3\ng =~ x4 + x5 + x6", sample_cov=cov, sample_nobs=100)
    assert fit.plain.proper
    assert fit.penalty is not None
    assert "f ~~ g, 0.9995" in find_fragilities(fit.plain.estimate)[0].text


def test_collinear_observed_predictors_keep_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(100, 1, 30)
    data = pd.DataFrame({"x": x, "xx": x**2, "y": x + rng.normal(size=30)})
    assert ps.sem("y ~ x + xx", data).penalty is None


def test_a_factor_that_is_nearly_explained_keeps_the_plain_fit_under_std_lv():
    model = "i =~ x1 + x2 + x3\na =~ y1 + y2 + y3 + y4\nb =~ y5 + y6 + y7 + y8\na ~ i\nb ~ i + a"
    assert ps.sem(model, ps.datasets.political_democracy(), std_lv=True).penalty is None


def test_a_marker_that_correlates_with_nothing_gets_a_proper_fit():
    cov = one_factor([0.0, 0.7, 0.7, 0.6])
    fit = ps.cfa(ONE, sample_cov=cov, sample_nobs=100, bad_marker_crit=0)
    assert fit.proper
    assert np.isfinite(fit.estimates()["se"]).all()


@pytest.mark.parametrize(
    "seeds",
    [range(60), [241, 445, 769, 1173], pytest.param(range(60, 1000), marks=pytest.mark.slow)],
)
@pytest.mark.filterwarnings("ignore")
def test_the_default_is_proper_on_random_models(seeds):
    for seed in seeds:
        case = random_case(seed, groups=seed % 4 == 1, missing=seed % 5 == 2)
        fit = ps.sem(case.model, case.data, **case.options)
        table = fit.estimates()
        assert fit.proper, seed
        assert np.isfinite(table[["se", "ci_lower", "ci_upper", "std_all"]]).all(axis=None), seed
        if fit.penalty is not None:
            assert not fit.plain.proper or find_fragilities(fit.plain.estimate), seed


@pytest.mark.parametrize(
    ("estimator", "penalty"),
    [("ML", "auto"), ("ML", "pmle"), ("MLR", "auto"), ("MLMV", "auto"), ("ULS", "shrink")],
)
def test_the_model_is_tested_by_its_plain_fit(estimator, penalty):
    pupils, model = ps.datasets.holzinger_swineford()[:50], ps.datasets.HOLZINGER_SWINEFORD_MODEL
    fit = ps.cfa(model, pupils, estimator=estimator, penalty=penalty)
    ours, plain = fit.fit_measures(), fit.plain.fit_measures()
    assert fit.penalty is not None
    assert ours["chisq.plain"] == pytest.approx(plain["chisq"])
    tests = plain.filter(regex="^pvalue")
    np.testing.assert_allclose(ours[tests.index], tests)
    assert f"{plain['chisq']:.3f} (df" in str(fit.summary())


def test_a_penalty_does_not_make_a_correct_model_look_wrong():
    population = "f =~ .8*x1 + .6*x2; g =~ .7*x3 + .7*x4; h =~ .6*x5 + .85*x6; f + g ~~ .4*h"
    model = "f =~ x1 + x2; g =~ x3 + x4; h =~ x5 + x6"
    study = ps.study(population, model, 60, ["auto", "shrink"], 600, seed=1, standardized=True)
    assert study.summary()["penalised"].min() > 0.5
    assert study.summary()["rejection"].between(0.01, 0.08).all()
