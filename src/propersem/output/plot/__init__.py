"""Diagrams and plots.

Each function takes a result and returns a Matplotlib figure. Given a path that ends in .svg, .pdf
or .png, it also saves the figure there.
"""

from propersem.output.plot.diagrams import diagram
from propersem.output.plot.penalties import gbic, penalty_effect, penalty_path

__all__ = ["diagram", "gbic", "penalty_effect", "penalty_path"]
