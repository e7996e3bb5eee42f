"""Satorra's penalised minimum discrepancy, against its definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_models import random_case

import propersem as ps

MODEL = "f =~ a + b + c + d"
POPULATION = "f =~ 1*a + 0.4*b + 0.4*c + 0.4*d; a ~~ 0.1*a"
ESTIMATORS = ["ML", "GLS", "ULS", "WLS", "DWLS"]
SLOW = [pytest.param(name, marks=[pytest.mark.slow] * (name != "ML")) for name in ESTIMATORS]


def heywood(estimator):
    """Return the first sample whose plain fit has a clearly negative variance."""
    for seed in range(100):
        data = ps.simulate(POPULATION, 60, seed=seed)[list("abcd")]
        plain = ps.cfa(MODEL, data, estimator=estimator, penalty=ps.PMD(0)).estimates()
        if -2 < plain.est[4] < -0.2:
            return data
    raise AssertionError("no such sample")


def discrepancy(estimator, data, free):
    loadings = np.append(1, free[:3])
    sigma = free[7] * np.outer(loadings, loadings) + np.diag(free[3:7])
    S, (i, j) = np.cov(data.T, ddof=estimator != "ML"), np.tril_indices(4)
    if estimator == "ML":
        return np.log(np.linalg.det(sigma)) + np.trace(np.linalg.solve(sigma, S))
    if estimator == "GLS":
        relative = np.linalg.solve(S, S - sigma)
        return np.trace(relative @ relative) / 2
    centred, residual = (data - data.mean()).to_numpy(), (S - sigma)[i, j]
    gamma = {
        "ULS": np.eye(10),
        "DWLS": np.diag(S[i, i] * S[j, j] + S[i, j] ** 2),
        "WLS": np.cov((centred[:, i] * centred[:, j]).T, ddof=0),
    }[estimator]
    return residual @ np.linalg.solve(gamma, residual)


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
@pytest.mark.parametrize("estimator", SLOW)
@pytest.mark.parametrize("target", [0.0, 0.7])
def test_the_lowest_proper_rung_minimises_the_penalised_discrepancy(estimator, target):
    data = heywood(estimator)
    fit = ps.cfa(MODEL, data, estimator=estimator, penalty=ps.PMD(target=target))
    a, table, n = fit.penalty.hyper["a"], fit.estimates().query("free"), 60 - (estimator != "ML")

    def objective(free):
        return discrepancy(estimator, data, free) + a / n * ((free[3:] - target) ** 2).sum()

    slopes = [objective(table.est.to_numpy() + 1e-20j * e).imag / 1e-20 for e in np.eye(8)]
    assert_allclose(slopes, 0, atol=1e-6)
    assert (
        fit.proper
        and (table.se > 0).all()
        and 2 * np.log10(a) == pytest.approx(round(2 * np.log10(a)))
    )
    assert not ps.cfa(MODEL, data, estimator=estimator, penalty=ps.PMD(a / 10**0.5, target)).proper
    assert 0 < fit.fit_measures()["pvalue"] < 1 and (fit.modification_indices().mi >= 0).all()
    assert f"a = {a:.4g}" in " ".join(fit.summary().split())


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
def test_the_path_goes_on_above_the_chosen_rung():
    data = heywood("ML")
    path = ps.cfa(MODEL, data, penalty="pmd").penalty.path
    at = path.chosen.argmax()
    assert path.a[0] == 0 and not path.proper[:at].any() and len(path) == at + 7
    assert_allclose(np.diff(np.log10(path.a[1:])), 0.5)
    above = ps.cfa(MODEL, data, penalty=ps.PMD(path.a[at + 2]))
    assert_allclose(path.iloc[at + 2, -8:].astype(float), above.estimates().query("free").est)
    assert above.penalty.path.chosen.tolist() == [False] * 6 + [True] + [False] * 6


def test_a_vanishing_penalty_gives_the_plain_inference():
    data = ps.simulate(POPULATION.replace("0.1*a", "1*a"), 2000, seed=1)
    assert ps.cfa(MODEL, data, penalty="pmd").penalty.hyper == {"a": 0}
    weak, plain = (
        ps.cfa(MODEL, data, penalty=p, information="observed") for p in (ps.PMD(1e-6), None)
    )
    assert_allclose(weak.estimates().se, plain.estimates().se, 1e-5)
    assert weak.fit_measures()["chisq"] == pytest.approx(plain.fit_measures()["chisq"])
    weak, plain = (ps.cfa(MODEL, data, penalty=p) for p in (ps.PMD(1e-6), None))
    assert_allclose(weak.modification_indices().mi, plain.modification_indices().mi, 1e-4)


def test_if_no_rung_works_the_result_names_pmle():
    case = random_case(14)  # its fault is an error correlation, on which PMD has no grip
    model, data = case.model, case.data
    with pytest.warns(ps.SemWarning, match="No rung gives a proper fit. penalty='pmle'"):
        fit = ps.cfa(model, data, penalty="pmd")
    assert not fit.proper and not fit.penalty.path.proper.any() and "'pmle'" in fit.summary()
    assert ps.cfa(model, data, penalty="pmle").proper
