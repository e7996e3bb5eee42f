"""Scores, residuals, reliability and robust errors against closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import propersem as ps
from propersem.data import units
from propersem.inference.covariance import sandwich_covariance

HS, MODEL = ps.datasets.holzinger_swineford(), ps.datasets.HOLZINGER_SWINEFORD_MODEL
NAMES = [f"x{i}" for i in range(1, 10)]


def test_factor_scores_keep_the_users_rows_and_index():
    data = HS.sample(frac=1, random_state=1).set_axis([f"p{i}" for i in range(301)])
    data.loc["p7", "x2"] = np.nan
    scores = ps.cfa(MODEL, data, group="school").factor_scores()
    assert scores.index.equals(data.index) and scores.index[scores.visual.isna()].tolist() == ["p7"]
    alone = ps.cfa(MODEL, data[data.school == "Pasteur"]).factor_scores()
    pd.testing.assert_frame_equal(scores.loc[alone.index], alone, atol=1e-6)


def test_residuals_and_implied_moments_add_up_to_the_sample():
    fit = ps.cfa(MODEL, HS, group="school", group_equal=["loadings", "intercepts"])
    whole, rows = (
        (fit.implied() + fit.residuals()).loc["Pasteur"],
        HS[HS.school == "Pasteur"][NAMES],
    )
    np.testing.assert_allclose(whole[NAMES], rows.cov(ddof=0))
    np.testing.assert_allclose(whole["~1"], rows.mean())
    normalized = fit.residuals("normalized").loc["Pasteur"]["~1"]
    np.testing.assert_allclose(normalized, fit.residuals().loc["Pasteur"]["~1"] / rows.sem(ddof=0))


def test_omega_is_alpha_under_equal_loadings_and_errors():
    fit = ps.cfa("f =~ 1*x4 + 1*x5 + 1*x6\nx4 ~~ e*x4\nx5 ~~ e*x5\nx6 ~~ e*x6", HS)
    cov = HS[["x4", "x5", "x6"]].cov().to_numpy()
    alpha = 1.5 * (1 - cov.trace() / cov.sum())
    assert fit.reliability().loc["f", ["omega", "alpha"]].tolist() == pytest.approx([alpha] * 2)


def test_reliability_reverses_an_indicator_that_runs_the_other_way():
    one, two = (ps.cfa(MODEL, data).reliability() for data in (HS, HS.assign(x2=-HS.x2)))
    pd.testing.assert_frame_equal(one, two)


@pytest.mark.parametrize("chunk", [1, 1 << 20])
def test_robust_errors_of_a_regression_are_whites(chunk, monkeypatch):
    monkeypatch.setattr(units, "CHUNK", chunk)  # clusters then straddle the chunks
    ols, count = sm.OLS(HS.x1, sm.add_constant(HS[["x4", "x5"]])), HS.ageyr.nunique()
    by_cluster = ols.fit(cov_type="cluster", cov_kwds={"groups": HS.ageyr, "use_correction": False})
    for options, expected in (
        ({"estimator": "MLR"}, ols.fit(cov_type="HC0").bse),
        ({"estimator": "MLM"}, ols.fit(cov_type="HC0").bse),
        ({"cluster": "ageyr"}, by_cluster.bse * np.sqrt(count / (count - 1))),
    ):
        np.testing.assert_allclose(
            ps.sem("x1 ~ x4 + x5", HS, **options).estimates().se[:2], expected[1:]
        )


def test_the_normal_sandwich_of_a_true_model_is_the_inverse_information():
    implied = ps.sem(MODEL + "\nvisual ~ ageyr", HS, meanstructure=True).implied()
    fit = ps.sem(
        MODEL + "\nvisual ~ ageyr",
        sample_cov=implied.drop(columns="~1"),
        sample_mean=implied["~1"],
        sample_nobs=301,
        sample_cov_rescale=False,
    )
    np.testing.assert_allclose(sandwich_covariance(fit.estimate), fit.vcov(), atol=1e-7)


def test_a_test_with_adjusted_variance_is_the_same_from_either_side_of_gamma():
    few = HS.head(40)  # fewer rows than moments; repeating them changes Γ not at all
    one, two = (
        ps.cfa(MODEL, d, estimator="MLMVS", penalty=None) for d in (few, pd.concat([few] * 2))
    )
    assert one.fit_measures()["df.scaled"] == pytest.approx(two.fit_measures()["df.scaled"])


def test_indices_under_a_mild_penalty_are_near_the_plain_ones():
    plain, mild = (ps.cfa(MODEL, HS, penalty=p).modification_indices() for p in (None, "pmle"))
    assert plain.iloc[0, :3].tolist() == mild.iloc[0, :3].tolist() == ["visual", "=~", "x9"]
    np.testing.assert_allclose(mild.mi[:5], plain.mi[:5], rtol=0.1)
    assert "pmle" in mild.attrs["notes"][0]
