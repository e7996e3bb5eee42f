"""How diagrams and paper tables write numbers and users' text."""

import re

from propersem.errors import SemError

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """Return one line that XML can hold: a control character becomes a space or U+FFFD."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", str(text))


def check_digits(digits: object) -> None:
    """Refuse a number of decimals that cannot be written."""
    if type(digits) is not int or not 0 <= digits <= 15:
        raise SemError(f"digits must be a whole number from 0 to 15, not {digits!r}.")


def apa_number(value: float, digits: int, *, bounded: bool = False) -> str:
    """Write a number with a true minus sign, and with no leading zero if it is `bounded` by 1.

    A value too large or too small for `digits` decimals keeps two or three significant digits.
    """
    size = abs(value)
    if size >= 1e7 or (not bounded and 1e-10 < size < 0.5 * 10.0**-digits):
        text = f"{value:.1e}" if size < 1 else f"{value:.2e}"
    else:
        text = f"{value:z.{digits}f}"
    if bounded:
        text = re.sub(r"^(-?)0\.", r"\1.", text)
    return text.replace("-", "\u2212")
