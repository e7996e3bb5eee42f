"""How large a model may be. Each limit lies far above real use, and is checked before the work."""

from propersem.errors import ModelError

TEXT_LENGTH = 1_000_000
"""Characters in the model text."""
NAME_LENGTH = 256
"""Characters in a name, number or quoted string."""
VARIABLES = 1_000
"""Observed variables, and separately factors."""
ROWS = 100_000
"""Parameters, fixed or free, over all groups."""
FREE_PARAMETERS = 10_000
"""Free parameters, counting tied ones once."""
FORMULAS = 10_000
"""Definitions and constraints."""
DEPTH = 40
"""Brackets, signs and powers nested in one expression."""
PROGRAM_STEPS = 10_000
"""Numbers, labels and operators in one expression, once its definitions are inlined."""
TOTAL_STEPS = 1_000_000
"""The same, over all expressions."""


def check(count: int, limit: int, what: str) -> None:
    """Refuse a model that has more of `what` than `limit`."""
    if count > limit:
        raise ModelError(f"The model is too large: it has more than {limit:,} {what}.")
