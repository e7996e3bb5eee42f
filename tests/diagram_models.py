"""Frames of made-up estimates for the kinds of model that a diagram must handle."""

from itertools import combinations

import numpy as np
import pandas as pd


def frame(model):
    """Read "f =~ a + b; y ~ f" into rows with variances and exogenous factors' covariances."""
    rows = []
    for statement in filter(str.strip, model.split(";")):
        op = next(op for op in (" =~ ", " ~~ ", " ~ ") if op in statement)
        left, right = statement.split(op)
        for lhs in left.split(" + "):
            for term in right.split(" + "):
                value, _, rhs = term.strip().rpartition("*")
                rows.append((lhs.strip(), op.strip(), rhs, float(value) if value else None))
    names = dict.fromkeys(name for row in rows for name in (row[0], row[2]))
    effects = {lhs if op == "~" else rhs for lhs, op, rhs, _ in rows if op != "~~"}
    factors = dict.fromkeys(lhs for lhs, op, *_ in rows if op == "=~" and lhs not in effects)
    stated = [{lhs, rhs} for lhs, op, rhs, _ in rows if op == "~~"]
    pairs = [*((name, name) for name in names), *combinations(factors, 2)]
    rows += [(a, "~~", b, None) for a, b in pairs if {a, b} not in stated]
    table = pd.DataFrame(rows, columns=["lhs", "op", "rhs", "est"]).astype({"est": float})
    drawn = pd.Series(np.random.default_rng(0).uniform(-0.3, 0.95, len(table)))
    return table.assign(group=1, free=table.est.isna(), est=table.est.fillna(drawn), std_all=drawn)


def factors(*sizes):
    ends = np.cumsum(sizes)
    return "".join(
        f"f{i} =~ 1*" + " + ".join(f"x{j + 1}" for j in range(end - size, end)) + ";"
        for i, (size, end) in enumerate(zip(sizes, ends, strict=True), 1)
    )


def lags(a, b, waves):
    return "".join(
        f"{a}{t} + {b}{t} ~ {a}{t - 1} + {b}{t - 1};" * (t > 1) + f"{a}{t} ~~ {b}{t};"
        for t in range(1, waves + 1)
    )


MODELS = {
    "cfa": factors(3, 3, 3),
    "cfa_60": factors(*[10] * 6),
    "cfa_60_short_scales": factors(*[5] * 12),
    "democracy": factors(3, 4, 4)
    + "f2 ~ f1; f3 ~ f1 + f2; x4 ~~ x8; x5 ~~ x7 + x9; x6 ~~ x10; x7 ~~ x11; x9 ~~ x11",
    "second_order": factors(3, 3, 3, 3) + "g =~ f1 + f2 + f3 + f4",
    "bifactor": factors(4, 4, 4)
    + "f1 + g ~~ 0*f2 + 0*f3; f2 ~~ 0*f3; g ~~ 0*f1; g =~ "
    + " + ".join(f"x{i}" for i in range(1, 15)),
    "mimic": factors(3, 3) + "f1 + f2 ~ age + sex + income; f1 ~~ f2; x2 ~ sex",
    "mediation": "m1 + m2 ~ x; y ~ m1 + m2 + x; m1 ~~ m2",
    "feedback": "y1 ~ y2 + x1 + x2; y2 ~ y1 + x2 + x3; y1 ~~ y2; x1 ~~ x2 + x3; x2 ~~ x3",
    "growth": "i =~ 1*t1 + 1*t2 + 1*t3 + 1*t4; s =~ 0*t1 + 1*t2 + 2*t3 + 3*t4; i + s ~ x1 + x2;"
    "i ~~ s; t1 ~ c1; t2 ~ c2; t3 ~ c3; t4 ~ c4",
    "cross_lagged": lags("x", "y", 4),
    "random_intercepts": "rx =~ 1*x1 + 1*x2 + 1*x3 + 1*x4; ry =~ 1*y1 + 1*y2 + 1*y3 + 1*y4;"
    + "".join(f"w{v}{t} =~ 1*{v}{t}; {v}{t} ~~ 0*{v}{t};" for t in range(1, 5) for v in "xy")
    + lags("wx", "wy", 4)
    + "rx + ry ~~ 0*wx1 + 0*wy1",
    "survey": factors(3, 3, 2, 3, 2, 3, 2, 3)
    + "f4 ~ f1 + f2; f5 ~ f2 + f3; f6 ~ f4 + f5 + f1; f7 ~ f5 + f3; f8 ~ f6 + f7 + f4",
    "names": "<script> =~ =1+1 + a_b & c + $x$; 購買意欲 =~ 価格の満足度 + b + "
    "satisfaction_with_the_service_at_wave_one; 購買意欲 ~ <script> + Years of formal education",
}
