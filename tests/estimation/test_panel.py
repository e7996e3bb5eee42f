"""Panel regressions against dense formulas, statsmodels, nlme and their own invariances."""

import json
import pickle
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panel_data import long_data
from scipy.stats import multivariate_normal

import propersem as ps
from propersem.cli import main
from propersem.estimation.penalties import Plan
from propersem.estimation.solve import solve_problem

EFFECTS = ["pooled", "within", "random_intercept", "random_slopes"]
REFERENCE = Path(__file__).parents[3] / "shared/reference/panel"
DATA = long_data(120, 1)


def rows(fit):
    return fit.estimates().set_index("label")


def fit_of(data, effects="random_slopes", x=("x", "w", "z"), **options):
    x = [name for name in x if name != "z" or effects != "within"]
    return ps.panel(data, y="y", x=x, id="id", effects=effects, **options)


@pytest.mark.parametrize("effects", EFFECTS)
def test_derivatives_match_differences(effects):
    estimate = fit_of(DATA, effects).estimate
    problem = estimate.problem
    theta = estimate.theta + 0.03 * problem.unit * np.cos(np.arange(len(problem.unit)))
    found, steps = problem.evaluate(theta), 1e-6 * np.eye(len(theta))
    ends = [(problem.evaluate(theta + h, 1), problem.evaluate(theta - h, 1)) for h in steps]
    assert_allclose(found.gradient, [(a.value - b.value) / 2e-6 for a, b in ends], 1e-5, 1e-7)
    assert_allclose(found.hessian, [(a.gradient - b.gradient) / 2e-6 for a, b in ends], 1e-5, 1e-6)


def test_likelihood_and_expected_information_match_dense_formulas():
    fit = fit_of(DATA, x=["x", "z"])
    est = rows(fit).est
    basis = np.array([[[1, 0], [0, 0]], [[0, 1], [1, 0]], [[0, 0], [0, 1]]])
    logl, information = 0.0, np.zeros((7, 7))
    for _, unit in DATA.assign(one=1.0).groupby("id"):
        X = unit[["one", "x", "z"]].to_numpy()
        slopes = np.array([*(X[:, :2] @ basis @ X[:, :2].T), np.eye(len(X))])
        V = np.tensordot(est.iloc[3:], slopes, 1)
        logl += multivariate_normal(X @ est.iloc[:3], V).logpdf(unit.y)
        K = np.linalg.inv(V)
        information[:3, :3] += X.T @ K @ X
        information[3:, 3:] += 0.5 * np.einsum("aij,bji->ab", K @ slopes, K @ slopes)
    assert fit.fit_measures()["logl"] == pytest.approx(logl, abs=1e-8)
    assert_allclose(fit.vcov(), np.linalg.inv(information), 1e-8, 1e-12)


@pytest.mark.skipif(not REFERENCE.exists(), reason="needs the reference answers")
@pytest.mark.parametrize("effects", EFFECTS[1:])
def test_matches_nlme(effects):
    fit = ps.panel(REFERENCE / "oxboys.csv", y="y", x=["x"], id="id", effects=effects)
    got = {**rows(fit).est, **fit.fit_measures()}
    assert fit.penalty is None
    for name, want in json.loads((REFERENCE / "oxboys.json").read_text())[effects].items():
        assert got[name] == pytest.approx(want, rel=2e-5)


@pytest.mark.parametrize("random", [[], ["w"], ["x", "w"]])
def test_matches_mixedlm_on_unbalanced_data(random):
    from statsmodels.regression.mixed_linear_model import MixedLM

    effects = "random_slopes" if random else "random_intercept"
    fit = fit_of(DATA, effects, random=random or None, information="observed")
    data, table = DATA.assign(one=1.0), rows(fit)
    model = MixedLM(data.y, data[["one", "x", "w", "z"]], data.id, data[["one", *random]])
    theirs = model.fit(reml=False, method="bfgs", gtol=1e-7)
    fixed = table.loc[["alpha", "beta_x", "beta_w", "beta_z"]]
    assert fit.fit_measures()["logl"] == pytest.approx(theirs.llf, abs=1e-6)
    assert_allclose(fixed.est, theirs.fe_params, 1e-4)
    assert_allclose(fixed.se, theirs.bse_fe, 1e-3)
    lower = theirs.cov_re.to_numpy()[np.tril_indices(1 + len(random))]
    assert_allclose(table.est.iloc[4:], [*lower, theirs.scale], 1e-4, 1e-5)
    own = pd.DataFrame(theirs.random_effects).T + theirs.fe_params[["one", *random]].to_numpy()
    assert_allclose(fit.factor_scores().sort_index(), own, atol=1e-4)


