"""Two classic data sets, each with the model that is usually fitted to it."""

from importlib.resources import files

import pandas as pd

__all__ = [
    "HOLZINGER_SWINEFORD_MODEL",
    "POLITICAL_DEMOCRACY_MODEL",
    "holzinger_swineford",
    "political_democracy",
]

HOLZINGER_SWINEFORD_MODEL = """\
visual =~ x1 + x2 + x3
textual =~ x4 + x5 + x6
speed =~ x7 + x8 + x9
"""

POLITICAL_DEMOCRACY_MODEL = """\
ind60 =~ x1 + x2 + x3
dem60 =~ y1 + y2 + y3 + y4
dem65 =~ y5 + y6 + y7 + y8

dem60 ~ ind60
dem65 ~ ind60 + dem60

y1 ~~ y5
y2 ~~ y4 + y6
y3 ~~ y7
y4 ~~ y8
y6 ~~ y8
"""


def holzinger_swineford() -> pd.DataFrame:
    """Return the scores of 301 pupils from two schools on nine mental ability tests, x1 to x9.

    Holzinger, K. J. and Swineford, F. (1939). A study in factor analysis: the stability of a
    bi-factor solution. University of Chicago. The scores are scaled as in the R package lavaan.
    """
    return _bundled("holzinger_swineford.csv")


def political_democracy() -> pd.DataFrame:
    """Return measures of democracy and industrialisation for 75 developing countries.

    y1 to y4 measure democracy in 1960, y5 to y8 repeat them in 1965, and x1 to x3 measure
    industrialisation in 1960.

    Bollen, K. A. (1989). Structural equations with latent variables. Wiley. The columns are named
    as in the R package lavaan.
    """
    return _bundled("political_democracy.csv")


def _bundled(name: str) -> pd.DataFrame:
    with files(__name__).joinpath(name).open("rb") as stream:
        return pd.read_csv(stream)
