"""The public fit: published answers, closed forms, and what a Fit promises."""

import dataclasses
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from random_models import random_case

import propersem as ps

HS, MODEL = ps.datasets.holzinger_swineford(), ps.datasets.HOLZINGER_SWINEFORD_MODEL
ITEMS = [f"x{i}" for i in range(1, 10)]


def by_name(fit):
    table = fit.estimates()
    return table.set_index(table.lhs + table.op + table.rhs)


def test_holzinger_swineford_has_lavaans_numbers():
    fit = ps.cfa(MODEL, HS)
    assert (fit.converged, fit.proper, fit.penalty, fit.nobs) == (True, True, None, 301)
    expected = {
        "chisq": 85.306,
        "df": 24,
        "cfi": 0.931,
        "tli": 0.896,
        "rmsea": 0.092,
        "srmr": 0.065,
    }
    expected |= {
        "rmsea.ci.lower": 0.071,
        "aic": 7517.490,
        "gfi_lisrel": 0.943,
        "agfi_lisrel": 0.894,
    }
    assert fit.fit_measures()[list(expected)].to_dict() == pytest.approx(expected, abs=6e-4)
    row = by_name(fit).loc["visual=~x2", ["est", "se", "std_all"]]
    assert row.tolist() == pytest.approx([0.554, 0.100, 0.424], abs=6e-4)


def test_a_regression_is_least_squares():
    rows = by_name(ps.sem("x1 ~ x2 + x3", HS))
    design = np.column_stack([np.ones(301), HS[["x2", "x3"]]])
    slopes, (squares,) = np.linalg.lstsq(design, HS.x1)[:2]
    errors = np.sqrt(np.diagonal(np.linalg.inv(design.T @ design)) * squares / 301)
    np.testing.assert_allclose(rows.est[["x1~x2", "x1~x3"]], slopes[1:], rtol=1e-7)
    np.testing.assert_allclose(rows.se[["x1~x2", "x1~x3"]], errors[1:], rtol=1e-7)


def test_a_covariance_matrix_gives_the_fit_of_its_rows():
    from_matrix = ps.cfa(MODEL, sample_cov=HS[ITEMS].cov(), sample_nobs=301)
    pd.testing.assert_frame_equal(from_matrix.estimates(), ps.cfa(MODEL, HS).estimates())


def test_the_default_cures_a_heywood_case_and_says_so():
    fit = ps.cfa(MODEL, HS.head(50))
    assert fit.proper and fit.penalty is not None
    assert (fit.plain.converged, fit.plain.proper, fit.plain.penalty) == (True, False, None)
    assert by_name(fit.plain).est["x1~~x1"] < 0 < by_name(fit).est["x1~~x1"]
    for words in ("x1 ~~ x1 is negative", "GBIC", "Plain", "Penalised"):
        assert words in fit.summary()


def test_an_improper_fit_is_named_everywhere():
    with pytest.warns(ps.SemWarning, match="x1 ~~ x1"):
        fit = ps.cfa(MODEL, HS.head(50), penalty=None)
    assert (fit.converged, fit.proper) == (True, False)
    for text in (
        fit.summary(),
        fit._repr_html_(),
        json.dumps(fit.to_dict()),
        fit.estimates().attrs,
    ):
        assert "x1 ~~ x1 is negative" in str(text)


def test_a_fit_is_immutable_and_picklable():
    fit = ps.cfa(MODEL, HS.head(50))
    before = fit.summary()
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.proper = False
    for table in (fit.estimates(), fit.fit_measures(), fit.vcov(), fit.penalty.path):
        table.iloc[0] = table.iloc[1]
    assert fit.summary() == pickle.loads(pickle.dumps(fit)).summary() == before


@pytest.mark.parametrize("change", [lambda x: x * 1000, lambda x: x + 1e6, lambda x: -x])
@pytest.mark.parametrize("means", [False, True])
def test_a_columns_units_do_not_matter(change, means):
    one = ps.cfa(MODEL, HS, meanstructure=means)
    other = ps.cfa(MODEL, HS.assign(x1=change(HS.x1)), meanstructure=means)
    assert other.fit_measures()["chisq"] == pytest.approx(one.fit_measures()["chisq"], abs=1e-6)
    a, b = (fit.estimates().query("op != '~1'")[["std_all", "z"]].abs() for fit in (one, other))
    np.testing.assert_allclose(a, b, rtol=1e-6)


def test_fits_in_threads_agree_with_serial_ones():
    def run(seed):
        case = random_case(seed)
        return ps.sem(case.model, case.data, **case.options).summary()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(48))) == list(map(run, range(48)))
