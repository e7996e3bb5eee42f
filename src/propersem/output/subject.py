"""What every export must know of a result, besides its numbers."""

from typing import Any, NamedTuple

from propersem.errors import SemError
from propersem.estimation.panel import PanelProblem
from propersem.estimation.problem import Problem
from propersem.inference.offences import offending_keys
from propersem.inference.rows import Key
from propersem.output.flags import FLAG, FLAG_KEY
from propersem.results.fit import Fit
from propersem.results.posterior import Posterior
from propersem.results.verdict import fault
from propersem.studies.bootstrap_result import Bootstrap


class Subject(NamedTuple):
    """A fit, a bootstrap or a posterior."""

    problem: Problem
    fit: Fit | None = None  # the result itself, or the fit that it resamples
    flagged: tuple[Key, ...] = ()
    flag_key: str = FLAG_KEY
    warning: str = ""  # why the numbers cannot be trusted, with the parameters at fault
    level: float = 0.95  # of the intervals in `estimates()`

    @property
    def group_labels(self) -> tuple[str, ...]:
        """The groups' names, or one empty name."""
        return self.problem.sample.labels

    @property
    def is_panel(self) -> bool:
        """Whether the model is a panel regression."""
        return isinstance(self.problem, PanelProblem)


def subject_of(result: Any, export: str) -> Subject:
    """Describe a result that has estimates. `export` names the caller's product for an error."""
    if isinstance(result, Fit):
        return _of_fit(result)
    if isinstance(result, Bootstrap):
        return _of_fit(result.fit)._replace(level=result.level)
    if isinstance(result, Posterior):
        return Subject(result.problem, warning=" ".join(result.alerts))
    raise SemError(f"{export} cannot be made of a {type(result).__name__}. Pass a fit or its like.")


def _of_fit(fit: Fit) -> Subject:
    estimate = fit.estimate
    warning = f"The fit {fault(estimate)}." if fault(estimate) else ""
    if not estimate.converged:
        warning += " The numbers are where the search stopped, not estimates."
    if own := offending_keys(estimate):
        return Subject(estimate.problem, fit, tuple(own), f"{FLAG} Improper.", warning)
    kept = {row[:4] for row in estimate.problem.table.rows}  # a lasso drops some
    flagged = tuple(key for key in offending_keys(fit.plain.estimate) if key in kept)
    return Subject(estimate.problem, fit, flagged, FLAG_KEY, warning)
