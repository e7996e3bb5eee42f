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


def find_roles(statements: Sequence[Statement]) -> Roles:
    """Sort the variables of one group's statements by role."""
    loadings: dict[str, list[str]] = {}
    indicators: dict[str, None] = {}
    predicted: dict[str, None] = {}
    predictors: dict[str, None] = {}
    lefts: list[str] = []
    rights: list[str] = []
    others: list[str] = []
    for lhs, op, rhs, _, _, _, _ in statements:
        if op == "=~":
            loadings.setdefault(lhs, []).append(rhs)
            indicators[rhs] = None
        elif op == "~":
            predicted[lhs] = predictors[rhs] = None
        elif op == "~~":
            lefts.append(lhs)
            rights.append(rhs)
        else:
            others.append(lhs)
    with_moments = dict.fromkeys(lefts + rights + others)
    dependent = indicators | predicted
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
    )
