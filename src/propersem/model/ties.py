"""Tie rows together by label, equal(), group_equal and a == b, and number the slots."""

import re
from collections.abc import Iterable, Sequence

from propersem.errors import ModelError, listing, suggestion
from propersem.model.drafts import FREE, Draft, Key
from propersem.model.roles import Roles
from propersem.model.spec import TableSpec
from propersem.model.table import DERIVED, FIXED
from propersem.syntax.parser import parse
from propersem.syntax.statements import Formula, Syntax

GROUP_EQUAL = (
    "loadings",
    "intercepts",
    "means",
    "thresholds",
    "regressions",
    "residuals",
    "residual.covariances",
    "lv.variances",
    "lv.covariances",
)
_ROW_LABEL = re.compile(r"\.p([1-9][0-9]*)\.")


def partial_keys(entry: str) -> list[Key]:
    """Return the spellings of the row that an entry of group_partial names, if it names one."""
    try:
        statements = parse(entry).statements
    except ModelError:
        return []
    lhs, op, rhs = statements[0][:3]
    if len(statements) > 1 or statements[0].modifiers:
        return []
    return [(lhs, op, rhs), (rhs, op, lhs)] if op == "~~" else [(lhs, op, rhs)]


def check_group_options(spec: TableSpec, rows: Sequence[Draft]) -> None:
    """Refuse an unknown kind in group_equal, and an entry of group_partial that is no row."""
    for kind in spec.group_equal:
        if kind not in GROUP_EQUAL:
            raise ModelError(
                f"group_equal cannot hold {kind!r}.{suggestion(kind, GROUP_EQUAL)} "
                f"The choices are {listing(GROUP_EQUAL)}."
            )
    known = {(row.lhs, row.op, row.rhs) for row in rows} if spec.group_partial else set()
    for entry in spec.group_partial:
        keys = partial_keys(entry)
        if known.isdisjoint(keys):
            near = suggestion(entry, dict.fromkeys(row.name for row in rows))
            raise ModelError(f"group_partial: {entry!r} is not a parameter of the model.{near}")


class Ties:
    """Sets of rows that are one parameter."""

    def __init__(self, syntax: Syntax, rows: list[Draft]) -> None:
        self.syntax, self.rows = syntax, rows
        self.parent: dict[Draft, Draft] = {}
        self.labelled: dict[str, Draft] = {}
        self.marked: dict[Draft, int] = {}  # the position of each row that the text labels

    def find(self, label: str) -> Draft | None:
        """Return a row with this label, which may be lavaan's .pN. for the Nth row."""
        if label in self.labelled:
            return self.labelled[label]
        number = int(match[1]) if (match := _ROW_LABEL.fullmatch(label)) else 0
        return self.rows[number - 1] if 0 < number <= len(self.rows) else None

    def tie_labels(self) -> None:
        """Tie the rows that share a label, and those that name another row."""
        self.marked = {row: at for at, row in enumerate(self.rows) if row.label or row.equal}
        for row in self.marked:
            if row.label:
                self._join(self.labelled.setdefault(row.label, row), row)
        for row in self.marked:
            row.label = row.label or row.equal
        names: dict[str, int] = {}
        for row, position in self.marked.items():
            target = row.equal or row.label
            if not (row.equal or "~" in target or "|" in target):
                continue
            names = names or self._names()
            at = names.get("".join(target.split()))
            if at is not None:
                self._join(self.rows[at], row)
                self.rows[at].label = self.rows[at].label or f".p{min(at, position) + 1}."
            elif other := self.find(target):
                self._join(other, row)
            else:
                near = suggestion(target, [*self.labelled, *names])
                raise self._error(row, f"equal({target!r}) names no parameter.{near}")
            self.labelled.setdefault(row.label, row)

    def tie_groups(self, kinds: Sequence[str], partial: set[Key], roles: Roles) -> None:
        """Tie the rows of the kinds in group_equal across groups, bar those with a label."""
        covariates = set(roles.covariates)
        firsts: dict[Key, int] = {}
        for at, row in enumerate(self.rows):
            key = (row.lhs, row.op, row.rhs)
            if row.slot < FIXED or row in self.marked or key in partial:
                continue
            if (
                _kind(row, roles, covariates) in kinds
                and (first := firsts.setdefault(key, at)) < at
            ):
                other = self.rows[first]
                self._join(other, row)
                row.label = other.label = other.label or f".p{first + 1}."

    def fix_shared(self) -> None:
        """Fix every row that is tied to a fixed one."""
        fixed: dict[Draft, Draft] = {}
        for row in self.parent:
            if row.slot == DERIVED:
                message = f"'{row.name}' follows from the other parameters, so it cannot be tied."
                raise self._error(row, message)
            if row.slot == FIXED:
                other = fixed.setdefault(self._root(row), row)
                if other.value != row.value:
                    raise self._error(
                        row if row.source else other,
                        f"'{other.name}' is fixed to {other.value:g} and '{row.name}' to "
                        f"{row.value:g}, but a label or group_equal makes them equal.",
                    )
        for row in self.parent:
            if anchor := fixed.get(self._root(row)):
                row.fix(anchor.value)
                if row not in self.marked:
                    row.label = ""

    def tie_equalities(self, formulas: Iterable[Formula]) -> list[Formula]:
        """Tie the two free rows of each a == b, and return the other formulas."""
        others = []
        for formula in formulas:
            steps = formula.left + formula.right
            if formula.op == "==" and [step for step, _ in steps] == ["label", "label"]:
                left, right = (self.find(str(label)) for _, label in steps)
                if left and right and left.slot == right.slot == FREE:
                    self._join(left, right)
                    continue
            others.append(formula)
        return others

    def number_slots(self) -> int:
        """Give each free row its slot, and return the number of slots."""
        count = 0
        slots: dict[Draft, int] = {}
        for row in self.rows:
            if row.slot == FREE:
                row.slot = slots.setdefault(self._root(row), count) if row in self.parent else count
                count += row.slot == count
        return count

    def _names(self) -> dict[str, int]:
        """Return the position of each row by the name that equal() knows it by."""
        names = {}
        for at, row in enumerate(self.rows):
            suffix = f".g{row.group}" if row.group > 1 else ""
            names["".join(f"{row.name}{suffix}".split())] = at
            if row.op == "~~":
                names["".join(f"{row.rhs}~~{row.lhs}{suffix}".split())] = at
        return names

    def _root(self, row: Draft) -> Draft:
        parent = self.parent
        while parent[row] is not row:
            parent[row] = parent[parent[row]]
            row = parent[row]
        return row

    def _join(self, first: Draft, second: Draft) -> None:
        if first is not second:
            self.parent.setdefault(first, first)
            self.parent.setdefault(second, second)
            self.parent[self._root(second)] = self._root(first)

    def _error(self, row: Draft, message: str) -> ModelError:
        return self.syntax.error(row.source, message) if row.source else ModelError(message)


def _kind(row: Draft, roles: Roles, covariates: set[str]) -> str:
    """Return the value of group_equal that covers a row, or "" if none does."""
    if row.lhs in covariates:
        return ""
    latent = row.lhs in roles.loadings
    if row.op == "~1":
        return "means" if latent else "intercepts"
    if row.op != "~~":
        return {"=~": "loadings", "~": "regressions", "|": "thresholds"}.get(row.op, "")
    if row.lhs == row.rhs:
        return "lv.variances" if latent else "residuals"
    return "lv.covariances" if latent else "residual.covariances"
