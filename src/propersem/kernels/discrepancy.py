"""The choice of a discrepancy by the type of its data, so that only the one in use compiles.

A discrepancy takes (ram, data, theta, order, scratch) and returns its value, on the scale of
-2 log likelihood / n. It adds its gradient (order 1) and halves of its two Hessians (order 2)
to the scratch, whose sums with their transposes are the whole.
"""

from typing import Any

from numba.extending import overload

from .arrays import Array, NormalData, Prior, Ram, Scratch, SquaresData
from .jit import DEFERRED
from .normal import normal_discrepancy
from .ordinal import OrdinalData, ordinal_discrepancy, settle_ordinal
from .panel import PanelData, panel_discrepancy
from .squares import squares_discrepancy

_KERNELS: dict[type, Any] = {
    NormalData: normal_discrepancy,
    SquaresData: squares_discrepancy,
    PanelData: panel_discrepancy,
    OrdinalData: ordinal_discrepancy,
}
_OPTIONS = {**DEFERRED, "no_cfunc_wrapper": True, "_nrt": False}


def discrepancy(ram: Ram, data: Any, theta: Array, order: int, s: Scratch) -> float:
    """Stand, inside kernels, for the discrepancy that belongs to `data`."""
    raise TypeError("only kernels can call this")


@overload(discrepancy, jit_options=_OPTIONS)
def _choose(ram, data, theta, order, s):  # type: ignore[no-untyped-def]
    chosen = _KERNELS[data.instance_class]
    return lambda ram, data, theta, order, s: chosen(ram, data, theta, order, s)


def settle(ram: Ram, data: Any, prior: Prior, theta: Array, order: int, s: Scratch) -> None:
    """Stand, inside kernels, for setting the slots of theta that the others determine."""
    raise TypeError("only kernels can call this")


@overload(settle, jit_options=_OPTIONS)
def _choose_settle(ram, data, prior, theta, order, s):  # type: ignore[no-untyped-def]
    if data.instance_class is not OrdinalData:
        return lambda ram, data, prior, theta, order, s: None
    return lambda ram, data, prior, theta, order, s: settle_ordinal(
        ram, data, prior, theta, order, s
    )
