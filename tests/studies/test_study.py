"""A study reports what single fits of its samples give, and what theory says."""

import importlib.util
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import propersem as ps
from propersem.estimation.penalties import BY_NAME
from propersem.studies.design import make_design

_spec = importlib.util.spec_from_file_location(
    "hirose_tables", Path(__file__).parents[2] / "examples" / "hirose_tables.py"
)
paper = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(paper)

FACTOR = "f =~ 0.8*x1 + 0.6*x2 + 0.5*x3 + 0.7*x4"
ONE_FACTOR = "f =~ x1 + x2 + x3 + x4"


def by_name(study):
    rows = study.parameters()
    return rows.set_index((rows["lhs"] + rows["op"] + rows["rhs"]).rename("name"))


def truth(population, model, **options):
    return by_name(ps.study(population, model, 200, [None], 2, seed=1, **options))


def check_against_fits(study, fits):
    """Score single fits by hand, and compare."""
    rows, summary = study.parameters(), study.summary().iloc[0]
    kept = [fit for fit in fits if fit.converged]
    tables = [fit.estimates().query("free or op == ':='") for fit in kept]
    est, se, low, high = (
        np.array([table[name] for table in tables])
        for name in ("est", "se", "ci_lower", "ci_upper")
    )
    true = rows["true"].to_numpy()
    for name, values in {
        "bias": est - true,
        "mse": (est - true) ** 2,
        "se": se,
        "coverage": (low <= true) & (true <= high),
        "power": (low > 0) | (high < 0),
    }.items():
        np.testing.assert_allclose(rows[name], values.mean(axis=0), 1e-4, 1e-6, err_msg=name)
        np.testing.assert_allclose(rows[f"{name}_mcse"], stats.sem(values * 1.0), 1e-4, 1e-6)
    measures = pd.DataFrame(fit.fit_measures() for fit in kept)
    pvalues = measures.get("pvalue.scaled", measures["pvalue"])
    np.testing.assert_allclose(study.replications()["pvalue"].dropna(), pvalues, atol=1e-5)
    assert summary["rejection"] == pytest.approx((pvalues < 0.05).mean())
    assert summary["proper"] == pytest.approx(np.mean([fit.proper for fit in fits]))
    tuned = pd.DataFrame({"gbic": f.penalty.gbic, **f.penalty.hyper} for f in kept if f.penalty)
    for name in tuned:
        assert summary[name] == pytest.approx(tuned[name].mean(), rel=1e-4, nan_ok=True)


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
@pytest.mark.parametrize("penalty", [None, "auto", *sorted(BY_NAME.keys() - {"lasso"})])
def test_a_study_gives_what_single_fits_give(penalty):
    model = paper.MODEL.replace("eta ~ xi", "eta ~ g*xi") + "square := g^2"
    model = model.replace("NA*x1", "0.7*x1").replace("xi ~~ 1*xi", "")
    stack = make_design(paper.POPULATION, model, 1, {}).source(100, 3).stack(range(16))
    names = ["x1", "x2", "y1", "y2"]
    options = {"sample_nobs": 100, "sample_cov_rescale": False, "bad_marker_crit": 0}
    fits = [
        ps.sem(model, sample_cov=pd.DataFrame(cov[0], names, names), penalty=penalty, **options)
        for cov in stack.cov
    ]
    check_against_fits(ps.study(paper.POPULATION, model, 100, [penalty], 16, seed=3), fits)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({"kurtosis": 3}, {}),
        ({"missing_rate": 0.1}, {}),
        ({"kurtosis": 3}, {"estimator": "MLR"}),
        ({"missing_rate": 0.2}, {"missing": "ml"}),
        ({"kurtosis": 1, "groups": 2}, {"group": "g", "likelihood": "wishart"}),
        pytest.param({}, {"estimator": "WLS"}, marks=pytest.mark.slow),
    ],
)
def test_a_study_of_rows_gives_what_single_fits_give(shape, options):
    source = make_design(FACTOR, ONE_FACTOR, 1, shape | options).source(300, 1)
    fits = []
    for r in range(6):
        columns = source.generator.columns(source.rng(r), source.sizes)
        frame = pd.DataFrame(columns.T, columns=["x1", "x2", "x3", "x4"])
        fits.append(ps.sem(ONE_FACTOR, frame.assign(g=frame.index // 300), **options))
    check_against_fits(ps.study(FACTOR, ONE_FACTOR, 300, "auto", 6, 1, **shape, **options), fits)


def test_a_regression_has_its_exact_small_sample_behaviour():
    n, count = 12, 20_000
    study = ps.study("y ~ 0.5*x + 2*1; x ~ 3*1", "y ~ x + 1", n, [None], count, seed=1)
    rows = by_name(study)
    coverage = 2 * stats.t.cdf(stats.norm.ppf(0.975) * np.sqrt((n - 2) / n), n - 2) - 1
    for row, name, exact in (
        ("y~x", "bias", 0),
        ("y~x", "mse", 1 / (n - 3)),
        ("y~x", "coverage", coverage),
        ("y~1", "mse", 1 / n + (9 + 1 / n) / (n - 3)),
        ("y~~y", "bias", -2 / n),
    ):
        assert abs(rows.loc[row, name] - exact) < 3.5 * rows.loc[row, f"{name}_mcse"]
    summary = study.summary().iloc[0]
    assert summary["mse"] == pytest.approx(rows["mse"].sum())
    assert summary["bias"] == pytest.approx(rows["bias"].abs().mean())
    assert summary["mse_mcse"] == pytest.approx(study.replications()["squared_error"].sem())


def test_samples_depend_only_on_the_seed_the_size_and_their_number():
    small = ps.study(FACTOR, ONE_FACTOR, [80], [None], 30, seed=5, n_jobs=1).replications()
    large = ps.study(FACTOR, ONE_FACTOR, [60, 80], ["pmle", None], 600, seed=5).replications()
    same = large.query("n == 80 and penalty == 'none'").head(30)
    np.testing.assert_allclose(same["f =~ x2"], small["f =~ x2"], rtol=1e-9)


def test_failed_replications_stay_with_their_reasons():
    study = ps.study(FACTOR, ONE_FACTOR, 10, [None], 200, seed=1, missing_rate=0.15)
    rows, summary = study.replications(), study.summary().iloc[0]
    failed = rows[~rows["converged"]]
    assert len(rows) == 200 and summary["failed"] == len(failed) > 20
    assert failed["reason"].nunique() > 1 and (failed["reason"] != "").all()
    assert failed["f =~ x2"].isna().all() and np.isfinite(summary["mse"])
    assert f"{len(failed)} fits failed" in study.report()
    assert len(json.loads(json.dumps(study.to_dict()))["failures"]) == len(failed)
    assert pickle.loads(pickle.dumps(study)).summary().equals(study.summary())


def test_the_truth_is_on_the_scale_of_the_model():
    rows = truth(FACTOR + "; y ~ 0.4*f", ONE_FACTOR + "; y ~ b*f; twice := 2*b")["true"]
    expected = {"f=~x2": 0.75, "f~~f": 0.64, "y~f": 0.5, "x1~~x1": 1, "twice:=2*b": 1}
    assert rows[list(expected)].to_dict() == pytest.approx(expected)
    rows = truth("f =~ -2*x1 + 1*x2 + 1*x3; f ~~ 4*f", "f =~ x1 + x2 + x3", std_lv=True)
    assert rows.loc[["f=~x1", "f=~x2"], "true"].tolist() == pytest.approx([-4, 2])
    assert rows.loc["f=~x1", "mean"] < 0 < rows.loc["f=~x2", "mean"]


def test_an_omitted_cause_shows_as_bias():
    population = "y ~ 0.3*x + 0.5*z; x ~~ 0.4*z"
    rows = truth(population, "y ~ x")
    assert rows.loc["y~x", ["true", "limit"]].tolist() == pytest.approx([0.3, 0.5])
    assert rows.loc["y~~y", "true"] == pytest.approx(1 + 0.25 * (1 - 0.16))
    assert truth(population, "y ~ x", truth="limit").loc["y~x", "true"] == pytest.approx(0.5)


def test_a_model_in_other_words_is_judged_by_its_own_values():
    measures = "f =~ 1*x1 + 1*x2 + 1*x3; g =~ 1*y1 + 1*y2 + 1*y3"
    rows = truth(measures + "; g ~ 0.5*f", measures)["true"]
    assert rows[["f~~g", "g~~g"]].tolist() == pytest.approx([0.5, 1.25])
    level = "i =~ 1*a + 1*b + 1*c\n"
    population = level + "s =~ 0*a + 1*b + 2*c; i ~ 5*1; s ~ 2*1"
    rows = truth(population, level + "s =~ -2*a + -1*b + 0*c", kind="growth")["true"]
    assert rows[["i~1", "s~1", "i~~i", "i~~s"]].tolist() == pytest.approx([9, 2, 5, 2])


def test_a_parameter_with_no_true_value_raises_a_warning():
    with pytest.warns(ps.SemWarning, match="no true value for f =~ x2"):
        truth(FACTOR.replace("0.8", "0"), ONE_FACTOR)


def test_categories_taken_as_numbers_lead_to_another_limit():
    population = FACTOR + "; x1 | -1*t1 + 0*t2 + 1*t3"
    rows = by_name(ps.study(population, ONE_FACTOR, 2000, [None], 50, seed=1))
    np.testing.assert_allclose(rows["mean"], rows["limit"], atol=0.03)
    assert rows.loc["f~~f", "true"] == pytest.approx(0.64) and rows.loc["f~~f", "limit"] < 0.55


@pytest.mark.slow
@pytest.mark.parametrize("parameterization", ["delta", "theta"])
def test_ordinal_items_are_scored_on_the_scale_of_their_parameterization(parameterization):
    cuts = "".join(f"\nx{i} | -0.8*t1 + 0.4*t2" for i in range(1, 5))
    population = FACTOR + "; f ~ 0.5*w; f ~~ 0.75*f" + cuts
    options = {"ordered": True, "parameterization": parameterization}
    study = ps.study(population, ONE_FACTOR + "; f ~ w", 1500, [None], 100, seed=1, **options)
    rows, summary = by_name(study), study.summary().iloc[0]
    assert "x1|t2" in rows.index and "x1~~x1" not in rows.index
    limit_error = rows["sd"] * np.sqrt(1500 / 100_000)  # the limit is a large sample's estimate
    assert ((rows["true"] - rows["limit"]).abs() < 3 * limit_error).all()
    assert (rows["bias"].abs() < 4 * rows["bias_mcse"]).all()
    assert abs(summary["coverage"] - 0.95) < 0.03 and 0 < summary["rejection"] < 0.12
    assert "does not reproduce" not in study.report()


def test_a_wrong_model_is_rejected_and_said_to_be_wrong():
    study = ps.study(FACTOR + "; x1 ~~ 0.6*x2", ONE_FACTOR, 1000, [None], 50, seed=1)
    assert study.summary().loc[0, "rejection"] > 0.9
    assert "does not reproduce the population" in study.report()


def test_groups_with_equal_loadings_and_unequal_sizes():
    study = ps.study(
        FACTOR + "; f ~~ c(1, 2)*f; f ~ c(0, 0.5)*1",
        ONE_FACTOR,
        [(300, 200)],
        [None],
        500,
        seed=1,
        group_equal=["loadings", "intercepts"],
    )
    second, summary = by_name(study).query("group == 2"), study.summary().iloc[0]
    assert second.loc[["f~~f", "f~1"], "true"].tolist() == pytest.approx([1.28, 0.4])
    assert summary["n"] == (300, 200) and abs(summary["coverage"] - 0.95) < 0.015
    assert abs(summary["rejection"] - 0.05) < 0.03


def test_a_lasso_is_scored_on_the_written_parameters():
    lasso = ps.Lasso(on="regressions", points=10)
    rows = by_name(ps.study("y ~ 0.6*x + 0*z", "y ~ x + z", 300, [lasso], 10, seed=1))
    assert rows.loc["y~x", "power"] == 1 and abs(rows.loc["y~x", "bias"]) < 0.06
    assert rows.loc["y~z", "mse"] < 0.5 / 300  # plain ML has 1 / n


def test_penalties_of_one_kind_get_longer_names():
    study = ps.study(FACTOR, ONE_FACTOR, 50, [None, ps.PMLE(0.01), "pmle"], 2)
    assert study.summary()["penalty"].tolist() == ["none", "pmle(lam=0.01)", "pmle"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "f =~ x1 + x2"}, "not identified"),
        ({"model": "f =~ x1 + x2 + x9"}, "line 1: 'x9' is not observed in the population"),
        ({"population": "f =~ +"}, "In the population: line 1"),
        ({"n": [100, 4]}, "4 rows for 4 variables"),
        ({"n": [50, 50]}, "different sample sizes"),
        ({"penalties": [None, "none"]}, "different penalties"),
        ({"penalty": None}, "penalties="),
        ({"replications": 10**8, "n": [50, 60]}, "Split it"),
        ({"group": "school"}, "one group"),
        ({"estimater": "ML"}, "Did you mean 'estimator'"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"client": 3}, "Dask Client"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(ps.SemError, match=message):
        ps.study(**{"population": FACTOR, "model": ONE_FACTOR, "n": 100} | given)


@pytest.mark.slow
def test_the_sample_size_for_a_slope_is_that_of_the_exact_test():
    def exact_power(n):
        spread = stats.chi2.ppf((np.arange(2000) + 0.5) / 2000, n - 1)
        limit = stats.norm.ppf(0.975) * np.sqrt((n - 2) / n)
        return stats.nct.sf(limit, n - 2, 0.3 * np.sqrt(spread)).mean()

    found = ps.sample_size("y ~ 0.3*x", "y ~ b*x", parameter="b", replications=4000, seed=1)
    low, high = found.interval
    assert low <= found.n <= high and exact_power(low - 1) < 0.8 < exact_power(high)
    assert abs(exact_power(found.n) - 0.8) < 0.02 and f"n = {found.n} " in found.summary()


def test_the_sample_size_for_proper_fits_holds_in_a_fresh_study():
    model = "f =~ x1 + x2 + x3"
    found = ps.sample_size(FACTOR, model, proper=0.95, replications=1000, seed=1)
    fresh = ps.study(FACTOR, model, found.n, [None], 2000, seed=2).summary()
    assert abs(fresh.loc[0, "proper"] - 0.95) < 0.025
    none = ps.sample_size(FACTOR, model, proper=0.95, max_n=20, replications=100, seed=1)
    assert none.n is None and "No n up to 20" in none.summary()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give a goal"),
        ({"parameter": "y ~ w"}, "Did you mean"),
        ({"parameter": "y~z"}, "is 0 in the population"),
        ({"parameter": "y ~ x", "power": 80}, "between 0 and 1"),
    ],
)
def test_bad_goals_are_named(given, message):
    with pytest.raises(ps.ModelError, match=message):
        ps.sample_size("y ~ 0.3*x + 0*z", "y ~ x + z", **given)


# An independent program's figures for the paper's design at N = 100, 150 and 200, each with its
# number of replications and the last digit's half.
TRIAL = [
    ("MLE", "proper", [0.61, 0.64, 0.66], 2000, 0.005),
    ("PMLE1", "mse", [0.253, 0.162, 0.123], 2000, 0.0005),
    ("PMLE1", "lam", [3.53e-3, 2.39e-3, 1.81e-3], 2000, 5e-6),
    ("PMLE1", "gbic", [1063, 1591, 2120], 2000, 0.5),
    ("PMLE2", "mse", [0.295, 0.168, 0.121], 500, 0.0005),
]


@pytest.mark.slow
def test_the_tables_of_hirose_and_others(capsys):
    summary = paper.run(2000).summary().set_index("penalty")
    assert (summary.loc[["PMLE1", "PMLE2"], "proper"] == 1).all()
    for method, name, figures, count, rounding in TRIAL:
        ours = summary.loc[method]
        error = ours[f"{name}_mcse"] * np.sqrt(1 + 2000 / count)
        assert (abs(ours[name] - figures) < 3 * error + rounding).all(), (method, name)
    paper.main(50)
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Table 3", "(2.267)", "(8.738)", "(2.545)"))
