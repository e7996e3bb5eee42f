"""The mark on a parameter that was improper in the plain fit."""

from collections.abc import Collection

import pandas as pd

from propersem.errors import SemError

FLAG = "\u2020"
FLAG_KEY = f"{FLAG} Improper in the plain fit."

Flagged = Collection[tuple[str, str, str] | tuple[str, str, str, int]]
"""Parameters as (lhs, op, rhs) in every group, or as (lhs, op, rhs, group)."""


def flagged_rows(estimates: pd.DataFrame, flagged: Flagged) -> pd.Series:
    """Return whether each row is listed. A covariance may be named either way round."""
    marked = pd.Series(False, index=estimates.index)
    for lhs, op, rhs, *group in flagged:
        match = (estimates["lhs"] == lhs) & (estimates["rhs"] == rhs)
        if op == "~~":
            match |= (estimates["lhs"] == rhs) & (estimates["rhs"] == lhs)
        match &= estimates["op"] == op
        if group:
            match &= estimates["group"] == group[0]
        if not match.any():
            raise SemError(f"Cannot flag '{lhs} {op} {rhs}': it is not among the estimates.")
        marked |= match
    return marked
