"""lavaan's options: checked, and with every default that depends on another filled in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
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
    "missing": ("listwise", "ml", "ml.x"),
    "likelihood": ("normal", "wishart"),
    "information": ("expected", "observed"),
    "se": ("none", *dict.fromkeys(se for _, se, _ in ESTIMATORS.values())),
    "test": (
        "none",
        *dict.fromkeys(test for _, _, test in ESTIMATORS.values()),
        "browne.residual.adf",
    ),
}
_SYNONYMS = {"fiml": "ml", "direct": "ml", "fiml.x": "ml.x", "direct.x": "ml.x"}
_SWITCHES = ("std_lv", "meanstructure", "orthogonal", "fixed_x", "sample_cov_rescale")
_LISTS = ("group_equal", "group_partial")


@dataclass(frozen=True, slots=True)
class Options:
    """The options of one fit, under lavaan's names."""

    kind: str  # cfa, sem or growth
    discrepancy: str  # ML, GLS, ULS or WLS
    estimator: str
    se: str
    test: str
    information: str
    meanstructure: bool | None = None  # None leaves it to the model and the data
    sample_cov_rescale: bool = True
    missing: str = "listwise"
    missing_values: Any = None
    likelihood: str = "normal"
    group: str | None = None
    group_equal: tuple[str, ...] = ()
    group_partial: tuple[str, ...] = ()
    cluster: str | None = None
    sampling_weights: str | None = None
    std_lv: bool = False
    orthogonal: bool = False
    fixed_x: bool = True
    bad_marker_crit: float = 0.1

    @property
    def fiml(self) -> bool:
        """Whether incomplete rows are kept."""
        return self.missing in ("ml", "ml.x")

    @property
    def adjusts_variance(self) -> bool:
        """Whether the test is corrected in its variance as well as its mean."""
        return self.test in ("scaled.shifted", "mean.var.adjusted")

    @property
    def scaled(self) -> bool:
        """Whether the test is corrected at all."""
        return self.adjusts_variance or self.test in ("satorra.bentler", "yuan.bentler.mplus")

    @property
    def unbiased(self) -> bool:
        """Whether covariances take the divisor n - 1."""
        return self.discrepancy != "ML" or self.likelihood == "wishart"


NAMES = tuple(field.name for field in fields(Options) if field.name not in ("kind", "discrepancy"))


def resolve_options(kind: str, given: Mapping[str, Any]) -> Options:
    """Return the options that `given` implies, or raise a ModelError."""
    chosen = {name: _checked(name, value) for name, value in given.items()}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    discrepancy, se, test = ESTIMATORS[chosen.setdefault("estimator", "ML")]
    designed = "cluster" in chosen or "sampling_weights" in chosen
    if designed and chosen["estimator"] == "ML":
        _, se, test = ESTIMATORS["MLR"]
    se, test = chosen.setdefault("se", se), chosen.setdefault("test", test)
    incomplete = chosen.get("missing", "listwise") != "listwise"
    observed = incomplete or se == "robust.huber.white"
    chosen.setdefault("information", "observed" if observed else "expected")
    normal = discrepancy == "ML" and chosen.get("likelihood") != "wishart"
    chosen.setdefault("sample_cov_rescale", normal)
    if incomplete or "cluster" in chosen:
        chosen.setdefault("meanstructure", True)
    options = Options(kind, discrepancy, **chosen)
    _refuse_clashes(options)
    return options


def _checked(name: str, value: Any) -> Any:
    if name not in NAMES:
        hint = (
            suggestion(name.replace(".", "_"), NAMES) or f" The options are {listing(NAMES, 99)}."
        )
        raise ModelError(f"There is no option {name!r}.{hint}")
    if value is None or (isinstance(value, str) and value == "default" and name in _CHOICES):
        return None
    if name in _CHOICES:
        return choice(name, value, _CHOICES[name], _SYNONYMS)
    if name in _SWITCHES:
        if not isinstance(value, bool | np.bool_):
            raise ModelError(f"{name} must be True or False, not {value!r}.")
        return bool(value)
    if name in _LISTS:
        entries = (
            tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
        )
        if not all(isinstance(entry, str) for entry in entries):
            raise ModelError(f"{name} must be a list of strings, not {value!r}.")
        return entries
    if name == "bad_marker_crit" and not (isinstance(value, Real) and 0 <= float(value) < 1):
        raise ModelError(f"bad_marker_crit must be a number from 0 to below 1, not {value!r}.")
    if name in ("group", "cluster", "sampling_weights") and not isinstance(value, str):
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


def _refuse_clashes(o: Options) -> None:
    designed = o.cluster is not None or o.sampling_weights is not None
    by_moments = o.se.startswith("robust.sem") or o.test not in (
        "none",
        "standard",
        "yuan.bentler.mplus",
    )
    clashes = (
        (
            o.fiml and o.discrepancy != "ML",
            f"missing='ml' needs a likelihood, which {o.estimator} is not.",
        ),
        (
            o.fiml and by_moments,
            "Those robust statistics need complete rows. With missing='ml', use estimator='MLR'.",
        ),
        (o.fiml and o.likelihood == "wishart", "The Wishart likelihood needs complete rows."),
        (o.fiml and not o.meanstructure, "missing='ml' needs a mean structure."),
        (
            o.likelihood == "wishart" and o.discrepancy != "ML",
            f"likelihood= applies to ML, not to {o.estimator}.",
        ),
        (
            o.likelihood == "wishart" and designed,
            "The Wishart likelihood takes neither weights nor clusters.",
        ),
        (
            o.discrepancy != "ML" and ("huber" in o.se or "yuan" in o.test),
            f"Huber-White errors and Yuan-Bentler tests need a likelihood, not {o.estimator}.",
        ),
    )
    for clash, message in clashes:
        if clash:
            raise ModelError(message)
