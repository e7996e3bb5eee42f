"""Leave-one-out cross-validation by Pareto-smoothed importance sampling."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from propersem.errors import ModelError, listing
from propersem.kernels.arrays import Array
from propersem.results.listing import counted
from propersem.results.plain_data import plain_data
from propersem.results.report import Block, Grid, Heading, Paragraph, Report, number

_LEAST_DRAWS = 100


def leave_one_out(parts: Iterable[Array]) -> pd.DataFrame:
    """Return elpd, p_loo and pareto_k for the rows of log likelihoods (rows, draws), in parts."""
    from arviz_stats.base import array_stats

    found = []
    for part in parts:
        if part.shape[1] < _LEAST_DRAWS:
            raise ModelError(f"LOO needs at least {_LEAST_DRAWS} draws in all.")
        # A row with nothing but fixed covariates has the same likelihood in every draw.
        columns, varies = np.zeros((3, len(part))), np.ptp(part, axis=1) > 0
        columns[0] = part[:, 0]
        if varies.any():
            columns[:, varies] = array_stats.loo(part[varies, None])
        found.append(columns)
    elpd, pareto_k, p_loo = np.concatenate(found, axis=1)
    return pd.DataFrame({"elpd": elpd, "p_loo": p_loo, "pareto_k": pareto_k})


@dataclass(frozen=True, eq=False, repr=False)
class Loo:
    """How well a model predicts each row, or each unit of a panel, from all the others."""

    pointwise: pd.DataFrame  # elpd, p_loo and pareto_k
    draws: int

    @property
    def elpd(self) -> float:
        """The expected log predictive density. Higher is better."""
        return float(self.pointwise["elpd"].sum())

    @property
    def se(self) -> float:
        """Its standard error."""
        return _sum_error(self.pointwise["elpd"])

    @property
    def p_loo(self) -> float:
        """The effective number of parameters."""
        return float(self.pointwise["p_loo"].sum())

    @property
    def looic(self) -> float:
        """-2 elpd, on the scale of AIC."""
        return -2 * self.elpd

    @property
    def unreliable(self) -> list[Any]:
        """The rows whose Pareto k is too high for importance sampling to stand in for a refit."""
        limit = min(0.7, 1 - 1 / math.log10(self.draws))
        return self.pointwise.index[self.pointwise["pareto_k"] > limit].tolist()

    def minus(self, other: "Loo") -> pd.Series:
        """Return this elpd less another model's on the same rows, with its standard error."""
        if not self.pointwise.index.equals(other.pointwise.index):
            raise ModelError("LOO can compare only models of the same rows.")
        gaps = self.pointwise["elpd"] - other.pointwise["elpd"]
        return pd.Series({"elpd_diff": gaps.sum(), "se": _sum_error(gaps)})

    def summary(self) -> Report:
        """Return the figures as text to print."""
        figures = [[name, number(value, 1)] for name, value in self._figures.items()]
        blocks: list[Block] = [Heading("Leave-one-out"), Grid(figures, ["", "Estimate"])]
        if rows := self.unreliable:
            text = (
                f"The estimate is unreliable for {counted(len(rows), 'influential row')} "
                f"({listing(rows)}), whose Pareto k is high. Look for outliers there."
            )
            blocks.append(Paragraph(text, alert=True))
        return Report(blocks)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as plain data."""
        return plain_data(self._figures | {"unreliable": list(map(str, self.unreliable))})

    @property
    def _figures(self) -> dict[str, Any]:
        return {"elpd": self.elpd, "se": self.se, "p_loo": self.p_loo, "looic": self.looic}

    def __repr__(self) -> str:
        doubts = f", {len(self.unreliable)} unreliable" if self.unreliable else ""
        return f"<Loo: elpd {self.elpd:.1f} (SE {self.se:.1f}), p_loo {self.p_loo:.1f}{doubts}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _sum_error(values: pd.Series) -> float:
    return math.sqrt(len(values) * values.var(ddof=0))
