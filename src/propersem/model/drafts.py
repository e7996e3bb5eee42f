"""One group's rows before any are tied: those that the model writes, then lavaan's defaults."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from math import isnan, nan
from typing import TypeVar

from propersem.model.roles import Roles
from propersem.model.spec import TableSpec
from propersem.model.table import DERIVED, FIXED, FROM_SAMPLE, Row
from propersem.syntax import limits
from propersem.syntax.statements import Modifiers, Statement, Syntax

FREE = 0
"""The slot of every free draft until the slots are numbered."""

Key = tuple[str, str, str]
"""A row's lhs, op and rhs."""

_Entry = TypeVar("_Entry")


@dataclass(slots=True, eq=False)
class Draft:
    """A row that is still being worked out."""

    lhs: str
    op: str
    rhs: str
    group: int
    slot: int = FREE
    value: float = nan
    source: Statement | None = None  # None for a default row
    label: str = ""
    equal: str = ""
    prior: str = ""
    lower: float | None = None
    upper: float | None = None

    @property
    def name(self) -> str:
        """Return the row as one would type it."""
        return f"{self.lhs} {self.op} {self.rhs}".rstrip()

    def fix(self, value: float) -> None:
        """Fix the row at `value`."""
        self.slot, self.value = FIXED, value

    def finished(self) -> Row:
        """Return the row for the table."""
        line = self.source.line if self.source else 0
        return Row(
            self.lhs,
            self.op,
            self.rhs,
            self.group,
            self.label,
            self.slot,
            self.value,
            line,
            self.prior,
        )


