"""Satorra's (2014) toy model, by ML, the Wishart likelihood and Gibbs-then-fit.

Three variables share one loading (truly 1) and one error variance (truly 9). The talk's data are
not public. At n=200 we use a matrix with the moments that its table implies, and at n=20 a
simulated sample in which, as in the talk's, ML's loading collapses to 0.
"""

from itertools import count

import pandas as pd

import propersem as ps

NAMES = ["V1", "V2", "V3"]
MODEL = """
f =~ loading*V1 + loading*V2 + loading*V3
V1 ~~ psi*V1; V2 ~~ psi*V2; V3 ~~ psi*V3
"""
POPULATION = "f =~ 1*V1 + 1*V2 + 1*V3; f ~~ 1*f; V1 ~~ 9*V1; V2 ~~ 9*V2; V3 ~~ 9*V3"
TALK = pd.DataFrame(
    [
        [11.920997, 1.862220, 1.130348],
        [1.862220, 9.359444, 0.947380],
        [1.130348, 0.947380, 8.993507],
    ],
    index=NAMES,
    columns=NAMES,
)


def describe(result):
    """Return the two estimates, each with its standard error or posterior SD."""
    table = result.estimates().drop_duplicates("label").set_index("label")
    return {name: f"{table.est[name]:z.3f} ({table.se[name]:.3g})" for name in ("loading", "psi")}


def compare(cov, n, prior_dfs):
    """Return a row for each method, given covariances with the divisor n - 1."""
    inputs = {"sample_cov": cov, "sample_nobs": n, "std_lv": True}
    rows = {}
    for name, likelihood in (("ML", "normal"), ("Wishart", "wishart")):
        fit = ps.cfa(MODEL, likelihood=likelihood, penalty=None, **inputs)
        measures = fit.fit_measures()
        rows[name] = describe(fit) | {"chisq": f"{measures.chisq:.3f}", "p": measures.pvalue}
    for df in prior_dfs:
        prior = {"prior_df": df, "prior_scale": 1.0}
        draws = ps.posterior(MODEL, sampler="gibbs", penalty=None, seed=1, **prior, **inputs)
        rows[f"Gibbs, prior_df={df}"] = describe(draws) | {"chisq": "", "p": draws.ppp}
    return pd.DataFrame.from_dict(rows, "index").round(3)


def collapsing_sample():
    """Return the first sample of 20 whose covariances sum to less than 0: no loading gives that."""
    covariances = (ps.simulate(POPULATION, 20, seed=seed)[NAMES].cov() for seed in count())
    return next(cov for cov in covariances if cov.to_numpy().sum() < cov.to_numpy().trace())


if __name__ == "__main__":
    print("n = 200", compare(TALK * 200 / 199, 200, (1, 3, 30)), sep="\n")
    print("\nn = 20, simulated", compare(collapsing_sample(), 20, (3, 10)), sep="\n")
