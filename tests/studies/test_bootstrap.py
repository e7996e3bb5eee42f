"""A draw is the user's own fit of a new sample, and the intervals are those of the textbooks."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from panel_data import long_data
from scipy import stats

import propersem as ps
from propersem.studies.model_based import transformed_problem
from propersem.studies.percentiles import draw_columns
from propersem.studies.resampling import Resampled, Units

pytestmark = pytest.mark.filterwarnings("ignore::propersem.SemWarning")

MODEL, SCORES = ps.datasets.HOLZINGER_SWINEFORD_MODEL, ps.datasets.holzinger_swineford()
MEDIATION = """
m ~ a*x
y ~ b*m + c*x
indirect := a*b
proportion := a*b / (a*b + c)
"""
ITEMS = "f =~ u4 + u5 + uholed + u1; f ~ x2"
SMALL = "f =~ x4 + x5 + x6 + x1; f ~ x2"


def row(frame, label):
    return frame[frame["label"] == label].iloc[0]


def with_design(frame):
    rng = np.random.default_rng(1)
    size = len(frame)
    frame = frame.assign(w=rng.uniform(0.5, 2, size), mixed=rng.integers(40, size=size))
    frame["nested"] = frame["school"].astype(str) + frame["mixed"].astype(str)
    frame["holed"] = frame["x6"].mask(rng.random(size) < 0.2)
    cut = {"u1": "x1", "u4": "x4", "u5": "x5", "uholed": "holed"}
    return frame.assign(**{u: pd.qcut(frame[x], 3, labels=False) for u, x in cut.items()})


def resamples(fit, frame, count, seed):
    """Yield the user's own rows as each draw takes them."""
    problem = fit.estimate.problem
    units = Units.of(problem)
    for counts in Resampled(problem, (seed,), units).counts(range(count)):
        counts = counts if units.of_row is None else counts[units.of_row]
        yield frame.iloc[np.sort(np.repeat(problem.sample.rows.positions, counts))]


@pytest.mark.parametrize(
    ("model", "rows", "options"),
    [
        (MODEL, 50, {}),
        (MODEL, 50, {"penalty": "pmle2"}),
        (SMALL, 301, {"group": "school", "group_equal": ["loadings"]}),
        (SMALL, 301, {"likelihood": "wishart", "group": "school"}),
        (SMALL.replace("x6", "holed"), 301, {"missing": "ml"}),
        (SMALL, 301, {"cluster": "mixed", "sampling_weights": "w", "penalty": "pmle"}),
        (SMALL, 301, {"cluster": "nested", "group": "school", "sampling_weights": "w"}),
        ("x1 ~ a*x2 + b*x3; a > b; gap := a - b", 301, {}),
        (SMALL, 301, {"std_ov": True}),
        pytest.param(ITEMS, 301, {"ordered": True, "missing": "pairwise"}, marks=pytest.mark.slow),
        pytest.param(SMALL, 301, {"estimator": "WLS"}, marks=pytest.mark.slow),
        pytest.param(SMALL, 301, {"estimator": "GLS", "group": "school"}, marks=pytest.mark.slow),
    ],
)
def test_each_draw_is_the_fit_of_its_rows(model, rows, options):
    frame, options = with_design(SCORES.head(rows)), options | {"bad_marker_crit": 0}
    fit = ps.sem(model, frame, **options)
    result = ps.bootstrap(fit, 5, seed=7)
    for r, sample in enumerate(resamples(fit, frame, 5, 7)):
        again = ps.sem(model, sample, **options)
        table = again.estimates().query("free or op == ':='")
        np.testing.assert_allclose(result.draws.iloc[r], table["est"], atol=1e-5)
        np.testing.assert_allclose(result.standardized_draws.iloc[r], table["std_all"], atol=1e-5)
        assert result.outcomes.loc[r, "penalised"] == (again.penalty is not None)


@pytest.mark.slow
def test_a_panel_is_resampled_by_unit():
    frame = long_data(60, seed=1)
    fit = ps.panel(frame, y="y", x=["x"], id="id", effects="random_slopes", penalty=None)
    result, problem = ps.bootstrap(fit, 3, seed=2, interval="bca"), fit.estimate.problem
    for r, counts in enumerate(Resampled(problem, (2,), Units.of(problem)).counts(range(3))):
        taken = enumerate(problem.ids.repeat(counts))
        sample = pd.concat(frame[frame["id"] == unit].assign(id=new) for new, unit in taken)
        again = ps.panel(sample, y="y", x=["x"], id="id", effects="random_slopes", penalty=None)
        np.testing.assert_allclose(result.draws.iloc[r], again.estimates()["est"], atol=1e-5)
    assert "resampled units" in result.summary()


def test_a_lasso_chooses_afresh_in_each_draw():
    lasso = ps.Lasso(points=10)
    fit = ps.cfa(MODEL, SCORES, penalty=lasso, std_lv=True)
    draws = ps.bootstrap(fit, 4, seed=1).draws
    for r, sample in enumerate(resamples(fit, SCORES, 4, 1)):
        again = ps.cfa(MODEL, sample, penalty=lasso, std_lv=True).estimates()
        again = again.set_index(again["lhs"] + " " + again["op"] + " " + again["rhs"])["est"]
        np.testing.assert_allclose(draws.iloc[r], again.reindex(draws.columns, fill_value=0), 1e-5)
    assert draws.shape[1] > 21


