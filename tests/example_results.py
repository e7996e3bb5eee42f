"""One result of each kind that can be exported, made once and only when asked for."""

from functools import cache

import propersem as ps

MODEL = ps.datasets.HOLZINGER_SWINEFORD_MODEL
SCORES = ps.datasets.holzinger_swineford()
AWKWARD = ["<script>", "=1+1", "a_b & c", "$x$", "満足"]


@cache
def cured():
    return ps.cfa(MODEL, SCORES.head(50))


@cache
def awkward():
    """A penalised fit in two groups, whose variables and groups have awkward names."""
    data = SCORES.rename(columns=dict(zip(["x4", "x5", "x6", "x1", "x9"], AWKWARD, strict=True)))
    data["school"] = data["school"].replace({"Pasteur": "</td><script>", "Grant-White": "$学校$"})
    model = "f =~ " + " + ".join(f"`{name}`" for name in AWKWARD)
    return ps.cfa(model, data, group="school", penalty="pmle")


RESULTS = {"cured": cured, "awkward": awkward}
