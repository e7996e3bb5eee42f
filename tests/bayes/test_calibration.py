"""NUTS against Stan's posteriors, by simulation-based calibration, and on small samples."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from example_results import SCORES
from scipy import stats

import propersem as ps

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs the shared reference answers")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::propersem.SemWarning")]
RANKS = 100


@needs_shared
@pytest.mark.parametrize("name", ["hs_full", "hs_first50"])
def test_the_reference_posteriors(name):
    from arviz_stats.base import array_stats

    reference = json.loads((SHARED / f"reference/posterior/{name}.json").read_text())
    data = SCORES[: reference["data"]["N"]]
    draws = ps.posterior(reference["model"], data, priors="blavaan", draws=5000, seed=1).draws
    for row in reference["parameters"]:
        values = draws[f"{row['lhs']} {row['op']} {row['rhs']}"].to_numpy().reshape(4, -1)
        assert abs(values.mean() - row["mean"]) < 0.1 * row["sd"]
        for key, share in (("q025", 0.025), ("q50", 0.5), ("q975", 0.975)):
            error = np.hypot(
                array_stats.mcse(values, method="quantile", prob=share), row[f"mcse_{key}"]
            )
            assert abs(np.quantile(values, share) - row[key]) < 3.5 * error  # of 63 comparisons
    if name == "hs_first50":
        flipped = (draws[["speed =~ x8", "speed =~ x9"]] < 0).all(axis=1)
        assert flipped.groupby("chain").mean().between(0.02, 0.055).all()


def factor_pair(rng):
    """Return two factors' covariance matrix, and its entries in the order of the model's rows."""
    sd = rng.gamma(4, 1 / 4, 2)
    cov = np.outer(sd, sd) * np.where(np.eye(2), 1, rng.uniform(-1, 1))
    return cov, [cov[0, 0], cov[1, 1], cov[0, 1]]


def small_cfa(rng):
    loadings, errors, (cov, entries) = (
        rng.normal(0, 1, 4),
        rng.gamma(2, 1 / 2, 6) ** 2,
        factor_pair(rng),
    )
    pattern = np.kron(np.eye(2), np.ones((3, 1))) * np.insert(loadings, [0, 2], 1)[:, None]
    rows = rng.multivariate_normal(np.zeros(6), pattern @ cov @ pattern.T + np.diag(errors), 30)
    # The Wishart likelihood is that of the covariances when the means are unknown.
    options = {"model": "f =~ y0 + y1 + y2\ng =~ y3 + y4 + y5", "likelihood": "wishart"}
    return options, {"loadings": "normal(0, 1)"}, rows, [*loadings, *errors, *entries]


def small_growth(rng):
    means, errors, (cov, entries) = (
        rng.normal(0, 2, 2),
        rng.gamma(2, 1 / 2, 4) ** 2,
        factor_pair(rng),
    )
    pattern = np.column_stack([np.ones(4), np.arange(4)])
    rows = rng.multivariate_normal(pattern @ means, pattern @ cov @ pattern.T + np.diag(errors), 25)
    rows[:5, 3] = np.nan
    model = "i =~ 1*y0 + 1*y1 + 1*y2 + 1*y3\ns =~ 0*y0 + 1*y1 + 2*y2 + 3*y3"
    options = {"model": model, "kind": "growth", "missing": "ml"}
    return options, {"means": "normal(0, 2)"}, rows, [*errors, *entries, *means]


def calibration(design, replications):
    """Return each parameter's p-value for uniform ranks of the truth among the draws."""
    ranks, rng = [], np.random.default_rng(0)
    for seed in range(replications):
        options, priors, rows, truth = design(rng)
        priors |= {"residuals": "gamma(2, 2)[sd]", "lv.variances": "gamma(4, 4)[sd]"}
        data = pd.DataFrame(rows).add_prefix("y")
        found = ps.posterior(
            data=data,
            priors=priors,
            chains=1,
            warmup=200,
            draws=RANKS - 1,
            thin=5,
            seed=seed,
            **options,
        )
        ranks.append((found.draws.to_numpy() < truth).sum(axis=0))
    return np.array(
        [stats.chisquare(np.bincount(r // 10, minlength=10)).pvalue for r in np.transpose(ranks)]
    )


@pytest.mark.parametrize("design", [small_cfa, small_growth])
def test_ranks_are_uniform(design):
    p_values = calibration(design, 400)
    assert p_values.min() > 0.01 / len(p_values)


def worst_rhats(samples):
    """Yield the largest R-hat under default settings in some samples of each design and size."""
    for path in sorted((SHARED / "small-samples/designs").glob("*.json")):
        design = json.loads(path.read_text())
        names = design["names"]
        for cell in design["cells"]:
            for seed in samples:
                cov, (i, j) = np.zeros((len(names),) * 2), np.tril_indices(len(names))
                cov[i, j] = cov[j, i] = cell["lower_triangles"][seed]
                moments = {"sample_cov": pd.DataFrame(cov, names, names), "sample_nobs": cell["n"]}
                yield ps.posterior(design["model"], seed=seed, **moments).estimates().rhat.max()


@needs_shared
def test_small_samples_mix():
    assert np.mean(np.array(list(worst_rhats(range(3)))) < 1.01) >= 0.95