def test_groups_keep_their_sizes_and_clusters_stay_whole():
    frame = with_design(SCORES)
    for sample in resamples(ps.sem(SMALL, frame, group="school"), frame, 3, 1):
        assert sample["school"].value_counts().equals(frame["school"].value_counts())
    for sample in resamples(ps.sem(SMALL, frame, cluster="mixed"), frame, 3, 1):
        copies = (sample["mixed"].value_counts() / frame["mixed"].value_counts()).dropna()
        assert (copies % 1 == 0).all() and copies.max() > 1
        assert copies.sum() == frame["mixed"].nunique()


def test_improper_draws_of_fifty_pupils_are_cured_and_counted():
    result = ps.bootstrap(ps.cfa(MODEL, SCORES.head(50)), 300, seed=1)
    assert len(result.draws) == 300 and result.outcomes["proper"].all()
    assert result.penalised > 150 and result.draws["x1 ~~ x1"].min() > 0
    assert f"{result.penalised} penalised, 0 improper, 0 failed" in " ".join(
        result.summary().split()
    )
    assert list(result.estimates()) == list(result.fit.estimates())
    assert pickle.loads(pickle.dumps(result)).estimates().equals(result.estimates())


def test_plain_draws_of_fifty_pupils_are_not_dropped_in_silence():
    fit = ps.cfa(MODEL, SCORES.head(50), penalty=None)
    with pytest.warns(ps.SemWarning, match="draws failed"):
        result = ps.bootstrap(fit, 200, seed=1)
    failed = result.draws.isna().all(axis=1)
    assert result.failed == failed.sum() > 0 and result.improper > 50
    assert (result.outcomes["reason"] != "").equals(failed)
    assert f"{result.failed} of 200 draws failed" in result.summary()
    assert len(json.loads(json.dumps(result.to_dict()))["failures"]) == result.failed


def test_a_draw_that_loses_a_rare_category_fails_with_its_reason():
    frame = SCORES.assign(rare=np.where(SCORES.index == 0, 1.3, 0.1))
    fit = ps.sem("x1 ~ rare", frame)
    lost = [sample["rare"].nunique() == 1 for sample in resamples(fit, frame, 30, 1)]
    reasons = ps.bootstrap(fit, 30, seed=1).outcomes["reason"]
    assert reasons.str.contains("constant").tolist() == lost and any(lost)


def test_an_indirect_effect_is_standardised_within_each_draw():
    frame = ps.simulate("m ~ 0.5*x; y ~ 0.4*m + 0.2*x; x ~~ 9*x", 60, seed=1)
    fit = ps.sem(MEDIATION, frame)
    result = ps.bootstrap(fit, 99, seed=1)
    ratio = [sample["x"].std() / sample["y"].std() for sample in resamples(fit, frame, 99, 1)]
    expected = np.sort(result.draws["indirect"] * ratio)
    found = row(result.estimates(0.9, standardized=True), "indirect")
    assert [found["ci_lower"], found["ci_upper"]] == pytest.approx([expected[3], expected[-4]])
    assert found["se"] == pytest.approx(expected.std(ddof=1))


@pytest.mark.parametrize("interval", ["percentile", "bca"])
def test_the_p_value_of_a_wild_proportion_agrees_with_its_interval(interval):
    frame = ps.simulate("m ~ 0.5*x; y ~ 0.4*m + -0.12*x", 150, seed=1, empirical=True)
    result = ps.bootstrap(ps.sem(MEDIATION, frame), 1000, seed=1, interval=interval)
    p = row(result.estimates(), "proportion")["pvalue"]
    for alpha, excludes in ((p - 1e-6, False), (p + 1e-6, True)):
        found = row(result.estimates(1 - alpha), "proportion")
        assert (found["ci_lower"] > 0 or found["ci_upper"] < 0) == excludes


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(45, 400), st.sampled_from([0.8, 0.9, 0.95]), st.booleans())
def test_p_values_agree_with_intervals(seed, count, level, corrected):
    rng = np.random.default_rng(seed)
    centre = rng.normal(0, 2, 50)
    draws = np.round(centre + rng.standard_t(4, (count, 50)), 1)
    draws[:3, :10] = np.nan
    a = rng.uniform(-0.15, 0.15, 50) if corrected else None
    found = draw_columns(draws, centre + rng.normal(0, 0.5, 50), level, a)
    excludes = (found["ci_lower"] > 0) | (found["ci_upper"] < 0)
    assert (excludes == (found["pvalue"] < 1 - level - 1e-12)).all()


