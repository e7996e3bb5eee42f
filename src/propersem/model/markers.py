"""Move a factor's marker away from a first indicator that barely correlates with the others."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import sqrt

import numpy as np

from propersem.model.spec import TableSpec
from propersem.syntax.statements import Syntax

_NEED_COMMON_SCALE = {"lv.variances", "lv.covariances", "regressions"}


def movable_markers(syntax: Syntax, spec: TableSpec) -> dict[str, list[str]]:
    """Return the factors whose marker may move, each with its observed indicators.

    A marker moves only where that rescales the factor and leaves the model the same.
    """
    if spec.std_lv or not spec.defaults.auto_fix_first or syntax.blocks:
        return {}
    pinned, latent = _pinned(syntax, spec.n_groups), set(syntax.latent)
    if "loadings" in spec.group_equal:
        pinned.update(e.split("=~")[0].strip(" `") for e in spec.group_partial if "=~" in e)
    elif not _NEED_COMMON_SCALE.isdisjoint(spec.group_equal):
        return {}
    found = {}
    for factor, names in syntax.indicators().items():
        observed = [name for name in names if name not in latent]
        if len(observed) > 2 and observed[0] == names[0] and factor not in pinned:
            found[factor] = observed
    return found


def choose_markers(
    candidates: Mapping[str, Sequence[str]],
    cov_by_group: Collection[np.ndarray],
    names: Sequence[str],
    crit: float,
) -> dict[str, str]:
    """Return the new marker of each factor that needs one, by lavaan's bad.marker.crit rule.

    A first indicator whose corrected item-total correlation is below `crit` in size gives way
    to the indicator with the largest, if that reaches `crit`. Each covariance matrix has its
    rows in the order of `names`.
    """
    position = {name: at for at, name in enumerate(names)}
    moved = {}
    for factor, indicators in candidates.items():
        index = [position[name] for name in indicators]
        blocks = [cov.take(index, 0).take(index, 1).tolist() for cov in cov_by_group]
        if _item_total(blocks, 0) < crit:
            sizes = [_item_total(blocks, item) for item in range(len(index))]
            if max(sizes) >= crit:
                moved[factor] = indicators[sizes.index(max(sizes))]
    return moved


def _item_total(blocks: list[list[list[float]]], item: int) -> float:
    """Return the size of an item's correlation with the sum of the others, averaged over groups."""
    total = 0.0
    for block in blocks:
        variance = block[item][item]
        covariance = sum(block[item]) - variance
        product = variance * (sum(map(sum, block)) - 2 * covariance - variance)
        if product > 0:
            total += covariance / sqrt(product)
    return abs(total) / len(blocks)


def _pinned(syntax: Syntax, n_groups: int) -> set[str]:
    """Return the variables whose scale a value, tie, bound, prior or constraint depends on."""
    modified = [(s, s.modifiers) for s in syntax.statements if s.modifiers]
    if not modified and not syntax.formulas:
        return set()
    uses: Counter[str | None] = Counter()
    for _, m in modified:
        uses.update(m.label * n_groups if len(m.label) == 1 else m.label)
    formulas = syntax.formulas if any(f.op != ":=" for f in syntax.formulas) else ()
    named = {word for f in formulas for step, word in f.left + f.right if step == "label"}
    named.update(label for _, m in modified for label in m.equal if label)
    if named.difference(uses, (f.lhs for f in formulas if f.op == ":=")):
        return set(syntax.latent)  # Some row is named by position or by its terms.
    indicators = syntax.indicators()
    pinned: set[str] = set()
    for statement, m in modified:
        lhs, op, rhs = statement[:3]
        tied = any(label and (uses[label] > 1 or label in named) for label in m.label)
        sets_scale = op == "=~" and (m.value or (m.start and indicators[lhs][:1] == [rhs]))
        if tied or sets_scale or any(m.value) or m.equal or m.lower or m.upper or m.prior:
            pinned.update((lhs, rhs))
    return pinned
