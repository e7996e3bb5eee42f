"""The part that each variable plays in a model, from which lavaan's defaults follow."""

from collections.abc import Sequence
from typing import NamedTuple

from propersem.syntax.statements import Statement


class Roles(NamedTuple):
    """A model's variables by role, each list in lavaan's order."""

    observed: list[str]
    loadings: dict[str, list[str]]  # each factor's indicators; a phantom is its own
    covariates: list[str]  # only ever predictors
    modelled: list[str]  # would be covariates, had the model not named their moments
    exogenous_factors: list[str]
    outcomes: list[str]  # predicted, and neither predictors nor indicators
    flipped: set[tuple[str, str]]  # covariances that the table lists the other way round


def find_roles(statements: Sequence[Statement]) -> Roles:
    """Sort the variables of one group's statements by role."""
    loadings: dict[str, list[str]] = {}
    indicators: dict[str, None] = {}
    predicted: dict[str, None] = {}
    predictors: dict[str, None] = {}
    pairs: list[tuple[str, str]] = []
    others: list[str] = []
    for lhs, op, rhs, _, _, _, _ in statements:
        if op == "=~":
            loadings.setdefault(lhs, []).append(rhs)
            indicators[rhs] = None
        elif op == "~":
            predicted[lhs] = predictors[rhs] = None
        elif op == "~~":
            pairs.append((lhs, rhs))
        else:
            others.append(lhs)
    dependent = indicators | predicted
    flipped = set()
    if pairs:
        rank = {n: at for at, n in enumerate(loadings | dependent | predictors | _by_side(pairs))}
        flipped = {(lhs, rhs) for lhs, rhs in pairs if rank[lhs] > rank[rhs]}
        pairs = [(b, a) if (a, b) in flipped else (a, b) for a, b in pairs]
    with_moments = _by_side(pairs) | dict.fromkeys(others)
    outside = [name for name in predictors if name not in dependent and name not in loadings]
    observed = [name for name in dependent | predictors | with_moments if name not in loadings]
    outcomes = [name for name in loadings if name in predicted]
    outcomes += [name for name in predicted if name not in loadings]
    return Roles(
        observed,
        loadings,
        [name for name in outside if name not in with_moments],
        [name for name in outside if name in with_moments],
        [name for name in loadings if name not in dependent],
        [name for name in outcomes if name not in predictors and name not in indicators],
        flipped,
    )


def _by_side(pairs: list[tuple[str, str]]) -> dict[str, None]:
    """Return the names on the left of the pairs, then those on the right."""
    return dict.fromkeys(pair[side] for side in (0, 1) for pair in pairs)
