import random

import numpy as np
import pytest
from example_results import MODEL, SCORES
from panel_data import long_data
from scipy import stats

import propersem as ps

pytestmark = pytest.mark.filterwarnings("ignore:.*diverged")

ONE_FACTOR = "f =~ x4 + a*x5 + b*x6 + c*x1"
CROSS = "\n".join(
    f"{factor} =~ "
    + " + ".join(f'prior("normal(0, 0.1)")*x{i}' for i in range(1, 10) if (i - 1) // 3 != f)
    for f, factor in enumerate(["visual", "textual", "speed"])
)


def nuts(model, data=SCORES, **options):
    return ps.posterior(
        model, data, **{"seed": 1, "chains": 2, "warmup": 200, "draws": 500} | options
    )


def assert_near_fit(found, fit, within=0.35, rtol=0.25):
    ours, theirs = found.estimates(), fit.estimates()
    free = theirs.se > 1e-9
    assert (abs(ours["median"] - theirs.est) < within * theirs.se)[free].all()
    np.testing.assert_allclose(ours.se[free], theirs.se[free], rtol=rtol)


def test_a_regression_has_its_conjugate_posterior():
    data, flat = SCORES[:15], "normal(0, 10000)"
    priors = {"regressions": flat, "intercepts": flat, "x1 ~~ x1": "inv_gamma(2, 3)"}
    draws = nuts("x1 ~ x4", data, priors=priors, meanstructure=True, draws=4000).draws[::2]
    X = np.column_stack([np.ones(15), data.x4])
    beta, (squares,), *_ = np.linalg.lstsq(X, data.x1)
    shape, scale = 2 + 13 / 2, 3 + squares / 2
    sd = np.sqrt(scale / shape * np.linalg.inv(X.T @ X).diagonal())
    for name, exact in {
        "x1 ~~ x1": stats.invgamma(shape, scale=scale),
        "x1 ~1": stats.t(2 * shape, beta[0], sd[0]),
        "x1 ~ x4": stats.t(2 * shape, beta[1], sd[1]),
    }.items():
        assert stats.kstest(draws[name], exact.cdf).statistic < 0.035


def test_one_seed_gives_the_same_draws_for_any_workers():
    one, three = (nuts(ONE_FACTOR, chains=3, draws=150, n_jobs=jobs) for jobs in (1, 3))
    assert one.draws.equals(three.draws)
    assert not one.draws.equals(nuts(ONE_FACTOR, chains=3, draws=150, seed=2).draws)
    unseeded = nuts(ONE_FACTOR, draws=150, seed=None)
    assert unseeded.draws.equals(nuts(ONE_FACTOR, draws=150, seed=unseeded.seed).draws)


def test_the_default_priors_are_free_of_units():
    moved = SCORES.assign(
        x1=SCORES.x1 * -1000, x5=SCORES.x5 + 1e6, x7=SCORES.x7 / 1e4, ageyr=SCORES.ageyr + 2000
    )
    model = f"{MODEL}\nspeed ~ ageyr"
    one, two = (
        nuts(model, data, meanstructure=True).estimates(standardized=True)
        for data in (SCORES, moved)
    )
    rows = (one.op != "~1") & (one.se > 0)
    assert (abs(abs(one.est) - abs(two.est)) < 0.25 * one.se)[rows].all()
    assert two.ess_bulk.min() > 300


def test_the_default_priors_stay_weak_for_collinear_predictors_far_from_zero():
    data = SCORES.assign(age=SCORES.ageyr + 50.0, square=(SCORES.ageyr + 50.0) ** 2)
    found = nuts("x1 ~ age + square", data, meanstructure=True, draws=2000)
    assert_near_fit(found, ps.sem("x1 ~ age + square", data, meanstructure=True), rtol=0.08)


def test_groups_with_missing_cells_agree_with_fiml():
    data = SCORES.assign(x5=SCORES.x5.mask(SCORES.x4 > 4))
    options = {"missing": "ml", "group": "school", "group_equal": ["loadings", "intercepts"]}
    model = "f =~ x4 + x5 + x6"
    assert_near_fit(nuts(model, data, **options), ps.cfa(model, data, **options), 0.5)


def test_a_fit_can_stand_for_the_model_and_the_data():
    model = "i =~ 1*x4 + 1*x5 + 1*x6\nx5 + x6 ~ 1"
    fit = ps.growth(model, SCORES)
    found = nuts(fit, None)
    assert found.draws.equals(nuts(model, kind="growth").draws)
    assert_near_fit(found, fit)


@pytest.mark.parametrize("effects", ["pooled", "within", "random_intercept", "random_slopes"])
def test_panels(effects):
    fit = ps.panel(long_data(200, 0), "y", ["x", "w"], effects=effects)
    assert_near_fit(nuts(fit, None), fit, 0.6)


def test_a_linear_equality_holds_in_every_draw():
    model = f"{ONE_FACTOR}\na + 2*c == b + 1"
    found = nuts(model)
    a, b, c = (found.draws[f"f =~ {name}"] for name in ("x5", "x6", "x1"))
    np.testing.assert_allclose(a + 2 * c, b + 1)
    assert_near_fit(found, ps.cfa(model, SCORES))


@pytest.mark.parametrize("constraint", ["a < b + 0.15", "c > 0.5", "a * b < 1"])
def test_an_inequality_cuts_the_free_posterior(constraint):
    free, bound = (
        nuts(model, priors="blavaan", draws=draws)
        .draws.set_axis(list("abc12345"), axis=1)
        .filter(list("abc"))
        for model, draws in ((ONE_FACTOR, 5000), (f"{ONE_FACTOR}\n{constraint}", 1000))
    )
    cut = free.query(constraint)
    assert 0.1 < len(cut) / len(free) < 0.6 and len(bound.query(constraint)) == len(bound)
    assert (abs(bound.mean() - cut.mean()) < 0.2 * cut.std()).all()


def test_a_tight_prior_pins_only_its_parameter_whatever_the_order_of_lines():
    lines = ['x1 ~ prior("normal(2, 0.001)")*x4', "x1 ~ x7", "x2 ~ x4", "x1 ~~ 0*x2"]
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        found = nuts("\n".join(lines), draws=200)
        rows = found.estimates().set_index(["lhs", "op", "rhs"])
        assert rows.est["x1", "~", "x4"] == pytest.approx(2, abs=0.001)
        assert (rows.se[[("x1", "~", "x7"), ("x2", "~", "x4")]] > 0.03).all()
        assert ((rows.prior != "") == rows.free).all()
        listed = [line for line in found.summary().splitlines() if "normal(2, 0.001)" in line]
        assert len(listed) == 1 and "x1 ~ x4" in listed[0]


def test_labels_outrank_kinds_and_kinds_outrank_the_set():
    priors = {"loadings": "normal(1, 2)", "a": "normal(0, 3)", "default": "blavaan"}
    listed = nuts(ONE_FACTOR, priors=priors, draws=50).estimates().prior.tolist()
    assert listed[:5] == ["", "normal(0, 3)", "normal(1, 2)", "normal(1, 2)", "gamma(1, 0.5)[sd]"]


def test_hiroses_prior_has_the_scale_of_the_penalised_fit():
    lam = ps.cfa(ONE_FACTOR, SCORES, penalty="pmle1").penalty.hyper["lam"]
    listed = set(nuts(ONE_FACTOR, priors="pmle1", draws=50).estimates().query("op == '~~'").prior)
    assert listed == {f"inv_gamma(1, {301 * lam:.6g})[var]"}


def test_signs_agree_across_chains_and_groups():
    found = nuts(MODEL, std_lv=True, group="school", group_equal=["loadings"], chains=4, draws=250)
    assert (found.draws.filter(like="=~") > 0).all(axis=None)
    assert (found.draws.filter(like="visual ~~ textual").groupby("chain").mean() > 0.2).all(
        axis=None
    )


@pytest.mark.parametrize("sampler", ["nuts", "gibbs"])
def test_signs_agree_across_groups_that_share_nothing(sampler):
    data = SCORES.assign(x2=SCORES.x2.where(SCORES.school == "Pasteur", -SCORES.x2))
    found = nuts(
        "f =~ x2 + x4 + x5 + x6", data, std_lv=True, group="school", sampler=sampler, draws=100
    )
    assert (found.draws.filter(like="=~ x5") > 0).all(axis=None)


def test_a_weak_factor_keeps_its_sign_and_a_prior_can_choose_it():
    weak = nuts("f =~ x2 + x5 + x9", SCORES[:40], std_lv=True).draws.filter(like="=~")
    assert (weak.groupby("chain").mean().std() < 0.1).all() and weak.mean().abs().max() > 0.2
    turned = nuts(ONE_FACTOR, std_lv=True, priors={"a": "normal(-1, 1)"}, draws=100)
    assert (turned.draws.filter(like="=~") < 0).all(axis=None)


def test_small_variance_priors_identify_all_cross_loadings():
    found = nuts(f"{MODEL}\n{CROSS}", std_lv=True)
    rows = found.estimates().query("prior == 'normal(0, 0.1)'")
    assert len(rows) == 18 and rows.se.max() < 0.105
    assert rows.loc[rows.est.idxmax(), ["lhs", "rhs"]].tolist() == ["visual", "x9"]
    assert found.estimates().rhat.max() < 1.03
    for priors in (None, "blavaan", {"loadings": "normal(0, 10)"}):
        with pytest.raises(ps.ModelError, match="not identified"):
            nuts(MODEL.replace("x1", "NA*x1"), priors=priors)


def test_approximate_invariance_lies_between_equal_and_free():
    def gap(**options):
        found = nuts(
            "f =~ x1 + x2 + x3", group="school", wiggle=["loadings", "intercepts"], **options
        )
        return found.draws["x3 ~1 (group 2)"] - found.draws["x3 ~1 (group 1)"]

    assert gap(wiggle_sd=0.001).std() == pytest.approx(0.001, rel=0.15)
    assert -0.5 < gap(wiggle_sd=0.2).mean() < gap().mean() < -0.05


def test_a_prior_on_a_defined_difference_identifies_a_latent_mean():
    model = "f =~ x4 + c(l, l)*x5 + c(m, m)*x6\nx4 ~ c(a, b)*1\nf ~ c(0, NA)*1\nd := a - b"
    found = nuts(model, group="school", priors={"d": "normal(0.1, 0.02)"})
    assert found.draws["d"].mean() == pytest.approx(0.1, abs=0.004)
    assert found.draws["d"].std() == pytest.approx(0.02, rel=0.15)


def test_trouble_stands_at_the_top_of_the_summary():
    with pytest.warns(ps.SemWarning) as caught:
        found = nuts(MODEL, SCORES[:50], priors="blavaan", target_accept=0.3, thin=1, draws=100)
    assert found.divergences > 0 and not found.converged
    assert any("target_accept" in str(warning.message) for warning in caught)
    assert found.summary().splitlines()[1].startswith("! The chains disagree")
    assert found.estimates().attrs["notes"] == found.alerts


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ("a == b^2", {}, "nonlinear equality"),
        ("a > 2\na < 1", {}, "No parameter values"),
        ("a > 2", {"priors": {"a": "uniform(0, 1)"}}, "No parameter values"),
        ("", {"estimator": "ULS"}, "normal likelihood"),
        ("", {"estimator": "MLR"}, "normal likelihood"),
        ("", {"ordered": ["x4"]}, "Ordinal"),
        ("", {"cluster": "ageyr"}, "independent"),
        ("", {"se": "none"}, "leave out se"),
        ("", {"penalty": None}, "goes with sampler='gibbs'"),
        ("", {"sampler": "hmc"}, "Choose from"),
        ("", {"drawz": 5}, "no option"),
        ("", {"draws": 2.5}, "whole number"),
        ("", {"draws": 10**7, "chains": 100}, "limit"),
        ("", {"target_accept": 1}, "between 0 and 1"),
        ("", {"priors": "flat"}, "Choose from"),
        ("", {"priors": {"f =~ x55": "normal(0, 1)"}}, "Did you mean 'f =~ x5'"),
        ("", {"priors": {"f =~ x4": "normal(0, 1)"}}, "is fixed"),
        ("", {"priors": {"a": "norml(0, 1)"}}, "Did you mean 'normal'"),
        ("", {"priors": {"a": "normal(0)"}}, r"normal\(location, sd\)"),
        ("", {"priors": {"a": "normal(0, -1)"}}, "positive"),
        ("", {"priors": {"a": "normal(nan, 1)"}}, "finite"),
        ("", {"priors": {"a": "normal(0, 1)[sd]"}}, r"takes \[std\]"),
        ("", {"priors": {"residuals": "gamma(1, 1)"}}, r"\[prec\]"),
        ("", {"priors": {"regressions": "normal(0, 1)"}}, "no free regressions"),
        ('x1 ~~ prior("uniform(-2, -1)")*x1', {}, "line 2: .* allows no value"),
        ('x1 ~~ prior("cauchy(0, 1)")*x1', {"priors": {"x1 ~~ x1": "normal(0, 1)"}}, "already"),
        ("", {"wiggle": "a"}, "no parameters that are equal"),
        ("", {"wiggle_sd": 0.1}, "goes with wiggle"),
    ],
)
def test_bad_input(extra, options, message):
    with pytest.raises(ps.ModelError, match=message):
        nuts(f"{ONE_FACTOR}\n{extra}", **options)
