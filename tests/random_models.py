"""Seeded random models that are identified by construction, with data simulated from them."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Case(NamedTuple):
    model: str
    data: pd.DataFrame
    options: dict
    items: list


def random_case(seed, n=None, groups=False, missing=False):
    """Draw factors, a structural part, covariates and extras. Columns get odd units and signs."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 5))
    shape = rng.choice(["correlated", "recursive", "second_order", "feedback"])
    if count < {"second_order": 3, "feedback": 2}.get(shape, 1):
        shape = "correlated"
    covariates = 2 if shape == "feedback" else int(rng.choice([0, 0, 1, 2]))
    sizes = rng.integers(2 if count > 1 and shape == "correlated" else 3, 6, count)
    n = n or int(sizes.sum() + covariates + rng.choice([5, 15, 30, 60, 120])) * (1 + groups)
    columns = {f"z{j}": rng.normal(size=n) for j in range(covariates)}
    lines, factors = _structure(rng, shape, count, columns, n)
    items = []
    for f, size in enumerate(sizes):
        names = [f"y{f}{j}" for j in range(size)]
        for name in names:
            loading = rng.uniform(0.25, 0.97) * rng.choice([1, 1, 1, -1])
            columns[name] = loading * factors[f] + np.sqrt(1 - loading**2) * rng.normal(size=n)
        lines.insert(f, f"f{f} =~ {' + '.join(names)}")
        items.append(names)
    for f in np.flatnonzero(sizes > 3):
        if rng.random() < 0.3:
            lines.append(f"y{f}2 ~~ y{f}3")
        elif rng.random() < 0.3 and sizes[f - 1] > 2 and f > 0:
            lines.append(f"f{f - 1} =~ y{f}3")
    data = pd.DataFrame(columns)
    if rng.random() < 0.5:
        data = data * 10.0 ** rng.uniform(-2, 3, data.shape[1]) + rng.normal(0, 50, data.shape[1])
    options = {"std_lv": bool(rng.random() < 0.3), "meanstructure": bool(rng.random() < 0.3)}
    items = [name for names in items for name in names]
    if missing:
        data[items] = data[items].mask(rng.random((n, len(items))) < 0.05)
        options |= {"missing": "ml", "meanstructure": True}
    if groups:
        data["group"] = np.arange(n) % 2
        lines += ["g ~ 0*1"] if shape == "second_order" else []
        equal = ["loadings", "intercepts", "residuals"][: rng.integers(0, 4)]
        options |= {"group": "group", "group_equal": equal, "meanstructure": True}
    return Case("\n".join(lines), data, options, items)


def _structure(rng, shape, count, covariates, n):
    """Return the structural lines, and standardised factor scores that follow them."""
    common = rng.normal(size=n)
    weights = rng.uniform(0.3, 0.95, (count, 1))
    scores = weights * common + np.sqrt(1 - weights**2) * rng.normal(size=(count, n))
    lines = []
    if shape == "feedback":
        scores[:2] += 0.6 * np.array(list(covariates.values()))
        lines = ["f0 ~ f1 + z0", "f1 ~ f0 + z1"] + [f"f{f} ~ f0 + f1" for f in range(2, count)]
    else:
        if shape == "second_order":
            lines = ["g =~ " + " + ".join(f"f{f}" for f in range(count))]
        if shape == "recursive":
            lines = [f"f{f} ~ " + " + ".join(f"f{e}" for e in range(f)) for f in range(1, count)]
        if covariates:
            scores += 0.3 * sum(covariates.values())
            outcomes = {"correlated": [f"f{f}" for f in range(count)], "second_order": ["g"]}
            lines += [f"{f} ~ {' + '.join(covariates)}" for f in outcomes.get(shape, ["f0"])]
    return lines, scores / scores.std(axis=1, keepdims=True)
