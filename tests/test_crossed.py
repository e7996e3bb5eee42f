"""Random models and small samples, through every estimator, penalty, sampler and output.

CROSSED_FITS=20000 pytest -m slow tests/test_crossed.py runs the long version.
"""

import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from random_models import random_case

import propersem as ps

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::propersem.SemWarning")
ESTIMATORS = ["ML", "MLR", "MLM", "MLMV", "GLS", "ULS", "ULSMV", "WLS", "WLSMV", "ordinal ULSMV"]
PENALTIES = ["auto", None, "pmle", "pmle1", "pmle2", "pmd", "shrink"]


def assert_proper(fit):
    """Judge from the estimates, not from the fit's own flag."""
    table = fit.estimates()
    assert fit.converged and fit.proper
    assert np.isfinite(table[["est", "se", "ci_lower", "ci_upper", "std_all"]]).all(axis=None)
    assert (table.se[table.free] > 0).all()
    for _, rows in table[table.op == "~~"].groupby("group"):
        place = {name: i for i, name in enumerate(rows.lhs[rows.lhs == rows.rhs])}
        omega = np.zeros((len(place), len(place)))
        i, j = rows.lhs.map(place), rows.rhs.map(place)
        omega[i, j] = omega[j, i] = rows.est
        np.linalg.cholesky(omega)


def default_fits(seeds):
    failed = []
    for seed in seeds:
        case = random_case(seed, groups=seed % 4 == 1, missing=seed % 5 == 2)
        try:
            fit = ps.sem(case.model, case.data, **case.options)
            assert_proper(fit)
            assert np.isfinite(fit.fit_measures()[["logl", "aic", "df"]]).all()
        except Exception as error:
            failed.append((seed, repr(error)[:200]))
    return failed


def test_the_default_is_always_proper():
    assert default_fits(range(200)) == []


@pytest.mark.slow
def test_the_default_is_always_proper_at_length():
    assert default_fits(range(200, int(os.environ.get("CROSSED_FITS", 2000)))) == []


def crossed_fit(seed, estimator, penalty):
    missing = estimator in ("ML", "MLR") and seed % 2 == 0
    n = 1500 if estimator == "WLS" else 160 if "MV" in estimator else None
    case = random_case(seed, n, groups=seed % 3 == 1, missing=missing)
    data, options = case.data, case.options | {"estimator": estimator.split()[-1]}
    if "ULS" in estimator:  # it weighs the columns by their units, so these must be comparable
        numbers = data.columns.drop("group", errors="ignore")
        sd = np.random.default_rng(seed).uniform(0.5, 5, len(numbers))
        data[numbers] = (data[numbers] - data[numbers].mean()) / data[numbers].std() * sd + 3
    if estimator in ("WLSMV", "ordinal ULSMV"):
        data = data.assign(**{y: pd.qcut(data[y], 3, labels=False) for y in case.items})
        options |= {"ordered": case.items, "meanstructure": None, "group_equal": []}
    return ps.sem(case.model, data, penalty=penalty, **options)


@pytest.mark.slow
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_with_every_penalty(estimator, penalty):
    first = 100 * ESTIMATORS.index(estimator) + 10 * PENALTIES.index(penalty)
    for seed in range(first, first + 4):
        fit = crossed_fit(seed, estimator, penalty)
        if penalty in ("auto", "shrink"):
            assert_proper(fit)
        assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()
        assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["proper"] == fit.proper
        assert (fit.diagnose().cause is None) <= fit.plain.proper
        assert "Diagnosis" in str(fit.diagnose()) and "Loadings" in ps.table(fit, format="md")
        if fit.proper:
            assert (fit.modification_indices().mi >= 0).all()
            assert fit.r2().between(-np.inf, 1).all() and len(fit.factor_scores()) >= fit.nobs


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(ESTIMATORS)))
def test_resampling_sampling_and_reports(seed, tmp_path):
    fit = crossed_fit(seed, ESTIMATORS[seed], "auto")
    results = [fit, ps.bootstrap(fit, draws=40, seed=seed)]
    case = random_case(seed, groups=seed % 3 == 1)
    for sampler in ("gibbs", "nuts"):
        settings = {"sampler": sampler, "chains": 2, "warmup": 150, "draws": 100, "seed": seed}
        results.append(ps.posterior(case.model, case.data, **settings, **case.options))
    for result in results:
        table = result.estimates()
        assert np.isfinite(table[table.free][["est", "se", "ci_lower", "ci_upper"]]).all(axis=None)
        json.dumps(result.to_dict(), allow_nan=False)
    ps.report(results[seed % 4], tmp_path / "report.html")
    assert "image/svg+xml" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("seed", [5031, 5062, 5116, 5212])
def test_least_squares_lets_no_variable_vanish_and_no_covariates_correlate_above_1(seed):
    assert_proper(crossed_fit(seed, "GLS", "auto"))


def test_uls_judges_identification_whatever_the_units():
    pupils = ps.datasets.holzinger_swineford()
    fit = ps.cfa(
        ps.datasets.HOLZINGER_SWINEFORD_MODEL, pupils.assign(x1=pupils.x1 * 1e4), estimator="ULS"
    )
    assert fit.fit_measures()["df"] == 24


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS[1:])
def test_the_default_is_proper_under_every_estimator(estimator):
    for seed in range(5000, 5060):
        assert_proper(crossed_fit(seed, estimator, "auto"))
