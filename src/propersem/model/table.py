"""The parameter table: the one description of a model that every other part reads."""

from dataclasses import dataclass, replace
from typing import NamedTuple

FIXED = -1
"""The slot of a row whose value is given."""
FROM_SAMPLE = -2
"""The slot of a fixed covariate's variance, covariance or mean."""
DERIVED = -3
"""The slot of an ordinal item's variance (delta) or scale (theta), which the others determine."""

Program = tuple[tuple[str, float], ...]
"""An expression in postfix order. A step is ("number", value), ("slot", index), or an operator
with 0: + - * / ^ neg exp log sqrt abs sin cos tan atan tanh pnorm."""


class Row(NamedTuple):
    """One parameter in one group."""

    lhs: str
    op: str  # =~ ~ ~~ ~1 | ~*~
    rhs: str  # "" for ~1, and t1, t2, ... for |
    group: int  # from 1
    label: str
    slot: int  # the index in theta, shared by tied rows, or FIXED, FROM_SAMPLE or DERIVED
    value: float  # the fixed value, or a free row's start(), or NaN
    line: int = 0  # in the model text; 0 for a row added by default
    prior: str = ""  # the text inside prior("...")

    @property
    def name(self) -> str:
        """Return the row as one would type it, such as "x1 ~~ x1"."""
        return f"{self.lhs} {self.op} {self.rhs}".rstrip()


class Definition(NamedTuple):
    """A parameter defined with :=."""

    name: str
    text: str
    program: Program


class Constraint(NamedTuple):
    """The demand that `program` be 0 or, if not `equality`, at least 0."""

    text: str
    equality: bool
    program: Program
    line: int


@dataclass(frozen=True, slots=True)
class ParameterTable:
    """A model with lavaan's defaults filled in, and its rows in lavaan's order."""

    rows: tuple[Row, ...]
    observed: tuple[str, ...]  # in lavaan's order
    latent: tuple[str, ...]
    covariates: tuple[str, ...]  # the exogenous observed variables, fixed or not
    n_groups: int
    n_free: int  # slots
    meanstructure: bool
    definitions: tuple[Definition, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    notes: tuple[str, ...] = ()  # sentences for the summary
    derived: tuple[int, ...] = ()  # the slots that `with_derived_slots` added

    def with_derived_slots(self) -> "ParameterTable":
        """Give each DERIVED row a slot, so that theta carries its value and priors can guard it."""
        rows, end = list(self.rows), self.n_free
        for r, row in enumerate(rows):
            if row.slot == DERIVED:
                rows[r], end = row._replace(slot=end), end + 1
        return replace(self, rows=tuple(rows), n_free=end, derived=tuple(range(self.n_free, end)))

    def row_name(self, row: Row) -> str:
        """Name a row for a message, with its group if there are several."""
        return row.name if self.n_groups == 1 else f"{row.name} (group {row.group})"
