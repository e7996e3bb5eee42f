"""Panel regressions, and the syntax of the dynamic panel model."""

from collections.abc import Iterable
from typing import Any

from propersem.api.fits import fitted
from propersem.data.columns import as_frame
from propersem.data.panel_rows import panel_rows
from propersem.errors import DataError, ModelError, listing, warn
from propersem.estimation.panel import EFFECTS, set_up_panel
from propersem.estimation.penalties import Plan, resolve_penalty
from propersem.estimation.penalties.hirose import PMLE
from propersem.model.dynamic_panel import dynamic_panel_model
from propersem.model.options import choice, resolve_options
from propersem.results.panel_fit import PanelFit

__all__ = ["dynamic_panel_model", "panel"]

MOST_PREDICTORS = 200
_ROBUST = "robust.huber.white"


def panel(
    data: Any,
    y: str,
    x: str | Iterable[str] = (),
    id: str = "id",
    effects: str = "random_intercept",
    *,
    random: str | Iterable[str] | None = None,
    penalty: Any = "auto",
    se: str = "standard",
    information: str = "expected",
    missing_values: Any = None,
) -> PanelFit:
    """Regress `y` on the columns `x` in long data, whose units the column `id` names.

    `effects` is "pooled", "within", "random_intercept" or "random_slopes". The last gives a random
    slope to the predictors in `random`, or by default to all that vary within units.
    se="robust" clusters the standard errors by unit. `penalty`, `information` and
    `missing_values` are as in `sem`.
    """
    plan, effects = resolve_penalty(penalty), choice("effects", effects, EFFECTS)
    if plan.only_if_needed:  # the usual fallback leans on indicators, which a panel lacks
        plan = Plan(PMLE(), only_if_needed=True)
    se = choice("se", se, ("standard", _ROBUST), {"robust": _ROBUST, "cluster": _ROBUST})
    options = resolve_options("panel", {"se": se, "information": information, "bad_marker_crit": 0})
    predictors = _names("x", x)
    slopes = None if random is None else _names("random", random)
    _check_roles(y, predictors, id, effects, slopes)
    rows = panel_rows(as_frame(data, missing_values), [*predictors, y], id)
    for message in rows.sample.warnings:
        warn(message)
    if se == _ROBUST and len(rows.ids) < 2:
        raise DataError("Robust standard errors need more than one unit.")
    fit = fitted(set_up_panel(rows, effects, slopes, options), plan)
    return PanelFit(fit.setup, plan, fit.estimate)


def _names(what: str, given: Any) -> list[str]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise ModelError(f"{what} must be the name of a column, or a list of such names.")
    return names


def _check_roles(y: Any, x: list[str], id: Any, effects: str, random: list[str] | None) -> None:
    if not (isinstance(y, str) and isinstance(id, str)):
        raise ModelError("y and id must each be the name of one column.")
    if len(x) > MOST_PREDICTORS:
        raise ModelError(f"{len(x)} predictors are more than the limit of {MOST_PREDICTORS}.")
    names = [y, *x, id]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise ModelError(
            f"A column can have one role among y, x and id, but not so {listing(twice)}."
        )
    if random is not None and effects != "random_slopes":
        raise ModelError("random= goes with effects='random_slopes'.")
    if effects == "random_slopes" and not (x if random is None else random):
        raise ModelError("effects='random_slopes' needs a predictor to have a random slope.")
    if strangers := [name for name in random or () if name not in x]:
        raise ModelError(f"random names {listing(strangers)}, which x does not.")