def test_pooled_and_within_match_least_squares():
    from statsmodels.regression.linear_model import OLS

    pooled = OLS(DATA.y, DATA.assign(one=1.0)[["one", "x", "w", "z"]]).fit()
    fit = fit_of(DATA, "pooled")
    assert_allclose(rows(fit).est, [*pooled.params, pooled.ssr / len(DATA)], 1e-8)
    assert fit.fit_measures()["logl"] == pytest.approx(pooled.llf)
    assert fit.r2()["y"] == pytest.approx(pooled.rsquared)
    dummies = OLS(DATA.y, DATA[["x", "w"]].join(pd.get_dummies(DATA.id, dtype=float))).fit()
    fit = fit_of(DATA, "within")
    alpha = DATA.y.mean() - DATA[["x", "w"]].mean() @ dummies.params.iloc[:2]
    assert_allclose(rows(fit).est, [alpha, *dummies.params.iloc[:2], dummies.scale], 1e-8)
    assert_allclose(rows(fit).se.iloc[1:3], dummies.bse.iloc[:2], 1e-8)
    assert_allclose(fit.factor_scores().alpha.sort_index(), dummies.params.iloc[2:], 1e-8)


def test_robust_errors_match_statsmodels_and_the_jackknife():
    from statsmodels.regression.linear_model import OLS

    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.id, "use_correction": False}}
    centred = DATA - DATA.groupby("id").transform("mean")
    for effects, data in (("pooled", DATA), ("within", centred)):
        theirs = OLS(data.y, data.assign(one=1.0)[["one", "x", "w"]]).fit(**clustered).bse
        ours = rows(fit_of(DATA, effects, ["x", "w"], se="robust")).se
        assert_allclose(ours.iloc[1:3], theirs.iloc[1:] * (120 / 119) ** 0.5, 1e-8)
    data = long_data(600, 2)
    for effects in EFFECTS[1:]:
        fit = fit_of(data, effects, "x", se="robust", information="observed")
        problem, units = fit.estimate.problem, np.arange(600)
        left_out = (replace(problem, data=problem.resampled(units[units != u])) for u in units)
        thetas = np.array([solve_problem(less, Plan(None)).theta for less in left_out])
        assert_allclose(rows(fit).se, problem.reported(thetas).std(axis=0) * 599**0.5, 0.04)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("penalty", ["auto", "pmle"])
def test_units_offsets_and_order_do_not_matter(seed, penalty):
    data = long_data(25, seed, slope_sd=(0.05, 0.0))
    moved = data.assign(x=2000 - 1e-3 * data.x, w=1e5 * data.w, y=1e9 + 50 * (data.y + 7 * data.x))
    one, two = fit_of(data, penalty=penalty), fit_of(moved[::-1], penalty=penalty)
    assert one.proper and two.proper and (one.penalty is None) == (two.penalty is None)
    a, b = rows(one), rows(two)
    assert b.est.beta_x == pytest.approx(-5e4 * (a.est.beta_x + 7), rel=1e-5)
    same = ["beta_w", "beta_z", "beta_x_var", "beta_w_var", "residual_var"]
    assert_allclose(b.z[same], a.z[same], 1e-4)
    assert_allclose(b.est[same] / a.est[same], [5e-4, 50, 2.5e9, 2.5e-7, 2500], 1e-4)


def proper_by_its_numbers(fit):
    table = rows(fit)
    a, c, b, e = table.est[["alpha_var", "alpha_beta_x_cov", "beta_x_var", "residual_var"]]
    return fit.proper and min(a, b, e, a * b - c * c) > 0 and (table.se > 0).all()


