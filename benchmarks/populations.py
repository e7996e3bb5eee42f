"""Simulated populations for measuring accuracy in small samples.

A population is lavaan syntax with values. A variance that it leaves out is whatever gives that
variable a total variance of 1, so most values below are standardised.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import propersem as ps


class Design(NamedTuple):
    """A population, the model that is fitted to it, and the sample sizes."""

    population: str
    model: str
    sizes: tuple[int, ...]

    def covariance(self) -> pd.DataFrame:
        """Return the covariance matrix of the observed variables, whose names start with x."""
        names = list(dict.fromkeys(re.findall(r"[a-z]\w*", self.population)))
        paths, errors = np.zeros((2, len(names), len(names)))
        for lhs, op, terms in re.findall(r"(\w+) (=~|~~|~) ([^\n;]+)", self.population):
            for value, rhs in re.findall(r"([-\d.]+)\*(\w+)", terms):
                i, j = names.index(lhs), names.index(rhs)
                if op == "~~":
                    errors[i, j] = errors[j, i] = float(value)
                else:
                    paths[(j, i) if op == "=~" else (i, j)] = float(value)
        effects, open_ = np.linalg.inv(np.eye(len(names)) - paths), np.diag(errors) == 0
        for _ in names:
            errors += np.diag(open_ * (1 - np.diag(effects @ errors @ effects.T)))
        observed = [name for name in names if name.startswith("x")]
        return pd.DataFrame(effects @ errors @ effects.T, names, names).loc[observed, observed]

    def samples(self, count: int, seed: int) -> dict[int, list[pd.DataFrame]]:
        """Return, for each sample size, `count` covariance matrices of normal rows."""
        population, rng = self.covariance(), np.random.default_rng(seed)
        root, names = np.linalg.cholesky(population), population.columns

        def draw(n: int) -> pd.DataFrame:
            columns = root @ rng.normal(size=(len(names), n))
            return pd.DataFrame(np.cov(columns, bias=True), names, names)

        return {n: [draw(n) for _ in range(count)] for n in self.sizes}

    def truth(self) -> np.ndarray:
        """Return the free parameters' values in the plain fit to the population."""
        return free_rows(fit_to(self.model, self.covariance(), 1000, None))["est"].to_numpy()


def fit_to(model: str, cov: pd.DataFrame, n: int, penalty: str | None) -> ps.Fit:
    """Fit a covariance matrix with divisor n, on the scale of each factor's first indicator."""
    options = {"sample_cov_rescale": False, "bad_marker_crit": 0}
    return ps.sem(model, sample_cov=cov, sample_nobs=n, penalty=penalty, **options)


def free_rows(result: Any) -> pd.DataFrame:
    """Return the estimates of the free parameters."""
    table = result.estimates()
    return table[table["free"]]


def _factors(
    sizes: tuple[int, ...], *loadings: list[float], rest: str = "", fitted: str = ""
) -> Design:
    """Give each factor the next few indicators. `rest` is true, and `fitted` is in the model."""
    items = iter(range(1, 100))
    lines = "\n".join(
        f"f{f} =~ " + " + ".join(f"{value}*x{next(items)}" for value in values)
        for f, values in enumerate(loadings, 1)
    )
    return Design(f"{lines}\n{rest}", re.sub(r"[-\d.]+\*", "", lines) + f"\n{fitted}", sizes)


def _growth(sizes: tuple[int, ...], errors: list[float], rest: str) -> Design:
    level = " + ".join(f"1*x{t}" for t in range(len(errors)))
    slope = " + ".join(f"{t}*x{t}" for t in range(len(errors)))
    model = f"i =~ {level}\ns =~ {slope}"
    noise = "\n".join(f"x{t} ~~ {value}*x{t}" for t, value in enumerate(errors))
    return Design(f"{model}\n{noise}\n{rest}", model, sizes)


_THREE = "f1 ~~ .4*f2 + .3*f3; f2 ~~ .5*f3"

