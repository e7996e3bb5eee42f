"""Draws from a prior, and the data that they imply."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from propersem.errors import ModelError
from propersem.kernels.arrays import NormalData
from propersem.kernels.deviance import implied_moments
from propersem.results.plain_data import plain_data
from propersem.results.posterior_draws import Draws
from propersem.results.posterior_summary import draw_blocks
from propersem.results.report import Heading, Paragraph, Report
from propersem.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class PriorPredictive(Draws):
    """Parameters drawn from their priors alone. `replicate` turns a draw into data."""

    def implied(self) -> pd.DataFrame:
        """Return each draw's implied SDs, correlations and any means, by group and draw."""
        problem = self.problem
        if not isinstance(problem.data, NormalData):
            raise ModelError("A panel's implied moments differ from unit to unit.")
        names, frames = problem.sample.names, {}
        for g in range(problem.table.n_groups):
            mean, cov = implied_moments(problem.ram, g, self._pooled)
            sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
            columns = {f"sd({name})": sd[:, i] for i, name in enumerate(names)}
            for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
                columns[f"cor({names[i]}, {names[j]})"] = cov[:, i, j] / (sd[:, i] * sd[:, j])
            if problem.ram.has_means:
                columns |= {f"mean({name})": mean[:, i] for i, name in enumerate(names)}
            frames[g + 1] = pd.DataFrame(columns)
        return pd.concat(frames, names=["group", "draw"])

    def summary(self, level: float = 0.95) -> Report:
        """Return each parameter's prior and its draws as text to print."""
        text = f"{len(self._pooled):,} draws; seed {self.seed}. {self.run.description}"
        heading = Heading(f"propersem {__version__}: draws from the prior")
        alerts = (Paragraph(alert, alert=True) for alert in self.alerts)
        tables = draw_blocks(self.problem, self._columns(level), level)
        return Report([heading, *alerts, Paragraph(text), *tables])

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        figures = {"version": __version__, "draws": len(self._pooled), "seed": self.seed}
        return plain_data(figures | {"groups": self.group_labels, "estimates": self.estimates()})

    def __repr__(self) -> str:
        return f"<PriorPredictive: {len(self._pooled)} draws of {self.thetas.shape[2]} parameters>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
