"""Satorra's (2014) table of convergence and proper solutions, as rates over simulated samples.

The talk fitted one sample of each size. Usage: python satorra_dynamic_panel.py [SAMPLES]
"""

import re
import sys
import warnings

import pandas as pd

import propersem as ps

SIZES = [20_000, 1000, 800, 600, 400, 200]
TRUTH = {"l2": 0.8, "rho": 0.7, "beta1": 2, "beta2": 1, "gamma": 2}
TRUTH |= {"ve": 0.3, "vf1": 1, "v0": 1, "vv": 0.51, "vw": 1}
MODEL = ps.dynamic_panel_model(indicators=3, waves=4)
# X and Z are independent and standard normal, as whatever a population leaves out is.
POPULATION = re.sub(r"\b([a-z]\w*)\*", lambda label: f"{TRUTH[label[1]]}*", MODEL)


def rates(penalties, samples, **options):
    """Return, for each method, the shares of fits that converged and that were also proper."""
    summary = ps.study(POPULATION, MODEL, SIZES, penalties, samples, seed=1, **options).summary()
    by_method = summary.set_index("n").groupby("penalty", sort=False)
    return {name: rows[["converged", "proper"]] for name, rows in by_method}


def gibbs_rates(n, samples):
    """Return the share of draws whose plain fit was proper, and of posteriors with all proper."""
    found = []
    for seed in range(samples):
        data = ps.simulate(POPULATION, n, seed=seed)
        draws = ps.posterior(MODEL, data, "gibbs", chains=1, warmup=20, draws=20, seed=seed)
        found.append({"plain draws": 1 - draws.improper, "proper": draws.proper})
    return pd.DataFrame(found).mean()


def table(samples):
    """Return the table in per cent. Gibbs gets a tenth as many samples, with 20 draws each."""
    parts = rates({"ML": None}, samples)
    parts |= rates({"LS": None}, samples, estimator="ULS", se="none", test="none")
    with warnings.catch_warnings(action="ignore"):  # of the improper draws that we are counting
        parts["Gibbs"] = pd.DataFrame({n: gibbs_rates(n, -(-samples // 10)) for n in SIZES}).T
    parts |= rates({"PMD": "pmd", "PMLE": "pmle"}, samples)
    return (100 * pd.concat(parts, axis=1)).round(1)


if __name__ == "__main__":
    print(table(int(sys.argv[1]) if len(sys.argv) > 1 else 200).to_string())
