"""What the parser makes of a model's text."""

from dataclasses import dataclass
from typing import NamedTuple

from propersem.errors import ModelError

Expression = tuple[tuple[str, float | str], ...]
"""Arithmetic in postfix order: ("number", value), ("label", name), or an operator with 0."""


class Modifiers(NamedTuple):
    """What stands before a `*`. Each field is empty, or has one entry, or has one per group."""

    value: tuple[float | None, ...] = ()  # NaN for NA, which frees the parameter
    label: tuple[str | None, ...] = ()
    equal: tuple[str | None, ...] = ()
    start: tuple[float | None, ...] = ()
    lower: tuple[float | None, ...] = ()
    upper: tuple[float | None, ...] = ()
    prior: tuple[str | None, ...] = ()


class Statement(NamedTuple):
    """One parameter as written, with the modifiers of all its mentions."""

    lhs: str
    op: str  # =~ ~ ~~ ~1 | ~*~
    rhs: str  # "" for ~1; the factor itself for the phantom f =~ 0
    modifiers: Modifiers | None
    line: int
    column: int
    block: int  # which `group:` block, from 1; 0 if the model has none


class Formula(NamedTuple):
    """A definition or a constraint. Its sides are kept as text, without spaces, and parsed."""

    lhs: str
    op: str  # := == < >
    rhs: str
    left: Expression
    right: Expression
    line: int
    column: int


@dataclass(frozen=True, slots=True)
class Syntax:
    """A parsed model, before any default is filled in."""

    lines: tuple[str, ...]
    statements: tuple[Statement, ...]
    formulas: tuple[Formula, ...]
    latent: tuple[str, ...]
    blocks: tuple[str, ...] = ()  # the names after `group:`

    @property
    def has_intercepts(self) -> bool:
        """Return whether the model has a `~ 1`."""
        return any(statement.op == "~1" for statement in self.statements)

    def variables(self) -> dict[str, int]:
        """Return each observed variable with the first line that it is on."""
        found: dict[str, int] = {}
        for lhs, op, rhs, _, line, _, _ in self.statements:
            if lhs not in found:
                found[lhs] = line
            if rhs not in found and op != "~1" and op != "|":
                found[rhs] = line
        for factor in self.latent:
            del found[factor]
        return found

    def indicators(self) -> dict[str, list[str]]:
        """Return each factor's indicators in order; a phantom has none."""
        found: dict[str, dict[str, None]] = {factor: {} for factor in self.latent}
        for statement in self.statements:
            if statement.op == "=~" and statement.rhs != statement.lhs:
                found[statement.lhs][statement.rhs] = None
        return {factor: list(names) for factor, names in found.items()}

    def error(self, where: Statement | Formula, message: str) -> ModelError:
        """Return an error that points at a statement."""
        return located(self.lines[where.line - 1], where.line, where.column, message)


def located(source: str, line: int, column: int, message: str) -> ModelError:
    """Return an error that shows the part of the line `source` near `column`, with a caret."""
    first = max(0, column - 61)
    shown = "".join(c if c.isprintable() else " " for c in source[first : column + 39])
    caret = " " * (column - 1 - first) + "^"
    return ModelError(f"line {line}, column {column}: {message}\n  {shown.rstrip()}\n  {caret}")