# fmt: off
DEVELOPMENT = {
    "reversed items": _factors(
        (30, 100), [.7, -.6, .65, -.5], [.6, .75, -.55, -.7], rest="f1 ~~ -.4*f2"),
    "high reliability": _factors(
        (25, 80), [.92, .9, .88], [.9, .95, .85], rest="f2 ~ .6*f1", fitted="f2 ~ f1"),
    "one near-perfect item": _factors((40, 150), [.65, .6, .98, .55, .6]),
    "weak marker": _factors((50, 150), [.35, .7, .8, .6], [.45, .8, .7], rest="f1 ~~ .4*f2"),
    "strong and weak factor": _factors(
        (40, 120), [.88, .85, .9], [.5, .45, .55, .5], rest="f2 ~ .4*f1", fitted="f2 ~ f1"),
    "second order": _factors(
        (50, 150), [.7, .6, .75], [.8, .65, .6], [.7, .7, .5],
        rest="g =~ .8*f1 + .7*f2 + .6*f3", fitted="g =~ f1 + f2 + f3"),
    "omitted cross-loading": _factors(
        (50, 200), [.75, .45, .6], [.85, .85, .8], [.6, .7, .5], rest=f"{_THREE}; f1 =~ .35*x9"),
    "one null item": _factors((40, 150), [.75, .7, .05, .65, .8]),
    "collinear predictors": _factors(
        (50, 200), [.8, .7, .6], [.7, .8, .75], [.8, .8, .6],
        rest="f1 ~~ .75*f2; f3 ~ .55*f1 + .1*f2", fitted="f3 ~ f1 + f2"),
    "growth, uneven errors": _growth(
        (30, 100), [.15, .5, .6, .9, 1.5], "i ~~ 1*i; s ~~ .2*s; i ~~ -.1*s"),
    "path model": Design(
        "x3 ~ .5*x1 + .2*x2; x4 ~ .6*x3 + -.2*x1; x5 ~ .4*x4 + .3*x2; x1 ~~ .3*x2",
        "x3 ~ x1 + x2; x4 ~ x3 + x1; x5 ~ x4 + x2 + x3", (20, 80)),
    "three items": _factors((30, 100, 500), [.8, .6, .4]),
    "very high reliability": _factors(
        (20, 60), [.97, .95, .96], [.98, .93, .9], rest="f1 ~~ .7*f2"),
}

HELD_OUT = {
    "falling loadings": _factors(
        (30, 100, 400), [.9, .75, .6, .45, .3], [.5, .6, .7, .8], rest="f1 ~~ .5*f2"),
    "two items a factor": _factors((50, 200), [.8, .6], [.7, .7], [.6, .85], rest=_THREE),
    "long, reliable scale": _factors((25, 100), [.9, .93, .85, .95, .88, .91, .86, .94]),
    "near-perfect, reversed": _factors(
        (40, 150), [.7, -.97, .6], [.6, .7, -.5], rest="f2 ~ -.35*f1", fitted="f2 ~ f1"),
    "second order, strong": _factors(
        (60, 200), [.8, .7, .6], [.7, .7, .7], [.6, .8, .7], [.75, .55, .65],
        rest="g =~ .7*f1 + .95*f2 + .8*f3 + .6*f4", fitted="g =~ f1 + f2 + f3 + f4"),
    "omitted error covariance": _factors(
        (40, 150), [.7, .7, .6, .6], [.8, .6, .5], rest="f1 ~~ .3*f2; x3 ~~ .25*x4"),
    "two waves": _factors(
        (40, 120), [.8, .7, .55], [.85, .7, .6],
        rest="f2 ~ .8*f1; x2 ~~ .15*x5; x3 ~~ .2*x6", fitted="f2 ~ f1; x2 ~~ x5; x3 ~~ x6"),
    "covariates": _factors(
        (30, 100), [.6, .75, .5, .7],
        rest="f1 ~ .4*x5 + -.3*x6 + 0*x7; x5 ~~ .3*x6", fitted="f1 ~ x5 + x6 + x7"),
    "bifactor": _factors(
        (100, 400), [.5, .4, .45], [.4, .5, .35], [.55, .4, .5],
        rest="g =~ .6*x1 + .7*x2 + .5*x3 + .65*x4 + .55*x5 + .6*x6 + .5*x7 + .6*x8 + .7*x9",
        fitted="g =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9\n"
        "g ~~ 0*f1 + 0*f2 + 0*f3; f1 ~~ 0*f2 + 0*f3; f2 ~~ 0*f3"),
    "growth, flat slope": _growth(
        (40, 150), [.3, .3, .4, .5], "i ~~ .7*i; s ~~ .01*s; i ~~ .02*s"),
    "long scales": _factors(
        (50, 150), [.7, .5, .6, .8, .4, .65], [.55, .75, .6, .45, .7, .85], rest="f1 ~~ .6*f2"),
    "weak items": _factors(
        (60, 250), [.45, .55, .4], [.5, .35, .6, .45], rest="f2 ~ .5*f1", fitted="f2 ~ f1"),
}
# fmt: on
