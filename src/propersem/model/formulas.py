"""Turn definitions, constraints and bounds into programs over the slots."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from math import isfinite

from propersem.errors import listing, suggestion
from propersem.model.drafts import Draft
from propersem.model.table import FIXED, Constraint, Definition, Program
from propersem.model.ties import Ties
from propersem.syntax import limits
from propersem.syntax.expressions import CONSTANTS, constant_value
from propersem.syntax.statements import Expression, Formula, Statement, Syntax

_ROUNDING = 1e-9


class Compiler:
    """Resolves labels to slots or numbers, and inlines definitions."""

    def __init__(self, syntax: Syntax, ties: Ties) -> None:
        self.syntax, self.ties = syntax, ties
        self.defined: dict[str, Program] = {}
        self.steps = 0

    def definitions(self, formulas: Iterable[Formula]) -> tuple[Definition, ...]:
        """Compile each :=, after those that it uses. Call this before `constraints`."""
        named: dict[str, Formula] = {}
        for formula in formulas:
            if formula.op != ":=":
                continue
            if formula.lhs in named or self.ties.find(formula.lhs):
                message = f"{formula.lhs!r} already names a parameter. Choose another name."
                raise self.syntax.error(formula, message)
            named[formula.lhs] = formula
        uses = {
            name: [str(word) for _, word in formula.right if word in named]
            for name, formula in named.items()
        }
        self.defined = dict.fromkeys(named, ())
        try:
            for name in TopologicalSorter(uses).static_order():
                self.defined[name] = self._program(named[name].right, named[name])
        except CycleError as error:
            cycle = error.args[1][1:]
            message = f"a definition cannot depend on itself, as it does for {listing(cycle)}."
            raise self.syntax.error(named[cycle[0]], message) from None
        return tuple(Definition(name, f.rhs, self.defined[name]) for name, f in named.items())

    def constraints(self, formulas: Iterable[Formula]) -> list[Constraint]:
        """Compile each ==, < and >."""
        found = []
        for f in formulas:
            if f.op != ":=":
                difference = f.right + f.left if f.op == "<" else f.left + f.right
                program = self._program((*difference, ("-", 0)), f)
                found += self._binding(f"{f.lhs} {f.op} {f.rhs}", f.op == "==", program, f)
        return found

    def bounds(self, rows: Sequence[Draft]) -> list[Constraint]:
        """Compile each lower() and upper(), once for a slot that several rows share."""
        found: dict[Program, Constraint] = {}
        for row in rows:
            if row.source is None or (row.lower is None and row.upper is None):
                continue
            if row.lower is not None and row.upper is not None and row.lower > row.upper:
                raise self.syntax.error(row.source, "lower() is above upper().")
            own = self._step(row, row.source)
            for sign, bound in ((">", row.lower), ("<", row.upper)):
                if bound is not None:
                    sides = (own, ("number", bound)) if sign == ">" else (("number", bound), own)
                    text = f"{row.name} {sign} {bound:g}"
                    for constraint in self._binding(text, False, (*sides, ("-", 0)), row.source):
                        found.setdefault(constraint.program, constraint)
        return list(found.values())

    def _binding(
        self, text: str, equality: bool, program: Program, where: Formula | Statement
    ) -> list[Constraint]:
        """Return the constraint, or nothing if the fixed values already meet it."""
        if any(step == "slot" for step, _ in program):
            return [Constraint(text, equality, program, where.line)]
        value = constant_value(program)
        if not isfinite(value) or (abs(value) if equality else -value) > _ROUNDING:
            raise self.syntax.error(where, f"'{text}' cannot hold: its parameters are all fixed.")
        return []

    def _program(self, expression: Expression, where: Formula) -> Program:
        steps: list[tuple[str, float]] = []
        for step, argument in expression:
            if not isinstance(argument, str):
                steps.append((step, argument))
            elif argument in self.defined:
                steps += self.defined[argument]
            elif row := self.ties.find(argument):
                steps.append(self._step(row, where))
            elif argument in CONSTANTS:
                steps.append(("number", CONSTANTS[argument]))
            else:
                near = suggestion(argument, [*self.ties.labelled, *self.defined])
                mend = near or f" Label one by writing {argument}* before its variable."
                raise self.syntax.error(where, f"no parameter has the label {argument!r}.{mend}")
            limits.check(len(steps), limits.PROGRAM_STEPS, "steps in one expression")
        self.steps += len(steps)
        limits.check(self.steps, limits.TOTAL_STEPS, "steps in all its expressions")
        return tuple(steps)

    def _step(self, row: Draft, where: Formula | Statement) -> tuple[str, float]:
        if row.slot < FIXED:
            message = f"'{row.name}' is neither free nor fixed to a number, so it cannot be used."
            raise self.syntax.error(where, message)
        return ("number", row.value) if row.slot == FIXED else ("slot", row.slot)
