"""Simulated long data."""

import numpy as np
import pandas as pd


def long_data(units, seed, rows=(1, 7), slope_sd=(0.6, 0.4)):
    """Return an unbalanced, shuffled panel: x and w vary within units, and z does not."""
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(units), rng.integers(rows[0], rows[1] + 1, units))
    x, w, noise = rng.normal(size=(3, len(unit)))
    a, b, c, z = rng.normal(size=(4, units))[:, unit]
    x += 1.0 + 0.5 * z
    y = 5.0 + a + (0.5 + slope_sd[0] * (0.4 * a + 0.9 * b)) * x + (slope_sd[1] * c - 1.0) * w
    frame = pd.DataFrame({"id": unit, "x": x, "w": w, "z": z, "y": y + 0.3 * z + 0.7 * noise})
    return frame.sample(frac=1, random_state=rng).reset_index(drop=True)
