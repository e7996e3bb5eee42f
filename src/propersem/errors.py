"""The errors that bad input raises, and the wording they share."""

import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from types import FrameType


class SemError(ValueError):
    """Bad input of any kind."""


class ModelError(SemError):
    """A fault in the model text or in an option."""


class DataError(SemError):
    """A fault in the data."""


class SemWarning(UserWarning):
    """A result that should not be used without a second look."""


def warn(message: str) -> None:
    """Issue a SemWarning that points at the user's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SemWarning, stacklevel=level)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x1'?" for the nearest known name, or "" if none is near."""
    folded = {other.casefold(): other for other in known}
    near = get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names with commas, and count those past `most`."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
