"""Approximate invariance: parameters that may differ a little between groups."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from propersem.errors import ModelError, listing, suggestion
from propersem.estimation.penalties.base import check_positive
from propersem.estimation.problem import Problem
from propersem.model.table import Row

KINDS = ("loadings", "intercepts", "regressions")
_DEFAULT_SD = 0.1  # in natural units


class Wiggle(NamedTuple):
    """Slots that stand for one parameter, any two of which differ by a normal with this SD."""

    slots: list[int]  # the first is the slot that they shared
    sd: float


def wiggle_names(given: Any) -> list[str]:
    """Return the kinds and labels that `wiggle=` names."""
    if given is None:
        return []
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) and name for name in names):
        raise ModelError(f"wiggle must be a list of labels or of {listing(KINDS)}, not {given!r}.")
    return names


def loosen(problem: Problem, names: list[str], sd: float | None) -> tuple[Problem, list[Wiggle]]:
    """Return the problem with a slot for each row of the tied parameters that `names` covers."""
    check_positive("wiggle_sd", sd)
    if not names:
        if sd is not None:
            raise ModelError("wiggle_sd goes with wiggle, which names the parameters.")
        return problem, []
    table, rows = problem.table, list(problem.table.rows)
    tied: dict[int, list[int]] = {}
    for r, row in enumerate(rows):
        tied.setdefault(row.slot, []).append(r)
    tied = {slot: members for slot, members in tied.items() if slot >= 0 and len(members) > 1}

    def covers(name: str, row: Row) -> bool:
        kind = {"=~": "loadings", "~": "regressions"}.get(row.op)
        kind = "intercepts" if row.op == "~1" and row.lhs in table.observed else kind
        return name == row.label or (name == kind and row.group > 1)

    chosen: set[int] = set()
    for name in names:
        found = {s for s, members in tied.items() if any(covers(name, rows[r]) for r in members)}
        if not found:
            near = "" if name in KINDS else suggestion(name, [*KINDS, *(row.label for row in rows)])
            raise ModelError(
                f"wiggle: {name!r} names no parameters that are equal.{near} Give group= with "
                f"{listing(KINDS)}, or a label that several parameters share."
            )
        chosen |= found
    wiggles, count = [], table.n_free
    for slot in sorted(chosen):
        added = list(range(count, count := count + len(tied[slot]) - 1))
        for r, new in zip(tied[slot][1:], added, strict=True):
            rows[r] = rows[r]._replace(slot=new, label="", prior="")
        wiggles.append(
            Wiggle([slot, *added], sd or float(f"{_DEFAULT_SD * problem.unit[slot]:.3g}"))
        )
    return problem.with_table(replace(table, rows=tuple(rows), n_free=count)), wiggles
