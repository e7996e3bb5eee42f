"""What every export must know of a result, besides its numbers."""

from typing import Any, NamedTuple

from propersem.errors import SemError
from propersem.estimation.problem import Problem
from propersem.inference.offences import offending_keys
from propersem.inference.rows import Key
from propersem.output.flags import FLAG, FLAG_KEY
from propersem.results.fit import Fit
from propersem.results.verdict import fault, penalty_sentence


class Subject(NamedTuple):
    """A fit, a bootstrap or a posterior."""

    problem: Problem
    fit: Fit | None = None  # the result itself, or the fit that it resamples
    flagged: tuple[Key, ...] = ()
    flag_key: str = FLAG_KEY
    warning: str = ""  # why the numbers cannot be trusted, with the parameters at fault
    notes: tuple[str, ...] = ()  # how the numbers were reached

    @property
    def group_labels(self) -> tuple[str, ...]:
        """The groups' names, or one empty name."""
        return self.problem.sample.labels


def subject_of(result: Any, export: str) -> Subject:
    """Describe a result that has estimates. `export` names the caller's product for an error."""
    if isinstance(result, Fit):
        return _of_fit(result)
    raise SemError(
        f"{export} needs a fit, a bootstrap or a posterior, not {type(result).__name__}."
    )


def _of_fit(fit: Fit) -> Subject:
    estimate, plain = fit.estimate, fit.plain.estimate
    notes = []
    if estimate.penalty is not None:
        notes += [f"The plain fit {fault(plain)}."] * bool(fault(plain))
        notes.append(penalty_sentence(estimate))
    subject = Subject(estimate.problem, fit, tuple(offending_keys(plain)), notes=tuple(notes))
    if not fault(estimate):
        return subject
    warning = f"The fit {fault(estimate)}."
    if not estimate.converged:
        warning += " The numbers are where the search stopped, not estimates."
    if own := offending_keys(estimate):
        subject = subject._replace(flagged=tuple(own), flag_key=f"{FLAG} Improper.")
    return subject._replace(warning=warning)
