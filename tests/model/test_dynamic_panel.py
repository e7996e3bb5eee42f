"""The syntax of the dynamic panel model, and the examples from Satorra's talk."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import propersem as ps

EXAMPLES = Path(__file__).parents[2] / "examples"
TRUTH = {"l2": 0.8, "l3": 0.8, "rho": 0.7, "beta1": 2, "beta2": 1, "gamma": 2, "phi": 0}
TRUTH |= {"ve": 0.3, "vf1": 2, "v0": 1, "vv": 0.51, "vw": 1, "ve1": 0.3, "ve2": 0.3, "ve3": 0.3}


def by_equations(n, indicators, waves, seed):
    """Simulate the talk's equations 6 and 7 directly."""
    rng = np.random.default_rng(seed)
    data = {"Z1": rng.normal(size=n), "Z2": rng.normal(size=n)}
    f0, f = 2 * data["Z1"] + data["Z2"] + rng.normal(size=n), rng.normal(0, 2**0.5, n)
    joint = "_" if max(indicators, waves) > 9 else ""
    for t in range(1, waves + 1):
        data[f"X{t}"] = rng.normal(size=n)
        F = f + f0 + 2 * data[f"X{t}"] + rng.normal(size=n)
        for k in range(1, indicators + 1):
            data[f"y{k}{joint}{t}"] = (0.8 if k > 1 else 1) * F + rng.normal(0, 0.3**0.5, n)
        f = 0.7 * f + rng.normal(0, 0.51**0.5, n)
    return pd.DataFrame(data)


@pytest.mark.parametrize(
    ("indicators", "waves", "options", "df"),
    [
        (3, 4, {}, 140),
        (3, 4, {"correlated": True}, 139),
        (3, 4, {"tied": False}, 137),
        (2, 11, {}, 529),
    ],
)
def test_the_model_recovers_the_equations(indicators, waves, options, df):
    model = ps.dynamic_panel_model(indicators, waves, **options)
    fit = ps.sem(model, by_equations(20_000, indicators, waves, 1))
    table = fit.estimates().query("label != ''")
    assert fit.fit_measures()["df"] == df and fit.fit_measures()["pvalue"] > 0.001
    assert ((table.est - table.label.map(TRUTH)).abs() < 4 * table.se).all()


def test_stems_a_lone_indicator_and_no_predictors():
    model = ps.dynamic_panel_model(["roa."], 5, varying=[], constant=[])
    data = ps.simulate(re.sub(r"(\w\w+)\*", lambda m: f"{TRUTH[m[1]]}*", model), 5000, seed=1)
    assert list(data) == [f"roa.{t}" for t in range(1, 6)]
    assert ps.sem(model, data).fit_measures()["npar"] == 5


@pytest.mark.parametrize(
    "arguments",
    [
        {"waves": 2},
        {"indicators": 0},
        {"indicators": 2.5},
        {"indicators": []},
        {"varying": ["a b"]},
        {"varying": ["F"]},
        {"varying": [], "correlated": True},
        {"indicators": 900, "waves": 900},
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ps.ModelError):
        ps.dynamic_panel_model(**arguments)


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
def test_the_toy_example_gives_the_talks_figures():
    toy = runpy.run_path(str(EXAMPLES / "satorra_toy.py"))
    table = toy["compare"](toy["TALK"] * 200 / 199, 200, (1, 3, 30))
    assert table.iloc[0, :3].tolist() == ["1.146 (0.206)", "8.778 (0.621)", "5.457"]
    assert table.iloc[1, :3].tolist() == ["1.149 (0.207)", "8.822 (0.625)", "5.430"]
    means = [float(cell.split()[0]) for cell in table.psi.iloc[2:]]
    assert means == pytest.approx([8.962, 8.872, 7.807], abs=0.04)  # 4 Monte Carlo errors
    assert toy["compare"](toy["collapsing_sample"](), 20, ()).loading["ML"].startswith("0.000")


@pytest.mark.slow
def test_the_dynamic_panel_example_is_always_proper_under_a_penalty():
    table = runpy.run_path(str(EXAMPLES / "satorra_dynamic_panel.py"))["table"](40)
    proper = table.xs("proper", axis=1, level=1)
    assert (proper[["Gibbs", "PMD", "PMLE"]] == 100).all(axis=None)
    assert (proper.loc[200:200, ["ML", "LS"]] < 75).all(axis=None) and proper.ML[20_000] > 90
