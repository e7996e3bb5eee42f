"""The penalties, and the names by which users ask for them."""

import math
from dataclasses import dataclass, fields
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from propersem.errors import ModelError, listing
from propersem.estimation.penalties.base import Penalty, plain_rule
from propersem.estimation.penalties.shrink import Shrink
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import Rule
from propersem.model.options import choice

__all__ = ["BY_NAME", "Penalty", "Plan", "loosest_error", "penalty_named", "resolve_penalty"]

# A file in this folder needs no other mention to be known by name.
for _found in iter_modules(__path__):
    import_module(f"{__name__}.{_found.name}")
BY_NAME: dict[str, type[Penalty]] = {kind.name: kind for kind in Penalty.__subclasses__()}


@dataclass(frozen=True, slots=True)
class Plan:
    """The user's whole procedure: a penalty or none, applied always or only if needed."""

    penalty: Penalty | None
    only_if_needed: bool = False

    @property
    def name(self) -> str:
        """The name that asks for this plan."""
        return "auto" if self.only_if_needed else self.penalty.name if self.penalty else "none"

    def rule(self, problem: Problem) -> Rule:
        """Return the plan as the kernels take it."""
        rule = self.penalty.rule(problem) if self.penalty else plain_rule(problem.table.n_free)
        return rule._replace(only_if_needed=self.only_if_needed, loosest=loosest_error(problem))


def loosest_error(problem: Problem) -> float:
    """Return the largest standard error that a sound fit may give a path, in a perfect path's size.

    The curvature of ULS depends on the columns' units, and says nothing of standard errors.
    """
    return math.inf if problem.options.discrepancy == "ULS" else 1.0


def resolve_penalty(given: Any) -> Plan:
    """Return the plan that a `penalty=` argument asks for."""
    if given is None or isinstance(given, Penalty):
        return Plan(given)
    if isinstance(given, type) and issubclass(given, Penalty):
        return Plan(given())
    name = choice("penalty", given, ["auto", "none", *BY_NAME])
    if name == "auto":
        return Plan(Shrink(), only_if_needed=True)
    return Plan(None if name == "none" else BY_NAME[name]())


def penalty_named(name: str, arguments: dict[str, Any]) -> Penalty:
    """Return the penalty of this name, built from arguments that came as text."""
    kind = BY_NAME[choice("A penalty with arguments", name, BY_NAME)]
    known = [field.name for field in fields(kind)]
    if unknown := [argument for argument in arguments if argument not in known]:
        raise ModelError(
            f"{name} takes {listing(known) or 'no arguments'}, not {listing(unknown)}."
        )
    return kind(**arguments)
