"""Read what stands before a `*` or `?`: values, labels, starts, bounds and priors."""

import math
from typing import Any

from propersem.syntax.expressions import CONSTANTS, constant_value, read_expression
from propersem.syntax.statements import Modifiers
from propersem.syntax.tokens import Run, is_name, is_number, is_string, unquoted

_TEXT_FIELDS = ("label", "equal", "prior")
_NUMBER_FIELDS = ("start", "lower", "upper")
_UNSUPPORTED = {"efa": "exploratory blocks", "rv": "random slopes"}
_NO_BOUND = {"lower": ["-", "Inf"], "upper": ["Inf"]}


def read_modifier(run: Run, first: int, end: int) -> Modifiers:
    """Read the modifier that starts at token `first`; token `end` is its `*` or `?`."""
    tokens = run.tokens
    function = _called(run, first, end)
    if function in _UNSUPPORTED:
        raise run.error(first, f"{_UNSUPPORTED[function]}, {function}(), are not supported.")
    if tokens[end] == "?":
        function, spans = "start", _entries(run, first, end)
    elif function in _TEXT_FIELDS or function in _NUMBER_FIELDS:
        spans = _arguments(run, first + 2, end - 1)
        if len(spans) == 1:
            spans = _entries(run, *spans[0])
    else:
        return _values_and_labels(run, _entries(run, first, end))
    read = _text if function in _TEXT_FIELDS else _optional_number
    entries: Any = tuple(read(run, *span, function) for span in spans)
    return Modifiers(**{function: entries})


def merge(old: Modifiers | None, new: Modifiers | None, run: Run, at: int) -> Modifiers | None:
    """Join two sets of modifiers for the parameter at token `at`, unless they contradict."""
    if old is None or new is None:
        return old or new
    for field, before, after in zip(Modifiers._fields, old, new, strict=True):
        # Every NA is the one object math.nan, so tuples that hold it compare equal.
        if before and after and before != after:
            raise run.error(
                at,
                f"this parameter is given the {field} {_shown(before)} and also "
                f"{_shown(after)}. Keep one of them.",
            )
    return Modifiers._make(before or after for before, after in zip(old, new, strict=True))


def _shown(entries: tuple[float | str | None, ...]) -> str:
    words = [repr(e) if isinstance(e, str) else "NA" if e is None else f"{e:g}" for e in entries]
    text = ", ".join("NA" if word == "nan" else word for word in words)
    return text if len(entries) == 1 else f"c({text})"


def _called(run: Run, first: int, end: int) -> str:
    """Return the function's name if the tokens have the form name(...), and otherwise ""."""
    tokens = run.tokens
    is_call = end - first > 2 and tokens[first + 1] == "(" and tokens[end - 1] == ")"
    return tokens[first] if is_call else ""


def _entries(run: Run, first: int, end: int) -> list[tuple[int, int]]:
    """Return the span of each entry of c(...), or the one span of anything else."""
    if _called(run, first, end) == "c":
        return _arguments(run, first + 2, end - 1)
    return [(first, end)]


def _arguments(run: Run, first: int, end: int) -> list[tuple[int, int]]:
    """Split a span at its commas. No argument can hold one, bar those of an inner c(...)."""
    if _called(run, first, end) == "c":
        return [(first, end)]
    commas = [at for at in range(first, end) if run.tokens[at] == ","]
    return list(zip([first, *(at + 1 for at in commas)], [*commas, end], strict=True))


def _values_and_labels(run: Run, spans: list[tuple[int, int]]) -> Modifiers:
    """Read entries that are each a number, NA or a label."""
    values: list[float | None] = []
    labels: list[str | None] = []
    for first, end in spans:
        token = run.tokens[first] if end == first + 1 else ""
        if token != "NA" and token not in CONSTANTS and (is_name(token) or is_string(token)):
            values.append(None)
            labels.append(unquoted(token))
        else:
            values.append(math.nan if token == "NA" else _number(run, first, end))
            labels.append(None)
    if all(label is None for label in labels):
        return Modifiers(value=tuple(values))
    # Among labels, NA means "no label" and frees nothing.
    values = [None if value is math.nan else value for value in values]
    has_value = any(value is not None for value in values)
    return Modifiers(value=tuple(values) if has_value else (), label=tuple(labels))


def _number(run: Run, first: int, end: int) -> float:
    if end == first + 1 and is_number(run.tokens[first]):
        value = float(run.tokens[first])
    else:
        value = constant_value(read_expression(run, first, end))
    if not math.isfinite(value):
        raise run.error(
            first,
            "this is neither a finite number nor a label. "
            "To compute with labels, write a constraint, such as b == 2*a.",
        )
    return value


def _optional_number(run: Run, first: int, end: int, function: str) -> float | None:
    if run.tokens[first:end] in (["NA"], _NO_BOUND.get(function)):
        return None
    return _number(run, first, end)


def _text(run: Run, first: int, end: int, function: str) -> str | None:
    token = run.tokens[first]
    if end != first + 1 or not (is_string(token) or is_name(token)):
        raise run.error(first, f'{function}() takes text in quotes: {function}("...").')
    return None if token == "NA" else unquoted(token)
