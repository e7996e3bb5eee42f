"""The variables and arrows that a frame of estimates puts in a diagram."""

import math
from typing import NamedTuple

import pandas as pd

from propersem.errors import SemError, listing
from propersem.output.flags import FLAG, Flagged, flagged_rows
from propersem.output.wording import apa_number, check_digits

MOST_VARIABLES = 400
MOST_ARROWS = 1500


class Arrow(NamedTuple):
    """A path from `tail` to `head`, a covariance between them, or a variance if they are one."""

    tail: str
    head: str
    op: str  # =~ ~ ~~
    text: str
    fixed: bool
    flagged: bool


class Graph(NamedTuple):
    """One group's variables, in the model's order, and the arrows between them."""

    names: list[str]
    latent: set[str]
    paths: list[Arrow]
    covariances: list[Arrow]
    variances: list[Arrow]


def build_graph(
    estimates: pd.DataFrame,
    *,
    standardized: bool,
    group: int,
    flagged: Flagged,
    digits: int,
    covariate_moments: bool,
) -> Graph:
    """Choose the rows that are worth drawing, and turn them into arrows."""
    check_digits(digits)
    rows = _group_rows(estimates, group, "std_all" if standardized else "est", flagged)
    names = list(dict.fromkeys(name for lhs, _, rhs, *_ in rows for name in (lhs, rhs)))
    latent = {lhs for lhs, op, *_ in rows if op == "=~"}
    arrows = []
    for lhs, op, rhs, free, est, value, flag in rows:
        if (not free and est == 0 and not flag) or (lhs == rhs and op == "=~"):
            continue
        text = apa_number(value, digits, bounded=standardized) if math.isfinite(value) else "n/a"
        tail, head = (rhs, lhs) if op == "~" else (lhs, rhs)
        arrows.append(Arrow(tail, head, op, text + FLAG * flag, not free, flag))
    if len(names) > MOST_VARIABLES or len(arrows) > MOST_ARROWS:
        raise SemError(
            f"A diagram holds at most {MOST_VARIABLES} variables and {MOST_ARROWS} arrows; this "
            f"model has {len(names)} and {len(arrows)}. Draw a part of its estimates."
        )

    paths = [a for a in arrows if a.op != "~~" and a.tail != a.head]
    covariances = [a for a in arrows if a.op == "~~" and a.tail != a.head]
    variances = [a for a in arrows if a.tail == a.head]
    exogenous = set(names) - {a.head for a in paths}
    given = {a.head for a in variances if a.fixed} & exogenous - latent
    hidden = set() if covariate_moments else given
    # A standardised exogenous variance is 1 whatever the data.
    trivial = exogenous if standardized else hidden
    return Graph(
        names,
        latent,
        paths,
        [a for a in covariances if a.flagged or not (a.fixed and {a.tail, a.head} <= hidden)],
        [a for a in variances if a.flagged or a.head not in trivial],
    )


def _group_rows(estimates: pd.DataFrame, group: int, column: str, flagged: Flagged) -> list[tuple]:
    """Return (lhs, op, rhs, free, est, value to show, flag) for a group's paths and covariances."""
    columns = ["lhs", "op", "rhs", "free", "est", column]
    if absent := [name for name in dict.fromkeys([*columns, "group"]) if name not in estimates]:
        mend = " Pass standardized=False." if absent == ["std_all"] else ""
        raise SemError(f"A diagram needs the estimates to have {listing(absent)}.{mend}")
    estimates = estimates.assign(flag=flagged_rows(estimates, flagged))
    drawn = estimates[estimates["op"].isin(["=~", "~", "~~"])].astype({"est": float, column: float})
    groups = sorted(set(drawn["group"]))
    if group not in groups:
        raise SemError(
            f"There is nothing to draw for group {group!r}. Groups: {listing(groups) or 'none'}."
        )
    return list(
        drawn.loc[drawn["group"] == group, [*columns, "flag"]].itertuples(index=False, name=None)
    )
