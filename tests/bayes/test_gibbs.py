import numpy as np
import pandas as pd
import pytest
from example_results import MODEL, SCORES
from panel_data import long_data

import propersem as ps

NAMES = ["V1", "V2", "V3"]
TOY = "f =~ l*V1 + l*V2 + l*V3\nV1 ~~ psi*V1\nV2 ~~ psi*V2\nV3 ~~ psi*V3"
TOY_COV = pd.DataFrame(
    [
        [11.920997, 1.862220, 1.130348],
        [1.862220, 9.359444, 0.947380],
        [1.130348, 0.947380, 8.993507],
    ],
    NAMES,
    NAMES,
)
SATURATED = "x1 ~~ x2 + x3\nx2 ~~ x3"


def gibbs(model, data=None, **options):
    return ps.posterior(model, data, **{"sampler": "gibbs", "seed": 1, "warmup": 50} | options)


def toy(cov=TOY_COV, n=200, **options):
    return gibbs(
        TOY, sample_cov=cov, sample_nobs=n, sample_cov_rescale=False, std_lv=True, **options
    )


def assert_mean(draws, expected):
    """The draws are nearly independent, so allow four standard errors."""
    assert abs(draws.mean() - expected) < 4 * draws.std() / np.sqrt(len(draws))


@pytest.mark.parametrize("df", [1, 3, 30])
def test_the_toy_model_has_its_exact_mean(df):
    found = toy(prior_df=df, prior_scale=1, draws=2500)
    assert_mean(found.draws["V1 ~~ V1"], (200 * 8.778 + 1) / (df + 195))
    assert (found.draws["f =~ V1"] > -1e-3).all()


def test_a_loading_that_collapses_to_zero_still_has_one_sign():
    cov = pd.DataFrame(9.5 * np.eye(3) - 0.5, NAMES, NAMES)
    loadings = toy(cov, 20, penalty=None, draws=250).draws["f =~ V1"]
    assert loadings.min() > -1e-2 and loadings.max() > 1


def test_a_saturated_model_gives_inverse_wishart_moments():
    data, scale = SCORES[:30], np.array([[2.0, 0.5, 0], [0.5, 1, 0], [0, 0, 3]])
    draws = gibbs(SATURATED, data, prior_df=6, prior_scale=scale, draws=2500).draws
    total, df = scale + 29 * data[["x1", "x2", "x3"]].cov().to_numpy(), 6 + 29
    assert_mean(draws["x1 ~~ x2"], total[0, 1] / (df - 4))
    assert_mean(draws["x3 ~~ x3"], total[2, 2] / (df - 4))
    variance = 2 * total[2, 2] ** 2 / ((df - 4) ** 2 * (df - 6))
    assert_mean((draws["x3 ~~ x3"] - total[2, 2] / (df - 4)) ** 2, variance)


def test_a_prior_on_the_means_is_weighed_by_its_precision():
    prior = {"prior_mean": {"x1": 5, "x2": 6, "x3": 2}, "prior_mean_cov": 0.004}
    known = {"prior_df": 1e7, "prior_scale": 1e7}  # Σ is I
    draws = gibbs(SATURATED, SCORES, meanstructure=True, **prior, **known).draws
    assert_mean(draws["x3 ~1"], (250 * 2 + SCORES.x3.sum()) / (250 + 301))
    assert draws["x3 ~1"].std() == pytest.approx(551**-0.5, rel=0.05)


def test_missing_cells_and_groups_agree_with_fiml():
    data = SCORES.assign(
        x2=SCORES.x2.mask(SCORES.x1 > 5.5), x3=SCORES.x3.mask(SCORES.index % 4 == 0)
    )
    options = {"missing": "ml", "group": "school"}
    found, fit = (
        gibbs(SATURATED, data, **options).estimates(),
        ps.sem(SATURATED, data, **options).estimates(),
    )
    assert (abs(found.est - fit.est) < 0.25 * fit.se).all()
    np.testing.assert_allclose(found.se, fit.se, rtol=0.12)


def test_the_default_makes_improper_draws_proper():
    found = gibbs(MODEL, SCORES[:50], draws=50)
    with pytest.warns(ps.SemWarning):
        plain = gibbs(MODEL, SCORES[:50], draws=50, penalty=None)
    variances = [name for name in found.draws if len(set(name.split(" ~~ "))) == 1 and "~~" in name]
    assert found.proper and (found.draws[variances] > 0).all(axis=None)
    assert not plain.proper and (plain.draws[variances] < 0).any(axis=None)
    assert found.improper > 0.5 and "are improper" in plain.summary()
    assert gibbs(MODEL, SCORES[:50], draws=50, penalty="pmle").improper == found.improper


def test_the_default_prior_is_free_of_units():
    moved = SCORES.assign(x1=SCORES.x1 * 1000 + 1e6)
    one, two = (gibbs(MODEL, data, draws=25).standardized_draws for data in (SCORES, moved))
    np.testing.assert_allclose(one, two, atol=1e-5)


def test_workers_do_not_change_the_draws():
    assert toy(draws=200, n_jobs=1).draws.equals(toy(draws=200, n_jobs=3).draws)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior_df": -1}, "prior_df must be"),
        ({"prior_scale": 0}, "must be positive"),
        ({"prior_scale": np.ones((9, 9))}, "positive definite"),
        ({"prior_scale": [1, 2]}, "x1, x2"),
        ({"prior_mean": 0}, "together"),
        ({"priors": "blavaan"}, "goes with sampler='nuts'"),
        ({"penalty": "lasso"}, "each draw"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ps.ModelError, match=message):
        gibbs(MODEL, SCORES, **options)


def test_what_gibbs_cannot_use_is_refused():
    with pytest.raises(ps.ModelError, match="prior()"):
        gibbs('x1 ~ prior("normal(0, 1)")*x2', SCORES)
    with pytest.raises(ps.ModelError, match="panel"):
        gibbs(ps.panel(long_data(30, 0), "y", "x"))