@pytest.mark.parametrize("samples", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_default_is_proper_with_forty_units_and_almost_no_slope_variance(samples):
    fits = [fit_of(long_data(40, s, (4, 4), (0.095, 0)), x="x") for s in range(samples)]
    assert all(map(proper_by_its_numbers, fits))
    assert sum(not fit.plain.proper for fit in fits) > samples / 4


def test_a_truly_negative_variance_is_diagnosed_as_misspecification():
    data = long_data(400, 0, (4, 4))
    data["y"] = data.w - 0.5 * data.groupby("id").w.transform("mean")  # a unit's rows compete
    for x in (data.x, data.x + 2000):
        fit = fit_of(data.assign(x=x), "random_intercept", "x")
        assert fit.proper and fit.diagnose().cause == "misspecification"
        assert "looks misspecified" in fit.summary() and "indicator" not in str(fit.diagnose())


def test_an_improper_plain_fit_is_named():
    data = next(
        data
        for data in (long_data(40, seed, (4, 4), (0, 0)) for seed in range(50))
        if (plain := fit_of(data, x="x").plain).converged and rows(plain).est.beta_x_var < 0
    )
    with pytest.warns(ps.SemWarning, match="beta_x ~~ beta_x is negative"):
        fit = fit_of(data, x="x", penalty=None)
    assert fit.converged and not fit.proper
    assert "Plain" in fit_of(data, x="x").summary()
    robust, found = rows(fit_of(data, x="x", se="robust").plain), fit.diagnose()
    assert found.offences().z[0] == pytest.approx(robust.z.beta_x_var) and found.cause == "sampling"


@pytest.mark.parametrize("effects", EFFECTS)
def test_resampled_units_equal_the_same_rows_written_out(effects):
    problem = fit_of(DATA, effects).estimate.problem
    units = np.random.default_rng(0).integers(120, size=120)
    copies = pd.concat([DATA[DATA.id == problem.ids[u]].assign(id=i) for i, u in enumerate(units)])
    drawn = solve_problem(replace(problem, data=problem.resampled(units)), Plan(None))
    assert_allclose(problem.reported(drawn.theta), rows(fit_of(copies, effects).plain).est, 1e-6)


def test_missing_cells_lone_rows_and_repeats_are_named():
    holes = DATA.astype({"id": float})
    holes.loc[:2, "y"], holes.loc[2:3, "x"], holes.loc[9, "id"] = np.nan, np.nan, np.nan
    fit = fit_of(holes)
    text = " ".join(fit.summary().split())
    assert "5 rows: 1 with no id; 3 with no y; 1 with no x" in text
    assert "Units with one row" in text and "cannot have a random slope: z" in text
    assert fit.nobs == len(DATA) - 5
    assert_allclose(rows(fit).est, rows(fit_of(holes.dropna())).est)
    twice = pd.concat([DATA, DATA[:2]])
    with pytest.warns(ps.SemWarning, match="repeat an earlier one in every column: 2"):
        fit_of(twice)
    with warnings.catch_warnings(action="error"):
        fit_of(twice.assign(occasion=range(len(twice))))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"id": range(len(DATA))}, {}, "Every unit has one row"),
        ({"id": 1}, {}, "only one unit"),
        ({"x": 0.1}, {}, "'x' does not vary"),
        ({"x": DATA.w + DATA.z}, {}, "linearly dependent"),
        ({"x": DATA.w + DATA.z}, {"effects": "within"}, "Within units, the columns x, w"),
        ({"x": DATA.z**2}, {"effects": "within"}, "absorb x"),
        ({"y": DATA.z**2}, {}, "does not vary within"),
        ({"y": DATA.x * DATA.z}, {}, "exactly on a line"),
        ({"w": np.inf}, {}, "not finite"),
        ({"w": "high"}, {}, "not a number"),
        ({"w": np.nan}, {}, "has no values"),
        ({}, {"random": "z"}, "cannot have a random slope"),
        ({}, {"random": "v"}, "which x does not"),
        ({}, {"random": "x", "effects": "pooled"}, "goes with"),
        ({}, {"effects": "fixed"}, "Choose from"),
        ({}, {"x": ["x", "y"]}, "one role"),
        ({}, {"x": ["xx"]}, "Did you mean 'x'"),
        ({"x_var": DATA.z}, {"x": ["x", "x_var"]}, "label beta_x_var"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(ps.SemError, match=message):
        fit_of(DATA.assign(**change), **options)


def test_two_common_occasions_cannot_carry_random_slopes():
    data = long_data(50, 0, (2, 2)).sort_values("id").assign(x=[0.0, 1.0] * 50)
    with pytest.raises(ps.ModelError, match="not identified"):
        fit_of(data, x="x")


def test_the_fit_pickles_and_the_command_prints_it(tmp_path, capsys):
    fit = pickle.loads(pickle.dumps(fit_of(DATA)))
    with pytest.raises(ps.ModelError, match="their own"):
        fit.modification_indices()
    DATA.to_csv(tmp_path / "long.csv", index=False)
    options = ["--y", "y", "--x", "x", "w", "z", "--effects", "random_slopes", "--json"]
    assert main(["panel", str(tmp_path / "long.csv"), *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert_allclose([row["est"] for row in printed["estimates"]], rows(fit).est)
