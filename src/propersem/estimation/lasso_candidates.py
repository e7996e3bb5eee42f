"""The parameters among which a lasso chooses, and the models that have only some of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from math import nan

import numpy as np

from propersem.errors import ModelError, suggestion
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import Array
from propersem.model.table import FIXED, ParameterTable, Program, Row
from propersem.syntax.parser import parse

SETS = ("cross_loadings", "residual_covariances", "regressions")
MOST_CANDIDATES = 6000
_TIED_BY = {"=~": "loadings", "~": "regressions", "~~": "residual.covariances"}

Key = tuple[str, str, str]
"""A row's lhs, op and rhs."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """A model with all its candidates free. Those that were not written come last."""

    full: Problem
    penalised: Array  # (k,): marks the candidates' slots
    n_written: int  # rows

    def restricted(self, keep: Array) -> Problem:
        """Return the model with only the slots marked in `keep`. The others' values are 0."""
        table = self.full.table
        slot = np.where(keep, np.cumsum(keep) - 1, FIXED).tolist()
        rows = []
        for r, row in enumerate(table.rows):
            if row.slot < 0 or slot[row.slot] == row.slot:
                rows.append(row)
            elif slot[row.slot] >= 0:
                rows.append(row._replace(slot=slot[row.slot]))
            elif r < self.n_written:
                rows.append(row._replace(slot=FIXED, value=0.0))
        definitions = tuple(
            d._replace(program=_renumbered(d.program, slot)) for d in table.definitions
        )
        derived = tuple(slot[j] for j in table.derived)
        table = replace(table, rows=tuple(rows), n_free=int(keep.sum()), derived=derived)
        return self.full.with_table(replace(table, definitions=definitions))


def _renumbered(program: Program, slot: list[int]) -> Program:
    return tuple(
        (step, x)
        if step != "slot"
        else (step, slot[int(x)])
        if slot[int(x)] >= 0
        else ("number", 0.0)
        for step, x in program
    )


def unordered(lhs: str, op: str, rhs: str) -> Key:
    """Return one key for both spellings of a covariance, and for both of a path."""
    if op == "=~":
        return rhs, "~", lhs
    return (rhs, op, lhs) if op == "~~" and rhs < lhs else (lhs, op, rhs)


def find_candidates(problem: Problem, on: Sequence[str]) -> Candidates:
    """Return the candidates that `on` names: sets, labels, or parameters as one would type them."""
    table, options = problem.table, problem.options
    written: dict[Key, list[Row]] = {}
    for row in table.rows:
        written.setdefault(unordered(*row[:3]), []).append(row)
    slots: set[int] = set()
    absent: dict[Key, Key] = {}
    for entry in on:
        rows, keys = _named(table, written, entry)
        slots |= {row.slot for row in rows}
        absent |= {unordered(*key): key for key in keys}
    first = k = table.n_free - len(table.derived)
    added = []
    for (lhs, op, rhs), g in product(absent.values(), range(table.n_groups)):
        k += g == 0 or _TIED_BY[op] not in options.group_equal
        added.append(Row(lhs, op, rhs, g + 1, "", k - 1, nan))
    # Derived slots stay the last.
    rows = [
        r._replace(slot=r.slot + k - first) if r.slot >= first else r for r in table.rows
    ] + added
    derived = tuple(range(k, k + len(table.derived)))
    slots = {slot if slot < first else slot + k - first for slot in slots} | set(range(first, k))
    k += len(derived)
    if len(slots) > MOST_CANDIDATES:
        raise ModelError(
            f"The lasso has {len(slots):,} candidates; the limit is {MOST_CANDIDATES:,}."
        )
    for row in rows:
        if row.slot in slots and (row.op not in _TIED_BY or row.lhs == row.rhs):
            raise ModelError(f"The lasso chooses among paths and covariances, not '{row.name}'.")
    full = problem.with_table(replace(table, rows=tuple(rows), n_free=k, derived=derived))
    return Candidates(full, np.isin(np.arange(k), list(slots)), len(table.rows))


