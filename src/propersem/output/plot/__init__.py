"""Diagrams and plots.

Each function takes a result and returns a Matplotlib figure. Given a path that ends in .svg, .pdf
or .png, it also saves the figure there.
"""

from propersem.output.plot.diagrams import diagram
from propersem.output.plot.draws import densities, traces
from propersem.output.plot.misfit import residuals
from propersem.output.plot.penalties import gbic, penalty_effect, penalty_path
from propersem.output.plot.studies import study

__all__ = [
    "densities",
    "diagram",
    "gbic",
    "penalty_effect",
    "penalty_path",
    "residuals",
    "study",
    "traces",
]
