"""lavaan's options, with every default that depends on another filled in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from propersem.errors import ModelError
from propersem.model.option_values import ESTIMATORS, NAMES, check_options, choice
from propersem.model.spec import Defaults

__all__ = ["ESTIMATORS", "NAMES", "Options", "check_options", "choice", "resolve_options"]


@dataclass(frozen=True, slots=True)
class Options:
    """The options of one fit, under lavaan's names."""

    kind: str  # cfa, sem or growth
    discrepancy: str  # ML, GLS, ULS, DWLS or WLS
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
    group_label: tuple[str, ...] = ()
    group_equal: tuple[str, ...] = ()
    group_partial: tuple[str, ...] = ()
    cluster: str | None = None
    sampling_weights: str | None = None
    ordered: tuple[str, ...] = ()  # the model's ordinal items
    parameterization: str = "delta"
    std_lv: bool = False
    std_ov: bool = False
    orthogonal: bool = False
    fixed_x: bool = True
    defaults: Defaults = Defaults()
    bad_marker_crit: float = 0.1

    @property
    def fiml(self) -> bool:
        """Whether incomplete rows enter the likelihood."""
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
    def residual_based(self) -> bool:
        """Whether Browne's test stands in for the usual one, and not merely beside it."""
        diagonal = self.discrepancy in ("ULS", "DWLS") and not self.ordered
        return diagonal and self.test.startswith("browne")

    @property
    def calibrated(self) -> bool:
        """Whether the unscaled statistic is a chi-square, which a diagonal weight rules out."""
        return self.discrepancy not in ("ULS", "DWLS") or self.residual_based

    @property
    def unbiased(self) -> bool:
        """Whether a group counts as one row fewer than it has."""
        return self.discrepancy != "ML" or self.likelihood == "wishart"


def resolve_options(kind: str, given: Mapping[str, Any]) -> Options:
    """Return the options that `given` implies, or raise a ModelError."""
    chosen = check_options(given)
    ordinal = bool(chosen.get("ordered"))
    chosen["ordered"] = chosen.get("ordered") or ()
    discrepancy = ESTIMATORS[chosen.setdefault("estimator", "WLSMV" if ordinal else "ML")][0]
    chosen["se"], chosen["test"] = _errors_and_test(chosen)
    fiml = chosen.get("missing", "").startswith("ml")
    observed = fiml or chosen["se"] == "robust.huber.white"
    if chosen["estimator"] == "ML" and "cluster" in chosen and "sampling_weights" in chosen:
        observed = fiml  # lavaan's choice
    chosen.setdefault("information", "observed" if observed else "expected")
    normal = discrepancy == "ML" and chosen.get("likelihood") != "wishart"
    chosen.setdefault("sample_cov_rescale", normal)
    if fiml or "cluster" in chosen:
        chosen.setdefault("meanstructure", True)
    conditional = chosen.pop("conditional_x", None)
    if ordinal and conditional is not None:
        chosen.setdefault("fixed_x", conditional)
    # Without fixed_x, growth would hold the covariates' means at 0.
    chosen.setdefault("fixed_x", discrepancy == "ML" or ordinal or kind == "growth")
    if conditional not in (None, ordinal and chosen["fixed_x"]):
        raise ModelError(
            "conditional_x is True just where items are ordinal and fixed_x is True. With "
            "continuous variables, fixed_x=True already takes the covariates as given."
        )
    defaults = Defaults(**{name: chosen.pop(name) for name in Defaults._fields if name in chosen})
    options = Options(kind, discrepancy, defaults=defaults, **chosen)
    for clash in _clashes(options):
        raise ModelError(clash)
    return options


def _errors_and_test(chosen: Mapping[str, Any]) -> tuple[str, str]:
    """Return `se` and `test`: as given, or as the estimator, the items and the design imply."""
    estimator, given = chosen["estimator"], chosen.get("se")
    discrepancy, se, test = ESTIMATORS[estimator]
    designed = "cluster" in chosen or "sampling_weights" in chosen
    if given in ("robust.cluster", "robust.cluster.sem") and "cluster" not in chosen:
        raise ModelError(f"se={given!r} needs cluster=, the column that names the clusters.")
    if designed and estimator == "ML":
        _, se, test = ESTIMATORS["MLR"]
    elif chosen["ordered"] and se == "robust.sem.nt":
        se, test = "robust.sem", "satorra.bentler" if designed else "standard"
    elif designed and estimator in ("GLS", "ULS", "DWLS"):
        se, test = "robust.sem", "browne.residual.adf"
    if given == "robust":
        by_scores = se == "robust.huber.white" or chosen.get("missing", "").startswith("ml")
        given = "robust.huber.white" if by_scores else "robust.sem"
    se = {"robust.cluster": "robust.huber.white", "robust.cluster.sem": "robust.sem"}.get(
        given or "", given or se
    )
    if test == "browne.residual.nt" and se == "robust.sem":
        test = "browne.residual.adf"
    return se, chosen.get("test", test)


def _clashes(o: Options) -> Iterator[str]:
    """Yield the reason why each senseless combination is refused."""
    designed = o.cluster is not None or o.sampling_weights is not None
    by_scores = o.se == "robust.huber.white" or o.test == "yuan.bentler.mplus"
    if o.ordered:
        yield from _ordinal_clashes(o)
    elif o.missing == "pairwise":
        yield "missing='pairwise' is for ordinal items. For continuous ones, use missing='ml'."
    if o.fiml and o.discrepancy != "ML":
        yield f"missing='ml' needs a likelihood, which {o.estimator} is not."
    if o.fiml and ("sem" in o.se or o.test not in ("none", "standard", "yuan.bentler.mplus")):
        yield "Those robust statistics need complete rows. With missing='ml', use estimator='MLR'."
    if o.fiml and o.likelihood == "wishart":
        yield "The Wishart likelihood needs complete rows."
    if o.fiml and not o.meanstructure:
        yield "missing='ml' needs a mean structure."
    if o.likelihood == "wishart" and o.discrepancy != "ML":
        yield f"likelihood= applies to ML, not to {o.estimator}."
    if o.likelihood == "wishart" and designed:
        yield "The Wishart likelihood takes neither weights nor clusters."
    if by_scores and o.discrepancy != "ML":
        yield f"Huber-White errors and Yuan-Bentler tests need a likelihood, not {o.estimator}."
    if o.cluster is not None and o.se in ("standard", "robust.sem.nt") and o.discrepancy != "WLS":
        yield f"se={o.se!r} would ignore the clusters. Leave out se= or cluster=."
    if o.group_label and o.group is None:
        yield "group_label chooses among the values of a column, so it needs group=."


def _ordinal_clashes(o: Options) -> Iterator[str]:
    if o.discrepancy in ("ML", "GLS"):
        yield (
            f"{o.estimator} does not take ordinal items. Use WLSMV or ULSMV, or give ordered=False "
            "to treat their codes as continuous."
        )
    if o.fiml:
        yield "Ordinal items have no FIML. missing='pairwise' keeps the incomplete rows."
    if o.sampling_weights is not None:
        yield "sampling_weights is not supported with ordinal items."
    if o.se.endswith(".nt") or o.test.endswith(".nt"):
        yield "Normal-theory errors and tests do not apply to ordinal items."
    if o.meanstructure is False:
        yield "Thresholds are a mean structure, so meanstructure cannot be False."
