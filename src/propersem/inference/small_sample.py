"""Corrections of the likelihood-ratio test for a sample that is small for its model."""

import math
from collections.abc import Mapping

from scipy.special import chdtrc

from propersem.estimation.problem import Problem

CORRECTIONS = ("swain", "bartlett", "yuan")


def tested(measures: Mapping[str, float], name: str) -> float:
    """Return a figure that a p-value rests on: under a penalty, that of the plain fit."""
    return measures.get(f"{name}.plain", measures.get(name, math.nan))


def small_sample_tests(problem: Problem, measures: Mapping[str, float]) -> dict[str, float]:
    """Return chisq.swain, pvalue.swain and their like for Bartlett and Yuan; nothing if not ML.

    Each multiplies the discrepancy by N - 1 - c in place of N, with c taken once a group. A
    scaled statistic is corrected if there is one.
    """
    scaled = ".scaled" if "chisq.scaled" in measures else ""
    chisq, df = tested(measures, f"chisq{scaled}"), tested(measures, f"df{scaled}")
    if problem.options.discrepancy != "ML" or not df > 0 or math.isnan(chisq):
        return {}
    table = problem.table
    p, factors, groups = len(table.observed), len(table.latent), table.n_groups
    losses = (
        _swain(p, measures["df"] / groups),
        (2 * p + 4 * factors + 5) / 6,
        (2 * p + 2 * factors + 7) / 6,
    )
    tests = {}
    for name, loss in zip(CORRECTIONS, losses, strict=True):
        corrected = chisq * max(problem.sample.n - groups * (1 + loss), 0) / problem.data.n
        tests[f"chisq.{name}"], tests[f"pvalue.{name}"] = corrected, float(chdtrc(df, corrected))
    return tests


def _swain(p: int, df: float) -> float:
    """Return c, from the order q of a covariance matrix with as many parameters as the model."""
    df = min(df, p * (p + 1) / 2)  # restrictions on means can add more
    q = (math.sqrt(1 + 4 * p * (p + 1) - 8 * df) - 1) / 2
    return (p * (2 * p * p + 3 * p - 1) - q * (2 * q * q + 3 * q - 1)) / (12 * df)
