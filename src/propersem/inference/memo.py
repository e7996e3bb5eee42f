"""Remember what is dear to compute for as long as its subject lives."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

Subject = TypeVar("Subject")
Value = TypeVar("Value")


def remembered(function: Callable[[Subject], Value]) -> Callable[[Subject], Value]:
    """Cache a function of one immutable object. Its value must not refer to that object."""
    known: WeakKeyDictionary[Subject, Value] = WeakKeyDictionary()

    @wraps(function)
    def recall(subject: Subject) -> Value:
        if subject not in known:
            known[subject] = function(subject)
        return known[subject]

    return recall
