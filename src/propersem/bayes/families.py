"""The distributions that a prior can have, under Stan's names and with Stan's arguments."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from propersem.bayes.tape import Term
from propersem.errors import ModelError, listing, suggestion

SCALES = ("var", "sd", "prec", "cor", "std")
_FORM = re.compile(r"\s*(\w+)\s*\(([^()]*)\)\s*(?:\[\s*(\w+)\s*\])?\s*")
_REAL, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf)


def _square(z: Term) -> Term:
    return z * z


def _student(x: Term, df: float, m: float, s: float) -> Term:
    return -0.5 * (df + 1) * (1 + _square((x - m) / s) / df).log()


class Family(NamedTuple):
    """Functions of the arguments."""

    arguments: tuple[str, ...]  # all must be positive but a location, a lower and an upper
    density: Callable[..., Term]  # the logarithm at x, but for a constant
    bulk: Callable[..., tuple[float, float]]  # a typical value, and roughly the SD
    support: Callable[..., tuple[float, float]] = lambda *_: _REAL


FAMILIES = {
    "normal": Family(
        ("location", "sd"), lambda x, m, s: -0.5 * _square((x - m) / s), lambda m, s: (m, s)
    ),
    "student_t": Family(("df", "location", "scale"), _student, lambda df, m, s: (m, s + s / df)),
    "cauchy": Family(
        ("location", "scale"), lambda x, m, s: _student(x, 1, m, s), lambda m, s: (m, 2 * s)
    ),
    "double_exponential": Family(
        ("location", "scale"),
        lambda x, m, s: x.recorder.apply("abs", x - m) / -s,
        lambda m, s: (m, 1.4 * s),
    ),
    "uniform": Family(
        ("lower", "upper"),
        lambda x, a, b: 0 * x,
        lambda a, b: ((a + b) / 2, 0.3 * (b - a)),
        lambda a, b: (a, b),
    ),
    "lognormal": Family(
        ("location", "sd"),
        lambda x, m, s: -0.5 * _square((x.log() - m) / s) - x.log(),
        lambda m, s: (math.exp(min(m, 300)), math.exp(min(m + s, 300)) * s),
        lambda *_: _POSITIVE,
    ),
    "gamma": Family(
        ("shape", "rate"),
        lambda x, a, b: (a - 1) * x.log() - b * x,
        lambda a, b: (a / b, math.sqrt(a) / b),
        lambda *_: _POSITIVE,
    ),
    "inv_gamma": Family(
        ("shape", "scale"),
        lambda x, a, b: -(a + 1) * x.log() - b / x,
        lambda a, b: (b / a, b / a / math.sqrt(a - 2) if a > 2 else math.inf),
        lambda *_: _POSITIVE,
    ),
    "exponential": Family(
        ("rate",), lambda x, b: -b * x, lambda b: (1 / b, 1 / b), lambda _: _POSITIVE
    ),
    "beta": Family(
        ("a", "b"),
        lambda x, a, b: sum((c * y.log() for c, y in ((a - 1, x), (b - 1, 1 - x)) if c), 0 * x),
        lambda a, b: (a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b)),
        lambda *_: (0.0, 1.0),
    ),
}


class Distribution(NamedTuple):
    """A prior on a parameter or, with a scale, on a function of it."""

    family: str
    arguments: tuple[float, ...]
    scale: str = ""  # one of SCALES

    def __str__(self) -> str:
        numbers = ", ".join(f"{x:.7g}" for x in self.arguments)
        return f"{self.family}({numbers})" + (f"[{self.scale}]" if self.scale else "")

    @property
    def _stretched(self) -> bool:
        """Whether this is a beta prior on a correlation, which runs from -1 to 1 as in blavaan."""
        return self.family == "beta" and self.scale == "cor"

    def log_density(self, x: Term) -> Term:
        """Return the log density, but for a constant, of a value on the prior's scale."""
        return FAMILIES[self.family].density((x + 1) / 2 if self._stretched else x, *self.arguments)

    @property
    def bulk(self) -> tuple[float, float]:
        """A typical value on the prior's scale, and roughly the SD."""
        centre, spread = FAMILIES[self.family].bulk(*self.arguments)
        return (2 * centre - 1, 2 * spread) if self._stretched else (centre, spread)

    @property
    def support(self) -> tuple[float, float]:
        """The least and the greatest value on the prior's scale."""
        return (-1.0, 1.0) if self._stretched else FAMILIES[self.family].support(*self.arguments)


def read_distribution(text: object, where: str) -> Distribution:
    """Read text such as "gamma(1, 0.5)[sd]". `where` opens any message."""
    if not (isinstance(text, str) and (match := _FORM.fullmatch(text))):
        raise ModelError(f"{where}: write a prior as text such as 'normal(0, 1)', not {text!r}.")
    name, inside, scale = match[1], match[2], match[3] or ""
    if name not in FAMILIES:
        raise ModelError(
            f"{where}: there is no distribution {name!r}.{suggestion(name, FAMILIES)} "
            f"Choose from {listing(FAMILIES)}."
        )
    if scale and scale not in SCALES:
        raise ModelError(f"{where}: [{scale}] is no scale. Choose from {listing(SCALES)}.")
    names = FAMILIES[name].arguments
    try:
        given = dict(zip(names, map(float, inside.split(",")), strict=True))
    except ValueError:
        raise ModelError(f"{where}: write {name}({listing(names)}) with numbers.") from None
    for argument, value in given.items():
        least = {"location": -1e150, "lower": -1e150, "upper": given.get("lower")}
        if not least.get(argument, 1e-150) < value < 1e150:  # type: ignore[operator]
            demand = {"upper": "above lower"}.get(argument, "positive")
            demand = "finite" if argument in ("location", "lower") else f"finite and {demand}"
            raise ModelError(f"{where}: the {argument} of {text.strip()!r} must be {demand}.")
    return Distribution(name, tuple(given.values()), scale)
