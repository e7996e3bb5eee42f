"""The penalties, and the names by which users ask for them."""

from dataclasses import dataclass
from typing import Any

from propersem.estimation.penalties.base import Penalty, plain_rule
from propersem.estimation.penalties.hirose import PMLE, PMLE1, PMLE2
from propersem.estimation.penalties.satorra import PMD
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import Rule
from propersem.model.options import choice

__all__ = ["PMD", "PMLE", "PMLE1", "PMLE2", "Penalty", "Plan", "resolve_penalty"]

BY_NAME: dict[str, type[Penalty]] = {kind.name: kind for kind in (PMLE, PMLE1, PMLE2, PMD)}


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
        if self.penalty is None:
            return plain_rule(problem.table.n_free)
        return self.penalty.rule(problem)._replace(only_if_needed=self.only_if_needed)


def resolve_penalty(given: Any) -> Plan:
    """Return the plan that a `penalty=` argument asks for."""
    if given is None or isinstance(given, Penalty):
        return Plan(given)
    if isinstance(given, type) and issubclass(given, Penalty):
        return Plan(given())
    name = choice("penalty", given, ["auto", "none", *BY_NAME])
    if name == "auto":
        return Plan(PMLE(), only_if_needed=True)
    return Plan(None if name == "none" else BY_NAME[name]())
