"""Sixty models that mix the features, against lavaan's answers on simulated data.

lavaan/make.R made the data and the answers, which have five digits and lavaan's own tolerances.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import propersem as ps

FOLDER = Path(__file__).with_name("lavaan")
DATA = pd.read_csv(FOLDER / "data.csv")
MEASURES, *_CASES = map(json.loads, (FOLDER / "answers.jsonl").read_text().splitlines())
CASES = {case["name"]: case for case in _CASES}


@cache
def fit_of(name):
    case = CASES[name]
    return getattr(ps, case["call"])(case["model"], DATA, **case["options"])


def having(part):
    return pytest.mark.parametrize("name", [name for name in CASES if part in CASES[name]])


def differences(frame, expected, columns):
    """Return the rows of `expected` that the frame lacks or disagrees with."""
    got = {}
    for row in frame.itertuples():
        values = [getattr(row, column) for column in columns]
        got[f"{row.lhs},{row.op},{row.rhs},{row.group}"] = values
        if row.op == "~~":
            got[f"{row.rhs},{row.op},{row.lhs},{row.group}"] = values
    return {
        key: (got.get(key), want)
        for key, want in expected.items()
        if key not in got
        or any(
            w is not None and not (column == "se" and w == 0) and g != pytest.approx(w, 1e-3, 3e-4)
            for g, w, column in zip(got[key], want, columns, strict=True)
        )
    }


@having("rows")
def test_estimates_and_standard_errors(name):
    fit = fit_of(name)
    assert fit.proper and fit.penalty is None
    assert not differences(fit.estimates(), CASES[name]["rows"], ["est", "se", "std_all"])


@having("measures")
def test_fit_measures(name):
    fit, pairs = fit_of(name), zip(MEASURES, CASES[name]["measures"], strict=True)
    got, expected = fit.fit_measures(), {key: value for key, value in pairs if value is not None}
    if len(fit.estimate.problem.fixed_covariates) and "gfi" not in got:
        expected = {k: v for k, v in expected.items() if k.split(".")[0] != "gfi"}
    if name == "wlsmv":  # lavaan drops the correction when the baseline's factor is exactly 1
        expected = {k: v for k, v in expected.items() if not k.endswith("i.robust")}
    assert not {
        key: (got.get(key), want)
        for key, want in expected.items()
        if got.get(key) != pytest.approx(want, 3e-4, 3e-4)
    }


@having("indices")
def test_modification_indices(name):
    frame, expected = fit_of(name).modification_indices(), CASES[name]["indices"]
    assert not differences(frame, expected, ["mi", "epc", "sepc_all"])
    largest = [want[0] for want in expected.values()]
    assert frame.mi[: len(largest)].tolist() == pytest.approx(largest, 1e-3, 3e-4)


@having("standardized")
def test_standardised_solutions(name):
    for kind, expected in CASES[name]["standardized"].items():
        assert not differences(fit_of(name).standardized(kind), expected, ["est_std", "se"]), kind


@having("scores")
def test_factor_scores(name):
    for part, method in (("scores", "regression"), ("bartlett", "bartlett")):
        if expected := CASES[name].get(part):
            got = fit_of(name).factor_scores(method).loc[list(map(int, expected))].to_numpy()
            want = np.reshape(list(expected.values()), got.shape)
            np.testing.assert_allclose(got, want, 1e-3, 1e-3)


@having("r2")
def test_r2(name):
    np.testing.assert_allclose(fit_of(name).r2(), CASES[name]["r2"], atol=2e-4)


@having("residuals")
def test_residuals(name):
    fit = fit_of(name)
    for kind, expected in CASES[name]["residuals"].items():
        table = fit.residuals(kind)
        table = table.loc[fit.group_labels[1]] if fit.group_labels else table
        np.testing.assert_allclose(table.iloc[:, 0], expected, 1e-3, 3e-4, err_msg=kind)


@having("within")
def test_difference_tests(name):
    wider, *expected = CASES[name]["within"]
    row = ps.compare(fit_of(name), fit_of(wider)).iloc[1]
    assert [row.chisq_diff, row.df_diff, row.pvalue] == pytest.approx(expected, 1e-3, 1e-4)
