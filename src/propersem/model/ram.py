"""A parameter table as the arrays that the kernels read."""

from collections.abc import Iterable, Sequence

import numpy as np

from propersem.kernels.arrays import (
    CELL,
    COVARIANCE,
    FIXED,
    INTERCEPT,
    LOADING,
    REGRESSION,
    Array,
    Constraints,
    Ram,
)
from propersem.kernels.expressions import OPERATIONS
from propersem.model.table import ParameterTable, Program

_KINDS = {"=~": LOADING, "~": REGRESSION, "~1": INTERCEPT, "~~": COVARIANCE}
_CODES = {name: code for code, name in enumerate(OPERATIONS)}

_Cell = tuple[int, int, int, int, float]
"""Kind, row, col, slot and value."""


def build_ram(table: ParameterTable, likelihood: bool = True) -> tuple[Ram, Array]:
    """Return the model's RAM arrays, and each table row's cell (-1 if it has none)."""
    index = {name: i for i, name in enumerate(table.observed + table.latent)}
    p, q = len(table.observed), len(index)
    index[""] = q
    # Free cells and then fixed ones, group by group, each with its row in the table.
    parts: list[dict[int, _Cell]] = [{} for _ in range(2 * table.n_groups)]
    sources: dict[int, int] = {}
    for r, row in enumerate(table.rows):
        kind = _KINDS.get(row.op)
        if kind is None or (kind == LOADING and row.lhs == row.rhs):
            continue
        i, j = index[row.lhs], index[row.rhs]
        if kind == LOADING:
            i, j = j, i
        if kind != COVARIANCE and row.slot >= 0:
            sources.setdefault(j, q + len(sources))
        parts[2 * row.group - 1 - (row.slot >= 0)][r] = (kind, i, j, row.slot, row.value)
    cells = [
        (
            kind,
            i,
            j,
            slot,
            j if kind == COVARIANCE else sources.get(j, 0),
            0.5 if i == j else 1.0,
            value,
        )
        for part in parts
        for kind, i, j, slot, value in part.values()
    ]
    cell_of_row = np.full(len(table.rows), -1)
    cell_of_row[[r for part in parts for r in part]] = np.arange(len(cells))
    groups, bounds, end = [], [], 0
    for free, fixed in zip(parts[::2], parts[1::2], strict=True):
        groups.append([*free.values(), *fixed.values()])
        bounds.append((end, end + len(free), end + len(free) + len(fixed)))
        end = bounds[-1][2]
    ram = Ram(
        p,
        q,
        table.n_free,
        int(table.meanstructure),
        np.array(cells, CELL),
        np.array(bounds, np.int64),
        np.array(list(sources), np.int64),
        np.array(_upwards(groups, p, q), np.int64),
        _anchors(groups, p, q),
        np.array([_linked(group, p, q, likelihood) for group in groups], np.int64),
    )
    return ram, cell_of_row


def _upwards(groups: list[list[_Cell]], p: int, q: int) -> list[int]:
    """Order the latent variables so that each follows its indicators."""
    waiting: dict[int, set[int]] = {f: set() for f in range(p, q)}
    for group in groups:
        for kind, i, j, _, _ in group:
            if kind == LOADING and i >= p:
                waiting[j].add(i)
    order: list[int] = []
    while waiting:
        ready = [f for f, children in waiting.items() if children.isdisjoint(waiting)]
        for f in ready or list(waiting):  # none is ready if the loadings form a loop
            order.append(f)
            del waiting[f]
    return order


def _anchors(groups: list[list[_Cell]], p: int, q: int) -> Array:
    """Find each factor's fixed variance, or that of a factor with which it shares a loading."""
    anchors = np.zeros((len(groups), q))
    for g, group in enumerate(groups):
        for kind, i, j, slot, value in group:
            if slot == FIXED and kind == COVARIANCE and i == j >= p and value > 0:
                anchors[g, i] = value
    if anchors.any():
        loadings = [
            (g, c[2], c[3])
            for g, group in enumerate(groups)
            for c in group
            if c[0] == LOADING and c[3] >= 0
        ]
        by_slot = {slot: anchors[g, f] for g, f, slot in loadings if anchors[g, f]}
        for g, f, slot in loadings:
            anchors[g, f] = anchors[g, f] or by_slot.get(slot, 0.0)
    return anchors


def _linked(group: list[_Cell], p: int, q: int, likelihood: bool) -> list[int]:
    """Number the variables whose errors' covariance matrix could fail to be positive definite.

    Left out are those that covary with nothing, those whose variance or perfect correlation the
    user fixed, and covariates that covary only with each other, if the sample gives their moments
    or a `likelihood` vouches for them.
    """
    variances = {
        i: (slot, value) for kind, i, j, slot, value in group if kind == COVARIANCE and i == j
    }
    fixed = {i: value for i, (slot, value) in variances.items() if slot == FIXED}
    dropped = {i for i, value in fixed.items() if value <= 0}
    neighbours: dict[int, list[int]] = {}
    for kind, i, j, slot, value in group:
        if kind == COVARIANCE and i != j and (slot != FIXED or value != 0):
            neighbours.setdefault(i, []).append(j)
            neighbours.setdefault(j, []).append(i)
            if slot == FIXED and i in fixed and j in fixed and value**2 >= fixed[i] * fixed[j]:
                dropped.add(max(i, j))
    exposed = {i for kind, i, _, _, _ in group if kind in (LOADING, REGRESSION)}
    if not likelihood:
        exposed |= {i for kind, i, _, slot, _ in group if kind == COVARIANCE and slot >= 0}
    reached = [i for i in neighbours if (i >= p or i in exposed) and i not in dropped]
    place = [-1] * q
    count = 0
    while reached:
        i = reached.pop()
        if place[i] < 0 and i in variances and i not in dropped:
            place[i], count = count, count + 1
            reached += neighbours[i]
    return place


def encode(programs: Sequence[Program], equality: Iterable[bool]) -> Constraints:
    """Return expressions in the form that the kernels' interpreter runs."""
    steps = [step for program in programs for step in program]
    first = [0]
    for program in programs:
        first.append(first[-1] + len(program))
    return Constraints(
        np.array([_CODES[name] for name, _ in steps], np.int64),
        np.array([operand for _, operand in steps], float),
        np.array(first, np.int64),
        np.array(list(equality), bool),
    )
