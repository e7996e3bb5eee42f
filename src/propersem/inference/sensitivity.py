"""How much a penalised solution depends on its hyper-parameters."""

from dataclasses import fields, replace

from propersem.estimation.penalties import Plan
from propersem.estimation.setup import Setup
from propersem.estimation.solve import Estimate, solve
from propersem.kernels.tuning import HYPER, STATE


def alternatives(setup: Setup, estimate: Estimate) -> tuple[str, list[Estimate]]:
    """Return converged solutions under nearby hyper-parameters, and words that describe them."""
    penalty, path = estimate.penalty, estimate.path
    assert penalty is not None and path is not None
    names = penalty.hyper_names
    if set(names) <= {field.name for field in fields(penalty)}:
        words = f"{' and '.join(names)} halved and doubled"
        chosen = dict(zip(names, path[estimate.chosen, HYPER:].tolist(), strict=False))
        scaled = ({name: times * value for name, value in chosen.items()} for times in (0.5, 2.0))
        found = [solve(setup, Plan(replace(penalty, **hyper))) for hyper in scaled]
    else:
        words = "each hypothesis that the penalty averages, and a weaker prior"
        start = HYPER + len(names)
        found = [replace(estimate, theta=row[start:].copy(), state=int(row[STATE])) for row in path]
    return words, [other for other in found if other.converged]
