"""How bootstraps and studies name their parameters, and list what became of each fit."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from propersem.estimation.problem import Problem
from propersem.inference.rows import row_keys
from propersem.kernels.arrays import FRAGILE, NOT_CONVERGED, Array

_MOST_REASONS = 5


def reported_rows(problem: Problem) -> Array:
    """Return the free rows and the defined ones."""
    keys = row_keys(problem.table)
    return np.flatnonzero(keys["free"] | (np.array(keys["op"]) == ":="))


def row_names(problem: Problem, rows: Array) -> list[str]:
    """Name these rows, as the columns of a frame."""
    table = problem.table
    names = [*map(table.row_name, table.rows), *(d.name for d in table.definitions)]
    return [names[r] for r in rows]


def outcome_columns(state: Array, penalised: Array, reasons: Mapping[int, str]) -> dict[str, Any]:
    """Return the columns that say what became of each replication."""
    texts = {text: code for code, text in enumerate(dict.fromkeys(["", *reasons.values()]))}
    codes = np.zeros(len(state), np.int32)
    codes[list(reasons)] = [texts[text] for text in reasons.values()]
    return {
        "converged": state != NOT_CONVERGED,
        "proper": state <= FRAGILE,
        "penalised": penalised,
        "reason": np.array(list(texts), object)[codes],
    }


def with_estimates(outcomes: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    """Put two frames side by side. A defined parameter may be called "n" or "proper" too."""
    return outcomes.join(estimates.rename(columns={name: f"{name} :=" for name in outcomes}))


def reason_text(reasons: Mapping[int, str]) -> str:
    """Count the commonest reasons for failure."""
    common = Counter(reasons.values()).most_common(_MOST_REASONS)
    rest = len(reasons) - sum(count for _, count in common)
    texts = [f"{text.rstrip('.')} ({count:,})." for text, count in common]
    return " ".join(texts + [f"Other reasons ({rest:,})."] * bool(rest))