class GroupDrafts:
    """Lists the rows of one group, in lavaan's order, in `rows`."""

    def __init__(
        self, syntax: Syntax, spec: TableSpec, roles: Roles, group: int, partial: set[Key]
    ) -> None:
        self.syntax, self.spec, self.roles, self.group = syntax, spec, roles, group
        self.partial = partial
        # What group_equal holds equal to the first group lets the later ones free other rows.
        self.held = spec.group_equal if group > 1 else ()
        covariates = set(roles.covariates)
        self.endogenous = [name for name in roles.observed if name not in covariates]
        self.ordinal = {n: spec.categories[n] for n in self.endogenous if n in spec.categories}
        self.rows: dict[Key, Draft] = {}

    def fill(self, statements: Sequence[Statement], meanstructure: bool) -> None:
        """Add the written rows and every default."""
        roles = self.roles
        sizes = len(roles.exogenous_factors), len(roles.outcomes), len(roles.covariates)
        least = sum(size * (size - 1) // 2 for size in sizes) + sum(self.ordinal.values())
        limits.check(least, limits.ROWS, "parameters")
        self._written(statements)
        for name, count in self.ordinal.items():
            for number in range(1, count):
                self._add(name, "|", f"t{number}")
        self._variances()
        self._covariances()
        for name in self.ordinal:
            self._add(name, "~*~", name, *self._ordinal_spread(name, "delta"))
        if meanstructure:
            self._intercepts()

    def _add(self, lhs: str, op: str, rhs: str, slot: int = FREE, value: float = nan) -> None:
        """Add a default row, unless the model has written it."""
        key = (lhs, op, rhs)
        if key not in self.rows:
            self.rows[key] = Draft(lhs, op, rhs, self.group, slot, value)

    def _holds(self, kind: str, key: Key) -> bool:
        return kind in self.held and key not in self.partial

    def _written(self, statements: Sequence[Statement]) -> None:
        spec, loadings = self.spec, self.roles.loadings
        # Under equal loadings a later group's marker is fixed only by its tie to the first.
        marked = spec.defaults.auto_fix_first and not spec.std_lv and "loadings" not in self.held
        for statement in statements:
            lhs, op, rhs, modifiers = statement[:4]
            row = Draft(lhs, op, rhs, self.group, FREE, nan, statement)
            if op == "=~":
                if marked and rhs == spec.markers.get(lhs, loadings[lhs][0]):
                    row.fix(1.0)
            elif op == "~~":
                if (lhs, rhs) in self.roles.flipped:
                    row.lhs, row.rhs = rhs, lhs
                elif lhs == rhs and lhs in loadings and spec.std_lv:
                    row.fix(1.0)
            elif op == "~":
                if lhs in loadings.get(rhs, ()):
                    message = f"'{row.name}' and '{rhs} =~ {lhs}' are the same path. Keep one."
                    raise self.syntax.error(statement, message)
            elif op != "~1":
                self._check_ordinal(statement)
            if modifiers:
                self._modify(row, statement, modifiers)
            if lhs in self.ordinal and lhs == rhs:
                self._derive(row, statement)
            self.rows[row.lhs, op, row.rhs] = row

    def _check_ordinal(self, statement: Statement) -> None:
        lhs, op, rhs = statement[:3]
        if lhs not in self.ordinal:
            message = f"{op} applies to ordinal variables, and {lhs!r} is not listed in ordered=."
        elif op == "~*~" and lhs != rhs:
            message = f"a scale has one variable on both sides: {lhs} ~*~ {lhs}."
        elif op == "|" and rhs not in [f"t{k}" for k in range(1, self.ordinal[lhs])]:
            count = self.ordinal[lhs]
            message = f"{lhs!r} has {count} categories, so its thresholds are t1 to t{count - 1}."
        else:
            return
        raise self.syntax.error(statement, message)

    def _derive(self, row: Draft, statement: Statement) -> None:
        """Mark a written variance (delta) or scale (theta) as one that the others determine."""
        delta = self.spec.parameterization == "delta"
        if delta != (row.op == "~~"):
            return
        if statement.modifiers and statement.modifiers.value:
            raise self.syntax.error(
                statement,
                f"'{row.name}' follows from the other parameters, so it cannot be fixed or freed. "
                f"Use parameterization='{'theta' if delta else 'delta'}' to set it.",
            )
        row.slot, row.value = DERIVED, nan

    def _modify(self, row: Draft, statement: Statement, modifiers: Modifiers) -> None:
        def pick(entries: tuple[_Entry | None, ...]) -> _Entry | None:
            if len(entries) < 2:
                return entries[0] if entries else None
            wanted = 1 if statement.block else self.spec.n_groups
            if len(entries) != wanted:
                groups = "one group" if wanted == 1 else f"{wanted} groups"
                message = f"'{row.name}' has {len(entries)} modifiers in c(), but {groups}."
                raise self.syntax.error(statement, message)
            return entries[self.group - 1]

        value, start = pick(modifiers.value), pick(modifiers.start)
        if value is not None:
            row.slot, row.value = FREE if isnan(value) else FIXED, value
        moved = row.op == "=~" and row.lhs in self.spec.markers
        if start is not None and (row.slot == FREE or (value is None and not moved)):
            row.value = start  # As in lavaan, a marker stays fixed, but at its start().
        row.label = pick(modifiers.label) or ""
        row.equal = pick(modifiers.equal) or ""
        row.prior = pick(modifiers.prior) or ""
        row.lower, row.upper = pick(modifiers.lower), pick(modifiers.upper)

    def _variances(self) -> None:
        loadings = self.roles.loadings
        alone = {names[0] for f, names in loadings.items() if len(names) == 1 and names[0] != f}
        if not self.spec.defaults.auto_fix_single:
            alone.clear()
        if alone:
            uses = Counter(name for names in loadings.values() for name in names)
            alone = {name for name in alone if uses[name] == 1}
        for name in self.endogenous:
            if name in self.ordinal:
                self._add(name, "~~", name, *self._ordinal_spread(name, "theta"))
            elif name in alone:
                self._add(name, "~~", name, FIXED, 0.0)
            else:
                self._add(name, "~~", name)
        freed = "loadings" in self.held and "lv.variances" not in self.held
        for name in loadings:
            if name in alone:
                self._add(name, "~~", name, FIXED, 0.0)
            elif self.spec.std_lv and not freed:
                self._add(name, "~~", name, FIXED, 1.0)
            else:
                self._add(name, "~~", name)

    def _ordinal_spread(self, name: str, parameterization: str) -> tuple[int, float]:
        """Return the slot and value of an item's scale ("delta") or residual variance ("theta")."""
        if parameterization != self.spec.parameterization:
            return DERIVED, nan
        held = parameterization == "theta" and self._holds("residuals", (name, "~~", name))
        # One threshold cannot identify both an intercept and a spread.
        if "thresholds" in self.held and self.ordinal[name] > 2 and not held:
            return FREE, nan
        return FIXED, 1.0

    def _covariances(self) -> None:
        roles, spec = self.roles, self.spec
        switches = spec.defaults
        for names, wanted, orthogonal in (
            (roles.exogenous_factors, switches.auto_cov_lv_x, switches.orthogonal_x),
            (roles.outcomes, switches.auto_cov_y, switches.orthogonal_y),
        ):
            for lhs, rhs in combinations(names if wanted else (), 2):
                if (
                    (spec.orthogonal or orthogonal)
                    and lhs in roles.loadings
                    and rhs in roles.loadings
                ):
                    self._add(lhs, "~~", rhs, FIXED, 0.0)
                else:
                    self._add(lhs, "~~", rhs)
        for lhs, rhs in combinations_with_replacement(roles.covariates, 2):
            self._add(lhs, "~~", rhs, FROM_SAMPLE if spec.fixed_x else FREE)

    def _intercepts(self) -> None:
        growth, switches = self.spec.kind == "growth", self.spec.defaults
        covariates = set(self.roles.covariates)
        for name in self.roles.observed:
            if name in covariates and self.spec.fixed_x:
                self._add(name, "~1", "", FROM_SAMPLE)
                continue
            free = not growth if switches.int_ov_free is None else switches.int_ov_free
            if free and name in self.ordinal:
                free = "thresholds" in self.held and not self._holds("intercepts", (name, "~1", ""))
            self._add(name, "~1", "", *((FREE, nan) if free else (FIXED, 0.0)))
        free = growth if switches.int_lv_free is None else switches.int_lv_free
        free = free or ("intercepts" in self.held and "means" not in self.held)
        for name in self.roles.loadings:
            self._add(name, "~1", "", *((FREE, nan) if free else (FIXED, 0.0)))
