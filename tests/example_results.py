"""One result of each kind that can be exported, made once and only when asked for."""

import warnings
from functools import cache

from panel_data import long_data

import propersem as ps

MODEL = ps.datasets.HOLZINGER_SWINEFORD_MODEL
SCORES = ps.datasets.holzinger_swineford()
AWKWARD = ["<script>", "=1+1", "a_b & c", "$x$", "満足"]


@cache
def cured():
    return ps.cfa(MODEL, SCORES.head(50))


@cache
def improper():
    with warnings.catch_warnings(action="ignore", category=ps.SemWarning):
        return ps.cfa(MODEL, SCORES.head(50), penalty=None)


@cache
def lasso():
    return ps.cfa(MODEL, SCORES, penalty="lasso")


@cache
def nuts():
    return ps.posterior("f =~ x4 + x5 + x6", SCORES, warmup=200, draws=400, seed=1)


@cache
def awkward():
    """A penalised fit in two groups, whose variables and groups have awkward names."""
    data = SCORES.rename(columns=dict(zip(["x4", "x5", "x6", "x1", "x9"], AWKWARD, strict=True)))
    data["school"] = data["school"].replace({"Pasteur": "</td><script>", "Grant-White": "$学校$"})
    model = "f =~ " + " + ".join(f"`{name}`" for name in AWKWARD)
    return ps.cfa(model, data, group="school", penalty="pmle")


@cache
def bootstrap():
    model = "x4 ~ a*x1\nx7 ~ b*x4 + c*x1\nindirect := a*b\nshare := a*b / (a*b + c)"
    return ps.bootstrap(ps.sem(model, SCORES), 300, seed=1, level=0.9)


@cache
def gibbs():
    return ps.posterior(MODEL, SCORES.head(100), sampler="gibbs", warmup=20, draws=150, seed=1)


@cache
def study():
    population = "f =~ 0.9*a + 0.5*b + 0.4*c + 0.4*d\na ~~ 0.19*a"
    model, penalties = "f =~ a + b + c + d", [None, "pmle"]
    return ps.study(population, model, [50, 100, 200], penalties, replications=100, seed=1)


@cache
def panel():
    return ps.panel(long_data(25, 1), "y", ["x", "w"], effects="random_slopes", penalty="pmle")


RESULTS = {
    each.__name__: each
    for each in (cured, improper, lasso, awkward, bootstrap, gibbs, nuts, study, panel)
}
