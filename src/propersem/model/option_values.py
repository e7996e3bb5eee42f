"""The names and values that options may take, in lavaan's spellings."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from propersem.errors import ModelError, listing, suggestion

# An estimator's name stands for a discrepancy, standard errors and a test.
ESTIMATORS = {
    "ML": ("ML", "standard", "standard"),
    "MLM": ("ML", "robust.sem", "satorra.bentler"),
    "MLMV": ("ML", "robust.sem", "scaled.shifted"),
    "MLMVS": ("ML", "robust.sem", "mean.var.adjusted"),
    "MLR": ("ML", "robust.huber.white", "yuan.bentler.mplus"),
    "GLS": ("GLS", "standard", "standard"),
    "WLS": ("WLS", "standard", "standard"),
    "DWLS": ("DWLS", "robust.sem.nt", "browne.residual.nt"),
    "WLSM": ("DWLS", "robust.sem", "satorra.bentler"),
    "WLSMV": ("DWLS", "robust.sem", "scaled.shifted"),
    "WLSMVS": ("DWLS", "robust.sem", "mean.var.adjusted"),
    "ULS": ("ULS", "robust.sem.nt", "browne.residual.nt"),
    "ULSM": ("ULS", "robust.sem", "satorra.bentler"),
    "ULSMV": ("ULS", "robust.sem", "scaled.shifted"),
    "ULSMVS": ("ULS", "robust.sem", "mean.var.adjusted"),
}
_CHOICES: dict[str, Iterable[str]] = {
    "estimator": ESTIMATORS,
    "missing": ("listwise", "ml", "ml.x", "pairwise"),
    "likelihood": ("normal", "wishart"),
    "information": ("expected", "observed"),
    "parameterization": ("delta", "theta"),
    "se": (
        "none",
        *dict.fromkeys(se for _, se, _ in ESTIMATORS.values()),
        "robust",
        "robust.cluster",
        "robust.cluster.sem",
    ),
    "test": (
        "none",
        *dict.fromkeys(test for _, _, test in ESTIMATORS.values()),
        "browne.residual.adf",
    ),
}
_SYNONYMS = {
    "fiml": "ml",
    "direct": "ml",
    "fiml.x": "ml.x",
    "direct.x": "ml.x",
    "chisq": "standard",
    "robust.mlr": "robust.huber.white",
    "robust.mlm": "robust.sem",
    "sb": "satorra.bentler",
    "satorra": "satorra.bentler",
    "mean.adjusted": "satorra.bentler",
    "satterthwaite": "mean.var.adjusted",
    "mv": "mean.var.adjusted",
    "mplus6": "scaled.shifted",
    "browne": "browne.residual.adf",
    "browne.residual": "browne.residual.adf",
}
_SWITCHES = (
    "std_lv",
    "std_ov",
    "meanstructure",
    "orthogonal",
    "orthogonal_x",
    "orthogonal_y",
    "fixed_x",
    "conditional_x",
    "auto_cov_y",
    "auto_cov_lv_x",
    "auto_fix_first",
    "auto_fix_single",
    "int_ov_free",
    "int_lv_free",
    "sample_cov_rescale",
)
_LISTS = ("group_equal", "group_partial", "group_label", "ordered")
_COLUMNS = ("group", "cluster", "sampling_weights")
NAMES = (*_CHOICES, *_LISTS, *_COLUMNS, *_SWITCHES, "bad_marker_crit", "missing_values")

_BOOTSTRAP = "Fit the model, then call ps.bootstrap(fit)."
_SOLVER = "The solver has no settings: it uses exact Newton steps and restarts by itself."
# What lavaan has and we do another way.
_INSTEAD = {
    "bootstrap": _BOOTSTRAP,
    "boot": _BOOTSTRAP,
    "bollen.stine": _BOOTSTRAP,
    "bounds": "The default penalty keeps a fit proper. For a hard bound, write lower(0)*x1.",
    "effect_coding": "Free the markers, label the loadings, and write l1 + l2 + l3 == 3.",
    "mimic": "Set likelihood=, information= and meanstructure= yourself.",
    "start": "Give starting values in the model, as in start(0.8)*x2.",
    "constraints": "Write the constraints in the model text.",
    "rotation": "Exploratory factor analysis is not supported.",
    "warn": "Filter ps.SemWarning with the warnings module.",
    "control": _SOLVER,
    "optim_method": _SOLVER,
    "check_gradient": _SOLVER,
    "rstarts": _SOLVER,
    "two.stage": "Use missing='ml'.",
    "yuan.bentler": "Use 'yuan.bentler.mplus', which is MLR's test.",
}


def check_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options in their proper spelling, less those left at the default."""
    checked = {name: _checked(name, value) for name, value in given.items()}
    return {name: value for name, value in checked.items() if value is not None}


def _checked(name: str, value: Any) -> Any:
    if name not in NAMES:
        snake = name.replace(".", "_")
        hint = f" {_INSTEAD[snake]}" if snake in _INSTEAD else suggestion(snake, NAMES)
        hint = hint or f" The options are {listing(NAMES, 99)}."
        raise ModelError(f"There is no option {name!r}.{hint}")
    if value is None or (isinstance(value, str) and value == "default" and name in _CHOICES):
        return None
    if name in _CHOICES:
        word = (
            value.casefold().replace("-", ".").replace("_", ".") if isinstance(value, str) else ""
        )
        if word in _INSTEAD:
            raise ModelError(f"{name} cannot be {value!r}. {_INSTEAD[word]}")
        return choice(name, word or value, _CHOICES[name], _SYNONYMS)
    if isinstance(value, bool | np.bool_) and name in (*_SWITCHES, "ordered"):
        return bool(value)
    if name in _SWITCHES:
        raise ModelError(f"{name} must be True or False, not {value!r}.")
    if name in _LISTS:
        many = isinstance(value, Iterable) and not isinstance(value, str)
        entries = tuple(value) if many else (value,)
        if name != "group_label" and not all(isinstance(entry, str) for entry in entries):
            raise ModelError(f"{name} must be a list of strings, not {value!r}.")
        return tuple(str(entry) for entry in entries if entry != "")
    if name == "bad_marker_crit" and not (isinstance(value, Real) and 0 <= float(value) < 1):
        raise ModelError(f"bad_marker_crit must be a number from 0 to below 1, not {value!r}.")
    if name in _COLUMNS and not isinstance(value, str):
        raise ModelError(f"{name} must be the name of a column, not {type(value).__name__}.")
    return value


def choice(
    name: str, value: Any, choices: Iterable[str], synonyms: Mapping[str, str] | None = None
) -> str:
    """Return the choice that `value` spells in any letter case, or list the valid ones."""
    word = value.casefold() if isinstance(value, str) else ""
    for valid in choices:
        if valid.casefold() in (word, (synonyms or {}).get(word)):
            return valid
    raise ModelError(f"{name} cannot be {value!r}. Choose from {listing(map(repr, choices), 99)}.")
