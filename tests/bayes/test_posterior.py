"""What a posterior gives besides its draws, and draws from the prior."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from example_results import MODEL, SCORES
from panel_data import long_data
from scipy import stats

import propersem as ps
from propersem.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*diverged")

MEDIATION = "x5 ~ a*x4\nx6 ~ b*x5 + x4\nab := a*b"
QUICK = {"seed": 1, "chains": 2, "warmup": 150, "draws": 300}


@pytest.fixture(scope="module")
def mediation():
    return ps.posterior(MEDIATION, SCORES, **QUICK)


def test_defined_and_standardised_parameters_come_from_each_draw(mediation):
    raw, standard = mediation.draws, mediation.standardized_draws
    for draws in (raw, standard):
        np.testing.assert_allclose(draws["ab"], draws["x5 ~ x4"] * draws["x6 ~ x5"], atol=1e-10)
    explained = raw["x5 ~ x4"] ** 2 * SCORES.x4.var(ddof=0)
    np.testing.assert_allclose(standard["x5 ~ x4"] ** 2, explained / (explained + raw["x5 ~~ x5"]))
    row = mediation.estimates(level=0.8).iloc[-1]
    expected = [raw.ab.mean(), raw.ab.std(), *raw.ab.quantile([0.5, 0.1, 0.9]), standard.ab.mean()]
    found = row[["est", "se", "median", "ci_lower", "ci_upper", "std_all"]].astype(float)
    np.testing.assert_allclose(found, expected)


def test_arviz_gets_the_draws_and_agrees(mediation):
    from arviz_stats.base import array_stats

    tree, row = mediation.to_arviz(log_likelihood=True), mediation.estimates().iloc[0]
    draws = tree["posterior"]["x5 ~ x4"]
    assert draws.dims == ("chain", "draw")
    assert array_stats.rhat(draws.values) == pytest.approx(row.rhat)
    assert array_stats.ess(draws.values) == pytest.approx(row.ess_bulk)
    assert int(tree["sample_stats"]["diverging"].sum()) == mediation.divergences
    assert tree["log_likelihood"]["y"].shape == (2, 300, 301)


def test_it_pickles_and_exports(mediation):
    assert pickle.loads(pickle.dumps(mediation)).summary() == mediation.summary()
    assert json.loads(json.dumps(mediation.to_dict(), allow_nan=False))["ppp"] == mediation.ppp
    assert "<table>" in mediation._repr_html_() and "2 × 300" in repr(mediation)


@pytest.mark.parametrize("meanstructure", [True, False])
def test_loo_matches_the_exact_answer_for_a_regression(meanstructure):
    data, flat = SCORES[:60].iloc[::-1], {"regressions": "normal(0, 100)"}
    found = ps.posterior(
        "x1 ~ x4",
        data,
        priors=flat | {"x1 ~~ x1": "inv_gamma(0.01, 0.01)"},
        meanstructure=meanstructure,
        seed=1,
    ).loo()
    X, y, exact = np.column_stack([np.ones(60), data.x4]), data.x1.to_numpy(), []
    for i in range(60):
        others = np.delete(X, i, 0)
        beta, (squares,), *_ = np.linalg.lstsq(others, np.delete(y, i))
        scale = np.sqrt(squares / 57 * (1 + X[i] @ np.linalg.solve(others.T @ others, X[i])))
        exact.append(stats.t.logpdf(y[i], 57, X[i] @ beta, scale))
    assert found.pointwise.index.equals(data.index)
    np.testing.assert_allclose(found.pointwise.elpd, exact, atol=0.02, rtol=0.02)
    assert found.elpd == pytest.approx(sum(exact), abs=0.2)


def test_row_likelihoods_follow_groups_and_missing_cells():
    data = SCORES.assign(x5=SCORES.x5.mask(SCORES.index % 3 == 0)).sample(frac=1, random_state=0)
    found = ps.posterior("x4 ~~ x5", data, missing="ml", group="school", **QUICK)
    ours, first = (
        found.to_arviz(log_likelihood=True)["log_likelihood"]["y"][0, 0],
        found.draws.iloc[0],
    )
    for at in range(12):
        row = data.iloc[at]
        value = first.filter(like=f"group {found.group_labels.index(row.school) + 1}").to_numpy()
        cov, mean = np.array([value[[1, 0]], value[[0, 2]]]), value[3:]
        size = 1 if np.isnan(row.x5) else 2
        exact = stats.multivariate_normal(mean[:size], cov[:size, :size]).logpdf(
            [row.x4, row.x5][:size]
        )
        assert float(ours[at]) == pytest.approx(exact)


def test_a_panel_predicts_whole_units():
    data = long_data(80, 0)
    slopes, level = (
        ps.posterior(ps.panel(data, "y", "x", effects=effects), **QUICK)
        for effects in ("random_slopes", "random_intercept")
    )
    alpha, beta, g00, g01, g11, error = slopes.draws.iloc[0]
    ours = slopes.to_arviz(log_likelihood=True)["log_likelihood"]["y"][0, 0]
    for at, (_, unit) in enumerate(data.groupby("id", sort=False)):
        Z = np.column_stack([np.ones(len(unit)), unit.x])
        V = Z @ [[g00, g01], [g01, g11]] @ Z.T + error * np.eye(len(unit))
        assert float(ours[at]) == pytest.approx(
            stats.multivariate_normal(Z @ [alpha, beta], V).logpdf(unit.y)
        )
    assert slopes.loo().minus(level.loo())["elpd_diff"] > 0
    wild = data.assign(y=data.y + 15 * (data.index == 0))
    assert ps.posterior(ps.panel(wild, "y", "x"), **QUICK).ppp < 0.05 < slopes.ppp


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"meanstructure": True, "group": "school"}, {"missing": "ml"}], ids=str
)
def test_the_ppp_matches_replication_by_brute_force(options):
    model, data = "x5 ~ x4\nx6 ~ x5 + x1", SCORES[130:180].copy()
    if "missing" in options:
        data.loc[data.index % 4 == 0, "x6"] = np.nan
    found = ps.posterior(f"{model}\nx6 ~ x4", data, **QUICK, **options)
    free, draws, larger = found.estimates().query("free"), found.draws.to_numpy(), []
    names = free.reset_index().groupby(["lhs", "op", "rhs"]).indices
    for draw in range(0, 600, 4):
        fixed = "\n".join(
            f"{lhs} {op.rstrip('1')} c({', '.join(map(str, draws[draw, at]))})*{rhs or 1}"
            for (lhs, op, rhs), at in names.items()
        )
        replica = found.replicate(draw).mask(data.isna())
        new, old = (
            ps.sem(fixed, frame, **options).fit_measures()["chisq"] for frame in (replica, data)
        )
        larger.append(new > old)
    assert found.ppp == pytest.approx(np.mean(larger), abs=0.12)


def test_the_ppp_rejects_a_poor_model():
    assert ps.posterior("f =~ x1 + x2 + x3 + x4 + x5", SCORES, **QUICK).ppp < 0.01


def test_factor_scores_are_near_the_fits_and_keep_the_index():
    data = SCORES.set_axis(SCORES.index[::-1]).assign(x1=lambda d: d.x1.mask(d.index == 7))
    found, fit = (
        ps.posterior(MODEL, data, **QUICK).factor_scores(),
        ps.cfa(MODEL, data).factor_scores(),
    )
    pd.testing.assert_frame_equal(found, fit, atol=0.12)
    fit = ps.panel(long_data(150, 0), "y", "x", effects="random_slopes")
    pd.testing.assert_frame_equal(
        ps.posterior(fit, **QUICK).factor_scores(), fit.factor_scores(), atol=0.2
    )


def test_prior_draws_follow_the_priors():
    found = ps.prior_predictive(MODEL, SCORES, draws=2000, priors="blavaan", seed=1)
    draws, correlation = found.draws, found.standardized_draws["textual ~~ speed"]
    for values, exact in (
        (draws["visual =~ x2"], stats.norm(0, 10)),
        (np.sqrt(draws["speed ~~ speed"]), stats.expon(scale=2)),
        (correlation, stats.beta(1.5, 1.5, -1, 2)),  # the margin of a uniform 3 × 3 matrix
    ):
        assert stats.kstest(values, exact.cdf).statistic < 0.05
    implied, replica = found.implied().loc[1], found.replicate(5)
    np.testing.assert_allclose(
        implied["sd(x1)"] ** 2, draws["x1 ~~ x1"] + draws["visual ~~ visual"]
    )
    assert replica.x2.std() == pytest.approx(implied["sd(x2)"][5], rel=0.15)
    assert "normal(0, 10)" in found.summary()


def test_standardised_paths_have_their_prior_whatever_the_variances():
    draws = ps.prior_predictive(MODEL, SCORES, draws=2000, priors="hirose", seed=1).draws
    variance = draws["visual ~~ visual"] + 0.03 * SCORES.x1.var(ddof=0)
    standardised = draws["visual =~ x2"] * np.sqrt(variance / SCORES.x2.var(ddof=0))
    assert stats.kstest(standardised, stats.norm(0, 1.5).cdf).statistic < 0.05


def test_the_command(tmp_path, capsys):
    model, data, saved = (str(tmp_path / name) for name in ("m.lav", "d.csv", "draws.csv"))
    (tmp_path / "m.lav").write_text(MEDIATION)
    SCORES.to_csv(data)
    line = ["posterior", model, data, "--seed", "1", "--draws", "100"]
    assert main([*line, "--prior", "a=normal(3, 0.001)", "--json", "--save", saved]) == 0
    assert json.loads(capsys.readouterr().out)["estimates"][0]["est"] == pytest.approx(3, abs=0.01)
    assert len(pd.read_csv(saved)) == 400
    assert main([*line, "--sampler", "gibbs", "--prior-df", "3", "--penalty", "none"]) == 0
    assert "3 degrees of freedom" in " ".join(capsys.readouterr().out.split())
    assert main([*line, "--penalty", "pmle"]) == 2
    assert "goes with sampler='gibbs'" in capsys.readouterr().err