@pytest.mark.parametrize(("interval", "method"), [("percentile", "percentile"), ("bca", "BCa")])
def test_intervals_are_those_of_scipy_for_the_same_draws(interval, method):
    values = np.random.default_rng(1).gamma(2, size=80)
    result = ps.bootstrap(ps.sem("x ~~ x", pd.DataFrame({"x": values})), 9999, seed=1)
    ours = result.estimates(interval=interval).iloc[0]
    same = stats.bootstrap((values,), np.var, n_resamples=2, method="percentile")
    same.bootstrap_distribution = result.draws["x ~~ x"].to_numpy()
    theirs = stats.bootstrap((values,), np.var, n_resamples=0, bootstrap_result=same, method=method)
    limits = [ours["ci_lower"], ours["ci_upper"]]
    assert limits == pytest.approx(list(theirs.confidence_interval), rel=0.004)
    assert ours["se"] == pytest.approx(theirs.standard_error)


def test_factors_point_one_way_in_all_draws():
    population = "f =~ 0.05*x1 + 0.8*x2 + -0.8*x3 + 0.8*x4; y ~ 0.6*f"
    frame = ps.simulate(population, 300, seed=1, empirical=True)
    fit = ps.sem("f =~ x1 + x2 + x3 + x4; y ~ b*f; half := b/2", frame, std_lv=True)
    result = ps.bootstrap(fit, 200, seed=1)
    assert np.sign(result.draws["f =~ x1"]).nunique() == 2
    assert (np.sign(result.draws["half"]) == np.sign(row(fit.estimates(), "b")["est"])).all()
    moved = ps.bootstrap(ps.sem("f =~ x1 + x2 + x3 + x4", frame), 200, seed=1)
    assert "f =~ x1" in moved.draws and moved.draws["f =~ x1"].abs().max() < 1


def test_a_parametric_bootstrap_of_a_matrix_gives_normal_theory():
    fit = ps.sem(SMALL, sample_cov=SCORES.cov(numeric_only=True), sample_nobs=3000)
    result = ps.bootstrap(fit, 2000, seed=1, method="parametric")
    np.testing.assert_allclose(result.estimates()["se"], fit.estimates()["se"], rtol=0.06)
    assert stats.kstest(result.outcomes["chisq"], stats.chi2(5).cdf).pvalue > 0.01
    assert result.pvalue == pytest.approx(1 / 2001)


def test_a_parametric_bootstrap_keeps_the_missing_cells():
    frame = ps.simulate("x ~~ 0.1*y", 400, seed=1, missing_rate={"y": 0.75})
    fit = ps.sem("x ~~ y", frame, missing="ml")
    errors = ps.bootstrap(fit, 200, seed=1, method="parametric").estimates()["se"]
    np.testing.assert_allclose(errors, fit.estimates()["se"], rtol=0.2)


@pytest.mark.parametrize(
    ("model", "options"),
    [(SMALL, {"group": "school"}), (SMALL.replace("x6", "holed"), {"missing": "ml"})],
)
def test_bollen_and_stine_make_the_model_true(model, options):
    frame = with_design(SCORES)
    fit = ps.sem(model, frame, **options)
    sample = transformed_problem(fit.estimate).sample
    frame.loc[sample.rows.positions, list(sample.names)] = sample.rows.columns.T
    again = ps.sem(model, frame, **options)
    assert again.fit_measures()["chisq"] < 1e-6 < fit.fit_measures()["chisq"]
    np.testing.assert_allclose(again.estimates()["est"], fit.estimates()["est"], atol=1e-4)


def test_bollen_and_stine_follow_the_scaled_test_for_heavy_tails():
    frame = ps.simulate("f =~ 1*a + 1*b + 1*c + 1*d + 1*e", 3000, seed=2, skewness=2, kurtosis=7)
    fit = ps.sem("f =~ a + b + c + d + e", frame, estimator="MLM")
    result, measures = ps.bootstrap(fit, 1500, 1, method="bollen.stine"), fit.fit_measures()
    assert measures["chisq.scaling.factor"] > 1.4
    assert result.outcomes["chisq"].mean() / 5 == pytest.approx(
        measures["chisq.scaling.factor"], rel=0.08
    )
    assert result.pvalue == pytest.approx(measures["pvalue.scaled"], abs=0.05)


def test_memory_does_not_grow_with_rows_times_draws():
    fit = ps.sem("y ~ x", ps.simulate("y ~ 0.5*x", 50_000, seed=1))
    tracemalloc.start()
    ps.bootstrap(fit, 600, seed=1, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.25 * 8 * 50_000 * 600


def test_bad_input_is_named():
    rows = ps.sem(SMALL, with_design(SCORES), cluster="mixed")
    matrix = ps.sem(SMALL, sample_cov=SCORES.cov(numeric_only=True), sample_nobs=301)
    for fit, options, message in (
        (SCORES, {}, "takes a fit"),
        (rows, {"draws": 1}, "draws must be"),
        (rows, {"draws": 10**9}, "draws must be"),
        (rows, {"method": "wild"}, "Choose from"),
        (rows, {"level": 95}, "level must"),
        (rows, {"method": "parametric"}, "lose the clusters"),
        (matrix, {}, "needs raw rows"),
        (matrix, {"method": "bollen.stine"}, "needs raw rows"),
        (matrix, {"method": "parametric", "interval": "bca"}, "interval='bc'"),
    ):
        with pytest.raises(ps.SemError, match=message):
            ps.bootstrap(fit, **options)
