"""What a fit tells its user about the penalty."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from propersem.estimation.solve import Estimate, likelihood_constant
from propersem.kernels.arrays import FRAGILE, NOT_CONVERGED
from propersem.kernels.tuning import GBIC, HYPER, STATE


@dataclass(frozen=True, eq=False)
class PenaltyRecord:
    """The penalty's name, its hyper-parameters, GBIC there, and the values that were tried."""

    _estimate: Estimate = field(repr=False)

    @property
    def name(self) -> str:
        """The name that asks for this penalty."""
        assert self._estimate.penalty is not None
        return self._estimate.penalty.name

    @property
    def hyper(self) -> dict[str, float]:
        """The hyper-parameters in use, given or chosen."""
        columns, chosen = self._hyper_columns(), self._estimate.chosen
        return {name: float(values[chosen]) for name, values in columns.items()}

    @property
    def gbic(self) -> float:
        """GBIC at `hyper`; NaN for a penalty that is not a proper prior."""
        return float(self._gbics()[self._estimate.chosen])

    @property
    def path(self) -> pd.DataFrame:
        """A row for each value tried, in rising order, with the free parameters' estimates."""
        estimate, hyper = self._estimate, self._hyper_columns()
        assert estimate.path is not None
        problem, state = estimate.problem, estimate.path[:, STATE]
        thetas = np.where(
            state[:, None] == NOT_CONVERGED, np.nan, estimate.path[:, HYPER + len(hyper) :]
        )
        columns = {
            **hyper,
            "gbic": self._gbics(),
            "converged": state != NOT_CONVERGED,
            "proper": state <= FRAGILE,
            "chosen": np.arange(len(state)) == estimate.chosen,
            **dict(zip(map(problem.table.row_name, problem.slot_rows), thetas.T, strict=True)),
        }
        return pd.DataFrame(columns).sort_values(list(hyper), ignore_index=True)

    def _hyper_columns(self) -> dict[str, Any]:
        penalty, path = self._estimate.penalty, self._estimate.path
        assert penalty is not None and path is not None
        return {name: path[:, HYPER + h] for h, name in enumerate(penalty.hyper_names)}

    def _gbics(self) -> Any:
        estimate = self._estimate
        assert estimate.path is not None and estimate.penalty is not None
        values = estimate.path[:, GBIC] + likelihood_constant(estimate.problem)
        return np.where(np.isfinite(values) & estimate.penalty.has_gbic, values, math.nan)

    def __repr__(self) -> str:
        hyper = ", ".join(f"{name}={value:.4g}" for name, value in self.hyper.items())
        return f"<Penalty {self.name}: {hyper}, gbic={self.gbic:.3f}>"