def _named(
    table: ParameterTable, written: dict[Key, list[Row]], entry: str
) -> tuple[list[Row], list[Key]]:
    """Return the free rows that one entry names, and the keys of those that are not written."""
    rows: list[Row] = []
    keys: list[Key] = []
    if entry == "regressions":
        rows = [row for row in table.rows if row.op == "~"]
    elif entry in SETS:
        possible = _cross_loadings(table, written) if entry == SETS[0] else _error_pairs(table)
        keys = [key for key in possible if unordered(*key) not in written]
    elif "~" in entry:
        for key in _typed(table, entry):
            if unordered(*key) not in written:
                keys.append(key)
            elif any(row.slot >= 0 for row in written[unordered(*key)]):
                rows += written[unordered(*key)]
            else:
                raise ModelError(f"The model fixes '{' '.join(key)}', so the lasso cannot free it.")
    elif not (rows := [row for row in table.rows if row.label == entry]):
        near = suggestion(entry, [*SETS, *(row.label for row in table.rows if row.label)])
        raise ModelError(
            f"The lasso's {entry!r} is not a label, or one of {', '.join(SETS)}.{near}"
        )
    rows = [row for row in rows if row.slot >= 0]
    if not (rows or keys):
        raise ModelError(
            f"The lasso finds no candidates for {entry!r} in this model. Lasso(on=...) takes "
            f"{', '.join(SETS)}, labels of free parameters, and text such as 'y ~ x1 + x2'."
        )
    return rows, keys


def _cross_loadings(table: ParameterTable, written: dict[Key, list[Row]]) -> Iterator[Key]:
    observed = set(table.observed)
    loadings = [row for row in table.rows if row.op == "=~" and row.rhs in observed]
    factors = dict.fromkeys(row.lhs for row in loadings)
    items = dict.fromkeys(row.rhs for row in loadings)
    return ((f, "=~", x) for f, x in product(factors, items) if (f, "~", x) not in written)


def _error_pairs(table: ParameterTable) -> Iterator[Key]:
    predicted = {
        row.rhs if row.op == "=~" else row.lhs for row in table.rows if row.op in ("=~", "~")
    }
    names = [name for name in table.observed if name in predicted - _errorless(table)]
    return ((a, "~~", b) for a, b in combinations(names, 2))


def _errorless(table: ParameterTable) -> set[str]:
    variances = (row for row in table.rows if row.op == "~~" and row.lhs == row.rhs)
    return {row.lhs for row in variances if row.slot == FIXED and row.value <= 0}


def _typed(table: ParameterTable, entry: str) -> Iterator[Key]:
    """Yield the parameters of a piece of model text, if the model's variables can have them."""
    syntax, known = parse(entry), [*table.observed, *table.latent]
    if syntax.formulas or any(statement.modifiers for statement in syntax.statements):
        raise ModelError(f"The lasso's {entry!r} must list parameters, with no modifiers.")
    for lhs, op, rhs, *_ in syntax.statements:
        name = f"{lhs} {op} {rhs}"
        if op not in _TIED_BY or lhs == rhs:
            raise ModelError(f"The lasso chooses among paths and covariances, not {name!r}.")
        if strangers := [side for side in (lhs, rhs) if side not in known]:
            near = suggestion(strangers[0], known)
            raise ModelError(f"The lasso's {strangers[0]!r} is not in the model.{near}")
        if op == "=~" and lhs not in table.latent:
            raise ModelError(f"{lhs!r} is not a factor, so {name!r} cannot be a candidate.")
        reached = {"=~": {rhs}, "~": {lhs}, "~~": {lhs, rhs}}[op]
        if not reached.isdisjoint(table.covariates):
            raise ModelError(
                f"{name!r} cannot be a candidate: the model takes covariates as given."
            )
        if op == "~~" and not reached.isdisjoint(_errorless(table)):
            raise ModelError(f"{name!r} cannot be a candidate: one of them has no error variance.")
        yield lhs, op, rhs
