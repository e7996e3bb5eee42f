"""What the lasso's search, which runs in Python, needs for ordinal items."""

from .arrays import Array, Ram
from .jit import kernel
from .ordinal import OrdinalData, settle_ordinal
from .priors import flat_prior
from .ram import new_scratch


@kernel
def fill_derived(ram: Ram, data: OrdinalData, theta: Array) -> None:
    """Set the slots whose values follow from the others."""
    settle_ordinal(ram, data, flat_prior(ram.n_free), theta, 0, new_scratch(ram, 0))
