"""The diagnosis, on simulated data whose cause of trouble is known."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import propersem as ps

HS, MODEL = ps.datasets.holzinger_swineford(), ps.datasets.HOLZINGER_SWINEFORD_MODEL
SECOND_ORDER = MODEL + "g =~ visual + textual + speed"


def factor_covariance(correlations, loading, items=3):
    loadings = np.kron(np.eye(len(correlations)), np.full((items, 1), loading))
    cov = loadings @ correlations @ loadings.T + np.eye(len(loadings)) * (1 - loading**2)
    names = [f"x{i + 1}" for i in range(len(cov))]
    return pd.DataFrame(cov, names, names)


def draw(cov, n, seed):
    rows = np.random.default_rng(seed).multivariate_normal(np.zeros(len(cov)), cov, n)
    return pd.DataFrame(rows, columns=cov.columns)


def three_factors(a, b, c):
    return factor_covariance([[1, a, b], [a, 1, c], [b, c, 1]], 0.7)


def test_a_sound_fit_has_no_cause():
    assert ps.cfa(MODEL, HS).diagnose().cause is None


def test_fifty_rows_give_a_heywood_case_by_chance():
    fit = ps.cfa(MODEL, HS.head(50), penalty="pmle")
    diagnosis = pickle.loads(pickle.dumps(fit.diagnose()))
    assert diagnosis.cause == "sampling"
    assert "x1 ~~ x1" in str(diagnosis) and "looks misspecified" not in fit.summary()
    assert json.loads(json.dumps(diagnosis.to_dict()))["cause"] == "sampling"
    row = diagnosis.movements().set_index("parameter").loc["x1 ~~ x1"]
    for times, end in ((0.5, row.low), (2, row.high)):
        other = ps.cfa(MODEL, HS.head(50), penalty=ps.PMLE(times * fit.penalty.hyper["lam"]))
        assert other.estimates().query("lhs == rhs == 'x1'").est.item() == pytest.approx(end)


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
def test_the_tests_are_wald_tests_with_sandwich_errors():
    cov = factor_covariance([[1, 1.15], [1.15, 1]], 0.6)
    model = "a =~ x1 + x2 + x3\nb =~ x4 + x5 + x6\na ~~ u*a + w*b\nb ~~ v*b\n"
    fit = ps.cfa(model, draw(cov, 400, 1), penalty=None)
    (offence,) = fit.diagnose().offences().itertuples()
    u, v = fit.estimates().set_index("label").est[["u", "v"]]
    model += f"excess := w / sqrt({u} * {v}) - (u / {u} + v / {v}) / 2"
    excess = ps.cfa(model, draw(cov, 400, 1), estimator="MLR", penalty=None).estimates().iloc[-1]
    assert (offence.parameter, offence.kind) == ("a ~~ b", "correlation")
    assert offence.value == pytest.approx(1 + excess.est)
    assert offence.pvalue == pytest.approx(norm.cdf(offence.z))
    assert -offence.z == pytest.approx(excess.z, rel=1e-6)


@pytest.mark.parametrize("penalty", ["auto", "pmle", "shrink"])
def test_a_penalty_does_not_hide_a_wrong_model(penalty):
    fit = ps.cfa(SECOND_ORDER, draw(three_factors(0.8, 0.8, 0.5), 5000, 0), penalty=penalty)
    assert fit.proper and fit.diagnose().cause == "misspecification"
    assert "misspecified" in fit.summary() and "visual ~~ visual" in str(fit.diagnose())


def test_two_indicators_of_an_isolated_factor_are_weakly_identified():
    cov, model = factor_covariance([[1, 0.02], [0.02, 1]], 0.7, 2), "a =~ x1 + x2\nb =~ x3 + x4"
    causes = [ps.cfa(model, draw(cov, 300, seed)).diagnose().cause for seed in range(40)]
    assert causes.count("identification") > 5 * causes.count("sampling")
    assert "misspecification" not in causes


@pytest.mark.slow
@pytest.mark.parametrize("n", [30, 100, 1000])
def test_a_correct_model_on_the_boundary_is_seldom_called_wrong(n):
    cov = three_factors(0.7, 0.7, 0.49)  # the first factor's disturbance is exactly 0
    causes = [ps.cfa(SECOND_ORDER, draw(cov, n, seed)).diagnose().cause for seed in range(1000)]
    assert causes.count("misspecification") <= 60


@pytest.mark.slow
def test_the_wrong_second_order_model_is_found():
    cov = three_factors(0.8, 0.8, 0.5)
    causes = [ps.cfa(SECOND_ORDER, draw(cov, 1000, seed)).diagnose().cause for seed in range(300)]
    assert causes.count("misspecification") >= 270


@pytest.mark.slow
def test_small_sample_corrections_restore_the_tests_level():
    cov = factor_covariance(0.7 * np.eye(4) + 0.3, 0.7, 5)
    model = "\n".join(f"f{f} =~ {' + '.join(cov.columns[5 * f : 5 * f + 5])}" for f in range(4))
    measures = pd.DataFrame(ps.cfa(model, draw(cov, 70, s)).fit_measures() for s in range(600))
    rejected = (measures.filter(regex="^pvalue") < 0.05).mean()
    assert rejected["pvalue"] > 0.25
    assert rejected[["pvalue.swain", "pvalue.bartlett", "pvalue.yuan"]].between(0.02, 0.1).all()
