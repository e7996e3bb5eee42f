"""The model that a lasso chose, as text."""

import re
from collections.abc import Iterator

from propersem.errors import ModelError
from propersem.estimation.lasso_candidates import Key, unordered
from propersem.estimation.setup import Setup
from propersem.model.build import build_table
from propersem.model.table import FIXED, ParameterTable, Row
from propersem.syntax.parser import parse
from propersem.syntax.tokens import is_name


def chosen_syntax(setup: Setup, chosen: ParameterTable) -> str:
    """Return the user's text, with lines that make it the chosen model under the same options."""
    if setup.syntax.blocks:
        raise ModelError(
            "A model with 'group:' blocks cannot be extended by added lines. "
            "fit.penalty.selected lists what to write in each block."
        )
    lines = list(setup.syntax.lines)
    changes = list(_differences(setup.problem.table, chosen))
    for statement in reversed(setup.syntax.statements):  # NA* would contradict the 0* to come
        if any(unordered(*statement[:3]) == key for key, _ in changes):
            line, cut = lines[statement.line - 1], statement.column - 1
            head = re.sub(r"\bNA\s*\*([^+~]*)$", r"\1", line[:cut])
            lines[statement.line - 1] = head + line[cut:]
    text = "\n".join(lines).rstrip() + "\n"
    if not changes:
        return text
    text += "\n# Chosen by the lasso\n" + "".join(line for _, line in changes)
    # A new path can change a variable's role, and with it lavaan's defaults.
    undone = _differences(build_table(parse(text), setup.spec), chosen, explicit=True)
    return text + "".join(line for _, line in undone)


def _differences(
    table: ParameterTable, wanted: ParameterTable, explicit: bool = False
) -> Iterator[tuple[Key, str]]:
    """Yield a line for each parameter that `table` does not free or fix as `wanted` does."""
    (ours, named), (theirs, spelt) = _values(table), _values(wanted)
    nothing = ["0"] * table.n_groups
    for key, row in (named | spelt).items():
        values = theirs.get(key, nothing)
        if values != ours.get(key, nothing):
            modifier = f"{values[0]}*" if len(set(values)) == 1 else f"c({', '.join(values)})*"
            modifier = "" if modifier == "NA*" and not (explicit and key in ours) else modifier
            lhs, rhs = (name if is_name(name) else f"`{name}`" for name in (row.lhs, row.rhs))
            right = f"~ {modifier}1" if row.op == "~1" else f"{row.op} {modifier}{rhs}"
            yield key, f"{lhs} {right}\n"


def _values(table: ParameterTable) -> tuple[dict[Key, list[str]], dict[Key, Row]]:
    """Return each parameter's modifier in each group, and a row that spells it."""
    values: dict[Key, list[str]] = {}
    spelling = {}
    for row in table.rows:
        key = unordered(*row[:3])
        spelling[key] = row
        text = repr(float(row.value)).removesuffix(".0") if row.slot == FIXED else "NA"
        values.setdefault(key, ["0"] * table.n_groups)[row.group - 1] = text
    return values, spelling
