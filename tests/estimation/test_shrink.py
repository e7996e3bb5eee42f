"""The "shrink" estimator: its prior against dense formulas, and the properties that it promises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import random_case
from scipy.stats import multivariate_normal

import propersem as ps

SEEDED = settings(max_examples=15, deadline=None, derandomize=True, database=None)
SEEDS = st.integers(0, 10**6)
MODEL = "f =~ x1 + x2 + x3\ng =~ x4 + x5 + x6\ng ~ f"
NAMES = [f"x{i}" for i in range(1, 7)]


def population(loadings, correlation=0.4):
    pattern = np.kron(np.eye(2), np.ones((3, 1))) * np.array(loadings)[:, None]
    cov = pattern @ [[1, correlation], [correlation, 1]] @ pattern.T
    np.fill_diagonal(cov, 1)
    return pd.DataFrame(cov, NAMES, NAMES)


def draw(cov, n, seed):
    rows = np.random.default_rng(seed).normal(size=(n, len(cov))) @ np.linalg.cholesky(cov).T
    return pd.DataFrame(rows, columns=cov.columns)


def by_name(fit, column="est"):
    table = fit.estimates()
    return pd.Series(table[column].to_numpy(), table["lhs"] + table["op"] + table["rhs"])


def log_posterior(values, cov, n, by_item, by_factor):
    """The formulas of docs/penalties.md for MODEL, with parameters named as in a path."""
    pattern = np.kron(np.eye(2), np.ones((3, 1)))
    loadings = [values.get(f"{'fg'[i // 3]} =~ {name}", 1.0) for i, name in enumerate(NAMES)]
    errors = np.array([values[f"{name} ~~ {name}"] for name in NAMES])
    f, beta, residual = values["f ~~ f"], values["g ~ f"], values["g ~~ g"]
    g = beta**2 * f + residual
    weights = pattern * np.array(loadings)[:, None]
    sigma = weights @ [[f, beta * f], [beta * f, g]] @ weights.T + np.diag(errors)
    u = errors / np.diag(sigma)
    means = u @ pattern / 3
    spread = by_item**2 * np.eye(6) + by_factor**2 * pattern @ pattern.T + 0.5**2
    return (
        -n / 2 * (np.linalg.slogdet(sigma)[1] + np.trace(np.linalg.solve(sigma, cov)))
        + 0.75 * (np.log(u).sum() + np.log(residual / g))
        - 0.75 * 2 * (np.log(means) - 2 * means).sum()
        + 2 * np.log(f / sigma[0, 0] * g / sigma[3, 3])
        - beta**2 * f / g / (2 * 0.5**2)
        + multivariate_normal.logpdf(1 - u, np.full(6, 0.5), spread)
    )


def test_the_estimate_averages_the_modes_by_laplace_s_evidence():
    data = draw(population([0.8, 0.7, 0.6, 0.7, 0.7, 0.7]), 40, 3)
    fit = ps.sem(MODEL, data, penalty="shrink")
    path, cov = fit.penalty.path, data.cov(ddof=0).to_numpy()
    names, step = list(fit.vcov()), 1e-4
    hypotheses = {"differ": (0.4, 0), "alike_by_factor": (0.05, 0.25), "all_alike": (0.05, 0)}
    modes, evidence = [], []
    for name, spreads in hypotheses.items():
        mode = path.loc[path[name] == 1, names].iloc[0].to_numpy(float)

        def at(move, mode=mode, spreads=spreads):
            return log_posterior(dict(zip(names, mode + move, strict=True)), cov, 40, *spreads)

        moves = step * np.eye(len(mode))
        assert max(abs(at(a) - at(-a)) / (2 * step) for a in moves) < 1e-4
        bends = [[at(a - b) + at(b - a) - at(a + b) - at(-a - b) for a in moves] for b in moves]
        volume = -0.5 * np.linalg.slogdet(np.array(bends) / (2 * step) ** 2)[1]
        variances = mode[["~~" in each for each in names]]
        evidence.append(at(0) + volume - np.log(variances).sum())
        modes.append(mode)
    weights = [0.92, 0.04, 0.04] * np.exp(evidence - np.max(evidence))
    weights /= weights.sum()
    assert weights.min() > 0.01
    np.testing.assert_allclose([fit.penalty.hyper[name] for name in hypotheses], weights, atol=1e-3)
    table = fit.estimates()
    np.testing.assert_allclose(table["est"][table["free"]], weights @ modes, atol=1e-3)


@SEEDED
@given(SEEDS, st.booleans())
def test_the_prior_s_derivatives_match_finite_differences(seed, groups):
    case = random_case(seed, groups=groups)
    estimate = ps.sem(case.model, case.data, penalty="shrink", **case.options).estimate
    problem, unit = estimate.problem, estimate.problem.unit

    def prior(theta):
        both, alone = problem.evaluate(theta, 2, estimate.prior), problem.evaluate(theta, 2)
        return [a - b for a, b in zip(both[:3], alone[:3], strict=True)]

    _, gradient, hessian = prior(estimate.theta)
    up, down = ([prior(estimate.theta + s) for s in np.diag(h * unit)] for h in (1e-6, -1e-6))
    for order, exact in enumerate([gradient * unit, hessian * np.outer(unit, unit)]):
        found = np.array([a[order] - b[order] for a, b in zip(up, down, strict=True)]) / 2e-6
        np.testing.assert_allclose(found * unit**order, exact, atol=1e-5 * np.abs(exact).max())


@pytest.mark.parametrize("penalty", ["pmle", "shrink"])
@SEEDED
@given(SEEDS)
def test_units_signs_origins_and_order_of_columns_do_not_matter(penalty, seed):
    case, rng = random_case(seed, 80), np.random.default_rng(seed)
    count = case.data.shape[1]
    scales = rng.choice([-1, 1], count) * 10.0 ** rng.uniform(-3, 3, count)
    moved = ((case.data + rng.normal(0, 100, count)) * scales).iloc[:, rng.permutation(count)]
    one, two = (ps.sem(case.model, d, penalty=penalty, **case.options) for d in (case.data, moved))
    a, b = (fit.estimates().query("op != '~1' and free") for fit in (one, two))
    for column in ("std_all", "z"):
        np.testing.assert_allclose(a[column].abs(), b[column].abs(), atol=1e-4, rtol=1e-4)
    assert one.fit_measures()["chisq"] == pytest.approx(two.fit_measures()["chisq"], abs=1e-3)


@pytest.mark.parametrize("penalty", ["pmle", "shrink"])
@pytest.mark.parametrize("loadings", [[0.4, -0.97, 0.6, 0.8, 0.1, 0.7], [0.7, 0.72, 0.68] * 2])
def test_the_bias_falls_as_one_over_n(penalty, loadings):
    def fit(n, penalty):
        options = {"sample_cov_rescale": False, "bad_marker_crit": 0, "penalty": penalty}
        return by_name(ps.sem(MODEL, sample_cov=population(loadings), sample_nobs=n, **options))

    gaps = [(fit(n, penalty) - fit(n, None)).abs().max() for n in (10**5, 10**7)]
    assert gaps[0] < 0.02
    assert gaps[1] == pytest.approx(gaps[0] / 100, rel=0.3)


@pytest.mark.parametrize(
    ("loadings", "expected"),
    [
        ([0.7] * 6, "all_alike"),
        ([0.9] * 3 + [0.55] * 3, "alike_by_factor"),
        ([0.9, 0.7, 0.4] * 2, "differ"),
    ],
)
def test_the_true_hypothesis_gets_most_weight(loadings, expected):
    fit = ps.sem(MODEL, sample_cov=population(loadings), sample_nobs=1000, penalty="shrink")
    assert fit.penalty.hyper[expected] > 0.8
    assert sum(fit.penalty.hyper.values()) == pytest.approx(1)


def test_it_has_less_error_than_pmle_and_its_intervals_cover():
    cov = population([0.7, 0.6, 0.5, 0.7, 0.6, 0.5])
    truth = by_name(ps.sem(MODEL, sample_cov=cov, sample_nobs=50, sample_cov_rescale=False))
    error, covered = {"pmle": 0.0, "shrink": 0.0}, []
    for seed in range(100):
        for penalty in error:
            table = ps.sem(MODEL, draw(cov, 40, seed), penalty=penalty).estimates()
            error[penalty] += ((table["est"] - truth.to_numpy()) ** 2).sum()
        inside = (table["ci_lower"] <= truth.to_numpy()) & (truth.to_numpy() <= table["ci_upper"])
        covered.append(inside[table["free"]].mean())
    assert error["shrink"] < 0.7 * error["pmle"]
    assert np.mean(covered) > 0.93


@pytest.mark.parametrize(
    ("extra", "gap"),
    [
        ("a + b == 1.5", lambda v: v["a"] + v["b"] - 1.5),
        ("a == b^2", lambda v: v["a"] - v["b"] ** 2),
        ("a > 2", lambda v: v["a"] - 2),
        ("e == 0", lambda v: v["e"]),
        ("x3 ~~ e*x3", lambda v: v["e"].max() - v["e"].min()),
    ],
)
def test_restrictions_hold_exactly(extra, gap):
    model = f"f =~ x1 + a*x2 + b*x3\ng =~ x4 + x5 + x6\nx2 ~~ e*x2\n{extra}"
    fit = ps.sem(model, draw(population([0.7] * 6), 40, 1), penalty="shrink")
    assert fit.proper
    assert abs(gap(fit.estimates().set_index("label")["est"])) < 1e-6


def test_paths_fixed_at_zero_change_nothing():
    data = draw(population([0.7] * 6), 40, 2)
    one, two = (ps.sem(m, data, penalty="shrink") for m in (MODEL, MODEL + "\nf =~ 0*x5"))
    np.testing.assert_allclose(by_name(two)[by_name(one).index], by_name(one), atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"estimator": "GLS"},
        {"estimator": "ULS"},
        {"estimator": "MLR"},
        {"missing": "ml"},
        {"group": "half", "group_equal": ["loadings"], "std_lv": True},
        {"ordered": NAMES},
        {"ordered": NAMES, "parameterization": "theta"},
    ],
)
@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_it_nears_the_plain_fit_with_every_kind_of_data(options):
    data = draw(population([0.8, 0.7, 0.6] * 2), 4000, 5)
    if "ordered" in options:
        data = data.clip(-1, 1).round()
    if "missing" in options:
        data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    data["half"] = np.arange(len(data)) % 2
    small, fit = (ps.sem(MODEL, d, penalty="shrink", **options) for d in (data.head(40), data))
    assert small.proper
    assert np.isfinite(small.estimates()["ci_upper"]).all()
    ours, plain = (each.estimates().query("free") for each in (fit, fit.plain))
    assert ((ours["est"] - plain["est"]).abs() < 0.5 * plain["se"]).all()
    np.testing.assert_allclose(ours["se"], plain["se"], rtol=0.1)


def test_a_well_measured_factor_keeps_its_variance():
    names = [f"x{i}" for i in range(10)]
    cov = pd.DataFrame(0.95 + 0.05 * np.eye(10), names, names)
    model, options = "f =~ " + " + ".join(names), {"sample_cov_rescale": False}
    fit = ps.cfa(model, sample_cov=cov, sample_nobs=25, penalty="shrink", **options)
    assert by_name(fit)["f~~f"] == pytest.approx(0.95, rel=0.12)


def test_the_means_stay_fitted_when_a_covariate_lies_far_from_zero():
    data = draw(population([0.8, 0.7, 0.6] * 2), 50, 4)
    model, options = "f =~ x1 + x2 + x3\nf ~ x4", {"penalty": "shrink", "meanstructure": True}
    near, far = (ps.sem(model, data.assign(x4=data["x4"] + at), **options) for at in (0, 1000))
    assert far.fit_measures()["chisq"] == pytest.approx(near.fit_measures()["chisq"], abs=1e-3)
