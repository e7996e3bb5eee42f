"""The path diagram of a result."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from propersem.errors import SemError, listing
from propersem.output.diagram import draw_diagram
from propersem.output.figures import save_figure
from propersem.output.files import FilePath
from propersem.output.subject import Subject, subject_of

MOST_GROUPS = 24


def diagram(
    result: Any,
    path: FilePath | None = None,
    *,
    standardized: bool | None = None,
    group: int | str | None = None,
    names: Mapping[str, str] | None = None,
    digits: int = 2,
    covariate_moments: bool = False,
) -> Figure:
    """Draw the path diagram of a fit, a bootstrap or a posterior.

    Args:
        standardized: Whether to show standardised estimates; by default, unless it is a growth
            model.
        group: One group, by name or by number from 1; by default, all side by side.
        names: Other names to show for variables.
        covariate_moments: Whether to add the variances and covariances of fixed covariates.
    """
    subject = subject_of(result, "A diagram")
    if subject.is_panel:
        raise SemError("A panel regression has no path diagram. ps.table gives its estimates.")
    estimates, penalty = result.estimates(), subject.fit and subject.fit.penalty
    if standardized is None:
        standardized = subject.problem.options.kind != "growth"
    notes = [f"Penalty: {penalty.name}." if penalty else "", subject.warning]
    figure = draw_diagram(
        estimates,
        standardized=standardized,
        groups=chosen_groups(subject, group),
        flagged=subject.flagged,
        flag_key=subject.flag_key,
        note=" ".join(filter(None, notes)),
        names=names,
        digits=digits,
        covariate_moments=covariate_moments,
    )
    if path is not None:
        save_figure(figure, path)
    return figure


def chosen_groups(subject: Subject, group: int | str | None) -> dict[int, str]:
    """Return the title of each group to draw, by its number from 1."""
    labels = dict(enumerate(subject.group_labels, 1))
    if group is None:
        if len(labels) > MOST_GROUPS:
            raise SemError(
                f"One figure holds at most {MOST_GROUPS} groups, and there are {len(labels)}. "
                "Choose one with group=."
            )
        return labels
    chosen = {number: label for number, label in labels.items() if group in (number, label)}
    if not chosen:
        known = listing(f"{number} {label}".strip() for number, label in labels.items())
        raise SemError(f"There is no group {group!r}. Give a number or a name from: {known}.")
    return chosen
