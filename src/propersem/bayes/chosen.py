"""The priors that the user chose, in `priors=` and in the model text."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from propersem.bayes.families import Distribution, read_distribution
from propersem.bayes.graph import VARIANCE, Cell, list_cells, owners
from propersem.errors import ModelError, listing, suggestion
from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties import Penalty
from propersem.estimation.penalties.hirose import PMLE, PMLE1, PMLE2
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import COVARIANCE, INTERCEPT, LOADING, REGRESSION
from propersem.model.options import choice
from propersem.model.ties import partial_keys

_HIROSE: dict[str, Callable[[], Penalty]] = {
    "hirose": PMLE,
    "pmle": PMLE,
    "pmle1": PMLE1,
    "pmle2": PMLE2,
}
_KINDS = {  # group_equal's names, for an observed and for a latent variable
    LOADING: ("loadings", "loadings"),
    REGRESSION: ("regressions", "regressions"),
    INTERCEPT: ("intercepts", "means"),
    VARIANCE: ("residuals", "lv.variances"),
    COVARIANCE: ("residual.covariances", "lv.covariances"),
}
_SCALES = {VARIANCE: ("var", "sd", "prec"), COVARIANCE: ("cor",), INTERCEPT: ()}


class Chosen(NamedTuple):
    """Priors on single parameters, and the set that covers the rest."""

    rest: str | Penalty  # default, blavaan, or a form of Hirose's prior
    slots: dict[int, Distribution]
    defined: dict[int, Distribution]  # by place among the definitions


def read_priors(problem: Problem, given: Any) -> Chosen:
    """Return what `priors=` and the model's prior() modifiers ask for."""
    entries = dict(given) if isinstance(given, Mapping) else {"default": given}
    chosen = Chosen(_named_set(entries.pop("default", None)), {}, {})
    table, cells = problem.table, owners(list_cells(problem))
    names = [definition.name for definition in table.definitions]
    labels = {row.label for row in table.rows}

    def assign(slot: int, text: Any, where: str) -> None:
        prior = _fitted_to(cells[slot], read_distribution(text, where), where)
        if chosen.slots.setdefault(slot, prior) != prior:
            name = table.row_name(problem.slot_rows[slot])
            raise ModelError(f"{where}: '{name}' already has the prior {chosen.slots[slot]}.")

    for row in table.rows:
        if row.prior and row.slot >= 0:
            assign(row.slot, row.prior, f"line {row.line}")
    kinds = {kind for pair in _KINDS.values() for kind in pair} - labels - set(names)
    for key in sorted(entries, key=lambda key: key in kinds):  # a kind takes what is left
        where = f"priors[{key!r}]"
        if key in names:
            prior = chosen.defined[names.index(key)] = read_distribution(entries[key], where)
            if prior.scale:
                raise ModelError(f"{where}: a defined parameter takes no [{prior.scale}].")
        elif key in kinds:
            p = problem.ram.n_observed
            slots = [cell.slot for cell in cells if _KINDS[cell.kind][cell.row >= p] == key]
            if not slots:
                raise ModelError(f"{where}: the model has no free {key}.")
            for slot in set(slots) - chosen.slots.keys():
                assign(slot, entries[key], where)
        else:
            for slot in _slots_named(problem, key, where, [*names, *kinds]):
                assign(slot, entries[key], where)
    if isinstance(problem, PanelProblem) and len(problem.names) > 1:
        _refuse_levels(problem, chosen)
    return chosen


def _named_set(given: Any) -> str | Penalty:
    if isinstance(given, PMLE | PMLE1 | PMLE2):
        return given
    name = choice("priors", "default" if given is None else given, ["default", "blavaan", *_HIROSE])
    return _HIROSE[name]() if name in _HIROSE else name


def _slots_named(problem: Problem, key: Any, where: str, others: list[str]) -> set[int]:
    """Return the slots that a label or a name such as "y ~ x" stands for, in every group."""
    rows, keys = problem.table.rows, partial_keys(key) if isinstance(key, str) else []
    slots = {row.slot for row in rows if (key and row.label == key) or row[:3] in keys}
    if not slots:
        known = [*filter(None, (row.label for row in rows)), *(row.name for row in rows), *others]
        raise ModelError(
            f"{where}: no parameter has that label or name.{suggestion(str(key), known)}"
        )
    if max(slots) < 0:
        raise ModelError(f"{where}: that parameter is fixed, so it cannot have a prior.")
    return {slot for slot in slots if slot >= 0}


def _fitted_to(cell: Cell, prior: Distribution, where: str) -> Distribution:
    """Fill in the scale that goes without saying, and refuse one that makes no sense."""
    allowed = _SCALES.get(cell.kind, ("std",))
    if prior.scale and prior.scale not in allowed:
        takes = listing(f"[{scale}]" for scale in allowed) or "no scale"
        raise ModelError(f"{where}: this parameter takes {takes}, not [{prior.scale}].")
    if cell.kind == VARIANCE and not prior.scale:
        if prior.family == "gamma":
            raise ModelError(
                f"{where}: programs differ on what a gamma prior on a variance applies to. "
                f"Write {prior}[sd], {prior}[var] or {prior}[prec]."
            )
        prior = prior._replace(scale="var")
    if cell.kind == COVARIANCE and prior.family == "beta":
        prior = prior._replace(scale="cor")
    lower, upper = prior.support
    if (cell.kind == VARIANCE and upper <= 0) or (prior.scale == "cor" and max(lower, -upper) >= 1):
        raise ModelError(f"{where}: {prior} allows no value that this parameter can take.")
    return prior


def _refuse_levels(problem: PanelProblem, chosen: Chosen) -> None:
    slopes = problem.data.tops.shape[1] > 1
    for slot in chosen.slots:
        row = problem.slot_rows[slot]
        if row.lhs == "alpha" and (slopes or row.op == "~1"):
            raise ModelError(
                f"A panel is sampled about its predictors' means, and {row.label!r} depends on "
                "where they are 0, so it cannot have a prior of its own."
            )


def bulk(prior: Distribution, unit: float) -> tuple[float, float]:
    """Return a typical value of the parameter, and roughly its prior SD in natural units."""
    centre, spread = prior.bulk
    if prior.scale in ("var", "sd", "prec"):
        centre = max(centre, min(spread, 1e100) / 2)
    if prior.scale == "sd":
        return centre**2, (2 * centre + spread) * spread / unit
    if prior.scale == "prec":
        return 1 / centre, spread / centre**2 / unit if spread < centre else math.inf
    return (centre * unit, spread) if prior.scale in ("cor", "std") else (centre, spread / unit)


def limits(prior: Distribution) -> tuple[float, float]:
    """Return the bounds that a prior's support puts on the parameter itself."""
    lower, upper = prior.support
    if prior.scale in ("cor", "std"):
        return -math.inf, math.inf
    if prior.scale == "sd":
        lower, upper = max(lower, 0) ** 2, upper**2
    elif prior.scale == "prec":
        lower, upper = 1 / upper, 1 / lower if lower > 0 else math.inf
    return -math.inf if prior.scale and lower <= 0 else lower, upper
