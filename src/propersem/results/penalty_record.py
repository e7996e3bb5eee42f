"""What a fit tells its user about the penalty."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from propersem.estimation.penalties import Penalty, Plan
from propersem.estimation.solve import Estimate, Selection, likelihood_constant, solve_problem
from propersem.inference.rows import row_values
from propersem.kernels.arrays import FRAGILE, NOT_CONVERGED, Array
from propersem.kernels.tuning import GBIC, HYPER, STATE


@dataclass(frozen=True, eq=False)
class PenaltyRecord:
    """The penalty's name, its hyper-parameters, GBIC there, and the values that were tried."""

    _estimate: Estimate = field(repr=False)

    @property
    def name(self) -> str:
        """The name that asks for this penalty."""
        return self._penalty.name

    @property
    def hyper(self) -> dict[str, float]:
        """The hyper-parameters in use, given or chosen."""
        values = self._rows[self._estimate.chosen, HYPER:].tolist()
        return dict(zip(self._penalty.hyper_names, values, strict=False))

    @property
    def gbic(self) -> float:
        """GBIC at `hyper`; NaN for a penalty that is not a proper prior."""
        return float(self._gbics(self._rows)[self._estimate.chosen])

    @property
    def path(self) -> pd.DataFrame:
        """A row for each value tried, in rising order, with the free parameters' estimates.

        For "pmd" it adds the neighbouring rungs. For the lasso it has every candidate and a
        column `criterion`, and `attrs["units"]` holds the divisor that standardises a candidate.
        """
        estimate, selection = self._estimate, self._estimate.selection
        problem, names = (
            selection.full if selection else estimate.problem,
            self._penalty.hyper_names,
        )
        others = self._penalty.neighbours(problem, self._rows[:, HYPER : HYPER + len(names)])
        more = [PenaltyRecord(solve_problem(problem, Plan(other)))._rows for other in others]
        rows = np.vstack([self._rows, *more])
        state = rows[:, STATE]
        values = row_values(problem, np.ascontiguousarray(rows[:, HYPER + len(names) :]))
        values[state == NOT_CONVERGED] = np.nan
        parameters = map(problem.table.row_name, problem.slot_rows)
        columns = {
            **dict(zip(names, rows[:, HYPER:].T, strict=False)),
            "gbic": self._gbics(rows),
            **({"criterion": selection.criterion} if selection else {}),
            "converged": state != NOT_CONVERGED,
            "proper": state <= FRAGILE,
            "chosen": np.arange(len(state)) == estimate.chosen,
            **dict(zip(parameters, values[:, problem.first_rows].T, strict=True)),
        }
        frame = pd.DataFrame(columns).sort_values(list(names), ignore_index=True)
        if selection:
            frame.attrs["units"] = dict(selection.units)
        return frame

    @property
    def selected(self) -> list[str]:
        """The candidates that the lasso kept, such as "f1 =~ x4"."""
        return list(self._selection.kept)

    @property
    def model(self) -> str:
        """The model that the lasso chose, as syntax to fit with the same options."""
        from propersem.estimation.lasso_syntax import chosen_syntax

        assert self._selection.setup is not None
        return chosen_syntax(self._selection.setup, self._estimate.problem.table)

    @property
    def _selection(self) -> Selection:
        if self._estimate.selection is None:
            raise AttributeError(
                f"The penalty {self.name!r} does not choose a model; 'lasso' does."
            )
        return self._estimate.selection

    @property
    def _penalty(self) -> Penalty:
        assert self._estimate.penalty is not None
        return self._estimate.penalty

    @property
    def _rows(self) -> Array:
        assert self._estimate.path is not None
        return self._estimate.path

    def _gbics(self, rows: Array) -> Array:
        values = rows[:, GBIC] + likelihood_constant(self._estimate.problem)
        return np.where(np.isfinite(values) & self._penalty.has_gbic, values, math.nan)

    def __repr__(self) -> str:
        hyper = ", ".join(f"{name}={value:.4g}" for name, value in self.hyper.items())
        return f"<Penalty {self.name}: {hyper}, gbic={self.gbic:.3f}>"
