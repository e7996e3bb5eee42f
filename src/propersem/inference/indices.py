"""The fit indices that follow from a chi-square, under lavaan's names."""

import math
from typing import NamedTuple

from scipy.special import chdtrc, chndtr, chndtrinc

CLOSE, NOT_CLOSE, LEVEL = 0.05, 0.08, 0.9


class Misfit(NamedTuple):
    """A statistic whose mean under the model is `ratio` times `df`.

    Intervals take `scaled` as a noncentral chi-square, and its noncentrality in units of `unit`.
    """

    statistic: float
    df: float
    ratio: float
    scaled: float
    unit: float

    @classmethod
    def of(cls, statistic: float, df: float, ratio: float = 1.0) -> "Misfit":
        """Return the misfit of a statistic that is corrected in its mean alone."""
        ratio = (ratio if ratio > 0 else math.nan) if df else 1.0
        return cls(statistic, df, ratio, statistic / ratio, ratio)

    @property
    def excess(self) -> float:
        """The unbiased estimate of n times the population's discrepancy."""
        return self.statistic - self.ratio * self.df

    def limits(self) -> tuple[float, float]:
        """Return the confidence limits of n times the population's discrepancy."""
        if self.df < 1:
            return 0.0, 0.0
        central, tail = chndtr(self.scaled, self.df, 0), (1 - LEVEL) / 2
        lower, upper = (
            0.0 if central <= share else self.unit * chndtrinc(self.scaled, self.df, share)
            for share in (1 - tail, tail)
        )
        return lower, upper


def upper_tail(statistic: float, df: float) -> float:
    """Return a chi-square's p-value, or NaN if there is nothing to test."""
    return float(chdtrc(df, max(statistic, 0.0))) if df > 0 else math.nan


def _over(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.nan


def _positive(value: float) -> float:
    return 0.0 if value < 0 else value  # and NaN stays NaN


def rmsea_family(misfit: Misfit, n: float, groups: int, suffix: str = "") -> dict[str, float]:
    """Return RMSEA, its interval, and the tests of close and of not-close fit."""
    df, scaled = misfit.df, _positive(misfit.scaled)
    per_excess = groups / (n * df) if df else 0.0
    lower, upper = misfit.limits()
    close, far = (
        chndtr(scaled, df, size * size / (per_excess * misfit.unit)) if df else math.nan
        for size in (CLOSE, NOT_CLOSE)
    )
    return {
        f"rmsea{suffix}": math.sqrt(per_excess * _positive(misfit.excess)),
        f"rmsea.ci.lower{suffix}": math.sqrt(per_excess * lower),
        f"rmsea.ci.upper{suffix}": math.sqrt(per_excess * upper),
        f"rmsea.pvalue{suffix}": 1 - close,
        f"rmsea.notclose.pvalue{suffix}": far,
    }


def gfi_family(misfit: Misfit, cells: float, suffix: str = "") -> dict[str, float]:
    """Return the GFI that estimates its population value, for data with this many cells."""
    lower, upper = misfit.limits()
    excesses = {"gfi": _positive(misfit.excess), "gfi.ci.lower": upper, "gfi.ci.upper": lower}
    return {name + suffix: cells / (cells + 2 * excess) for name, excess in excesses.items()}


def noncentral_family(model: Misfit, base: Misfit, suffix: str = "") -> dict[str, float]:
    """Return the indices that compare the model's excess with the baseline's."""
    excess, worst = _positive(model.excess), base.excess
    tli = 1 - model.excess * base.df / (worst * model.df) if model.df and worst else 1.0
    return {
        f"cfi{suffix}": 1 - excess / max(worst, excess) if excess else 1.0,
        f"tli{suffix}": tli,
        f"nnfi{suffix}": tli,
        f"rni{suffix}": 1 - _over(model.excess, worst),
    }


def normed_family(model: Misfit, base: Misfit, suffix: str = "") -> dict[str, float]:
    """Return the indices that compare the two statistics themselves."""
    gain, nested = base.statistic - model.statistic, model.df <= base.df
    nfi = _over(gain, base.statistic)
    rfi = 1 - _over(model.statistic * base.df, base.statistic * model.df) if model.df else 1.0
    return {
        f"rfi{suffix}": (1.0 if rfi < 0 else rfi) if nested else math.nan,
        f"nfi{suffix}": (nfi if model.df else 1.0) if nested else math.nan,
        f"pnfi{suffix}": _over(model.df, base.df) * nfi,
        f"ifi{suffix}": 1.0
        if base.statistic < model.df
        else _over(gain, base.statistic - model.df),
    }
