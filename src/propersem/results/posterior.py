"""A posterior distribution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from propersem.inference import panel_predictive  # noqa: F401 (it registers the panel's versions)
from propersem.inference.predictive import (
    mean_scores,
    pointwise_index,
    predictive_p,
    row_likelihoods,
)
from propersem.results.plain_data import plain_data
from propersem.results.posterior_draws import Draws
from propersem.results.posterior_loo import Loo, leave_one_out
from propersem.results.posterior_summary import MOST_RHAT, summarise_posterior
from propersem.results.report import Report
from propersem.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Draws):
    """Draws from a posterior. It never changes, and works out each summary when first asked."""

    @property
    def sampler(self) -> str:
        """The sampler's name: "nuts" or "gibbs"."""
        return self.run.sampler

    @property
    def divergences(self) -> int:
        """The number of NUTS iterations after the warm-up that diverged."""
        return self.run.counts.get("divergent", 0)

    @property
    def improper(self) -> float:
        """The share of Gibbs draws whose plain fit was improper or did not converge."""
        return self.run.improper

    @property
    def proper(self) -> bool:
        """Whether every draw is proper."""
        return not self.run.counts.get("improper")

    @property
    def converged(self) -> bool:
        """Whether every free parameter's R-hat is below 1.01."""
        return bool((self._mixing["rhat"][self.problem.first_rows] < MOST_RHAT).all())

    @cached_property
    def ppp(self) -> float:
        """The posterior predictive p-value: near 0.5 for a good model, near 0 for a poor one."""
        return predictive_p(self.problem, self._pooled, self._generator(1))

    def factor_scores(self) -> pd.DataFrame:
        """Return the posterior mean of each row's factors, or of each panel unit's coefficients."""
        return mean_scores(self.problem, self._pooled)

    def loo(self) -> Loo:
        """Return the leave-one-out estimate of how well the model predicts new rows."""
        index, order = pointwise_index(self.problem)
        found = leave_one_out(row_likelihoods(self.problem, self._pooled, self._generator(2)))
        return Loo(found.iloc[order].set_axis(index), len(self._pooled))

    def summary(self, level: float = 0.95) -> Report:
        """Return the verdict on the sampling, the fit and the estimates as text to print."""
        columns = self._columns(level)
        return summarise_posterior(
            self.problem, self.run, self.thetas.shape, self.alerts, self.ppp, columns, level
        )

    def to_arviz(self, log_likelihood: bool = False) -> Any:
        """Return the draws as an xarray DataTree for ArviZ, with each row's likelihood if asked."""
        from arviz_base import from_dict

        shape = self.thetas.shape[:2]
        # A DataTree reads "/" as a path.
        draws = self.draws.rename(columns=lambda name: name.replace("/", "∕"))
        groups = {"posterior": {name: np.array(draws[name]).reshape(shape) for name in draws}}
        if self.run.stats:
            groups["sample_stats"] = {name: stat.copy() for name, stat in self.run.stats.items()}
        if log_likelihood:
            order = pointwise_index(self.problem)[1]
            parts = row_likelihoods(self.problem, self._pooled, self._generator(2))
            values = np.concatenate(list(parts))[order]
            groups["log_likelihood"] = {"y": values.T.reshape(*shape, -1)}
        return from_dict(groups, dims={"y": ["row"]})

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        sample, run = self.problem.sample, self.run
        return plain_data(
            {
                "version": __version__,
                "sampler": run.sampler,
                "chains": len(self.thetas),
                "warmup": run.warmup,
                "draws": self.thetas.shape[1],
                "thin": run.thin,
                "seed": run.seed,
                "converged": self.converged,
                "proper": self.proper,
                "alerts": self.alerts,
                "divergences": self.divergences,
                "improper": self.improper,
                "counts": run.counts,
                "ppp": self.ppp,
                "nobs": self.nobs,
                "groups": self.group_labels,
                "dropped": [{"rows": count, "reason": why} for count, why in sample.dropped],
                "notes": [
                    run.description,
                    *sample.warnings,
                    *self.problem.table.notes,
                    *sample.notes,
                ],
                "estimates": self.estimates(),
            }
        )

    def __repr__(self) -> str:
        chains, draws, k = self.thetas.shape
        return (
            f"<Posterior by {self.sampler}: {chains} × {draws} draws of {k} parameters, "
            f"n={self.nobs}>"
        )

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
