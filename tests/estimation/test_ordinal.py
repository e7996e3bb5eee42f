"""Ordinal fits: their derivatives, their inputs, and the penalties on derived variances."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import norm
from small_samples import TWO_FACTORS, ordinal_cfa, two_factors

import propersem as ps

RNG = np.random.default_rng(3)
LATENT = two_factors(RNG, 400)
ITEMS = LATENT.apply(np.digitize, bins=[-0.8, 0.0, 0.9])
DATA = ITEMS.assign(site=np.arange(400) % 2, z=LATENT.x1 + RNG.normal(size=400) + 5, y=LATENT.x5)
ORDERED = list(ITEMS)


def text(fit):
    return " ".join(fit.summary().split())


@pytest.mark.parametrize("penalty", [None, "pmle", "shrink"])
@pytest.mark.parametrize("parameterization", ["delta", "theta"])
def test_derivatives_along_the_surface(parameterization, penalty):
    estimate = ps.sem(
        "f =~ x1 + x2 + x3 + y\nf ~ z\nx4 ~ f + z\nx5 ~ x4\nx2 ~~ x3",
        DATA,
        ordered=ORDERED,
        group="site",
        group_equal=["loadings", "thresholds"],
        parameterization=parameterization,
        penalty=penalty,
    ).estimate
    problem, free = estimate.problem, len(estimate.theta) - len(estimate.problem.table.derived)
    theta = estimate.theta + 0.01 * np.sin(np.arange(len(estimate.theta)))
    found, steps = problem.evaluate(theta, 2, estimate.prior), 1e-6 * np.eye(len(theta))[:free]
    up, down = (
        [problem.evaluate(theta + s * h, 1, estimate.prior) for h in steps] for s in (1, -1)
    )
    slopes = [(a.value - b.value) / 2e-6 for a, b in zip(up, down, strict=True)]
    bends = np.array(
        [(a.gradient - b.gradient)[:free] / 2e-6 for a, b in zip(up, down, strict=True)]
    )
    springs = found.hessian[free:, :free]
    np.testing.assert_allclose(found.gradient, np.pad(slopes, (0, len(springs))), atol=1e-6)
    np.testing.assert_allclose(found.hessian[:free, :free] - springs.T @ springs, bends, atol=1e-5)


def test_delta_and_theta_are_one_model():
    delta, theta = (
        ps.cfa(TWO_FACTORS, ITEMS, ordered=True, parameterization=p) for p in ("delta", "theta")
    )
    np.testing.assert_allclose(delta.estimates().std_all, theta.estimates().std_all, atol=1e-7)
    np.testing.assert_allclose(delta.standardized().se, theta.standardized().se, atol=1e-6)
    np.testing.assert_allclose(delta.fit_measures(), theta.fit_measures(), 1e-6, 1e-8)


def test_ordered_categoricals_need_no_option_and_any_rising_codes_do():
    words = ["never", "at times", "often", "always", "unused"]
    labelled = ITEMS.apply(lambda codes: pd.Categorical.from_codes(codes, words, ordered=True))
    expected = ps.cfa(TWO_FACTORS, ITEMS, ordered=ORDERED).estimates()
    pd.testing.assert_frame_equal(ps.cfa(TWO_FACTORS, labelled).estimates(), expected)
    pd.testing.assert_frame_equal(
        ps.cfa(TWO_FACTORS, ITEMS**3 - 7, ordered=True).estimates(), expected
    )
    with pytest.raises(ps.DataError, match="order of the categories of 'x1'"):
        ps.cfa(TWO_FACTORS, labelled.astype(str), ordered=True)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (
            DATA.assign(x2=DATA.x2.mask(DATA.site * DATA.x2 == 3, 2)),
            {"group": "site"},
            "group '1' is in category 4 .* 'x2'",
        ),
        (DATA.assign(x2=1), {}, "'x2' does not vary"),
        (LATENT, {}, "400 different values"),
        (DATA, {"estimator": "ML"}, "Use WLSMV"),
        (DATA, {"missing": "ml"}, "pairwise"),
        (DATA, {"ordered": ["x11"]}, "Did you mean 'x1'"),
    ],
)
def test_what_cannot_be_fitted_is_named(data, options, message):
    with pytest.raises(ps.SemError, match=message):
        ps.cfa(TWO_FACTORS, data, **{"ordered": True} | options)


def test_an_empty_cell_is_noted():
    data = (LATENT > [0, 0, 0, -1.5, 0, 0]).astype(int)
    data["x5"] *= data.x4
    assert "empty cell of the 2 x 2 table of x4 with x5" in text(
        ps.cfa(TWO_FACTORS, data, ordered=True)
    )


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
@pytest.mark.parametrize("penalty", ["auto", "pmle", "pmle1", "pmle2", "pmd", "shrink"])
def test_every_penalty_keeps_derived_variances_positive(penalty):
    for seed in range(100):
        _, model, data, options = ordinal_cfa(np.random.default_rng(seed))
        plain = ps.cfa(model, data, penalty=None, **options)
        if plain.converged and "x1 ~~ x1 is negative" in text(plain):
            break
    assert not plain.proper
    fit = pickle.loads(pickle.dumps(ps.cfa(model, data, penalty=penalty, **options)))
    rows = fit.estimates().set_index(["lhs", "op", "rhs"])
    error = rows.loc["x1", "~~", "x1"]
    assert fit.proper and error.est > 0 and not error.free
    assert error.est + rows.est["f", "~~", "f"] == pytest.approx(1, abs=1e-7)
    assert np.isfinite(fit.fit_measures()["chisq.scaled"]) and len(fit.modification_indices())
    assert fit.diagnose().cause in ("sampling", "misspecification")


def test_a_factor_score_is_the_posterior_mode_given_the_covariates():
    fit = ps.sem("f =~ x1 + x2 + x3\nf ~ z", DATA, ordered=ORDERED)
    est, row = fit.estimates().set_index(["lhs", "op", "rhs"]).est, DATA.iloc[5]

    def deviance(f):
        total = norm.logpdf(f, est["f", "~", "z"] * row.z, est["f", "~~", "f"] ** 0.5)
        for x in ("x1", "x2", "x3"):
            cuts = np.array([-np.inf, *(est[x, "|", f"t{t}"] for t in (1, 2, 3)), np.inf])
            below = norm.cdf(cuts, est["f", "=~", x] * f, est[x, "~~", x] ** 0.5)
            total += np.log(np.diff(below)[int(row[x])])
        return -total

    mode = minimize_scalar(deviance, bounds=(-1, 4), options={"xatol": 1e-8}).x
    assert fit.factor_scores().f[5] == pytest.approx(mode, abs=1e-5)


def test_omega_is_the_correlation_of_parallel_sums():
    rng, loadings = np.random.default_rng(0), np.array([0.8, 0.7, 0.5, 0.6])
    true = rng.normal(size=(40_000, 1)) * loadings
    one, two = (
        np.digitize(true + rng.normal(size=true.shape) * np.sqrt(1 - loadings**2), [0.2, 1.0])
        for _ in range(2)
    )
    fit = ps.cfa("f =~ a + b + c + d", pd.DataFrame(one, columns=list("abcd")), ordered=True)
    parallel = np.corrcoef(one.sum(axis=1), two.sum(axis=1))[0, 1]
    assert fit.reliability().omega["f"] == pytest.approx(parallel, abs=0.01)


def test_the_bootstrap_agrees_with_the_sandwich():
    fit = ps.cfa(TWO_FACTORS, ITEMS, ordered=True)
    table, drawn = fit.estimates(), ps.bootstrap(fit, draws=200, seed=1, n_jobs=1)
    assert drawn.failed == 0
    ratio = (drawn.estimates().se / table.se)[table.se > 0]
    assert 0.9 < ratio.median() < 1.1


def test_the_ladder_of_ordinal_items():
    table = ps.invariance(TWO_FACTORS, DATA, group="site", ordered=ORDERED)
    assert table.df_diff.tolist()[1:] == [10, 4, 6]
    assert (table.pvalue.iloc[1:] > 0.001).all()
