"""The priors of Hirose et al. against dense formulas."""

import numpy as np
import pytest

import propersem as ps

MODEL = "f =~ x1 + x2 + x3\ng =~ x4 + x5 + x6"
ROWS = ps.datasets.holzinger_swineford().head(60)[[f"x{i}" for i in range(1, 7)]]
COV, N = ROWS.cov(ddof=0).to_numpy(), len(ROWS)


def log_posterior(theta, rates, eta):
    """theta has four loadings, six error variances, two factor variances and their covariance."""
    loadings = np.zeros((6, 2))
    loadings[:3, 0], loadings[3:, 1] = [1, *theta[:2]], [1, *theta[2:4]]
    variances, (f, g, both) = theta[4:12], theta[10:]
    sigma = loadings @ [[f, both], [both, g]] @ loadings.T + np.diag(theta[4:10])
    misfit = np.linalg.slogdet(2 * np.pi * sigma)[1] + np.trace(np.linalg.solve(sigma, COV))
    prior = np.log(N * rates / variances**2) - N * rates / variances
    return -N / 2 * misfit + prior.sum() + eta * np.log(1 - both**2 / (f * g))


@pytest.mark.parametrize(
    ("penalty", "rates", "eta"),
    [
        (ps.PMLE1(0.01), np.full(8, 0.01), 0),
        (ps.PMLE2(0.01, 0.03), np.repeat([0.01, 0.03], [6, 2]), 0),
        (ps.PMLE(0.01), 0.01 * np.diag(COV)[[0, 1, 2, 3, 4, 5, 0, 3]], 0.5),
    ],
)
def test_the_mode_and_gbic(penalty, rates, eta):
    fit = ps.cfa(MODEL, ROWS, penalty=penalty)
    theta, step = fit.estimates().query("free")["est"].to_numpy(), 1e-4
    moves = step * np.eye(len(theta))

    def at(move):
        return log_posterior(theta + move, rates, eta)

    assert max(abs(at(a) - at(-a)) / (2 * step) for a in moves) < 1e-4
    bends = [[at(a - b) + at(b - a) - at(a + b) - at(-a - b) for a in moves] for b in moves]
    log_det = np.linalg.slogdet(np.array(bends) / (2 * step) ** 2 / N)[1]
    gbic = -2 * at(0) + len(theta) * np.log(N / (2 * np.pi)) + log_det
    assert fit.penalty.gbic == pytest.approx(gbic, abs=2e-3)


@pytest.mark.parametrize("kind", [ps.PMLE1, ps.PMLE2, ps.PMLE])
def test_the_chosen_lambda_minimises_gbic(kind):
    chosen = ps.cfa(MODEL, ROWS, penalty=kind()).penalty
    for name, value in chosen.hyper.items():
        for factor in (0.9, 1.1):
            other = kind(**chosen.hyper | {name: factor * value})
            assert ps.cfa(MODEL, ROWS, penalty=other).penalty.gbic > chosen.gbic
