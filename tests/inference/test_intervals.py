"""Intervals: symmetric for plain fits, and in range for penalised ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import random_case
from scipy.stats import norm

import propersem as ps

MODEL = "f =~ x1 + x2 + x3\ng =~ x4 + x5 + x6"


def test_a_plain_fit_has_wald_intervals():
    table = ps.cfa(MODEL, ps.datasets.holzinger_swineford()).estimates(0.9)
    np.testing.assert_allclose(table["ci_lower"], table["est"] - norm.ppf(0.95) * table["se"])
    np.testing.assert_allclose(table["ci_upper"], table["est"] + norm.ppf(0.95) * table["se"])


def test_a_correlation_has_fisher_s_interval():
    fit = ps.cfa(MODEL, ps.datasets.holzinger_swineford().head(40), penalty="pmle", std_lv=True)
    row = fit.estimates().query("lhs == 'f' and rhs == 'g'").iloc[0]
    limits = norm.interval(0.95, np.arctanh(row.est), row.se / (1 - row.est**2))
    np.testing.assert_allclose([row.ci_lower, row.ci_upper], np.tanh(limits))


def test_the_transformations_fade_as_n_grows():
    cov = ps.datasets.holzinger_swineford().filter(like="x").select_dtypes("number").cov()
    table = ps.cfa(MODEL, sample_cov=cov, sample_nobs=10**7, penalty="shrink").estimates()
    free = table[table["free"]]
    for limit, sign in (("ci_lower", -1), ("ci_upper", 1)):
        np.testing.assert_allclose((free[limit] - free["est"]) / free["se"], sign * 1.96, atol=0.01)


@pytest.mark.parametrize("penalty", ["pmle1", "shrink"])
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6))
@pytest.mark.filterwarnings("ignore")
def test_penalised_intervals_are_nested_and_in_range(penalty, seed):
    case = random_case(seed)
    fit = ps.sem(case.model, case.data, penalty=penalty, **case.options)
    if penalty == "pmle1" and not fit.proper:
        return
    narrow, wide = fit.estimates(0.8), fit.estimates(0.99)
    ladder = [
        wide["ci_lower"],
        narrow["ci_lower"],
        wide["est"],
        narrow["ci_upper"],
        wide["ci_upper"],
    ]
    assert (np.diff(ladder, axis=0) >= 0).all()
    spread = wide[wide["op"] == "~~"]
    variances = spread[spread["lhs"] == spread["rhs"]].set_index("lhs")
    assert (variances["ci_lower"] > 0).all()
    for row in spread.itertuples():
        most = np.sqrt(variances["ci_upper"][row.lhs] * variances["ci_upper"][row.rhs])
        assert max(-row.ci_lower, row.ci_upper) <= most * (1 + 1e-12)
