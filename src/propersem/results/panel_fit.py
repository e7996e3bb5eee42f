"""A fitted panel regression."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from propersem.errors import ModelError
from propersem.estimation.panel import PanelProblem
from propersem.inference.estimates import estimate_columns
from propersem.inference.panel import panel_covariance, panel_measures, unit_effects
from propersem.kernels.arrays import Array
from propersem.model.options import choice
from propersem.results.fit import Fit
from propersem.results.fit_summary import estimate_blocks
from propersem.results.listing import counted, parameter_blocks, sample_blocks, sample_sentence
from propersem.results.report import Block, Grid, Heading, Paragraph, Report, number
from propersem.results.verdict import verdict
from propersem.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class PanelFit(Fit):
    """A fitted panel. Its rows are labelled alpha, beta_<x>, alpha_var, ... and residual_var."""

    @property
    def _panel(self) -> PanelProblem:
        assert isinstance(self.estimate.problem, PanelProblem)
        return self.estimate.problem

    @cached_property
    def plain(self) -> "PanelFit":
        """The unpenalised fit of the same model."""
        fit = super().plain
        return PanelFit(fit.setup, fit.plan, fit.estimate)

    @cached_property
    def _covariance(self) -> Array:
        return panel_covariance(self.estimate, self._panel.options.se != "standard")

    @cached_property
    def _measures(self) -> dict[str, float]:
        return panel_measures(self.estimate)

    def factor_scores(self, method: str = "regression") -> pd.DataFrame:
        """Return each unit's own intercept and slopes, indexed by id."""
        panel = self._panel
        choice("A panel's method", method, ["regression"])
        if panel.effects == "pooled":
            raise ModelError("A pooled panel has no unit effects. Choose other effects=.")
        values = unit_effects(panel, self.estimate.theta)
        return pd.DataFrame(values, panel.ids, list(panel.table.latent[: values.shape[1]]))

    def r2(self) -> pd.Series:
        """Return the share of y's variance that the predictors and the unit effects explain."""
        panel = self._panel
        return pd.Series({panel.names[-1]: 1.0 - self.estimate.theta[-1] / panel.sd[-1] ** 2})

    def summary(self, level: float = 0.95) -> Report:
        """Return the verdict, the sample, the likelihood and the estimates as text to print."""
        estimate, panel = self.estimate, self._panel
        title = f"propersem {__version__}: panel, {panel.effects.replace('_', ' ')}"
        blocks = [Heading(title), *verdict(estimate), *sample_blocks(panel)]
        if panel.options.se != "standard":
            blocks.append(Paragraph("Standard errors are robust, clustered by unit."))
        if "logl" in (measures := self._measures):
            criteria = f"{number(measures['aic'])}, {number(measures['bic'])}"
            rows = [["Log likelihood", number(measures["logl"])], ["AIC, BIC", criteria]]
            blocks += [Heading("Fit"), Grid(rows)]
        columns = estimate_columns(estimate, self._covariance, level)
        return Report([*blocks, *estimate_blocks(estimate, columns, level)])

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        return {"effects": self._panel.effects, "units": len(self._panel.ids), **super().to_dict()}


@sample_sentence.register
def _sample_sentence(panel: PanelProblem) -> str:
    least, most = panel.sizes.min(), panel.sizes.max()
    each = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    return (
        f"The outcome is {panel.names[-1]}: {counted(panel.sample.n, 'row')} in "
        f"{counted(len(panel.ids), 'unit')}, {each} in each."
    )


@parameter_blocks.register
def _parameter_blocks(panel: PanelProblem, columns: Mapping[str, Sequence[str]]) -> Iterator[Block]:
    rows = list(zip((row.label for row in panel.table.rows), *columns.values(), strict=True))
    m, header = len(panel.names), ["", *columns]
    yield from (Heading("Coefficients"), Grid(rows[:m], header))
    yield from (Heading("Variances and covariances"), Grid(rows[m:], header))
