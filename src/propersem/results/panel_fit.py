"""A fitted panel regression."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.special import ndtri

from propersem.errors import ModelError
from propersem.estimation.panel import PanelProblem
from propersem.estimation.penalties import Plan
from propersem.estimation.solve import solve
from propersem.inference.covariance import parameter_covariance
from propersem.inference.estimates import check_level, wald_test
from propersem.inference.panel import panel_measures, standardised_panel, unit_effects
from propersem.inference.rows import row_frame
from propersem.kernels.arrays import Array
from propersem.results.fit import Fit
from propersem.results.listing import counted, interval_text
from propersem.results.report import Block, Grid, Heading, Paragraph, Report, number, p_value
from propersem.results.verdict import alarm, penalty_sentence, verdict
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
        found = self.estimate if self.estimate.penalty is None else self.estimate.plain
        return PanelFit(self.setup, Plan(None), found or solve(self.setup, Plan(None)))

    @cached_property
    def _covariance(self) -> Array:
        recoding = self._panel.recoding
        return recoding @ parameter_covariance(self.estimate) @ recoding.T

    @cached_property
    def _measures(self) -> dict[str, float]:
        return panel_measures(self.estimate)

    def estimates(self, level: float = 0.95) -> pd.DataFrame:
        """Return a row for each parameter, with intervals at this confidence level."""
        check_level(level)
        estimate, panel = self.estimate, self._panel
        est, se = panel.reported(estimate.theta), np.sqrt(np.diagonal(self._covariance))
        (z, pvalue), reach = wald_test(est, se), ndtri(0.5 + level / 2) * se
        columns = {"est": est, "se": se, "z": z, "pvalue": pvalue}
        columns |= {"ci_lower": est - reach, "ci_upper": est + reach}
        columns["std_all"] = standardised_panel(panel, estimate.theta[None])[0]
        frame = row_frame(panel.table, columns)
        notes = [penalty_sentence(estimate) if estimate.penalty else "", alarm(estimate)]
        if any(notes):
            frame.attrs["notes"] = [note for note in notes if note]
        return frame

    def factor_scores(self) -> pd.DataFrame:
        """Return each unit's own intercept and slopes, indexed by id."""
        panel = self._panel
        if panel.effects == "pooled":
            raise ModelError("A pooled panel has no unit effects. Choose other effects=.")
        values = unit_effects(panel, self.estimate.theta)
        return pd.DataFrame(values, panel.ids, list(panel.table.latent[: values.shape[1]]))

    def r2(self) -> pd.Series:
        """Return the share of y's variance that the predictors and the unit effects explain."""
        panel = self._panel
        return pd.Series({panel.names[-1]: 1.0 - self.estimate.theta[-1] / panel.sd[-1] ** 2})

    def _no_common_moments(self, *_: Any, **__: Any) -> NoReturn:
        """Refuse what needs one covariance matrix for all units."""
        raise ModelError(
            "A panel's units each have a covariance matrix of their own, so there are no common "
            "implied moments, residuals or modification indices. Compare fits by their logl."
        )

    implied = residuals = modification_indices = _no_common_moments

    def summary(self, level: float = 0.95) -> Report:
        """Return the verdict, the sample, the likelihood and the estimates as text to print."""
        title = f"propersem {__version__}: panel, {self._panel.effects.replace('_', ' ')}"
        blocks = [Heading(title), *verdict(self.estimate), *self._sample_blocks()]
        if "logl" in (measures := self._measures):
            criteria = f"{number(measures['aic'])}, {number(measures['bic'])}"
            rows = [["Log likelihood", number(measures["logl"])], ["AIC, BIC", criteria]]
            blocks += [Heading("Fit"), Grid(rows)]
        return Report([*blocks, *self._estimate_blocks(level)])

    def _sample_blocks(self) -> Iterator[Block]:
        panel, sample = self._panel, self._panel.sample
        least, most = panel.sizes.min(), panel.sizes.max()
        each = f"{least:,}" if least == most else f"{least:,} to {most:,}"
        text = (
            f"The outcome is {panel.names[-1]}: {counted(sample.n, 'row')} in "
            f"{counted(len(panel.ids), 'unit')}, {each} in each."
        )
        if sample.dropped:
            reasons = "; ".join(f"{counted(n, 'row')} {why}" for n, why in sample.dropped)
            text += f" Dropped {reasons}."
        yield Paragraph(text)
        yield from (Paragraph(warning, alert=True) for warning in sample.warnings)
        yield from (Paragraph(f"Note: {note}") for note in panel.table.notes)

    def _estimate_blocks(self, level: float) -> Iterator[Block]:
        table, plain = self.estimates(level), self.estimate.plain
        cells = {"": list(table.label)}
        if plain is not None and plain.converged:
            cells["Plain"] = list(map(number, self._panel.reported(plain.theta)))
        cells |= {
            "Penalised" if "Plain" in cells else "Estimate": list(map(number, table.est)),
            "SE": list(map(number, table.se)),
            "z": [number(z, 2) for z in table.z],
            "p": list(map(p_value, table.pvalue)),
            f"{100 * level:g}% interval": list(map(interval_text, table.ci_lower, table.ci_upper)),
            "Std.": list(map(number, table.std_all)),
        }
        rows, m = list(zip(*cells.values(), strict=True)), len(self._panel.names)
        yield from (Heading("Coefficients"), Grid(rows[:m], list(cells)))
        yield from (Heading("Variances and covariances"), Grid(rows[m:], list(cells)))

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        return {"effects": self._panel.effects, "units": len(self._panel.ids), **super().to_dict()}
