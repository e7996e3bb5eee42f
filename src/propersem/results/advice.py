"""What a diagnosis means, and what to do about it."""

from typing import TYPE_CHECKING

from propersem.errors import ModelError, listing
from propersem.estimation.solve import Estimate
from propersem.inference.causes import weakest_parameters
from propersem.results.verdict import poor_fit

if TYPE_CHECKING:
    from propersem.results.fit import Fit

_TELLING_INDEX = 6.63  # chi-square on 1 df, p = 0.01
_CAUSES = {
    "sampling": "sampling error. A correct model can give such values in a sample of this size.",
    "misspecification": (
        "misspecification. The value is too far out for chance, so more data would not remove it."
    ),
    "identification": (
        "weak identification. The model is identified in principle, but this sample says little"
    ),
}
_STEPS = {
    "sampling": "Report the penalised estimates, and say what the plain fit gave.",
    "misspecification": (
        "Revise the model before you read its estimates. Look for an omitted loading or error "
        "covariance, two factors that are really one, a higher-order factor that cannot produce "
        "the correlations below it, and outliers."
    ),
    "identification": (
        "Those estimates rest mostly on the penalty. Collect more rows, add indicators, equate "
        "loadings that should be alike, or use a better indicator as the marker."
    ),
}
_PANEL_STEPS = _STEPS | {
    "misspecification": (
        "Revise the model before you read its estimates. Look for an omitted predictor or curve, "
        "errors that are correlated within units, and a residual variance that changes with x."
    ),
    "identification": (
        "Those estimates rest mostly on the penalty. Collect more units or more rows a unit, or "
        "use fewer random effects."
    ),
}


def cause_sentence(cause: str, plain: Estimate) -> str:
    """Say what the likely cause means for this plain fit."""
    text = f"The likely cause is {_CAUSES[cause]}"
    return (
        f"{text} about {listing(weakest_parameters(plain))}." if cause == "identification" else text
    )


def next_steps(fit: "Fit", cause: str | None) -> list[str]:
    """Return the steps to take, the most urgent first."""
    known = _PANEL_STEPS if fit.estimate.problem.options.kind == "panel" else _STEPS
    steps = [known[cause]] if cause else []
    if not fit.proper and cause != "misspecification":
        steps.insert(0, "Fit again with the default, penalty='auto', for a proper solution.")
    judged = fit.plain if fit.plain.converged else fit
    if misfit := poor_fit(judged.fit_measures()):
        steps.append(misfit)
    if misfit or cause == "misspecification":
        steps += _suggestions(fit)
    return steps


def _suggestions(fit: "Fit") -> list[str]:
    try:
        largest = fit.modification_indices().head(3)
    except ModelError:  # a panel, or no convergence
        return []
    several = fit.group_labels is not None
    names = [
        f"{row.lhs} {row.op} {row.rhs}".rstrip()
        + several * f" in group {row.group}"
        + f" ({row.mi:.1f})"
        for row in largest[largest["mi"] > _TELLING_INDEX].itertuples()
    ]
    text = f"The largest modification indices are {listing(names)}. Free one only if theory allows."
    return [text] if names else []
