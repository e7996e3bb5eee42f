"""The results of a Monte Carlo study."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from propersem.inference.rows import row_keys
from propersem.results.listing import counted
from propersem.results.plain_data import plain_data
from propersem.results.report import Block, Grid, Heading, Paragraph, Report, number
from propersem.studies.design import Design
from propersem.studies.outcomes import outcome_columns, reason_text, row_names, with_estimates
from propersem.studies.tally import Scored, Tally
from propersem.version import __version__

_FIRST = ("converged", "proper", "penalised", "bias", "mse", "coverage", "power", "rejection")


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A finished study. Each figure `x` comes with its Monte Carlo standard error, `x_mcse`."""

    _design: Design
    _scored: Scored
    _cells: dict[tuple[Any, str], Tally]
    level: float
    seed: int

    def summary(self) -> pd.DataFrame:
        """Return a row for each sample size and penalty.

        `converged`, `proper` and `penalised` are shares of all replications; the rest are over
        those that converged. `mse` is summed over the free parameters, `bias` (in absolute value)
        and `coverage` are averaged over them, and `power` is averaged over those that are neither
        0 nor variances. `rejection` is how often the model's test rejects.
        """
        frame = pd.DataFrame(
            {"n": n, "penalty": name, "replications": self._count}
            | {"failed": len(tally.reasons), **tally.overall_figures(self._scored)}
            for (n, name), tally in self._cells.items()
        )
        figures = [*_FIRST, *self._tuning_names]
        errors = [f"{name}_mcse" for name in figures]
        return frame[["n", "penalty", *figures, "replications", "failed", *errors]]

    def parameters(self) -> pd.DataFrame:
        """Return a row for each sample size, penalty, and free or defined parameter.

        `true` is the value aimed at, and `limit` where the estimates go as n grows. `sd` is their
        spread and `se` the mean standard error. `power` is how often the interval leaves out 0.
        """
        rows, truth = self._scored.rows, self._design.truth
        keys = pd.DataFrame(row_keys(self._design.problem.table)).drop(columns="free").iloc[rows]
        keys = keys.assign(true=truth.values[rows], limit=truth.limit[rows])
        shared = self.summary()[["n", "penalty", "converged", "proper", *self._tuning_names]]
        shared = shared.loc[shared.index.repeat(len(rows))].reset_index(drop=True)
        parts = [keys.assign(**tally.row_figures(self._scored)) for tally in self._cells.values()]
        own = pd.concat(parts, ignore_index=True)
        frame = pd.concat([shared.iloc[:, :2], own, shared.iloc[:, 2:]], axis=1)
        return frame[sorted(frame.columns, key=lambda name: name.endswith("_mcse"))]

    def replications(self) -> pd.DataFrame:
        """Return a row for each fit, with its `reason` if it failed and its estimates if kept."""
        names = row_names(self._design.problem, self._scored.rows)
        parts = []
        for (n, name), tally in self._cells.items():
            records = dict(tally.records)
            outcomes = outcome_columns(
                records.pop("state"), records.pop("penalised"), tally.reasons
            )
            kept = records.pop("estimates", None)
            keys = {"n": [n] * self._count, "penalty": name, "replication": range(self._count)}
            numbers = {key: records.get(key, np.nan) for key in (*records, *self._tuning_names)}
            part = pd.DataFrame(keys | outcomes | numbers)
            if kept is not None:
                part = with_estimates(part, pd.DataFrame(kept, columns=names))
            parts.append(part)
        return pd.concat(parts, ignore_index=True)

    @property
    def _count(self) -> int:
        return len(next(iter(self._cells.values())).records["state"])

    @property
    def _tuning_names(self) -> list[str]:
        names = (name for tally in self._cells.values() for name in tally.overall)
        return [name for name in dict.fromkeys(names) if name not in _FIRST]

    def report(self) -> Report:
        """Return the overall figures and those of each parameter as text to print."""
        return Report([*self._overall_blocks(), *self._parameter_blocks()])

    def _overall_blocks(self) -> Iterator[Block]:
        yield Heading(f"propersem {__version__}: Monte Carlo study")
        yield Paragraph(
            f"{counted(self._count, 'simulated sample')} of each size, seed {self.seed}, fitted by "
            f"{self._design.problem.options.estimator}. Intervals and tests are at the "
            f"{100 * self.level:g}% level. Monte Carlo standard errors are in brackets."
        )
        if not self._design.truth.exact:
            yield Paragraph(
                "The model does not reproduce the population, so some bias stays at any n.", True
            )
        summary = self.summary()
        cells = [f"n={n}, {name}" for n, name in self._cells]
        for names in (_FIRST[:3], _FIRST[3:], self._tuning_names):
            if summary[list(names)].notna().any(axis=None):
                yield _grid(cells, summary, names)
        for cell, tally in zip(cells, self._cells.values(), strict=True):
            if tally.reasons:
                failed = counted(len(tally.reasons), "fit")
                yield Paragraph(f"{cell}: {failed} failed. {reason_text(tally.reasons)}", True)

    def _parameter_blocks(self) -> Iterator[Block]:
        rows, frame = self._scored.rows, self.parameters()
        names = row_names(self._design.problem, rows)
        for place, (n, name) in enumerate(self._cells):
            yield Heading(f"Parameters: n={n}, {name}")
            part = frame.iloc[place * len(rows) : (place + 1) * len(rows)]
            yield _grid(names, part, ("true", "bias", "mse", "coverage", "power"))

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data, as `--json` prints them."""
        failures = [
            {"n": n, "penalty": name, "replication": r, "reason": reason}
            for (n, name), tally in self._cells.items()
            for r, reason in tally.reasons.items()
        ]
        return plain_data(
            {
                "version": __version__,
                "seed": self.seed,
                "level": self.level,
                "model_is_correct": self._design.truth.exact,
                "summary": self.summary(),
                "parameters": self.parameters(),
                "failures": failures,
            }
        )

    def __repr__(self) -> str:
        each = counted(self._count, "replication")
        return f"<Study of {counted(len(self._cells), 'cell')}, {each} each, seed {self.seed}>"

    def _repr_html_(self) -> str:
        return Report(self._overall_blocks())._repr_html_()


def _grid(labels: list[str], frame: pd.DataFrame, names: Any) -> Grid:
    def cell(row: Mapping[Any, float], name: str) -> str:
        digits = 3 if name in (*_FIRST, "true", "gbic") else 5
        error = row.get(f"{name}_mcse", np.nan)
        if np.isnan(error):
            return number(row[name], digits)
        return f"{number(row[name], digits)} ({error:{'.2e' if error > 1e7 else f'.{digits}f'}})"

    rows = zip(labels, frame.to_dict("records"), strict=True)
    return Grid([[label, *(cell(row, n) for n in names)] for label, row in rows], ["", *names])
