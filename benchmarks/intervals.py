"""Compare kinds of 95% interval in small samples, by coverage, width and time.

Usage: python benchmarks/intervals.py [SAMPLES]. It prints the table of docs/estimators.md.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from populations import DEVELOPMENT, HELD_OUT, Design, fit_to, free_rows

import propersem as ps
from propersem.estimation.solve import Estimate
from propersem.kernels.averaging import WEAKENED

Z = 1.959964
DESIGNS = (
    "weak marker",
    "one near-perfect item",
    "three items",
    "near-perfect, reversed",
    "very high reliability",
    "growth, flat slope",
)


def _held_minimum(estimate: Estimate, theta: np.ndarray, slot: int) -> tuple[float, np.ndarray]:
    """Minimise the penalised discrepancy over all but one parameter, by scoring."""
    problem, others = estimate.problem, np.arange(len(theta)) != slot
    for _ in range(40):
        at, step = problem.evaluate(theta, 2, estimate.prior), np.zeros(len(theta))
        if at.value == np.inf:
            break
        step[others] = -np.linalg.solve(at.fisher[np.ix_(others, others)], at.gradient[others])
        if -step @ at.gradient < 1e-5:
            break
        while problem.evaluate(theta + step, 0, estimate.prior).value > at.value:
            step /= 2
        theta = theta + step
    return at.value, theta


def _profile_limit(estimate: Estimate, slot: int, step: float) -> float:
    """Walk from the weakened prior's mode until the root of the profile's rise reaches Z."""
    theta = estimate.path[WEAKENED, -len(estimate.theta) :].copy()
    least, root = estimate.problem.evaluate(theta, 0, estimate.prior).value, 0.0
    for _ in range(40):
        trial = theta.copy()
        trial[slot] += step
        value, trial = _held_minimum(estimate, trial, slot)
        reached = np.sqrt(estimate.problem.data.n * max(value - least, 0.0))
        if value == np.inf:
            step /= 2
        elif reached >= Z:
            return theta[slot] + step * (Z - root) / (reached - root)
        else:
            theta, root, step = trial, reached, 1.2 * step
    return theta[slot]


def _limits(kind: str, design: Design, sample: pd.DataFrame, n: int) -> np.ndarray:
    """Return the lower and upper limits (2, k)."""
    if kind == "Posterior":
        given = {"sample_cov": sample, "sample_nobs": n, "sample_cov_rescale": False}
        found = ps.posterior(
            design.model, chains=2, warmup=200, draws=400, seed=1, n_jobs=1, **given
        )
        return free_rows(found)[["ci_lower", "ci_upper"]].to_numpy().T
    fit = fit_to(design.model, sample, n, "shrink")
    rows = free_rows(fit)
    if kind == "Wald":
        return rows["est"].to_numpy() + np.outer([-Z, Z], rows["se"])
    if kind == "Profile":
        steps = np.outer([-0.5, 0.5], rows["se"])
        return np.array([[_profile_limit(fit.estimate, *at) for at in enumerate(s)] for s in steps])
    return rows[["ci_lower", "ci_upper"]].to_numpy().T


def main(count: int) -> None:
    """Print a row for each kind of interval, over the designs at their least n."""
    warnings.simplefilter("ignore")
    print("| Interval | Mean coverage | Least | Width | Variances out of range | CPU ms |")
    print("|---|--:|--:|--:|--:|--:|")
    widths: dict[str, np.ndarray] = {}
    for kind in ("Transformed Wald", "Wald", "Profile", "Posterior"):
        cells, spent = [], 0.0
        for name in DESIGNS:
            design = (DEVELOPMENT | HELD_OUT)[name]
            n, truth = design.sizes[0], design.truth()
            samples = design.samples(count, 0)[n]
            _limits(kind, design, samples[0], n)  # compile first
            start = time.process_time()
            lower, upper = np.stack([_limits(kind, design, each, n) for each in samples], axis=1)
            spent += time.process_time() - start
            rows = free_rows(fit_to(design.model, samples[0], n, "shrink"))
            width = np.median((upper - lower) / widths.setdefault(name, upper - lower))
            outside = (lower[:, rows["lhs"] == rows["rhs"]] < 0).mean()
            cells.append((((lower <= truth) & (truth <= upper)).mean(), width, outside))
        coverage, width, outside = np.array(cells).T
        print(
            f"| {kind} | {coverage.mean():.3f} | {coverage.min():.3f} | {width.mean():.2f} | "
            f"{outside.mean():.0%} | {1e3 * spent / count / len(DESIGNS):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
