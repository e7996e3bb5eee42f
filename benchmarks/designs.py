"""Simulated factor models of any size."""

import numpy as np
import pandas as pd


def factor_model(factors: int, items: int, n: int, seed: int = 0) -> tuple[str, pd.DataFrame]:
    """Return a CFA with `items` indicators a factor, and n simulated rows that follow it."""
    rng = np.random.default_rng(seed)
    scores = 0.55 * rng.normal(size=(n, 1)) + 0.835 * rng.normal(size=(n, factors))
    loadings = rng.uniform(0.55, 0.85, factors * items)
    values = np.repeat(scores, items, axis=1) * loadings
    values += rng.normal(size=values.shape) * np.sqrt(1 - loadings**2)
    names = np.array([f"x{i + 1}" for i in range(factors * items)])
    lines = [f"f{f + 1} =~ {' + '.join(part)}" for f, part in enumerate(np.split(names, factors))]
    return "\n".join(lines), pd.DataFrame(values, columns=names.tolist())
