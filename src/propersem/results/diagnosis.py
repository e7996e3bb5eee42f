"""The diagnosis of a fit: what is wrong, why, what the penalty did, and what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from propersem.estimation.solve import Estimate
from propersem.inference.causes import LEVEL, Trial, cause_of, try_offences
from propersem.inference.rows import row_values
from propersem.inference.sensitivity import alternatives
from propersem.results.advice import cause_sentence, next_steps
from propersem.results.plain_data import plain_data
from propersem.results.report import Block, Grid, Heading, Paragraph, Report, number, p_value
from propersem.results.verdict import fault, penalty_sentence

if TYPE_CHECKING:
    from propersem.results.fit import Fit

_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What is wrong with a model's plain fit, and why. Print it to read it."""

    _fit: "Fit"

    @cached_property
    def _trials(self) -> list[Trial]:
        return try_offences(self._fit.plain.estimate)

    @property
    def cause(self) -> str | None:
        """None for a sound plain fit, or "sampling", "misspecification" or "identification"."""
        return cause_of(self._fit.plain.estimate, self._trials)

    def offences(self) -> pd.DataFrame:
        """Return each impossible value of the plain fit, with the test that it is only chance.

        `value` is a variance, a correlation, or the least eigenvalue of several correlations.
        """
        table = self._fit.plain.estimate.problem.table
        rows = [
            (", ".join(table.row_name(table.rows[r]) for r in o.rows), o.kind, o.value, se, z, p)
            for o, se, z, p, _ in self._trials
        ]
        return pd.DataFrame(rows, columns=["parameter", "kind", "value", "se", "z", "pvalue"])

    @cached_property
    def _alternatives(self) -> tuple[str, list[Estimate]]:
        fit = self._fit
        return ("", []) if fit.penalty is None else alternatives(fit.setup, fit.estimate)

    def movements(self) -> pd.DataFrame:
        """Return each free parameter's `plain` value and `est`, the most moved first.

        `moved` is their difference in standard errors of `est`. `low` and `high` are the range of
        `est` under nearby hyper-parameters, and `sensitivity` its widest change, in that unit.
        """
        fit = self._fit
        rows = fit.estimate.problem.table.rows
        table = fit.estimates().iloc[: len(rows)]
        est, se = table["est"].to_numpy(), table["se"].where(table["se"] > 0).to_numpy()

        def aligned(other: Estimate) -> list[float]:
            values = row_values(other.problem, other.theta[None])[0]
            by_key = {row[:4]: v for row, v in zip(other.problem.table.rows, values, strict=False)}
            return [by_key.get(row[:4], 0.0) if other.converged else np.nan for row in rows]

        plain = np.array(aligned(fit.plain.estimate))
        nearby = np.array([est, *map(aligned, self._alternatives[1])])
        frame = pd.DataFrame(
            {
                "parameter": list(map(fit.estimate.problem.table.row_name, rows)),
                "plain": plain,
                "est": est,
                "moved": (est - plain) / se,
                "low": nearby.min(axis=0),
                "high": nearby.max(axis=0),
                "sensitivity": np.abs(nearby - est).max(axis=0) / se,
            }
        )[table["free"].to_numpy()]
        return frame.sort_values(
            ["moved", "sensitivity"], key=abs, ascending=False, ignore_index=True
        )

    def summary(self) -> Report:
        """Return the diagnosis as text to print."""
        plain = self._fit.plain.estimate
        blocks: list[Block] = [Heading("Diagnosis")]
        if self.cause is None:
            blocks.append(Paragraph("The plain fit converged and is sound."))
        else:
            blocks.append(Paragraph(f"The plain fit {fault(plain)}."))
            sentence = cause_sentence(self.cause, plain)
            blocks.append(Paragraph(sentence, alert=self.cause == "misspecification"))
        blocks += [*self._offence_blocks(), *self._movement_blocks()]
        if steps := next_steps(self._fit, self.cause):
            blocks += [Heading("What to do next"), *map(Paragraph, steps)]
        return Report(blocks)

    def _offence_blocks(self) -> Iterator[Block]:
        rows = [
            [o.parameter, number(o.value), number(o.se), number(o.z, 2), p_value(o.pvalue)]
            for o in self.offences().itertuples()
        ]
        if rows:
            yield Heading("Could these values be chance?")
            yield Grid(rows, ["", "Value", "Robust SE", "z", "p"])
            yield Paragraph(
                f"A p below {LEVEL} says no: the value is impossible in the population too. The "
                "test is one-sided (Kolenikov and Bollen, 2012), and allows for the number of "
                "values."
            )

    def _movement_blocks(self) -> Iterator[Block]:
        if self._fit.penalty is None:
            return
        table = self.movements()
        yield Heading("What the penalty did")
        yield Paragraph(penalty_sentence(self._fit.estimate))
        rows = [
            [
                m.parameter,
                number(m.plain),
                number(m.est),
                number(m.moved, 2),
                number(m.low),
                number(m.high),
            ]
            for m in table.head(_SHOWN).itertuples()
        ]
        yield Grid(rows, ["", "Plain", "Penalised", "Moved, in SEs", "Low", "High"])
        text = f"Low and High are the range under {self._alternatives[0]}."
        if table["sensitivity"].notna().any():
            worst = table.loc[table["sensitivity"].idxmax()]
            text += (
                f" The most sensitive, {worst.parameter}, changes by {worst.sensitivity:.2f} SEs."
            )
        yield Paragraph(f"{text} movements() lists every parameter.")

    def to_dict(self) -> dict[str, Any]:
        """Return the diagnosis as plain data, as `--json` prints it."""
        return plain_data(
            {
                "cause": self.cause,
                "offences": self.offences(),
                "movements": self.movements(),
                "next_steps": next_steps(self._fit, self.cause),
            }
        )

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
