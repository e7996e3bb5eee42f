"""Results as the lists, dicts and numbers that JSON can hold."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def plain_data(value: Any) -> Any:
    """Turn frames into lists of rows and series into dicts. NaN and infinity become None."""
    if isinstance(value, pd.DataFrame):
        return plain_data(value.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain_data(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain_data(entry) for entry in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
