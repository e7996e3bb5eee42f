"""Estimates in the shape that a paper prints them."""

from collections.abc import Sequence

import pandas as pd

from propersem.errors import SemError, listing
from propersem.output.flags import FLAG, FLAG_KEY, Flagged, flagged_rows
from propersem.output.tables.content import SECTION

# Each operator's section, in order, and how a row of it is named.
_SECTIONS = {
    "=~": ("Loadings", "{lhs} \u2192 {rhs}"),
    "~": ("Regressions", "{rhs} \u2192 {lhs}"),
    "~~": ("Covariances", "{lhs} \u2194 {rhs}"),
    "~1": ("Intercepts", "{lhs}"),
    "|": ("Thresholds", "{lhs} | {rhs}"),
    "variance": ("Variances", "{lhs}"),
    "~*~": ("Scales", "{lhs}"),
    ":=": ("Defined parameters", "{lhs} := {rhs}"),
}
_KEYS = ("lhs", "op", "rhs", "group", "free", "est")
_OF_FREE_ROWS = ("se", "ci_lower", "ci_upper", "pvalue", "rhat", "ess_bulk")


def has_estimates(frame: pd.DataFrame | pd.Series) -> bool:
    """Tell whether a frame has the columns of a result's `estimates()`."""
    return isinstance(frame, pd.DataFrame) and all(name in frame for name in _KEYS)


def paper_table(
    estimates: pd.DataFrame,
    *,
    flagged: Flagged = (),
    flag_key: str = FLAG_KEY,
    group_labels: Sequence[str] | None = None,
    level: float | None = 0.95,
) -> pd.DataFrame:
    """Arrange a fit's, a bootstrap's or a posterior's estimates in sections, with APA headings.

    Numbers stay unrounded. `level` is that of the intervals in `estimates`, if known. The
    sentences that explain the table join its `attrs["notes"]`, which the writers print.
    """
    percent = "" if level is None else f"{100 * level:g}% "
    rows = _in_sections(estimates, group_labels)
    marked = flagged_rows(rows, flagged)
    fixed = ~rows["free"].astype(bool) & (rows["op"] != ":=")
    table = pd.DataFrame({SECTION: rows["section"]})
    table["Parameter"] = [
        _SECTIONS[kind][1].format(lhs=lhs, rhs=rhs) + FLAG * flag
        for kind, lhs, rhs, flag in zip(rows["kind"], rows["lhs"], rows["rhs"], marked, strict=True)
    ]
    if "label" in rows:
        labels = rows["label"].fillna("").astype(str)
        labels = labels.mask(labels.str.fullmatch(r"\.p\d+\.") | (rows["op"] == ":="), "")
        if (labels != "").any():
            table["Label"] = labels
    for column, heading in _headings("rhat" in rows, percent).items():
        if column in rows:
            values = rows[column].astype(float)
            table[heading] = values.mask(fixed) if column in _OF_FREE_ROWS else values
    notes = {
        "Std. = standardised estimate.": "std_all" in rows,
        f"LL and UL = limits of the {percent}interval.": "ci_lower" in rows,
        "Fixed parameters have no interval or test.": fixed.any(),
        flag_key: marked.any(),
    }
    table.attrs["notes"] = [
        *(note for note, applies in notes.items() if applies),
        *estimates.attrs.get("notes", ()),
    ]
    return table


def _headings(posterior: bool, percent: str) -> dict[str, str]:
    return {
        "est": "Mean" if posterior else "Estimate",
        "median": "Median",
        "se": "SD" if posterior else "SE",
        "ci_lower": f"{percent}LL",
        "ci_upper": f"{percent}UL",
        "pvalue": "p",
        "std_all": "Std.",
        "rhat": "R-hat",
        "ess_bulk": "ESS",
    }


def _in_sections(estimates: pd.DataFrame, group_labels: Sequence[str] | None) -> pd.DataFrame:
    """Sort by group and kind, with defined parameters last, and name each row's section."""
    if unknown := set(estimates["op"]) - set(_SECTIONS):
        raise SemError(f"A paper table has no section for the operator {listing(sorted(unknown))}.")
    groups = int(estimates["group"].to_numpy().max(initial=1))
    labels = list(group_labels or (f"group {number + 1}" for number in range(groups)))
    if len(labels) < groups:
        raise SemError(f"There are {groups} groups, but group_labels names only {len(labels)}.")
    is_variance = (estimates["op"] == "~~") & (estimates["lhs"] == estimates["rhs"])
    kinds = estimates["op"].astype(str).mask(is_variance, "variance")
    rows = estimates.assign(
        kind=kinds,
        block=estimates["group"].replace(0, groups + 1),
        order=kinds.map(list(_SECTIONS).index),
        section=[
            _SECTIONS[kind][0] + (f" ({labels[group - 1]})" if group and groups > 1 else "")
            for kind, group in zip(kinds, estimates["group"], strict=True)
        ],
    )
    return rows.sort_values(["block", "order"], kind="stable", ignore_index=True)
